; pointers target_env=vulkan1.3
; A buffer with a signed atomic minimum holds signed integers.
target triple = "spir64"

define spir_kernel void @k(ptr addrspace(1) %least) {
  %old = atomicrmw min ptr addrspace(1) %least, i32 -5 monotonic
  %next = getelementptr i32, ptr addrspace(1) %least, i64 1
  store i32 %old, ptr addrspace(1) %next
  ret void
}

; pointers target_env=vulkan1.3
; The example of docs/pointers.md: a pointer into either of two buffers is a tag and an index.
target triple = "spir64"

define spir_kernel void @pick(ptr addrspace(1) %out, ptr addrspace(1) %a, ptr addrspace(1) %b, i32 %n) {
  %negative = icmp slt i32 %n, 0
  %far = getelementptr i8, ptr addrspace(1) %b, i64 8
  %p = select i1 %negative, ptr addrspace(1) %a, ptr addrspace(1) %far
  %next = getelementptr float, ptr addrspace(1) %p, i64 1
  %value = load float, ptr addrspace(1) %next
  store float %value, ptr addrspace(1) %out
  ret void
}

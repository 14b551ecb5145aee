; pointers target_env=vulkan1.3
; A specialisation constant makes the tag of a buffer 0.
target triple = "spir64"

define spir_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %maybe) {
  %is_null = icmp eq ptr addrspace(1) %maybe, null
  %number = zext i1 %is_null to i32
  store i32 %number, ptr addrspace(1) %out
  ret void
}

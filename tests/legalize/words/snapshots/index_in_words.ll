; pointers target_env=vulkan1.3
; The index needs only its low word. The comparison needs the carry as well.
target triple = "spir64"

define spir_kernel void @test(ptr addrspace(1) %out, i32 %x, i32 %y) {
  %wide_x = zext i32 %x to i64
  %wide_y = zext i32 %y to i64
  %sum = add i64 %wide_x, %wide_y
  %is_small = icmp ult i64 %sum, 100
  %number = zext i1 %is_small to i32
  %at = getelementptr i32, ptr addrspace(1) %out, i64 %sum
  store i32 %number, ptr addrspace(1) %at
  ret void
}

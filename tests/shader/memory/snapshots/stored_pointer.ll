; pointers target_env=vulkan1.3 assume_restrict=True
; In memory a pointer is two words: its offset in bytes, and its tag.
target triple = "spir64"

define spir_kernel void @test(ptr addrspace(1) %a, i32 %n) {
  %slots = alloca [2 x ptr addrspace(1)]
  %third = getelementptr i32, ptr addrspace(1) %a, i64 2
  store ptr addrspace(1) %third, ptr %slots
  %slot = getelementptr ptr addrspace(1), ptr %slots, i32 %n
  %p = load ptr addrspace(1), ptr %slot
  store i32 1, ptr addrspace(1) %p
  ret void
}

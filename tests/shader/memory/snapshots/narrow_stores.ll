; pointers target_env=vulkan1.3 spirv_ext=-SPV_KHR_8bit_storage
; A byte replaces part of a word: plainly in an invocation's own memory, and by two atomics in a buffer.
target triple = "spir64"

define spir_kernel void @test(ptr addrspace(1) %out, i32 %n) {
  %own = alloca [2 x i32]
  %in_own = getelementptr i8, ptr %own, i32 %n
  store i8 1, ptr %in_own
  %word = load i32, ptr %own
  %in_buffer = getelementptr i8, ptr addrspace(1) %out, i32 %word
  store i8 2, ptr addrspace(1) %in_buffer
  ret void
}

; pointers target_env=vulkan1.3 lacks=shaderInt8
; Bytes are computed in words: masked after a sum, and extended before a signed shift.
target triple = "spir64"

define spir_kernel void @k(ptr addrspace(1) %words) {
  %word = load i32, ptr addrspace(1) %words
  %byte = trunc i32 %word to i8
  %sum = add i8 %byte, 100
  %quarter = ashr i8 %sum, 2
  %wide = zext i8 %quarter to i32
  store i32 %wide, ptr addrspace(1) %words
  ret void
}

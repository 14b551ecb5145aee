; expand target_env=vulkan1.3
; A great divisor is scaled, and core instructions choose between a NaN and a number.
target triple = "spir64"

declare float @llvm.minnum.f32(float, float)

define spir_kernel void @k(ptr addrspace(1) %out, float %x, float %y) {
  %quotient = fdiv float %x, %y, !fpmath !{float 2.5}
  %least = call float @llvm.minnum.f32(float %quotient, float %y)
  store float %least, ptr addrspace(1) %out
  ret void
}

; expand target_env=vulkan1.3
; The product that only one sum uses is fused. The one that is stored too stays.
target triple = "spir64"

define spir_kernel void @k(ptr addrspace(1) %out, float %x, float %y, float %z) {
  %once = fmul contract float %x, %y
  %difference = fsub contract float %z, %once
  %twice = fmul contract float %difference, %x
  %sum = fadd contract float %twice, %z
  store volatile float %twice, ptr addrspace(1) %out
  store volatile float %sum, ptr addrspace(1) %out
  ret void
}

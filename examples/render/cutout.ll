; clang 22 has no Texture2D, so this is written as IR. In HLSL it would be:
;
;   float4 main(float2 uv : TEXCOORD, float light : LIGHT) : SV_Target {
;       float4 texel = tiles.Sample(nearest, uv);
;       clip(texel.a - 0.5);
;       return float4(texel.rgb * light, 1);
;   }
target triple = "spirv-unknown-vulkan1.3-pixel"

%Texture2D = type target("spirv.Image", float, 1, 2, 0, 0, 1, 0)
%SamplerState = type target("spirv.Sampler")

@tiles = private constant [6 x i8] c"tiles\00"
@nearest = private constant [8 x i8] c"nearest\00"
@uv = external addrspace(7) constant <2 x float>, !spirv.Decorations !0
@light = external addrspace(7) constant float, !spirv.Decorations !1
@SV_Target = external addrspace(8) global <4 x float>, !spirv.Decorations !0

define void @main() "hlsl.shader"="pixel" {
entry:
  %image = call %Texture2D @llvm.spv.resource.handlefrombinding(i32 0, i32 1, i32 1, i32 0, ptr @tiles)
  %sampler = call %SamplerState @llvm.spv.resource.handlefrombinding(i32 0, i32 2, i32 1, i32 0, ptr @nearest)
  %uv = load <2 x float>, ptr addrspace(7) @uv
  %texel = call <4 x float> @llvm.spv.resource.sample(%Texture2D %image, %SamplerState %sampler, <2 x float> %uv, <2 x i32> zeroinitializer)
  %alpha = extractelement <4 x float> %texel, i32 3
  %clear = fcmp olt float %alpha, 0.5
  br i1 %clear, label %cut, label %shade

cut:
  call void @llvm.spv.discard()
  br label %shade

shade:
  %light = load float, ptr addrspace(7) @light
  %first = insertelement <4 x float> poison, float %light, i32 0
  %lights = shufflevector <4 x float> %first, <4 x float> poison, <4 x i32> zeroinitializer
  %lit = fmul <4 x float> %texel, %lights
  %colour = insertelement <4 x float> %lit, float 1.0, i32 3
  store <4 x float> %colour, ptr addrspace(8) @SV_Target
  ret void
}

declare <4 x float> @llvm.spv.resource.sample(%Texture2D, %SamplerState, <2 x float>, <2 x i32>)

; Decoration 30 is Location.
!0 = !{!{i32 30, i32 0}}
!1 = !{!{i32 30, i32 1}}

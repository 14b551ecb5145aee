// clang-22 -x hlsl -target spirv-unknown-vulkan1.3-vertex -I../../fixtures/shaders -O2 -S -emit-llvm cube.hlsl
[[vk::binding(0)]] cbuffer View { float3 turn[3]; };

struct Varyings {
    float4 position : SV_Position;
    float2 uv : TEXCOORD;
    float light : LIGHT;
};

float3 turned(float3 v) { return float3(dot(turn[0], v), dot(turn[1], v), dot(turn[2], v)); }

Varyings main(float3 position : POSITION, float3 normal : NORMAL, float2 uv : TEXCOORD) {
    float3 p = turned(position);
    Varyings result;
    result.position = float4(3.1 * p.xy, 1, p.z + 6);
    result.uv = uv;
    result.light = 0.35 + 0.65 * saturate(dot(turned(normal), float3(-0.35, -0.55, -0.75)));
    return result;
}

; pointers
; A choice between a buffer and one of an array of them is a tag and an element.
target triple = "spirv-unknown-vulkan1.3-compute"
%buffer = type target("spirv.VulkanBuffer", [0 x float], 12, 1)
@one = private constant [4 x i8] c"one\00"
@many = private constant [5 x i8] c"many\00"

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  %group = call i32 @llvm.spv.group.id.i32(i32 0)
  %single = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr @one)
  %element = call %buffer @llvm.spv.resource.handlefrombinding(i32 0, i32 1, i32 4, i32 %group, ptr @many)
  %is_past = icmp ugt i32 %group, 3
  %either = select i1 %is_past, %buffer %single, %buffer %element
  %at = call ptr addrspace(11) @llvm.spv.resource.getpointer(%buffer %either, i32 2)
  store float 1.0, ptr addrspace(11) %at
  ret void
}

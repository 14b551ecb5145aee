; ModuleID = 'cube.hlsl'
source_filename = "cube.hlsl"
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-n8:16:32:64-G10"
target triple = "spirv-unknown-vulkan1.3-vertex"

%__cblayout_View = type <{ <{ [2 x <{ <3 x float>, target("spirv.Padding", 4) }>], <3 x float> }> }>

@View.cb = local_unnamed_addr global target("spirv.VulkanBuffer", %__cblayout_View, 2, 0) poison
@turn = external hidden local_unnamed_addr addrspace(12) global <{ [2 x <{ <3 x float>, target("spirv.Padding", 4) }>], <3 x float> }>, align 16
@View.str = private unnamed_addr constant [5 x i8] c"View\00", align 1
@POSITION0 = external hidden thread_local local_unnamed_addr addrspace(7) externally_initialized constant <3 x float>, !spirv.Decorations !0
@NORMAL0 = external hidden thread_local local_unnamed_addr addrspace(7) externally_initialized constant <3 x float>, !spirv.Decorations !2
@TEXCOORD0 = external hidden thread_local local_unnamed_addr addrspace(7) externally_initialized constant <2 x float>, !spirv.Decorations !4
@SV_Position = external hidden thread_local local_unnamed_addr addrspace(8) global <4 x float>, !spirv.Decorations !6
@TEXCOORD0.1 = external hidden thread_local local_unnamed_addr addrspace(8) global <2 x float>, !spirv.Decorations !0
@LIGHT0 = external hidden thread_local local_unnamed_addr addrspace(8) global float, !spirv.Decorations !2

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(none)
declare target("spirv.VulkanBuffer", %__cblayout_View, 2, 0) @llvm.spv.resource.handlefrombinding.tspirv.VulkanBuffer_s___cblayout_Views_2_0t(i32, i32, i32, i32, ptr) #0

; Function Attrs: alwaysinline mustprogress nofree norecurse nosync nounwind willreturn memory(read, argmem: none, inaccessiblemem: none, target_mem0: none, target_mem1: none)
define hidden spir_func noundef nofpclass(nan inf) <3 x float> @_Z6turnedDv3_f(<3 x float> noundef nofpclass(nan inf) %0) local_unnamed_addr #1 {
  %2 = load <3 x float>, ptr addrspace(12) @turn, align 16, !tbaa !16
  %3 = tail call reassoc nnan ninf nsz arcp afn float @llvm.spv.fdot.v3f32(<3 x float> %2, <3 x float> %0)
  %4 = insertelement <3 x float> poison, float %3, i64 0
  %5 = load <3 x float>, ptr addrspace(12) getelementptr inbounds nuw (i8, ptr addrspace(12) @turn, i64 20), align 16, !tbaa !16
  %6 = tail call reassoc nnan ninf nsz arcp afn float @llvm.spv.fdot.v3f32(<3 x float> %5, <3 x float> %0)
  %7 = insertelement <3 x float> %4, float %6, i64 1
  %8 = load <3 x float>, ptr addrspace(12) getelementptr inbounds nuw (i8, ptr addrspace(12) @turn, i64 40), align 16, !tbaa !16
  %9 = tail call reassoc nnan ninf nsz arcp afn float @llvm.spv.fdot.v3f32(<3 x float> %8, <3 x float> %0)
  %10 = insertelement <3 x float> %7, float %9, i64 2
  ret <3 x float> %10
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(none)
declare float @llvm.spv.fdot.v3f32(<3 x float>, <3 x float>) #0

; Function Attrs: mustprogress nofree noinline norecurse nosync nounwind willreturn memory(readwrite, argmem: none, inaccessiblemem: none, target_mem0: none, target_mem1: none)
define void @main() local_unnamed_addr #2 {
  %1 = tail call target("spirv.VulkanBuffer", %__cblayout_View, 2, 0) @llvm.spv.resource.handlefrombinding.tspirv.VulkanBuffer_s___cblayout_Views_2_0t(i32 0, i32 0, i32 1, i32 0, ptr nonnull @View.str)
  store target("spirv.VulkanBuffer", %__cblayout_View, 2, 0) %1, ptr @View.cb, align 8
  %2 = load <3 x float>, ptr addrspace(7) @POSITION0, align 16
  %3 = load <3 x float>, ptr addrspace(7) @NORMAL0, align 16
  %4 = load <2 x float>, ptr addrspace(7) @TEXCOORD0, align 8
  %5 = load <3 x float>, ptr addrspace(12) @turn, align 16, !tbaa !16, !noalias !17
  %6 = tail call reassoc nnan ninf nsz arcp afn float @llvm.spv.fdot.v3f32(<3 x float> %5, <3 x float> nofpclass(nan inf) %2)
  %7 = insertelement <2 x float> poison, float %6, i64 0
  %8 = load <3 x float>, ptr addrspace(12) getelementptr inbounds nuw (i8, ptr addrspace(12) @turn, i64 20), align 16, !tbaa !16, !noalias !17
  %9 = tail call reassoc nnan ninf nsz arcp afn float @llvm.spv.fdot.v3f32(<3 x float> %8, <3 x float> nofpclass(nan inf) %2)
  %10 = insertelement <2 x float> %7, float %9, i64 1
  %11 = load <3 x float>, ptr addrspace(12) getelementptr inbounds nuw (i8, ptr addrspace(12) @turn, i64 40), align 16, !tbaa !16, !noalias !17
  %12 = tail call reassoc nnan ninf nsz arcp afn float @llvm.spv.fdot.v3f32(<3 x float> %11, <3 x float> nofpclass(nan inf) %2)
  %13 = fmul reassoc nnan ninf nsz arcp afn <2 x float> %10, splat (float 0x4008CCCCC0000000)
  %14 = extractelement <2 x float> %13, i64 0
  %15 = extractelement <2 x float> %13, i64 1
  %16 = insertelement <4 x float> <float poison, float poison, float 1.000000e+00, float poison>, float %14, i64 0
  %17 = insertelement <4 x float> %16, float %15, i64 1
  %18 = fadd reassoc nnan ninf nsz arcp afn float %12, 6.000000e+00
  %19 = insertelement <4 x float> %17, float %18, i64 3
  %20 = tail call reassoc nnan ninf nsz arcp afn float @llvm.spv.fdot.v3f32(<3 x float> %5, <3 x float> nofpclass(nan inf) %3)
  %21 = insertelement <3 x float> poison, float %20, i64 0
  %22 = tail call reassoc nnan ninf nsz arcp afn float @llvm.spv.fdot.v3f32(<3 x float> %8, <3 x float> nofpclass(nan inf) %3)
  %23 = insertelement <3 x float> %21, float %22, i64 1
  %24 = tail call reassoc nnan ninf nsz arcp afn float @llvm.spv.fdot.v3f32(<3 x float> %11, <3 x float> nofpclass(nan inf) %3)
  %25 = insertelement <3 x float> %23, float %24, i64 2
  %26 = tail call reassoc nnan ninf nsz arcp afn float @llvm.spv.fdot.v3f32(<3 x float> %25, <3 x float> <float 0xBFD6666660000000, float 0xBFE19999A0000000, float -7.500000e-01>)
  %27 = tail call reassoc nnan ninf nsz arcp afn float @llvm.spv.saturate.f32(float %26)
  %28 = tail call reassoc nnan ninf nsz arcp afn float @llvm.fmuladd.f32(float %27, float 0x3FE4CCCCC0000000, float 0x3FD6666660000000)
  store <4 x float> %19, ptr addrspace(8) @SV_Position, align 16
  store <2 x float> %4, ptr addrspace(8) @TEXCOORD0.1, align 8
  store float %28, ptr addrspace(8) @LIGHT0, align 4
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(none)
declare float @llvm.spv.saturate.f32(float) #0

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #3

attributes #0 = { mustprogress nocallback nofree nosync nounwind willreturn memory(none) }
attributes #1 = { alwaysinline mustprogress nofree norecurse nosync nounwind willreturn memory(read, argmem: none, inaccessiblemem: none, target_mem0: none, target_mem1: none) "frame-pointer"="all" "no-infs-fp-math"="true" "no-nans-fp-math"="true" "no-signed-zeros-fp-math"="true" "no-trapping-math"="true" "stack-protector-buffer-size"="8" }
attributes #2 = { mustprogress nofree noinline norecurse nosync nounwind willreturn memory(readwrite, argmem: none, inaccessiblemem: none, target_mem0: none, target_mem1: none) "frame-pointer"="all" "hlsl.shader"="vertex" "no-infs-fp-math"="false" "no-nans-fp-math"="false" "no-signed-zeros-fp-math"="false" "no-trapping-math"="true" "stack-protector-buffer-size"="8" }
attributes #3 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

!hlsl.cbs = !{!8}
!llvm.module.flags = !{!9, !10}
!llvm.ident = !{!11}
!llvm.errno.tbaa = !{!12}

!0 = !{!1}
!1 = !{i32 30, i32 0}
!2 = !{!3}
!3 = !{i32 30, i32 1}
!4 = !{!5}
!5 = !{i32 30, i32 2}
!6 = !{!7}
!7 = !{i32 11, i32 0}
!8 = !{ptr @View.cb, ptr addrspace(12) @turn}
!9 = !{i32 1, !"wchar_size", i32 4}
!10 = !{i32 7, !"frame-pointer", i32 2}
!11 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!12 = !{!13, !13, i64 0}
!13 = !{!"int", !14, i64 0}
!14 = !{!"omnipotent char", !15, i64 0}
!15 = !{!"Simple C++ TBAA"}
!16 = !{!14, !14, i64 0}
!17 = !{!18}
!18 = distinct !{!18, !19, !"_Z4mainDv3_fS_Dv2_f: argument 0"}
!19 = distinct !{!19, !"_Z4mainDv3_fS_Dv2_f"}

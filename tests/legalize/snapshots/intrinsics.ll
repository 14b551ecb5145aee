; builtins
; Intrinsics and frem become plain and OpenCL.std operations, and hints go.
target triple = "spir64"
define float @f(i32 %n, float %x) {
  call void @llvm.assume(i1 true)
  %turned = call i32 @llvm.fshl(i32 %n, i32 %n, i32 8)
  %y = sitofp i32 %turned to float
  %r = frem float %x, %y
  ret float %r
}

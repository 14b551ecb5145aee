; builtins
; Without SPV_INTEL_subgroups, a shuffle over two values is two core shuffles.
target triple = "spir64"
declare i32 @_Z28intel_sub_group_shuffle_downjjj(i32, i32, i32)
define i32 @f(i32 %current, i32 %next) {
  %r = call i32 @_Z28intel_sub_group_shuffle_downjjj(i32 %current, i32 %next, i32 1)
  ret i32 %r
}

; builtins
; A dimension that is known only at run time is checked.
target triple = "spir64"
declare i64 @_Z15get_global_sizej(i32)
define i64 @f(i32 %dimension) {
  %size = call i64 @_Z15get_global_sizej(i32 %dimension)
  ret i64 %size
}

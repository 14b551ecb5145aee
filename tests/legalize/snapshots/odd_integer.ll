; legalize
; An i24 is the low bits of an i32.
target triple = "spir64"
define i24 @f(i24 %x, i24 %y) {
  %r = sdiv i24 %x, %y
  ret i24 %r
}

; builtins
; bfloat is computed as float, rounded to even, and held as an integer.
target triple = "spir64"
define bfloat @f(bfloat %x) {
  %r = fmul bfloat %x, 3.0
  ret bfloat %r
}

; structurize
; A function that returns a struct in two places gets one return.
target triple = "spir64"

define spir_func { i32, i32 } @ordered(i32 %a, i32 %b) {
entry:
  %less = icmp slt i32 %a, %b
  br i1 %less, label %keep, label %give_up
keep:
  %first = insertvalue { i32, i32 } poison, i32 %a, 0
  %pair = insertvalue { i32, i32 } %first, i32 %b, 1
  ret { i32, i32 } %pair
give_up:
  ret { i32, i32 } { i32 1, i32 2 }
}

; structurize
; A case that falls through comes just before the case that it falls into.
target triple = "spir64"

define spir_func i32 @steps(i32 %n) {
entry:
  switch i32 %n, label %join [ i32 1, label %one  i32 2, label %two ]
two:
  %doubled = shl i32 %n, 1
  br label %one
one:
  %x = phi i32 [ %n, %entry ], [ %doubled, %two ]
  %sum = add i32 %x, 7
  br label %join
join:
  %chosen = phi i32 [ 0, %entry ], [ %sum, %one ]
  %result = xor i32 %chosen, %n
  ret i32 %result
}

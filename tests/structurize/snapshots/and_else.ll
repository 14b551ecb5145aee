; structurize
; `if (a && b) ... else ...` breaks from a switch that has only a default, and needs no label.
target triple = "spir64"

define spir_func i32 @choose(i32 %n, i1 %a, i1 %b) {
entry:
  br i1 %a, label %second, label %else
second:
  br i1 %b, label %then, label %else
then:
  %sum = add i32 %n, 1
  br label %join
else:
  %product = mul i32 %n, 3
  br label %join
join:
  %chosen = phi i32 [ %sum, %then ], [ %product, %else ]
  %result = xor i32 %chosen, %n
  ret i32 %result
}

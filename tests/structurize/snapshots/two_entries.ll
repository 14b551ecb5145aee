; structurize
; A cycle with two entries becomes one loop, whose header switches to the entry.
target triple = "spir64"

define spir_func i32 @walk(i32 %n, i1 %odd) {
entry:
  br i1 %odd, label %triple, label %halve
triple:
  %x = phi i32 [ %n, %entry ], [ %half, %halve ]
  %tripled = mul i32 %x, 3
  br label %halve
halve:
  %y = phi i32 [ %n, %entry ], [ %tripled, %triple ]
  %half = lshr i32 %y, 2
  %more = icmp ugt i32 %half, 1
  br i1 %more, label %triple, label %done
done:
  ret i32 %half
}

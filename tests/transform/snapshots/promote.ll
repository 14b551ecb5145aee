; read
define i32 @count_down(i32 %n) {
entry:
  %left = alloca i32
  %steps = alloca i32
  store i32 %n, ptr %left
  store i32 0, ptr %steps
  br label %test
test:
  %now = load i32, ptr %left
  %done = icmp eq i32 %now, 0
  br i1 %done, label %exit, label %body
body:
  %half = lshr i32 %now, 1
  store i32 %half, ptr %left
  %before = load i32, ptr %steps
  %after = add i32 %before, 1
  store i32 %after, ptr %steps
  br label %test
exit:
  %result = load i32, ptr %steps
  ret i32 %result
}

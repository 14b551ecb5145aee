; legalize
; The kernel copies a private constant, and lends it to its callee.
target triple = "spir64"
@table = internal constant [2 x i32] [i32 3, i32 4]
define internal ptr @second() {
  ret ptr getelementptr (i8, ptr @table, i64 4)
}
define spir_kernel void @k(ptr addrspace(1) %out) {
  %at = call ptr @second()
  %x = load i32, ptr %at
  store i32 %x, ptr addrspace(1) %out
  ret void
}

; legalize
; A boolean is a byte in memory, and has only logical operations.
target triple = "spir64"
define void @f(ptr addrspace(1) %p, i1 %y) {
  %x = load i1, ptr addrspace(1) %p
  %sum = add i1 %x, %y
  store i1 %sum, ptr addrspace(1) %p
  ret void
}

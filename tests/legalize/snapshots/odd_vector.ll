; legalize
; Five lanes are four and one.
target triple = "spir64"
define void @f(ptr addrspace(1) %p) {
  %x = load <5 x i32>, ptr addrspace(1) %p
  %y = add <5 x i32> %x, %x
  store <5 x i32> %y, ptr addrspace(1) %p
  ret void
}

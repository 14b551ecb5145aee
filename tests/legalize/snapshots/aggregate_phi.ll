; structurize
; A phi of a struct is one phi for each member.
target triple = "spir64"
define void @f(i1 %c, { i32, float } %a, ptr addrspace(1) %p) {
  br i1 %c, label %other, label %end
other:
  %b = insertvalue { i32, float } %a, i32 7, 0
  br label %end
end:
  %r = phi { i32, float } [%a, %0], [%b, %other]
  store { i32, float } %r, ptr addrspace(1) %p
  ret void
}

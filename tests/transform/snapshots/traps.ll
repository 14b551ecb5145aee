; builtins
define internal i32 @checked(i32 %x) {
  %bad = icmp eq i32 %x, 0
  br i1 %bad, label %fail, label %pass
fail:
  call void @llvm.trap()
  unreachable
pass:
  ret i32 %x
}
define spir_kernel void @k(ptr addrspace(1) %out, i32 %x) {
  %value = call i32 @checked(i32 %x)
  store i32 %value, ptr addrspace(1) %out
  ret void
}

; builtins
define internal i32 @one() { ret i32 1 }
define internal i32 @two() { ret i32 2 }
define spir_kernel void @k(ptr addrspace(1) %out, i32 %x) {
  %first = icmp eq i32 %x, 0
  %chosen = select i1 %first, ptr @one, ptr @two
  %value = call i32 %chosen()
  store i32 %value, ptr addrspace(1) %out
  ret void
}

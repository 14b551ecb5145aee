; builtins target_env=vulkan1.3
define void @raise(ptr %value, i32 %least) {
  %old = load i32, ptr %value
  %low = icmp slt i32 %old, %least
  br i1 %low, label %set, label %keep
set:
  store i32 %least, ptr %value
  ret void
keep:
  ret void
}
define spir_kernel void @k(ptr addrspace(1) %out, i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  call void @raise(ptr %slot, i32 3)
  %raised = load i32, ptr %slot
  store i32 %raised, ptr addrspace(1) %out
  ret void
}

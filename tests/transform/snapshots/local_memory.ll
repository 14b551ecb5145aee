; builtins
@counts = internal addrspace(3) global [100 x i32] zeroinitializer
@pool = external addrspace(3) global [0 x i32]
define spir_kernel void @k() !reqd_work_group_size !{i32 64, i32 1, i32 1} {
  %count = load i32, ptr addrspace(3) @counts
  store i32 %count, ptr addrspace(3) @pool
  ret void
}

; read
@table = internal addrspace(2) constant [4 x i32] [i32 1, i32 2, i32 3, i32 4]
@third = internal alias i32, getelementptr (i32, ptr addrspace(2) @table, i64 2)
define internal void @unreached() { ret void }
define spir_kernel void @k(ptr addrspace(1) %out, float %x) !reqd_work_group_size !{i32 8, i32 1, i32 1} {
entry:
  br label %last
dead:
  br label %last
last:
  %y = phi float [ %x, %entry ], [ 0.0, %dead ]
  %rounded = fptosi float %y to i32, !spirv.Decorations !{!{i32 39, i32 0}}
  %value = load i32, ptr addrspace(2) @third
  %most = call i32 @llvm.smax.i32(i32 %value, i32 %rounded)
  store i32 %most, ptr addrspace(1) %out
  ret void
}

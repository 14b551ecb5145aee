; read
define float @second(ptr addrspace(1) %from) {
  %pair = alloca { i32, float }
  %copy = alloca { i32, float }
  call void @llvm.memcpy(ptr align 4 %pair, ptr addrspace(1) align 4 %from, i64 8, i1 false)
  call void @llvm.memcpy(ptr align 4 %copy, ptr align 4 %pair, i64 8, i1 false)
  %member = getelementptr i8, ptr %copy, i64 4
  %value = load float, ptr %member
  ret float %value
}

; expand target_env=vulkan1.3
; An id adds the global offset, a size comes from WorkgroupSize, and a barrier gets Vulkan's semantics.
target triple = "spir64"

declare spir_func i64 @_Z13get_global_idj(i32)
declare spir_func i64 @_Z14get_local_sizej(i32)
declare spir_func void @_Z7barrierj(i32)

define spir_kernel void @k(ptr addrspace(1) %out) {
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %size = call spir_func i64 @_Z14get_local_sizej(i32 1)
  %sum = add i64 %id, %size
  call spir_func void @_Z7barrierj(i32 2)
  store i64 %sum, ptr addrspace(1) %out
  ret void
}

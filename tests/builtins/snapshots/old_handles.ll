; builtins
; An image that old IR spells as a pointer gets its type from a mangled name.
target triple = "spir64"
declare i32 @_Z15get_image_width14ocl_image2d_ro(ptr addrspace(1))
define i32 @f(ptr addrspace(1) %image) {
  %width = call i32 @_Z15get_image_width14ocl_image2d_ro(ptr addrspace(1) %image)
  ret i32 %width
}

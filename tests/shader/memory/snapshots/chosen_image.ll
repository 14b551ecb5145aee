; expand target_env=vulkan1.3
; A select of images becomes one of tags, and the use chooses.
target triple = "spir64"
%image = type target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)
declare i32 @_Z15get_image_width14ocl_image2d_ro(%image)

define spir_kernel void @test(ptr addrspace(1) %out, %image %a, %image %b, i32 %n) {
  %negative = icmp slt i32 %n, 0
  %either = select i1 %negative, %image %a, %image %b
  %width = call i32 @_Z15get_image_width14ocl_image2d_ro(%image %either)
  store i32 %width, ptr addrspace(1) %out
  ret void
}

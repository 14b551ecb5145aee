cmake_minimum_required(VERSION 3.20)
project(vulkan_example C)

find_package(Vulkan REQUIRED)
find_package(llspv REQUIRED)

llspv_add_kernels(kernels EMBED REFLECT TARGET_ENV vulkan1.3 SOURCES kernels.cl)

add_executable(host main.c)
target_compile_features(host PRIVATE c_std_99)
target_link_libraries(host PRIVATE kernels Vulkan::Vulkan)

cmake_minimum_required(VERSION 3.20)
project(example C)

find_package(OpenCL REQUIRED)
find_package(llspv REQUIRED)

llspv_add_kernels(kernels EMBED SOURCES ../common/scale.cl ../common/offset.cl DEFINITIONS OFFSET=10)

add_executable(host ../common/host.c)
target_link_libraries(host PRIVATE kernels OpenCL::OpenCL)

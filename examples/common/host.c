/* Runs two embedded modules on the first OpenCL device, and prints the result. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#include "offset.spv.h"
#include "scale.spv.h"

enum { COUNT = 4 };

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void check(cl_int status, const char *step) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with status %d\n", step, status);
        exit(1);
    }
}

static void launch(const uint32_t *words, size_t word_count, const char *name, cl_mem buffer) {
    cl_int status;
    size_t size = COUNT;
    cl_program program = clCreateProgramWithIL(context, words, word_count * sizeof *words, &status);
    check(status, "clCreateProgramWithIL");
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "clBuildProgram");
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(status, "clCreateKernel");
    check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer), "clSetKernelArg");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL), "clEnqueueNDRangeKernel");
    clReleaseKernel(kernel);
    clReleaseProgram(program);
}

int main(void) {
    cl_int status, values[COUNT] = {1, 2, 3, 4};
    cl_platform_id platform;
    check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "clCreateCommandQueueWithProperties");
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, &status);
    check(status, "clCreateBuffer");

    launch(scale_spv, scale_spv_word_count, "scale", buffer);
    launch(offset_spv, offset_spv_word_count, "offset", buffer);

    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL), "clEnqueueReadBuffer");
    printf("%d %d %d %d\n", values[0], values[1], values[2], values[3]);
    return 0;
}

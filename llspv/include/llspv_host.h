/* Enough of the run-time API of CUDA or HIP for a file's host code to parse. Nothing here is defined, and no host code
   is compiled. Part of llspv_gpu.h. */
#pragma once

#ifdef __HIP__
#define LLSPV_API(name) hip##name
#define hipLaunchKernelGGL(kernel, grid, block, bytes, stream, ...) kernel<<<grid, block, bytes, stream>>>(__VA_ARGS__)
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(name) name
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#else
#define LLSPV_API(name) cuda##name
#endif

typedef enum LLSPV_API(Error) { LLSPV_API(Success) } LLSPV_API(Error_t);
typedef struct __llspv_stream *LLSPV_API(Stream_t);
typedef struct __llspv_event *LLSPV_API(Event_t);
enum LLSPV_API(MemcpyKind) {
  LLSPV_API(MemcpyHostToHost), LLSPV_API(MemcpyHostToDevice), LLSPV_API(MemcpyDeviceToHost),
  LLSPV_API(MemcpyDeviceToDevice), LLSPV_API(MemcpyDefault)
};
enum { LLSPV_API(StreamDefault), LLSPV_API(StreamNonBlocking) };
struct LLSPV_API(DeviceProp) {
  char name[256];
  size_t totalGlobalMem, totalConstMem, sharedMemPerBlock;
  int major, minor, warpSize, clockRate, regsPerBlock, multiProcessorCount, maxThreadsPerBlock;
  int maxThreadsPerMultiProcessor, maxThreadsDim[3], maxGridSize[3];
};
typedef LLSPV_API(DeviceProp) LLSPV_API(DeviceProp_t);
const char *LLSPV_API(GetErrorString)(LLSPV_API(Error_t)), *LLSPV_API(GetErrorName)(LLSPV_API(Error_t));

#define LLSPV_CALL(name) template <class... A> LLSPV_API(Error_t) LLSPV_API(name)(const A &...);
LLSPV_CALL(Malloc) LLSPV_CALL(MallocManaged) LLSPV_CALL(MallocHost) LLSPV_CALL(MallocPitch) LLSPV_CALL(HostAlloc)
LLSPV_CALL(HostMalloc) LLSPV_CALL(Free) LLSPV_CALL(FreeHost) LLSPV_CALL(HostFree) LLSPV_CALL(Memcpy)
LLSPV_CALL(Memcpy2D) LLSPV_CALL(MemcpyAsync) LLSPV_CALL(MemcpyToSymbol) LLSPV_CALL(MemcpyFromSymbol) LLSPV_CALL(Memset)
LLSPV_CALL(MemsetAsync) LLSPV_CALL(MemGetInfo) LLSPV_CALL(DeviceSynchronize) LLSPV_CALL(DeviceReset)
LLSPV_CALL(GetLastError) LLSPV_CALL(PeekAtLastError) LLSPV_CALL(GetDevice) LLSPV_CALL(SetDevice)
LLSPV_CALL(GetDeviceCount) LLSPV_CALL(GetDeviceProperties) LLSPV_CALL(EventCreate) LLSPV_CALL(EventRecord)
LLSPV_CALL(EventSynchronize) LLSPV_CALL(EventElapsedTime) LLSPV_CALL(EventDestroy) LLSPV_CALL(StreamCreate)
LLSPV_CALL(StreamCreateWithFlags) LLSPV_CALL(StreamSynchronize) LLSPV_CALL(StreamWaitEvent) LLSPV_CALL(StreamDestroy)

/* clang turns kernel<<<...>>> into calls to these. */
extern "C" {
int cudaConfigureCall(dim3, dim3, size_t = 0, void * = 0), __cudaPushCallConfiguration(dim3, dim3, size_t = 0, void * = 0);
int hipConfigureCall(dim3, dim3, size_t = 0, void * = 0), __hipPushCallConfiguration(dim3, dim3, size_t = 0, void * = 0);
int hipLaunchKernel(const void *, dim3, dim3, void **, size_t, void *);
}

// Stands in for Csmith's own csmith.h, so that one text compiles as OpenCL C 2.0 and as C for this machine.
// A program's `main` stores each variable's final value to `RESULT`, and those stores fill a buffer.

#ifdef __OPENCL_C_VERSION__
#pragma OPENCL EXTENSION __cl_clang_bitfields : enable
typedef char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef uchar uint8_t;
typedef ushort uint16_t;
typedef uint uint32_t;
typedef ulong uint64_t;
#define INT8_MIN CHAR_MIN
#define INT8_MAX CHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define INT64_MIN LONG_MIN
#define INT64_MAX LONG_MAX
#define UINT8_MAX UCHAR_MAX
#define UINT16_MAX USHRT_MAX
#define UINT32_MAX UINT_MAX
#define UINT64_MAX ULONG_MAX
#define fabsf fabs
#define ldexpf ldexp
#else
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <sys/time.h>
#include <unistd.h>
#define global
#endif

#define STATIC static inline
#define FUNC_NAME(operation) safe_##operation
#define UNDEFINED(fallback) fallback
#define LOG_EXEC
#define LOG_INDEX
#include <csmith/safe_math.h>

#define SLOTS 2048
#define platform_main_begin() uint32_t slot = 0
#define platform_main_end(checksum, flag)
#define RESULT out[slot++ % SLOTS]

static int run(global uint64_t *out);

#ifdef __OPENCL_C_VERSION__
#define ENTRY(name) \
    kernel void name(global ulong *out, global uint *in, global uint *data, global uint *more) { \
        if (get_global_id(0) == 0) \
            run(out); \
    }
#else
// Some programs never end. The timer counts CPU time, so that a busy machine leaves out the same ones.
#define ENTRY(name) \
    int main(void) { \
        static uint64_t out[SLOTS]; \
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 30000}, 0); \
        run(out); \
        return write(1, out, sizeof out) != sizeof out; \
    }
#endif

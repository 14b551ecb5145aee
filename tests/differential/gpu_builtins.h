// The OpenCL C that the generated programs use, for nvptx64 and amdgcn. It takes the place of clang's own header, so
// that the IR calls only the target's intrinsics, as that of CUDA and HIP does.

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
#define CHAR_MIN (-128)
#define CHAR_MAX 127
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 2147483647
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX 9223372036854775807L
#define UCHAR_MAX 255
#define USHRT_MAX 65535
#define UINT_MAX 4294967295U
#define ULONG_MAX 18446744073709551615UL
#define FLT_MAX __FLT_MAX__
#define DBL_MAX __DBL_MAX__
#define fabs __builtin_fabs
#define ldexp __builtin_ldexp

#ifdef __NVPTX__
#define get_local_id(axis) __nvvm_read_ptx_sreg_tid_x()
#define get_group_id(axis) __nvvm_read_ptx_sreg_ctaid_x()
#define get_local_size(axis) __nvvm_read_ptx_sreg_ntid_x()
#define barrier(flags) __syncthreads()
#else
#define get_local_id(axis) __builtin_amdgcn_workitem_id_x()
#define get_group_id(axis) __builtin_amdgcn_workgroup_id_x()
#define get_local_size(axis) __builtin_amdgcn_workgroup_size_x()
#define barrier(flags) \
    (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
     __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#endif
#define get_global_id(axis) (get_group_id(axis) * get_local_size(axis) + get_local_id(axis))

// clang 14 and 15 make invalid IR of `__atomic_*` on local memory.
#define atomic_add __sync_fetch_and_add
#define atomic_xor __sync_fetch_and_xor
#define atomic_or __sync_fetch_and_or
#define atomic_max __sync_fetch_and_umax

#define BUILTIN static inline __attribute__((overloadable))

BUILTIN ulong upsample(uint high, uint low) { return (ulong)high << 32 | low; }

// `T` is the type, `U` its unsigned form, and `W` a signed type that holds any sum of two of them.
#define SATURATE(T, U, W, value) \
    ((value) < LEAST(T, U, W) ? LEAST(T, U, W) : (value) > MOST(T, U, W) ? MOST(T, U, W) : (value))
#define MOST(T, U, W) ((W)((U)-1 >> ((T)-1 < 0)))
#define LEAST(T, U, W) ((T)-1 < 0 ? -MOST(T, U, W) - 1 : 0)
#define CONVERT_SAT(T, U, From) BUILTIN T convert_##T##_sat(From x) { return SATURATE(T, U, __int128, (__int128)x); }
#define SCALAR(T, U, W, Product) \
    BUILTIN T min(T x, T y) { return x < y ? x : y; } \
    BUILTIN T max(T x, T y) { return x > y ? x : y; } \
    BUILTIN T rotate(T x, T y) { \
        uint bits = 8 * sizeof x, by = y & (bits - 1); \
        return (U)x << by | (U)x >> (-by & (bits - 1)); \
    } \
    BUILTIN T mul_hi(T x, T y) { return (Product)x * y >> 8 * sizeof x; } \
    BUILTIN T add_sat(T x, T y) { return SATURATE(T, U, W, (W)x + y); } \
    BUILTIN T sub_sat(T x, T y) { return SATURATE(T, U, W, (W)x - y); } \
    BUILTIN T hadd(T x, T y) { return ((W)x + y) >> 1; } \
    BUILTIN T rhadd(T x, T y) { return ((W)x + y + 1) >> 1; } \
    BUILTIN T clz(T x) { return __builtin_clzl((U)x) - (64 - 8 * sizeof x); } \
    BUILTIN T popcount(T x) { return __builtin_popcountl((U)x); } \
    BUILTIN U abs(T x) { return x < 0 ? -(U)x : x; } \
    CONVERT_SAT(char, uchar, T) CONVERT_SAT(uchar, uchar, T) CONVERT_SAT(ushort, ushort, T) \
    CONVERT_SAT(int, uint, T) CONVERT_SAT(uint, uint, T) CONVERT_SAT(ulong, ulong, T)

SCALAR(char, uchar, int, int)
SCALAR(uchar, uchar, int, uint)
SCALAR(short, ushort, int, int)
SCALAR(ushort, ushort, int, uint)
SCALAR(int, uint, long, long)
SCALAR(uint, uint, long, ulong)
SCALAR(long, ulong, __int128, __int128)
SCALAR(ulong, ulong, __int128, unsigned __int128)

#define LANEWISE(name, T, N) \
    BUILTIN T##N name(T##N x, T##N y) { \
        for (int lane = 0; lane < N; lane++) \
            x[lane] = name(x[lane], y[lane]); \
        return x; \
    }
#define VECTOR(T, N) \
    typedef T T##N __attribute__((ext_vector_type(N))); \
    LANEWISE(min, T, N) LANEWISE(max, T, N) LANEWISE(rotate, T, N) LANEWISE(mul_hi, T, N) \
    LANEWISE(add_sat, T, N) LANEWISE(sub_sat, T, N) LANEWISE(hadd, T, N) LANEWISE(rhadd, T, N)
#define CONVERT(To, From) BUILTIN To convert_##To(From x) { return __builtin_convertvector(x, To); }
#define WIDE(T, N) VECTOR(T, N) CONVERT(T##N, uchar##N) CONVERT(uchar##N, T##N)
#define LOAD(T, N) \
    BUILTIN T##N vload##N(int index, global const T *from) { \
        T##N x = 0; \
        for (int lane = 0; lane < N; lane++) \
            x[lane] = from[index * N + lane]; \
        return x; \
    }
#define VECTORS(N) \
    VECTOR(uchar, N) CONVERT(uchar##N, uchar##N) WIDE(ushort, N) WIDE(uint, N) WIDE(ulong, N) \
    CONVERT(ushort##N, uint##N) CONVERT(uint##N, uint##N) CONVERT(ulong##N, uint##N) LOAD(uchar, N) LOAD(uint, N) \
    BUILTIN void vstore##N(uchar##N x, int index, global uchar *to) { \
        for (int lane = 0; lane < N; lane++) \
            to[index * N + lane] = x[lane]; \
    }

VECTORS(2) VECTORS(3) VECTORS(4) VECTORS(8) VECTORS(16)

// The words in which OpenCL C and CUDA C++ differ. Every kernel starts with this file.
//
// A Launch (launch.h) writes a kernel's parameter list from the arguments that it passes, so the
// two cannot disagree. Before this file it defines:
//   THREADS          the size of a group
//   PARAMETERS       the parameter list
//   OPEN_PARAMETERS  statements that turn parameters into pointers and arrays
//   HAS_x, x_type    for each buffer x, with its element type as stored
//   x_get, x_put     the conversions from and to that type

typedef float f32;
typedef unsigned short f16;  // Storage only; arithmetic is float32.
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;

#ifdef __OPENCL_VERSION__

#pragma OPENCL FP_CONTRACT OFF
typedef long i64;
typedef unsigned long u64;
#define KERNEL(name) \
  __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void name(PARAMETERS)
#define FUNCTION static inline
#define GLOBAL __global
#define RESTRICT restrict
#define SHARED __local
#define THREAD ((int)get_local_id(0))
#define GROUP ((int)get_group_id(0))
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)
#define AS_FLOAT(bits) as_float(bits)
#define SHARED4(place) (*(__local float4*)&(place))

FUNCTION float get_f16(f16 bits) { return vload_half(0, (const half*)&bits); }

FUNCTION f16 put_f16(float value) {
  f16 bits;
  vstore_half_rte(value, 0, (half*)&bits);
  return bits;
}

#else

typedef long long i64;
typedef unsigned long long u64;
// Two resident groups hide each other's barriers, so registers are capped to fit them.
#define KERNEL(name) extern "C" __global__ void __launch_bounds__(THREADS, 2) name(PARAMETERS)
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define RESTRICT __restrict__
#define SHARED __shared__
#define THREAD ((int)threadIdx.x)
#define GROUP ((int)blockIdx.x)
#define SYNC() __syncthreads()
#define AS_FLOAT(bits) __uint_as_float(bits)
#define SHARED4(place) (*(float4*)&(place))
#define INFINITY AS_FLOAT(0x7f800000u)

FUNCTION float get_f16(f16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

FUNCTION f16 put_f16(float value) {
  f16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

#endif

// Unrolling keeps small arrays in a GPU's registers. For a CPU it only makes compiling slow.
#ifdef ON_CPU
#define UNROLLED(i, count) for (int i = 0; i < (count); ++i)
#else
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
#endif

#define GLOBAL_THREAD (GROUP * THREADS + THREAD)
#define ALIGNED(bytes) __attribute__((aligned(bytes)))

// Buffers are read and written through these, which widen and round float16.
#define LOAD(x, at) x##_get(x[at])
#define STORE(x, at, value) (x[at] = x##_put(value))

// One wide access to `count` neighbours. `at` must be a multiple of `count`.
#define PACK_TYPE(x, count)                            \
  typedef struct ALIGNED((count) * sizeof(x##_type)) { \
    x##_type elements[count];                          \
  } Pack

#define LOAD_PACK(x, at, count, values)                \
  {                                                    \
    PACK_TYPE(x, count);                               \
    const Pack pack = *(const GLOBAL Pack*)(x + (at)); \
    UNROLLED(e_, count) {                              \
      (values)[e_] = x##_get(pack.elements[e_]);       \
    }                                                  \
  }

#define STORE_PACK(x, at, count, values)         \
  {                                              \
    PACK_TYPE(x, count);                         \
    Pack pack;                                   \
    UNROLLED(e_, count) {                        \
      pack.elements[e_] = x##_put((values)[e_]); \
    }                                            \
    *(GLOBAL Pack*)(x + (at)) = pack;            \
  }

// Unlike fmax and fmin, these keep a NaN.
#define LARGER(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))
#define SMALLER(a, b) ((a) < (b) || (a) != (a) ? (a) : (b))

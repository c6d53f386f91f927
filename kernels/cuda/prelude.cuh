// Types and conversions that every kernel uses. No CUDA header is included, so NVRTC alone is
// enough and a kernel compiles in tens of milliseconds.
//
// GENERATION is the compute capability whose instructions may be used, such as 89.
#define GENERATION ${generation}

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;
using f32 = float;
using f64 = double;
struct alignas(8) u32x2 { u32 x, y; };
struct alignas(16) u32x4 { u32 x, y, z, w; };

// By value: through a reference, a load from memory would be made one byte at a time.
template <class To, class From>
__device__ inline To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

template <class T, int COUNT>
struct Lanes {
  T lane[COUNT];
  __device__ T& operator[](int i) { return lane[i]; }
  __device__ const T& operator[](int i) const { return lane[i]; }
  __device__ void fill(int i, T value) { lane[i] = value; }
};

// The type that moves BYTES in one instruction.
template <int BYTES> struct Bits;
template <> struct Bits<1> { using type = u8; };
template <> struct Bits<2> { using type = u16; };
template <> struct Bits<4> { using type = u32; };
template <> struct Bits<8> { using type = uint2; };
template <> struct Bits<16> { using type = uint4; };

// Lanes of 8 or 16 bits as they were loaded. Unpacking one only at its use lets a thread issue all
// its loads before it waits for any.
template <int BYTES, int COUNT>
struct PackedLanes {
  static constexpr int PER_WORD = 4 / BYTES;
  Lanes<u32, (COUNT + PER_WORD - 1) / PER_WORD> words;
  __device__ u32 operator[](int i) const {
    return words[i / PER_WORD] >> (i % PER_WORD * 8 * BYTES) & ((1u << 8 * BYTES) - 1);
  }
  __device__ void fill(int i, u32 raw) { words[i / PER_WORD] |= raw << (i % PER_WORD * 8 * BYTES); }
};

// One instruction each: within 2 ulp, with subnormals flushed.
__device__ inline f32 quick_exp2(f32 x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ inline f32 quick_reciprocal(f32 x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// The hardware's conversions drop a NaN's sign, which casts keep on every other device.
__device__ inline u32 sign_at(f32 x, int position) { return bit_cast<u32>(x) >> 31 << position; }

__device__ inline f32 float16_to_f32(u32 bits) {
  f32 x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"((u16)bits));
  return copysignf(x, bit_cast<f32>(bits << 16));
}

__device__ inline u32 f32_to_float16(f32 x) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return isnan(x) ? 0x7e00 | sign_at(x, 15) : bits;
}

__device__ inline u32 f32_to_bfloat16(f32 x) {
  u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return isnan(x) ? 0x7fc0 | sign_at(x, 15) : bits;
}

#if GENERATION >= 89
__device__ inline f32 e4m3_to_f32(u32 bits) {
  u32 pair;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"((u16)bits));
  return copysignf(float16_to_f32(pair), bit_cast<f32>(bits << 24));
}

__device__ inline u32 f32_to_e4m3_saturating(f32 x) {
  u16 pair;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(0.0f), "f"(x));
  return pair | sign_at(x, 7);
}
#endif

__device__ inline u32 shared_address(const void* pointer) {
  return (u32)__cvta_generic_to_shared(pointer);
}

// A kernel launched with `early_start` may begin while the one before it is still running. It must
// call `await_previous_kernel` before it touches global memory.
__device__ inline void allow_next_kernel() {
#if GENERATION >= 90
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ inline void await_previous_kernel() {
#if GENERATION >= 90
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

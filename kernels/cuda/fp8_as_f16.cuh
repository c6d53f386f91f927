// FP8 on the float16 tensor cores, which every card has. Both formats convert to float16 exactly,
// and these sums keep all of float32's bits.

// Four FP8 values as two pairs of float16.
struct Halves { u32 low, high; };

__device__ inline Halves from_e5m2(u32 word) {
  return {__byte_perm(word, 0, 0x1404), __byte_perm(word, 0, 0x3424)};
}

#if GENERATION >= 89
__device__ inline Halves from_e4m3(u32 word) {
  Halves halves;
  asm("{ .reg .b16 low, high; mov.b32 {low, high}, %2;"
      "cvt.rn.f16x2.e4m3x2 %0, low; cvt.rn.f16x2.e4m3x2 %1, high; }"
      : "=r"(halves.low), "=r"(halves.high) : "r"(word));
  return halves;
}
#else
__device__ inline u32 e4m3_pair(u32 high_bytes) {
  const u32 magnitude = (high_bytes & 0x7f007f00) >> 1;
  const u32 nan = (magnitude + 0x00800080) & 0x40004000;  // only 0x7f carries this far
  u32 pair = (high_bytes & 0x80008000) | magnitude | nan;
  asm("mul.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(0x5c005c00));  // 256 makes up the biases' gap
  return pair;
}

__device__ inline Halves from_e4m3(u32 word) {
  const Halves spread = from_e5m2(word);
  return {e4m3_pair(spread.low), e4m3_pair(spread.high)};
}
#endif

// A 16x8 tile over 16 values of k. Lane 4g + t gives four of them from rows g and g + 8 and from
// column g; which four does not matter, so long as all three agree.
__device__ inline void mma_f16(f32 (&sum)[4], Halves top, Halves bottom, Halves column) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(top.low), "r"(bottom.low), "r"(top.high), "r"(bottom.high),
        "r"(column.low), "r"(column.high));
}

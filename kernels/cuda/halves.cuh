// The 16-bit tensor cores, which every card has, and FP8 widened for them. Both FP8 formats convert
// to float16 and to bfloat16 exactly.

// Four values as two pairs.
struct Halves { u32 low, high; };

__device__ inline Halves e5m2_to_f16(u32 word) {
  return {__byte_perm(word, 0, 0x1404), __byte_perm(word, 0, 0x3424)};
}

// Moves a pair's exponents into a wider field, whose larger bias the caller makes up by multiplying.
// Adding STEP carries out of an infinity or NaN and of nothing else, and that fills the field.
template <int SHIFT, u32 STEP>
__device__ inline u32 wider_exponents(u32 high_bytes) {
  const u32 magnitude = (high_bytes & 0x7f007f00) >> SHIFT;
  const u32 carry = (magnitude + (STEP * 0x10001 >> SHIFT)) & (0x80008000 >> SHIFT);
  return (high_bytes & 0x80008000) | magnitude | carry * ((1 << SHIFT) - 1);
}

__device__ inline Halves e4m3_to_f16(u32 word) {
  Halves halves;
#if GENERATION >= 89
  asm("{ .reg .b16 low, high; mov.b32 {low, high}, %2;"
      "cvt.rn.f16x2.e4m3x2 %0, low; cvt.rn.f16x2.e4m3x2 %1, high; }"
      : "=r"(halves.low), "=r"(halves.high) : "r"(word));
#else
  const Halves spread = e5m2_to_f16(word);
  asm("mul.f16x2 %0, %2, %4; mul.f16x2 %1, %3, %4;" : "=&r"(halves.low), "=r"(halves.high)
      : "r"(wider_exponents<1, 0x100>(spread.low)), "r"(wider_exponents<1, 0x100>(spread.high)),
        "r"(0x5c005c00));  // 2^8
#endif
  return halves;
}

template <int SHIFT, u32 STEP, int BIAS>
__device__ inline Halves to_bf16(u32 word) {
  const Halves spread = e5m2_to_f16(word);
  Halves halves;
  asm("fma.rn.bf16x2 %0, %2, %4, %5; fma.rn.bf16x2 %1, %3, %4, %5;"
      : "=&r"(halves.low), "=r"(halves.high)
      : "r"(wider_exponents<SHIFT, STEP>(spread.low)), "r"(wider_exponents<SHIFT, STEP>(spread.high)),
        "r"((2 * 127 - BIAS << 7) * 0x10001u), "r"(0x80008000));  // 2^(127 - BIAS), and -0
  return halves;
}

__device__ inline Halves e4m3_to_bf16(u32 word) { return to_bf16<4, 0x100, 7>(word); }
__device__ inline Halves e5m2_to_bf16(u32 word) { return to_bf16<3, 0x400, 15>(word); }

// A 16x8 tile over 16 values of k. Lane 4g + t gives four of them from rows g and g + 8 and from
// column g; which four does not matter, so long as all three agree.
$for type in ("f16", "bf16")
__device__ inline void mma_${type}(f32 (&sum)[4], Halves top, Halves bottom, Halves column) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.${type}.${type}.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(top.low), "r"(bottom.low), "r"(top.high), "r"(bottom.high),
        "r"(column.low), "r"(column.high));
}
$end

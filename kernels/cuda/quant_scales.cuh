// The scale of one weight row over GRANULE values of k. Loading and decoding are apart, so that
// other work can hide the latency between them.
//
// If PRESCALED, a scale is two bfloat16: one for each 32 values of k, which are the same if there
// are only 32.

struct Scale {
  u32 stored${", group_scale" * nested};

  __device__ void load(const Params& p, u32 row, u32 granule) {
    row = min(row, (u32)p.rows - 1);
$if nibbles
    const u32 at = (row * ((u32)p.k / GRANULE) + granule) >> (u32)p.block_shift;  // blocks cross row ends
$else
    const u32 at = row / (u32)p.block_rows * (u32)p.scale_pitch + granule * GRANULE / (u32)p.block_columns;
$end
    stored = p.load_scales(at);
$if nested
    group_scale = p.load_nested_scales(at >> 8);
$end
  }

  __device__ f32 value(const Params& p) const {
$if nested
    const f32 code = bit_cast<f32>(p.load_nested_table(stored));
    return code * bit_cast<f32>(group_scale) + bit_cast<f32>((u32)p.nested_offset);
$elif code == "mxfp4"
    // Each byte becomes a bfloat16's exponent; but 0 is 2^-127, and 255 NaN.
    const u32 exponents = __byte_perm(stored, 0, GRANULE == 64 ? 0x4140 : PRESCALED ? 0x4040 : 0x4044) << 7;
    const u32 is_nan = (exponents + 0x00800080) >> 15 & 0x10001;
    return bit_cast<f32>(__vmaxu2(exponents, PRESCALED ? 0x00400040 : 0x00400000) + is_nan);
$else
    return bit_cast<f32>(stored);
$end
  }
};

// Two bfloat16 codes of the `part`th 32 values, times their scale. That is a power of two, so exact.
__device__ inline u32 prescaled(u32 pair, f32 scale, int part) {
  const u32 twice = GRANULE == 32 ? bit_cast<u32>(scale) : __byte_perm(bit_cast<u32>(scale), 0, part % 2 ? 0x3232 : 0x1010);
  asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(pair) : "r"(twice), "r"(0x80008000));
  return pair;
}

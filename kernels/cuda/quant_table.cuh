// The table that turns a byte of 4-bit codes into its two values in one lookup. Each entry is 128
// bytes of copies, one for each lane, so that no two lanes meet in a bank.

constexpr int TABLE_BYTES = NIBBLES ? 256 * 128 : 0;

// Each of the first 16 lanes gives the value of one code.
__device__ inline f32 code_value(const Params& p, u32 code) {
$if code == "nf4"
  return bit_cast<f32>(p.load_table(code));
$else
  const f32 size = (0xc8643210u >> code % 8 * 4 & 15) * 0.5f;  // E2M1, in halves
  return code < 8 ? size : -size;
$end
}

// By the first BUILDERS threads. A copy is two values of the input's dtype, or if WIDE two float32.
template <int BUILDERS, bool WIDE>
__device__ inline void build_table(uint4* table, f32 own_value) {
  const u32 own = WIDE ? bit_cast<u32>(own_value) : f32_to_${"bfloat16" if half == "bf16" else "float16"}(own_value);
  #pragma unroll
  for (int start = 0; start < TABLE_BYTES / 16; start += BUILDERS) {
    const int i = start + threadIdx.x;
    const u32 high = __shfl_sync(0xffffffff, own, i / 8 / 16), low = __shfl_sync(0xffffffff, own, i / 8 % 16);
    const u32 first = ${"high" if code == "nf4" else "low"}, second = ${"low" if code == "nf4" else "high"};
    const u32 even = WIDE ? first : first | second << 16, odd = WIDE ? second : even;
    if (i < TABLE_BYTES / 16) table[i] = {even, odd, even, odd};
  }
}

// One dot product picks the byte, multiplies it by the table's pitch and adds the lane's base.
__device__ inline u32 entry_of(u32 word, int byte, u32 own_table) {
  return __dp4a(word, 128u << 8 * byte, own_table);
}

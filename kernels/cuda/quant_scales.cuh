// The weights' scales for quant_mma.cu, one for each row and GRANULE values of k. They are decoded
// into shared memory a WINDOW of granules at a time, and read a window ahead to hide the latency.

constexpr int WINDOW = ${window}, SCALE_PITCH = ROWS + 2;

// One thread's share of a window: its own granule, in every few rows.
struct ScaleWindow {
  static constexpr int ROWS_AT_ONCE = THREADS / WINDOW, COUNT = (ROWS + ROWS_AT_ONCE - 1) / ROWS_AT_ONCE;
  u32 stored[COUNT];
$if nested
  u32 group_scale[COUNT];
$end
  bool is_past_end;

  __device__ void load(const Params& p, int first_row, int k_begin, int k_end) {
    const int k = k_begin + threadIdx.x % WINDOW * GRANULE;
    const u32 granule = (u32)min(k, k_end - 1) / GRANULE;
    is_past_end = k >= k_end;
    #pragma unroll
    for (int i = 0; i < COUNT; ++i) {
      const u32 row = min(first_row + threadIdx.x / WINDOW + i * ROWS_AT_ONCE, (u32)p.rows - 1);
$if nibbles
      const u32 at = (row * ((u32)p.k / GRANULE) + granule) >> (u32)p.block_shift;  // blocks cross row ends
$else
      const u32 at = row / (u32)p.block_rows * (u32)p.scale_pitch + granule * GRANULE / (u32)p.block_columns;
$end
      stored[i] = p.load_scales(at);
$if nested
      group_scale[i] = p.load_nested_scales(at >> 8);
$end
    }
  }

  // A float32, or if PRESCALED the same bfloat16 twice.
  __device__ f32 value(const Params& p, int i) const {
$if nested
    const f32 code = bit_cast<f32>(p.load_nested_table(stored[i]));
    return code * bit_cast<f32>(group_scale[i]) + bit_cast<f32>((u32)p.nested_offset);
$elif code == "mxfp4"
    const u32 bfloat = max(stored[i] << 7, 0x40u) + (stored[i] == 255);  // 0 is 2^-127, and 255 NaN
    return bit_cast<f32>(bfloat * (PRESCALED ? 0x10001 : 0x10000));
$else
    return bit_cast<f32>(stored[i]);
$end
  }

  // Rows g and g + 8 of each 16 lie side by side, since one lane needs both.
  __device__ void store(const Params& p, f32* scales) const {
    #pragma unroll
    for (int i = 0; i < COUNT; ++i) {
      const u32 row = threadIdx.x / WINDOW + i * ROWS_AT_ONCE;
      f32* const place = scales + threadIdx.x % WINDOW * SCALE_PITCH + row / 16 * 16 + row % 8 * 2 + row / 8 % 2;
      if (row < ROWS) *place = is_past_end ? 0 : value(p, i);
    }
  }
};

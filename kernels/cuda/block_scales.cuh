// Blockwise FP8: both operands have a float32 scale for each 128 values of k, which multiplies the
// tensor cores' sum over them. The input has one for each row, and the weight one for each
// `block_lines` rows, a multiple of 128.
//
// A thread holds the scales of its ROWS rows, which lie 8 apart, and of its COLUMNS columns. Where
// `rhs` is the weight, a column here stands for 128; otherwise they are pairs that lie 8 apart.

template <int ROWS, int COLUMNS>
struct BlockScales {
$if blockwise
  u32 row_start[ROWS], column_start[COLUMNS];
  f32 row[ROWS], column[COLUMNS];

  __device__ BlockScales(const Params& p, int first_row, int first_column) {
    const u32 pitch = (p.k + 127) / 128;
    #pragma unroll
    for (int i = 0; i < ROWS; ++i)
      row_start[i] = min(first_row + 8 * i, (int)p.rows - 1) / (SWAPPED ? (u32)p.block_lines : 1) * pitch;
    #pragma unroll
    for (int i = 0; i < COLUMNS; ++i) {
      const int at = min(first_column + (SWAPPED ? i / 2 * 8 + i % 2 : 128 * i), (int)p.columns - 1);
      column_start[i] = at / (SWAPPED ? 1 : (u32)p.block_lines) * pitch;
    }
  }

  // A thin product cannot afford a miss in mid-stream, behind all of its weights. So the lanes that
  // share a row or a column bring its next scales into L1 at the start, a sector each.
  __device__ void warm(const Params& p, int k) {
    const u32 lane = threadIdx.x % 32, last = (p.k - 1) / 128, zero = p.k >> 62;
    #pragma unroll
    for (int i = 0; i < ROWS; ++i)
      row_start[i] += zero & p.load_lhs_scales(row_start[i] + min(k / 128 + lane % 4 * 8, last));
    #pragma unroll
    for (int i = 0; i < COLUMNS; ++i)
      column_start[i] += zero & p.load_rhs_scales(column_start[i] + min(k / 128 + lane / 4 * 8, last));
  }

  // Call it a stage ahead, and work from a copy, to hide the latency.
  __device__ void load(const Params& p, int k) {
    const u32 block = min(k, (int)p.k - 1) / 128;
    #pragma unroll
    for (int i = 0; i < ROWS; ++i) row[i] = bit_cast<f32>(p.load_lhs_scales(row_start[i] + block));
    #pragma unroll
    for (int i = 0; i < COLUMNS; ++i) column[i] = bit_cast<f32>(p.load_rhs_scales(column_start[i] + block));
  }

  __device__ void add(f32& total, f32 sum, int i, int j) const { total = fmaf(sum, row[i] * column[j], total); }
$else
  __device__ BlockScales(const Params&, int, int) {}
  __device__ void warm(const Params&, int) {}
  __device__ void load(const Params&, int) {}
  __device__ void add(f32& total, f32 sum, int, int) const { total += sum; }
$end
};

// Reads a quantized tensor of any format (numrpy/backends/gpu/weights.py), in chunks of LANES
// neighbours that share a scale. `at` is the row-major position of a chunk's first element.
// Call `stage_table` with the whole block before `weight_of`.
constexpr int LANES = ${lanes};
constexpr int CODE_BITS = ${code_bits};

__shared__ f32 code_values[16];

__device__ inline void stage_table(const Params& p) {
$if code_bits == 4
  const u32 code = threadIdx.x;
  if (code < 16) code_values[code] = ${"bit_cast<f32>(p.load_table(code))" if format == "nf4" else "fp4_value(code)"};
  __syncthreads();
$end
}

__device__ inline u32 codes_at(const Params& p, Position at) {
$if code_bits == 4 and lanes == 1
  return p.load_data(at / 2) >> (at % 2 ^ ${int(format == "nf4")}) * 4;
$else
  return p.load_data(at / LANES);
$end
}

__device__ inline void prefetch_codes(const Params& p, Position at) {
  asm volatile("prefetch.global.L2 [%0];" :: "l"(p.data + at / ${2 if code_bits == 4 and lanes == 1 else lanes}));
}

// What finding a scale needs to know of a row, so that a loop along it can leave that outside.
__device__ inline Position scale_origin(const Params& p, Position row) {
$if format == "fp8"
  const Position matrix = row / (Position)p.n;
  return (matrix * p.tiles_down + (row - matrix * p.n) / (Position)p.tile_rows) * p.tiles_across;
$else
  return row * p.k;
$end
}

// Of the chunk at `k` in the row with that origin.
__device__ inline f32 scale_from(const Params& p, Position origin, Position k) {
$if format == "fp8"
  return bit_cast<f32>(p.load_scales(origin + k / (Position)p.tile_columns));
$else
  const Position block = (origin + k) >> p.block_shift;
  const u32 stored = p.load_scales(block);
  $if format == "mxfp4"
  return mx_scale(stored);
  $elif nested
  return nested_scale(p.load_nested_table(stored), p.load_nested_scales(block / 256), p.nested_offset);
  $else
  return bit_cast<f32>(stored);
  $end
$end
}

__device__ inline f32 scale_at(const Params& p, Position at) {
  const Position row = ${"at / (Position)p.k" if format == "fp8" else "0"};
  return scale_from(p, scale_origin(p, row), at - row * p.k);
}

__device__ inline f32 weight_of(const Params& p, u32 codes, int lane, f32 scale) {
  // NF4 keeps the first of each pair in the high nibble.
  const int place = lane ^ ${int(format == "nf4" and lanes > 1)};
  const u32 code = codes >> place * CODE_BITS & (1 << CODE_BITS) - 1;
$if code_bits == 4
  return scaled(code_values[code], scale);
$else
  return scaled(${"fp8_value(code)" if format == "fp8" else "bit_cast<f32>(p.load_table(code))"}, scale);
$end
}

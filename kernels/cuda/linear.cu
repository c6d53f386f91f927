// x[M, K] @ W[N, K].T + bias for a quantized W of any format, shape and alignment. A warp decodes
// one row of W, a chunk to each lane in turn, and multiplies it by ROWS rows of x. Weights are their
// exact float32 values, and sums are float32.
$include interface.cuh
$include weights.cuh

constexpr int ROWS = ${rows};
constexpr int TEAM = ${team};

KERNEL(__launch_bounds__(THREADS)) {
  stage_table(p);
  const int lane = threadIdx.x % TEAM;
  const Index first_row = blockIdx.x % p.row_groups * ROWS;
  const Index column = blockIdx.x / p.row_groups * (THREADS / TEAM) + threadIdx.x / TEAM;
  if (column >= p.n) return;

  f32 sums[ROWS] = {};
  #pragma unroll 2
  for (Index k = lane * LANES; k < p.k; k += TEAM * LANES) {
    const u32 codes = codes_at(p, column * p.k + k);
    const f32 scale = scale_at(p, column * p.k + k);
    #pragma unroll
    for (int r = 0; r < ROWS; ++r) {
      const Index row = min(first_row + r, p.m - 1);
      const auto x = p.load_lanes_x(row * p.k + k, LANES);
$if x_block
      const f32 x_scale = bit_cast<f32>(p.load_x_scales(row * p.x_blocks + k / ${x_block}));
$end
      #pragma unroll
      for (int i = 0; i < LANES; ++i)
        sums[r] = fmaf(x_value(x[i])${" * x_scale" * bool(x_block)}, weight_of(p, codes, i, scale), sums[r]);
    }
  }

  #pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    f32 sum = sums[r];
    for (int step = TEAM / 2; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
$if biased
    sum += bias_value(p.load_bias(column));
$end
    if (lane == 0 && first_row + r < p.m) p.store_out((first_row + r) * p.n + column, encode(sum));
  }
}

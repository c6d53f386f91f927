// x[M, K] @ W[N, K].T + bias for a quantized W of any format, shape and alignment. A warp decodes
// COLUMNS rows of W, a chunk to each lane in turn, and multiplies them by ROWS rows of x. Weights
// are their exact float32 values, and sums are float32.
$include interface.cuh
$include weights.cuh

constexpr int ROWS = ${rows}, COLUMNS = ${columns}, TEAM = ${team};

KERNEL(__launch_bounds__(THREADS, 2)) {
  stage_table(p);
  const int lane = threadIdx.x % TEAM;
  const Index first_row = blockIdx.x % p.row_groups * ROWS;
  const Index first_column = (blockIdx.x / p.row_groups * (THREADS / TEAM) + threadIdx.x / TEAM) * COLUMNS;
  if (first_column >= p.n) return;

  f32 sums[ROWS][COLUMNS] = {};
  #pragma unroll(ROWS * LANES <= 16 ? 2 : 1)
  for (Index k = lane * LANES; k < p.k; k += TEAM * LANES) {
    f32 weights[COLUMNS][LANES];
    #pragma unroll
    for (int c = 0; c < COLUMNS; ++c) {
      const Index column = min(first_column + c, p.n - 1);
      const u32 codes = codes_at(p, column * p.k + k);
      const f32 scale = scale_from(p, scale_origin(p, column), k);
      #pragma unroll
      for (int i = 0; i < LANES; ++i) weights[c][i] = weight_of(p, codes, i, scale);
    }
    #pragma unroll
    for (int r = 0; r < ROWS; ++r) {
      const Index row = min(first_row + r, p.m - 1);
      const auto x = p.load_lanes_x(row * p.k + k, LANES);
$if x_block
      const f32 x_scale = bit_cast<f32>(p.load_x_scales(row * p.x_blocks + k / ${x_block}));
$end
      #pragma unroll
      for (int i = 0; i < LANES; ++i) {
        const f32 value = x_value(x[i])${" * x_scale" * bool(x_block)};
        #pragma unroll
        for (int c = 0; c < COLUMNS; ++c) sums[r][c] = fmaf(value, weights[c][i], sums[r][c]);
      }
    }
  }

  #pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    f32 own = 0;  // lane c keeps column c
    #pragma unroll
    for (int c = 0; c < COLUMNS; ++c) {
      f32 sum = sums[r][c];
      for (int step = TEAM / 2; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
      if (lane == c) own = sum;
    }
    const Index column = first_column + lane;
    if (lane < COLUMNS && column < p.n && first_row + r < p.m)
      p.store_out((first_row + r) * p.n + column, encode(own${" + bias_value(p.load_bias(column))" * biased}));
  }
}

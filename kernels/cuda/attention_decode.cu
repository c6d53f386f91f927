// Attention for a few queries, where the time is that of reading the keys and values once.
//
// A block takes 4 rows and tiles of 64 keys, of which each warp has 8 and skips them if the mask
// hides them. Four lanes share a key and end with one row's score each. For the values, the lanes
// cover the columns. Warps keep their own running softmax, and meet only at the end.
//
// Everything is summed in the working type, in sequence over at most 4,096 keys.
$include attention_work.cuh

constexpr int WARPS = THREADS / 32, QUADS = COLUMNS / 4, OWN_QUADS = (QUADS + 31) / 32;

KERNEL(__launch_bounds__(THREADS)) {
  __shared__ Quad queries[ROWS][QUADS], partial[WARPS][QUADS];
  __shared__ Number tops[WARPS][ROWS], totals[WARPS][ROWS];
  allow_next_kernel();
  const Work work(p);
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32, own_row = lane % 4;
  const auto line = work.line(own_row);
  Number top = LOWEST, total = 0;
  Quad sums[ROWS][OWN_QUADS] = {};
  await_previous_kernel();
  if (threadIdx.x < ROWS * QUADS) queries[own_row][threadIdx.x / 4] = decoded(work.query_quad(line, threadIdx.x / 4 * 4));
  __syncthreads();

  for (Index key = work.begin + 8 * warp; key < work.end; key += KEYS) {
    const Number bias = work.bias(line, key + lane / 4);
    if (__all_sync(WARP, bias == HIDDEN)) continue;
    Params::Lanes_key keys[QUADS / 4];
    Params::Lanes_value values[8][OWN_QUADS];
    #pragma unroll
    for (int i = 0; i < QUADS / 4; ++i) keys[i] = work.key_quad(key + lane / 4, 16 * i + 4 * own_row);
    #pragma unroll
    for (int i = 0; i < 8 * OWN_QUADS; ++i) values[i % 8][i / 8] = work.value_quad(key + i % 8, i / 8 * 128 + 4 * lane);

    Number score = 0;
    #pragma unroll
    for (int row = 0; row < ROWS; ++row) {
      Number product = 0;
      #pragma unroll
      for (int i = 0; i < QUADS / 4; ++i) {
        const Quad q = queries[row][4 * i + own_row], k = decoded(keys[i]);
        #pragma unroll
        for (int j = 0; j < 4; ++j) product = fma(q[j], k[j], product);
      }
      product += __shfl_xor_sync(WARP, product, 1);
      product += __shfl_xor_sync(WARP, product, 2);
      if (row == own_row) score = work.masked(product, bias);
    }
    const Number old_top = top;
    top = max(top, score);
    #pragma unroll
    for (int other = 4; other < 32; other *= 2) top = max(top, __shfl_xor_sync(WARP, top, other));
    const Number fading = weight_of(old_top - top), weight = weight_of(score - top);
    total = fma(total, fading, weight);

    #pragma unroll
    for (int row = 0; row < ROWS; ++row) {
      const Number row_fading = __shfl_sync(WARP, fading, row);
      #pragma unroll
      for (int j = 0; j < 4 * OWN_QUADS; ++j) sums[row][j / 4][j % 4] *= row_fading;
      #pragma unroll
      for (int i = 0; i < 8; ++i) {
        const Number w = __shfl_sync(WARP, weight, 4 * i + row);
        #pragma unroll
        for (int j = 0; j < 4 * OWN_QUADS; ++j)
          sums[row][j / 4][j % 4] = fma(w, element_of(values[i][j / 4][j % 4]), sums[row][j / 4][j % 4]);
      }
    }
  }

  #pragma unroll
  for (int other = 4; other < 32; other *= 2) total += __shfl_xor_sync(WARP, total, other);
  if (lane < ROWS) tops[warp][lane] = top, totals[warp][lane] = total;
  #pragma unroll
  for (int row = 0; row < ROWS; ++row) {
    if (work.row + row >= p.rows) return;
    #pragma unroll
    for (int i = 0; i < OWN_QUADS; ++i)
      if (lane < QUADS) partial[warp][32 * i + lane] = sums[row][i];
    __syncthreads();
    if (threadIdx.x / QUADS == row) {
      Number joint_top = LOWEST, joint_total = 0, joint[4] = {};
      for (int i = 0; i < WARPS; ++i) joint_top = max(joint_top, tops[i][row]);
      for (int i = 0; i < WARPS; ++i) {
        const Number w = weight_of(tops[i][row] - joint_top);
        joint_total = fma(w, totals[i][row], joint_total);
        for (int j = 0; j < 4; ++j) joint[j] = fma(w, partial[i][threadIdx.x % QUADS][j], joint[j]);
      }
      store_row(p, work.result_row(work.line(row)), threadIdx.x % QUADS * 4, joint,
                normalizer(joint_total), joint_top, joint_total);
    }
    __syncthreads();
  }
}

// Attention for any head size and strides, with a running softmax over tiles of 64 keys.
//
// A block takes 64 rows. Thread (x, y) of 16 x 16 keeps the scores of rows 4y to 4y + 3 for the keys
// x + 16j, and those rows' sums for 4 or 8 columns. Queries and keys pass through shared memory 16
// elements deep, laid out [quad][row or key]; then weights and values do, 16 keys at a time. A tile
// that the mask hides is skipped.
//
// Everything is summed in sequence in the working type, over at most 32,768 keys.
$include attention_work.cuh

constexpr int QUADS = COLUMNS / 64, PITCH = 66;  // padded against bank conflicts

KERNEL(__launch_bounds__(THREADS, 8 / sizeof(Number))) {
  __shared__ Quad left[4 * PITCH], right[QUADS * 4 * PITCH];
  allow_next_kernel();
  const Work work(p);
  const int thread = threadIdx.x, x = thread % 16, y = thread / 16;
  const auto fetched_row = work.line(thread / 4);
  Offsets_line rows[4];
  Number top[4], total[4] = {}, sums[4][QUADS][4] = {};
  #pragma unroll
  for (int i = 0; i < 4; ++i) rows[i] = work.line(4 * y + i), top[i] = LOWEST;
  await_previous_kernel();

  for (Index key = work.begin; key < work.end; key += KEYS) {
    if (HAS_MASK) {
      bool sees = false;
      #pragma unroll
      for (int i = 0; i < 16; ++i) sees |= work.bias(rows[i / 4], key + x + i % 4 * 16) != HIDDEN;
      if (!__syncthreads_or(sees)) continue;
    }
    Number scores[4][4] = {};
    auto next_query = work.query_quad(fetched_row, thread % 4 * 4);
    auto next_key = work.key_quad(key + thread / 4, thread % 4 * 4);
    for (Index depth = 0; depth < p.depth; depth += 16) {
      left[thread % 4 * PITCH + thread / 4] = decoded(next_query);
      right[thread % 4 * PITCH + thread / 4] = decoded(next_key);
      __syncthreads();
      next_query = work.query_quad(fetched_row, depth + 16 + thread % 4 * 4);
      next_key = work.key_quad(key + thread / 4, depth + 16 + thread % 4 * 4);
      #pragma unroll
      for (int quad = 0; quad < 4; ++quad) {
        #pragma unroll
        for (int i = 0; i < 16; ++i) {
          const Quad q = left[quad * PITCH + 4 * y + i / 4], k = right[quad * PITCH + x + i % 4 * 16];
          #pragma unroll
          for (int lane = 0; lane < 4; ++lane) scores[i / 4][i % 4] = fma(q[lane], k[lane], scores[i / 4][i % 4]);
        }
      }
      __syncthreads();
    }

    Params::Lanes_value next_values[QUADS];
    const auto fetch_values = [&](Index first) {
      #pragma unroll
      for (int quad = 0; quad < QUADS; ++quad)
        next_values[quad] = work.value_quad(first + y, work.column + 64 * quad + 4 * x);
    };
    fetch_values(key);
    #pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Number old_top = top[i];
      #pragma unroll
      for (int j = 0; j < 4; ++j) {
        scores[i][j] = work.masked(scores[i][j], work.bias(rows[i], key + x + 16 * j));
        top[i] = max(top[i], scores[i][j]);
      }
      #pragma unroll
      for (int other = 1; other < 16; other *= 2) top[i] = max(top[i], __shfl_xor_sync(WARP, top[i], other));
      const Number fading = weight_of(old_top - top[i]);
      total[i] *= fading;
      #pragma unroll
      for (int j = 0; j < 4 * QUADS; ++j) sums[i][j / 4][j % 4] *= fading;
    }

    #pragma unroll
    for (int j = 0; j < 4; ++j) {
      Quad own;
      #pragma unroll
      for (int i = 0; i < 4; ++i) total[i] += own[i] = weight_of(scores[i][j] - top[i]);
      left[thread] = own;
      #pragma unroll
      for (int quad = 0; quad < QUADS; ++quad) right[256 * quad + thread] = decoded(next_values[quad]);
      __syncthreads();
      if (j < 3) fetch_values(key + 16 * j + 16);
      #pragma unroll 4
      for (int step = 0; step < 16; ++step) {
        const Quad weights = left[16 * y + step];
        #pragma unroll
        for (int quad = 0; quad < QUADS; ++quad) {
          const Quad values = right[256 * quad + 16 * step + x];
          #pragma unroll
          for (int i = 0; i < 16; ++i) sums[i / 4][quad][i % 4] = fma(weights[i / 4], values[i % 4], sums[i / 4][quad][i % 4]);
        }
      }
      __syncthreads();
    }
  }

  #pragma unroll
  for (int i = 0; i < 4; ++i) {
    #pragma unroll
    for (int other = 1; other < 16; other *= 2) total[i] += __shfl_xor_sync(WARP, total[i], other);
    if (work.row + 4 * y + i >= p.rows) continue;
    #pragma unroll
    for (int quad = 0; quad < QUADS; ++quad)
      store_row(p, work.result_row(rows[i]), work.column + 64 * quad + 4 * x, sums[i][quad],
                normalizer(total[i]), top[i], total[i]);
  }
}

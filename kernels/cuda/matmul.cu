// A tiled matrix product for any real dtype and any strides. It serves what cuBLAS does not:
// integers, bools, sizes past 31 bits, and activate(sum + bias) + residual in the same launch.
//
// A block of 256 threads makes a square tile of 64 or 128; each thread keeps one or four 4x4 blocks
// of it in registers. Per step, every thread fetches one 4x4 block of A or of B, along whichever
// axis is contiguous, into shared memory laid out [k][row or column]. Integer sums are exact and
// wrap; float sums run in sequence over at most 32,768 terms.
$include interface.cuh

// Signed overflow is undefined, and unsigned arithmetic has the same bits.
using Number = ${number.name.replace("i", "u")};
constexpr int QUADS = ${tile.quads};
constexpr int SIDE = 64 * QUADS;
constexpr int DEPTH = 32 / QUADS;

$for x, outer, depth, extent, lanes_along_k in [("a", "a_row", "a_column", "m", along_k[0]), ("b", "b_column", "b_row", "n", along_k[1])]
__device__ inline void fetch_${x}(
    const Params& p, Index base, Index first, Index k, Index k_end, Number (&tile)[DEPTH][SIDE]) {
  constexpr bool ALONG_K = ${int(lanes_along_k)};
  const int loader = threadIdx.x % (THREADS / 2);
  const int outer = 4 * (ALONG_K ? loader / (DEPTH / 4) : loader % (SIDE / 4));
  const int depth = 4 * (ALONG_K ? loader % (DEPTH / 4) : loader / (SIDE / 4));
  const Index outers = p.${extent} - first - outer, depths = k_end - k - depth;
  const Index at = base + (first + outer) * p.${outer} + (k + depth) * p.${depth};
  #pragma unroll
  for (int i = 0; i < 4; ++i) {
    const auto raw = ALONG_K ? p.load_lanes_${x}(at + i * p.${outer}, i < outers ? depths : 0)
                             : p.load_lanes_${x}(at + i * p.${depth}, i < depths ? outers : 0);
    #pragma unroll
    for (int j = 0; j < 4; ++j)
      tile[depth + (ALONG_K ? j : i)][outer + (ALONG_K ? i : j)] = value_${x}(raw[j]);
  }
}
$end

__device__ inline auto finished(const Params& p, Number value, Offsets_batch at, Index row, Index column) {
  row = min(row, p.m - 1), column = min(column, p.n - 1);
$for x in epilogue
  $if x == "activation"
  value = activate(value);
  $else
  value += value_${x}(p.load_${x}(at.${x} + row * p.${x}_row + column * p.${x}_column));
  $end
$end
  return encode(value);
}

KERNEL(__launch_bounds__(THREADS)) {
  __shared__ alignas(16) Number tile_a[DEPTH][SIDE];
  __shared__ alignas(16) Number tile_b[DEPTH][SIDE];
  const Position tiles = p.tiles_m * p.tiles_n, matrix = blockIdx.x / tiles;
  const Index split = matrix / (Position)p.batches;
  const auto at = p.batch(matrix % (Position)p.batches);
  const Index first_row = blockIdx.x % tiles / (Position)p.tiles_n * SIDE;
  const Index first_column = blockIdx.x % (Position)p.tiles_n * SIDE;
  const int x = threadIdx.x % 16 * 4, y = threadIdx.x / 16 * 4;

  Number totals[4 * QUADS][4 * QUADS] = {};
  const Index k_end = min((split + 1) * p.span, p.k);
  for (Index k = split * p.span; k < k_end; k += DEPTH) {
    if (threadIdx.x < THREADS / 2) fetch_a(p, at.a, first_row, k, k_end, tile_a);
    else fetch_b(p, at.b, first_column, k, k_end, tile_b);
    __syncthreads();
    #pragma unroll 8
    for (int step = 0; step < DEPTH; ++step) {
      #pragma unroll
      for (int i = 0; i < 4 * QUADS; ++i) {
        #pragma unroll
        for (int j = 0; j < 4 * QUADS; ++j)
          totals[i][j] += tile_a[step][i / 4 * 64 + y + i % 4] * tile_b[step][j / 4 * 64 + x + j % 4];
      }
    }
    __syncthreads();
  }

  const Index start = split * p.batches * p.m * p.n + at.out;
  #pragma unroll
  for (int i = 0; i < 4 * QUADS; ++i) {
    #pragma unroll
    for (int quad = 0; quad < QUADS; ++quad) {
      const Index row = first_row + i / 4 * 64 + y + i % 4, column = first_column + quad * 64 + x;
      Params::Lanes_out results;
      #pragma unroll
      for (int j = 0; j < 4; ++j) results[j] = finished(p, totals[i][4 * quad + j], at, row, column + j);
      p.store_lanes_out(start + row * p.n + column, row < p.m ? p.n - column : 0, results);
    }
  }
}

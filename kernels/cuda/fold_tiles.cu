// A folded product (numrpy/ops/folded_product.py) for any strides.
//
// A block of 256 threads makes a square tile of 64 or 128; each thread keeps one or four 4x4 blocks
// of states in registers. Per round, every thread fetches four rows of A and four columns of B at
// one k, while the previous ones are folded from shared memory, laid out [k][row or column].
// Terms are taken in sequence, at most 32,768 of them, so a sum of n is within n/2 ulp.
$include interface.cuh
$include fold.cuh

constexpr int QUADS = ${quads}, SIDE = 64 * QUADS, WIDTH = SIDE / 4, DEPTH = THREADS / WIDTH;

struct alignas(16) Quad { Number lane[4]; };

$for x, outer, depth, extent in [("a", "a_row", "a_column", "m"), ("b", "b_column", "b_row", "n")]
// Neighbouring threads fetch along whichever axis is nearer in memory. Past an edge, they repeat it.
struct Fetcher_${x} {
  int quad, depth;
  Index starts[4];

  __device__ Fetcher_${x}(const Params& p, Index base, Index first) {
    quad = p.${x}_along_k ? threadIdx.x / DEPTH : threadIdx.x % WIDTH;
    depth = p.${x}_along_k ? threadIdx.x % DEPTH : threadIdx.x / WIDTH;
    #pragma unroll
    for (int i = 0; i < 4; ++i) starts[i] = base + min(first + 4 * quad + i, p.${extent} - 1) * p.${outer};
  }

  __device__ Quad fetch(const Params& p, Index k) const {
    Quad values;
    const Index along = min(k + depth, p.k - 1) * p.${depth};
    #pragma unroll
    for (int i = 0; i < 4; ++i) values.lane[i] = value_of(p.load_${x}(starts[i] + along));
    return values;
  }
};
$end

KERNEL(__launch_bounds__(THREADS, 2)) {
  __shared__ Quad tile_a[DEPTH][WIDTH + 1], tile_b[DEPTH][WIDTH + 1];
  const Position tiles = p.tiles_m * p.tiles_n, matrix = blockIdx.x / tiles;
  const Index first_row = blockIdx.x % tiles / (Position)p.tiles_n * SIDE;
  const Index first_column = blockIdx.x % (Position)p.tiles_n * SIDE;
  if (p.condensed && first_column < first_row) return;
  const auto at = p.batch(matrix % (Position)p.batches);
  const Index k_begin = matrix / (Position)p.batches * p.span, k_end = min(k_begin + p.span, p.k);
  const Fetcher_a from_a(p, at.a, first_row);
  const Fetcher_b from_b(p, at.b, first_column);
  // Each warp covers 4 x 8 blocks, the shape that reads least shared memory.
  const int x = threadIdx.x / 32 % 2 * 8 + threadIdx.x % 8;
  const int y = threadIdx.x / 64 * 4 + threadIdx.x / 8 % 4;
  const auto power = weight_of(p.load_power(0));

  State states[4 * QUADS][4 * QUADS];
  #pragma unroll
  for (int i = 0; i < 16 * QUADS * QUADS; ++i) states[i / (4 * QUADS)][i % (4 * QUADS)] = start();
  Quad next_a = from_a.fetch(p, k_begin), next_b = from_b.fetch(p, k_begin);
  for (Index k = k_begin; k < k_end; k += DEPTH) {
    tile_a[from_a.depth][from_a.quad] = next_a;
    tile_b[from_b.depth][from_b.quad] = next_b;
    __syncthreads();
    next_a = from_a.fetch(p, k + DEPTH);
    next_b = from_b.fetch(p, k + DEPTH);
    const int steps = min((Index)DEPTH, k_end - k);
    #pragma unroll 1
    for (int step = 0; step < steps; ++step) {
      const auto weight = weight_at(p, k + step);
      Quad a[QUADS], b[QUADS];
      #pragma unroll
      for (int i = 0; i < QUADS; ++i) a[i] = tile_a[step][16 * i + y], b[i] = tile_b[step][16 * i + x];
      #pragma unroll
      for (int i = 0; i < 4 * QUADS; ++i) {
        #pragma unroll
        for (int j = 0; j < 4 * QUADS; ++j)
          states[i][j] = advance(states[i][j], a[i / 4].lane[i % 4], b[j / 4].lane[j % 4], weight, power);
      }
    }
    __syncthreads();
  }

  #pragma unroll
  for (int i = 0; i < 4 * QUADS; ++i) {
    const Index row = first_row + i / 4 * 64 + 4 * y + i % 4;
    auto* const out = p.out + place_of(p, matrix, row, 0);
    #pragma unroll
    for (int j = 0; j < 4 * QUADS; ++j) {
      const Index column = first_column + j / 4 * 64 + 4 * x + j % 4;
      if (is_kept(p, row, column)) out[column] = finish(states[i][j], power);
    }
  }
}

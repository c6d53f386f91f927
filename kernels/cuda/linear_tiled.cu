// The product of linear.cu for more rows. A block makes ROWS x COLUMNS results, and its warps take
// turns along K. Each widens DEPTH values of every line into its own shared memory, so that a weight
// is decoded once for all the rows, and no warp waits for another until their sums are added.
// Weights are their exact float32 values, and sums are float32.
$include interface.cuh
$include weights.cuh

constexpr int ROWS = ${rows}, COLUMNS = ${columns}, WARPS = THREADS / 32;
constexpr int DEPTH = 32, PITCH = DEPTH + 4;  // eight lines then lie in different banks
constexpr int WARP_FLOATS = (ROWS + COLUMNS) * PITCH;
static_assert(ROWS * COLUMNS <= WARP_FLOATS, "a warp's sums take the place of its lines");

using Chunk = Lanes<f32, LANES>;

// A lane's chunk of every LANES-th line. Many are asked for before the first is needed.
template <int LINES, int MOST_AHEAD, typename Load, typename Widen>
__device__ inline void stage(f32* lines, bool is_inside, Load load, Widen widen) {
  constexpr int PASSES = (LINES + LANES - 1) / LANES, ROUNDS = (PASSES + MOST_AHEAD - 1) / MOST_AHEAD;
  constexpr int AHEAD = (PASSES + ROUNDS - 1) / ROUNDS;
  const int own_line = threadIdx.x % 32 * LANES / DEPTH, own_k = threadIdx.x * LANES % DEPTH;
  #pragma unroll 1
  for (int round = 0; round < ROUNDS; ++round) {
    const int first = round * AHEAD * LANES + own_line;
    decltype(load(0)) loaded[AHEAD];
    #pragma unroll
    for (int i = 0; i < AHEAD; ++i) loaded[i] = load(min(first + i * LANES, LINES - 1));
    #pragma unroll
    for (int i = 0; i < AHEAD; ++i) {
      if (ROUNDS * AHEAD * LANES > LINES && first + i * LANES >= LINES) continue;
      Chunk values;
      #pragma unroll
      for (int j = 0; j < LANES; ++j) values[j] = is_inside ? widen(loaded[i], j) : 0;
      f32* target = lines + (first + i * LANES) * PITCH + own_k;
$if lanes == 1
      *target = values[0];
$else
      #pragma unroll
      for (int j = 0; j < LANES; j += 4)
        *reinterpret_cast<float4*>(target + j) = {values[j], values[j + 1], values[j + 2], values[j + 3]};
$end
    }
  }
}

// Lane 4g + t has rows g, g + 8, ... and columns t, t + 4, ...
using Sums = f32[ROWS / 8][COLUMNS / 4];

__device__ inline void multiply(Sums& sums, const f32* rows, const f32* columns) {
  #pragma unroll 1
  for (int k = 0; k < DEPTH; k += 4) {
    float4 x[ROWS / 8];
    #pragma unroll
    for (int r = 0; r < ROWS / 8; ++r) x[r] = *reinterpret_cast<const float4*>(rows + 8 * r * PITCH + k);
    #pragma unroll
    for (int c = 0; c < COLUMNS / 4; ++c) {
      const float4 w = *reinterpret_cast<const float4*>(columns + 4 * c * PITCH + k);
      #pragma unroll
      for (int r = 0; r < ROWS / 8; ++r)
        sums[r][c] = fmaf(x[r].w, w.w, fmaf(x[r].z, w.z, fmaf(x[r].y, w.y, fmaf(x[r].x, w.x, sums[r][c]))));
    }
  }
}

template <typename Raw>
struct Scaled { Raw raw; f32 scale; };

KERNEL(__launch_bounds__(THREADS, 1)) {
  extern __shared__ __align__(16) f32 shared[];
  __shared__ Position scale_origins[COLUMNS];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const Index first_row = blockIdx.x % p.row_groups * ROWS, first_column = blockIdx.x / p.row_groups * COLUMNS;
  const auto column_at = [&](int line) { return min(first_column + line, p.n - 1); };
  for (int line = threadIdx.x; line < COLUMNS; line += THREADS) scale_origins[line] = scale_origin(p, column_at(line));
  stage_table(p);
  __syncthreads();

  f32* const own = shared + warp * WARP_FLOATS;
  Sums sums = {};
  for (Index start = warp * DEPTH; start < p.k; start += WARPS * DEPTH) {
    const bool is_inside = start + lane * LANES % DEPTH < p.k;
    const Index k = is_inside ? start + lane * LANES % DEPTH : 0;
    stage<COLUMNS, 16>(
        own + ROWS * PITCH, is_inside,
        [&](int line) { return Scaled<u32>{codes_at(p, column_at(line) * p.k + k), scale_from(p, scale_origins[line], k)}; },
        [&](Scaled<u32> codes, int i) { return weight_of(p, codes.raw, i, codes.scale); });
    if (start + WARPS * DEPTH < p.k)
      for (int line = lane; line < COLUMNS; line += 32) prefetch_codes(p, column_at(line) * p.k + start + WARPS * DEPTH);
    stage<ROWS, LANES == 1 ? 24 : 8>(
        own, is_inside,
        [&](int line) {
          const Index row = min(first_row + line, p.m - 1);
          const f32 scale = ${"bit_cast<f32>(p.load_x_scales(row * p.x_blocks + k / %d))" % x_block if x_block else "1"};
          return Scaled<Params::Lanes_x>{p.load_lanes_x(row * p.k + k, LANES), scale};
        },
        [&](Scaled<Params::Lanes_x> x, int i) { return x_value(x.raw[i])${" * x.scale" * bool(x_block)}; });
    __syncwarp();
    multiply(sums, own + lane / 4 * PITCH, own + (ROWS + lane % 4) * PITCH);
    __syncwarp();
  }

  #pragma unroll
  for (int r = 0; r < ROWS / 8; ++r)
    #pragma unroll
    for (int c = 0; c < COLUMNS / 4; ++c) own[(8 * r + lane / 4) * COLUMNS + 4 * c + lane % 4] = sums[r][c];
  __syncthreads();
  for (int at = threadIdx.x; at < ROWS * COLUMNS; at += THREADS) {
    const Index row = first_row + at / COLUMNS, column = first_column + at % COLUMNS;
    f32 sum = 0;
    #pragma unroll
    for (int each = 0; each < WARPS; ++each) sum += shared[each * WARP_FLOATS + at];
    if (row < p.m && column < p.n)
      p.store_out(row * p.n + column, encode(sum${" + bias_value(p.load_bias(column))" * biased}));
  }
}

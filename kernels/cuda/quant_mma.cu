// Packed weights (`lhs`: NF4, MXFP4 or FP8) times up to 64 rows of 16-bit input (`rhs`), on
// mma.sync. With few rows it is bound by reading the weights, which are never stored unpacked.
//
// A block takes ROWS weight rows. Its last warps fill a ring of stages, each of 256 values of k.
// The others split the rows, and take steps of 64 values of k in turn, without waiting for one
// another; at the end they add their sums. A byte of 4-bit codes becomes a pair of 16-bit values by
// one lookup.
//
// Codes are multiplied unscaled and each GRANULE's sum is scaled in float32, unless PRESCALED: in
// bfloat16, MXFP4's scales multiply the codes exactly. So the only error beyond float32's is that of
// rounding the NF4 table to the input's dtype.
$include interface.cuh
$include ampere.cuh
$include halves.cuh
$include epilogue.cuh
$include ring.cuh

constexpr bool NIBBLES = ${int(nibbles)}, PRESCALED = ${int(prescaled)};
constexpr int TILES = ${tiles}, OCTETS = ${columns // 8};  // one warp's 16 rows, and its 8 columns
constexpr int WARPS_DOWN = ${warps_down}, WARPS_ALONG = ${warps_along};
constexpr int ROWS = 16 * TILES * WARPS_DOWN, COLUMNS = 8 * OCTETS;
constexpr int FETCHERS = ${fetchers}, MULTIPLIERS = THREADS - 32 * FETCHERS;
constexpr int DEPTH = 256, STEPS = DEPTH / 64, STAGES = ${stages}, GRANULE = ${granule};

$include quant_stages.cuh
$include quant_table.cuh
$include quant_scales.cuh

// Scales are decoded into shared memory a WINDOW of granules at a time.
constexpr int WINDOW = ${window}, SCALE_PITCH = ROWS + 2;

// Into L2 alone, which is coherent, so it may be done while the previous kernel is finishing.
__device__ inline void prefetch_scales(const Params& p, u32 first_row) {
$if nibbles
  constexpr u32 LINE = 128 / sizeof(*p.scales);
  const u32 pitch = (u32)p.k / GRANULE, shift = p.block_shift;
  const u32 end = min(first_row + ROWS, (u32)p.rows) * pitch >> shift;
  for (u32 at = (first_row * pitch >> shift) + threadIdx.x * LINE; at < end; at += MULTIPLIERS * LINE)
    asm volatile("prefetch.global.L2 [%0];" :: "l"(p.scales + at));
$end
}

// One thread's share of a window: its own granule, in every few rows.
struct ScaleWindow {
  static constexpr int ROWS_AT_ONCE = MULTIPLIERS / WINDOW, COUNT = (ROWS + ROWS_AT_ONCE - 1) / ROWS_AT_ONCE;
  static_assert(MULTIPLIERS % WINDOW == 0);
  Scale own[COUNT];
  int k_left;

  __device__ ScaleWindow(const Params& p, int first_row, int k_begin, int k_end) {
    const int k = k_begin + threadIdx.x % WINDOW * GRANULE;
    k_left = k_end - k;
    if (k_left <= 0) return;
    #pragma unroll
    for (int i = 0; i < COUNT; ++i)
      own[i].load(p, first_row + threadIdx.x / WINDOW + i * ROWS_AT_ONCE, (u32)k / GRANULE);
  }

  // Rows g and g + 8 of each 16 lie side by side, since one lane needs both.
  __device__ void store(const Params& p, f32* scales) const {
    __builtin_assume(threadIdx.x < MULTIPLIERS);
    if (k_left <= GRANULE - 64) return;  // the last step may be half empty
    #pragma unroll
    for (int i = 0; i < COUNT; ++i) {
      const u32 row = threadIdx.x / WINDOW + i * ROWS_AT_ONCE;
      f32* const place = scales + threadIdx.x % WINDOW * SCALE_PITCH + row / 16 * 16 + row % 8 * 2 + row / 8 % 2;
      if (row < ROWS) *place = GRANULE == 64 || k_left > 0 ? own[i].value(p) : 0;
    }
  }
};

// Eight neighbouring values of one row.
struct Eight { Halves part[2]; };

__device__ inline Eight look_up(u32 word, u32 own_table, f32 scale, int part) {
  u32 pairs[4];
  #pragma unroll
  for (int i = 0; i < 4; ++i) {
    asm volatile("ld.shared.b32 %0, [%1];" : "=r"(pairs[i]) : "r"(entry_of(word, i, own_table)));
    if (PRESCALED) pairs[i] = prescaled(pairs[i], scale, part);
  }
  return {{{pairs[0], pairs[1]}, {pairs[2], pairs[3]}}};
}

// Of 16 rows and 64 values of k, lane 4g + t has values 8t to 8t + 7 of each 32, in rows g and g + 8.
struct Weights {
  Eight values[2][2];  // by the 32, then by the row
  float2 scales[64 / GRANULE];

  __device__ void load(const u8* tile, int row, int k, u32 own_table) {
    const int lane = threadIdx.x % 32;
$if nibbles
    u32 words[4];
    load_fragments(words, shared_address(tile) + swizzled<ROWS>(row + lane % 16, k / 2 + lane / 16 * 16));
    #pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float2 scale = scales[i / 2 * 32 / GRANULE];
      values[i / 2][i % 2] = look_up(words[i], own_table, i % 2 ? scale.y : scale.x, i / 2);
    }
$else
    #pragma unroll
    for (int i = 0; i < 4; ++i) {
      const u8* at = tile + swizzled<ROWS>(row + lane / 4 + i % 2 * 8, k + i / 2 * 32 + lane % 4 * 8);
      const uint2 bytes = *reinterpret_cast<const uint2*>(at);
      values[i / 2][i % 2] = {{${code}_to_${half}(bytes.x), ${code}_to_${half}(bytes.y)}};
    }
$end
  }

  __device__ void multiply(f32 (&totals)[4], const Eight (&input)[2]) const {
    #pragma unroll
    for (int granule = 0; granule < 64 / GRANULE; ++granule) {
      f32 sums[4] = {};
      #pragma unroll
      for (int i = granule * GRANULE / 16; i < (granule + 1) * GRANULE / 16; ++i)
        mma_${half}(PRESCALED ? totals : sums, values[i / 2][0].part[i % 2], values[i / 2][1].part[i % 2], input[i / 2].part[i % 2]);
      #pragma unroll
      for (int i = 0; i < 4 * !PRESCALED; ++i)
        totals[i] = fmaf(sums[i], i < 2 ? scales[granule].x : scales[granule].y, totals[i]);
    }
  }
};

// The row of the input that is column `index` of an mma. Neighbouring lanes' rows then lie in
// different halves of the swizzle, and so in different banks.
__device__ inline int input_row(int index) { return index / 2 + index % 2 * 4; }

using Totals = f32[TILES][OCTETS][4];

// One step: 64 values of k from `k` of a stage, for the warp's rows. `scales` are that step's.
__device__ inline void multiply_step(Totals& totals, const u8* stage, int row, int k, const f32* scales, u32 table) {
  const int lane = threadIdx.x % 32;
  Eight input[OCTETS][2];
  #pragma unroll
  for (int i = 0; i < 2 * OCTETS; ++i) {
    const int at = swizzled<COLUMNS>(i / 2 * 8 + input_row(lane / 4), 2 * k + i % 2 * 64 + lane % 4 * 16);
    input[i / 2][i % 2] = bit_cast<Eight>(*reinterpret_cast<const uint4*>(stage + ROWS * LHS_BYTES + at));
  }
  #pragma unroll
  for (int t = 0; t < TILES; ++t) {
    Weights weights;
    #pragma unroll
    for (int i = 0; i < 64 / GRANULE; ++i)
      weights.scales[i] = *reinterpret_cast<const float2*>(scales + i * SCALE_PITCH + row + 16 * t + lane / 4 * 2);
    weights.load(stage, row + 16 * t, k, table + 4 * lane);
    #pragma unroll
    for (int o = 0; o < OCTETS; ++o) weights.multiply(totals[t][o], input[o]);
  }
}

// The warps' sums meet in shared memory, laid out so that the stores to the result coalesce.
__device__ inline void store_totals(const Params& p, const Work& work, const Totals& totals, f32* parts) {
  constexpr int PITCH = ROWS + 8;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, first_column = work.column_tile * COLUMNS;
  const int columns = min((int)p.columns - first_column, COLUMNS);
  sync_first_threads<MULTIPLIERS>();  // they take the place of the stages
  #pragma unroll
  for (int i = 0; i < TILES * OCTETS * 4; ++i) {
    const int t = i / 4 / OCTETS, o = i / 4 % OCTETS;
    const int row = (warp % WARPS_DOWN * TILES + t) * 16 + i % 4 / 2 * 8 + lane / 4;
    const int column = 8 * o + input_row(lane % 4 * 2 + i % 2);
    if (column < columns) parts[(warp / WARPS_DOWN * COLUMNS + column) * PITCH + row] = totals[t][o][i % 4];
  }
  sync_first_threads<MULTIPLIERS>();
  const Epilogue epilogue{p, p.batch(0), work.split};
  #pragma unroll 1
  for (u32 i = 4 * threadIdx.x; i < ROWS * columns; i += 4 * MULTIPLIERS) {
    f32 sums[4] = {};
    #pragma unroll
    for (int w = 0; w < WARPS_ALONG; ++w) {
      const float4 part = *reinterpret_cast<const float4*>(parts + (w * COLUMNS + i / ROWS) * PITCH + i % ROWS);
      sums[0] += part.x, sums[1] += part.y, sums[2] += part.z, sums[3] += part.w;
    }
    #pragma unroll
    for (int j = 0; j < 4; j += 2)
      epilogue.store_neighbours(sums[j], sums[j + 1], work.row_tile * ROWS + i % ROWS + j, first_column + i / ROWS);
  }
}

KERNEL(__launch_bounds__(THREADS, 1)) {
  extern __shared__ __align__(1024) u8 shared[];  // the swizzle repeats at 1,024
  u8* const table = shared + STAGES * STAGE_BYTES;
  f32* const scales = reinterpret_cast<f32*>(table + TABLE_BYTES);
  Ring<STAGES> ring{shared_address(shared) + ${barriers_at}};
  const Work work(p, blockIdx.x);
  ring.set_up(WRITERS, STEPS * WARPS_DOWN);
  __syncthreads();
  allow_next_kernel();
  if (threadIdx.x >= MULTIPLIERS) return fill_stages(p, work, shared_address(shared), ring);

  const int warp = threadIdx.x / 32, first_row = work.row_tile * ROWS;
  prefetch_scales(p, first_row);
  await_previous_kernel();
  const f32 own_value = code_value(p, threadIdx.x % 16);
  {
    const ScaleWindow window(p, first_row, work.k_begin, work.k_end);
    announce_scales();
    build_table<MULTIPLIERS, false>(reinterpret_cast<uint4*>(table), own_value);
    window.store(p, scales);
  }

  Totals totals = {};
  int k = work.k_begin + warp / WARPS_DOWN * 64;
  ring.stage = warp / WARPS_DOWN / STEPS;
  #pragma unroll 1
  for (int start = work.k_begin;;) {
    const int end = min(start + WINDOW * GRANULE, work.k_end);
    sync_first_threads<MULTIPLIERS>();
    #pragma unroll 1
    for (; k < end; k += 64 * WARPS_ALONG) {
      ring.await();
      multiply_step(totals, shared + ring.stage * STAGE_BYTES, warp % WARPS_DOWN * 16 * TILES, (u32)k % DEPTH,
                    scales + (u32)(k - start) / GRANULE * SCALE_PITCH, shared_address(table));
      ring.release(ring.stage);
      if constexpr (WARPS_ALONG >= STEPS) ring.advance<WARPS_ALONG / STEPS>();
      else if ((u32)k % DEPTH + 64 * WARPS_ALONG >= DEPTH) ring.advance();
    }
    if ((start = end) == work.k_end) break;
    const ScaleWindow window(p, first_row, start, work.k_end);
    sync_first_threads<MULTIPLIERS>();
    window.store(p, scales);
  }
  store_totals(p, work, totals, reinterpret_cast<f32*>(shared));
}

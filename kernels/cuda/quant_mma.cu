// Packed weights (`lhs`: NF4, MXFP4 or FP8) times up to 64 rows of 16-bit input (`rhs`), on
// mma.sync. With few rows it is bound by reading the weights, which are never stored unpacked.
//
// A block takes ROWS weight rows, and keeps STAGES of DEPTH values of k in shared memory. Its warps
// split both the rows and each stage's k, and add their sums at the end. A byte of 4-bit codes
// becomes a pair of 16-bit values by one lookup, in a table with a copy for each bank.
//
// Codes are multiplied unscaled and each GRANULE's sum is scaled in float32, unless PRESCALED: in
// bfloat16, MXFP4's scales multiply the codes exactly. So the only error beyond float32's is that of
// rounding the NF4 table to the input's dtype.
$include interface.cuh
$include ampere.cuh
$include halves.cuh
$include epilogue.cuh

constexpr bool NIBBLES = ${int(nibbles)}, PRESCALED = ${int(prescaled)};
constexpr int TILES = ${tiles}, OCTETS = ${columns // 8};  // one warp's 16 rows, and its 8 columns
constexpr int WARPS_DOWN = ${warps_down}, WARPS_ALONG = ${warps_along};
constexpr int ROWS = 16 * TILES * WARPS_DOWN, COLUMNS = 8 * OCTETS;
constexpr int DEPTH = ${depth}, STAGES = ${stages}, GRANULE = ${granule};

$include quant_stages.cuh
$include quant_scales.cuh

constexpr int TABLE_BYTES = NIBBLES ? 256 * 128 : 0;

// Each of the first 16 lanes gives the value of one code.
__device__ inline f32 code_value(const Params& p, u32 code) {
$if code == "nf4"
  return bit_cast<f32>(p.load_table(code));
$else
  const f32 size = (0xc8643210u >> code % 8 * 4 & 15) * 0.5f;  // E2M1, in halves
  return code < 8 ? size : -size;
$end
}

__device__ inline void build_table(uint4* table, f32 own_value) {
  const u32 own = f32_to_${"bfloat16" if half == "bf16" else "float16"}(own_value);
  #pragma unroll
  for (int first = 0; first < TABLE_BYTES / 16; first += THREADS) {
    const int i = first + threadIdx.x;
    const u32 high = __shfl_sync(0xffffffff, own, i / 8 / 16), low = __shfl_sync(0xffffffff, own, i / 8 % 16);
    const u32 pair = ${"high | low << 16" if code == "nf4" else "low | high << 16"};
    if (i < TABLE_BYTES / 16) table[i] = {pair, pair, pair, pair};
  }
}

// Eight neighbouring values of one row.
struct Eight { Halves part[2]; };

__device__ inline Eight look_up(u32 word, u32 own_table, f32 scale) {
  u32 pairs[4];
  #pragma unroll
  for (int i = 0; i < 4; ++i) {
    // One dot product picks the byte, multiplies it by the table's pitch and adds the base.
    asm volatile("ld.shared.b32 %0, [%1];" : "=r"(pairs[i]) : "r"(__dp4a(word, 128u << 8 * i, own_table)));
    if (PRESCALED)
      asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(pairs[i]) : "r"(bit_cast<u32>(scale)), "r"(0x80008000));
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
      values[i / 2][i % 2] = look_up(words[i], own_table, i % 2 ? scale.y : scale.x);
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

KERNEL(__launch_bounds__(THREADS, 1)) {
  extern __shared__ __align__(1024) u8 shared[];  // the swizzle repeats at 1,024
  u8* const table = shared + STAGES * STAGE_BYTES;
  f32* const scales = reinterpret_cast<f32*>(table + TABLE_BYTES);
  __builtin_assume(threadIdx.x < THREADS);
  const Work work(p, blockIdx.x);
  const int first_row = work.row_tile * ROWS, first_column = work.column_tile * COLUMNS;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int warp_row = warp % WARPS_DOWN * 16 * TILES, warp_k = warp / WARPS_DOWN * 64;
  Stages stages(p, work, shared_address(shared), shared_address(scales + WINDOW * SCALE_PITCH));

  allow_next_kernel();
  await_previous_kernel();
  // Memory answers in order, so the small reads go ahead of all but the first stage.
  const f32 own_value = code_value(p, lane % 16);
  stages.fetch(p, 0);
  ScaleWindow window;
  window.load(p, first_row, work.k_begin, work.k_end);
  #pragma unroll 1
  for (int stage = 1; stage < STAGES - 1; ++stage) stages.fetch(p, stage);
  build_table(reinterpret_cast<uint4*>(table), own_value);

  f32 totals[TILES][OCTETS][4] = {};
  #pragma unroll 1
  for (int k = work.k_begin, step = 0; k < work.k_end; k += DEPTH, ++step) {
    const int in_window = (u32)step * DEPTH % (WINDOW * GRANULE);
    if (in_window == 0) {
      __syncthreads();
      window.store(p, scales);
      if (k + WINDOW * GRANULE < work.k_end) window.load(p, first_row, k + WINDOW * GRANULE, work.k_end);
    }
    const u8* const tile = shared + stages.advance(p, step) * STAGE_BYTES;

    #pragma unroll
    for (int offset = 0; offset < DEPTH; offset += 64 * WARPS_ALONG) {
      const int own_k = offset + warp_k;
      if (k + own_k >= work.k_end) break;
      Weights weights[TILES];
      #pragma unroll
      for (int t = 0; t < TILES; ++t) {
        #pragma unroll
        for (int i = 0; i < 64 / GRANULE; ++i) {
          const f32* granule = scales + ((u32)(in_window + own_k) / GRANULE + i) * SCALE_PITCH;
          weights[t].scales[i] = *reinterpret_cast<const float2*>(granule + warp_row + 16 * t + lane / 4 * 2);
        }
        weights[t].load(tile, warp_row + 16 * t, own_k, shared_address(table) + 4 * lane);
      }
      #pragma unroll
      for (int o = 0; o < OCTETS; ++o) {
        Eight input[2];
        #pragma unroll
        for (int i = 0; i < 2; ++i) {
          const int at = swizzled<COLUMNS>(8 * o + input_row(lane / 4), 2 * own_k + 64 * i + lane % 4 * 16);
          input[i] = bit_cast<Eight>(*reinterpret_cast<const uint4*>(tile + ROWS * LHS_BYTES + at));
        }
        #pragma unroll
        for (int t = 0; t < TILES; ++t) weights[t].multiply(totals[t][o], input);
      }
    }
  }

  // The warps' sums meet in shared memory, laid out so that the stores to the result coalesce.
  constexpr int PITCH = ROWS + 8;
  f32* const parts = reinterpret_cast<f32*>(shared);
  const int columns = min((int)p.columns - first_column, COLUMNS);
  __syncthreads();
  #pragma unroll
  for (int i = 0; i < TILES * OCTETS * 4; ++i) {
    const int t = i / 4 / OCTETS, o = i / 4 % OCTETS;
    const int row = warp_row + 16 * t + i % 4 / 2 * 8 + lane / 4;
    const int column = 8 * o + input_row(lane % 4 * 2 + i % 2);
    if (column < columns) parts[(warp / WARPS_DOWN * COLUMNS + column) * PITCH + row] = totals[t][o][i % 4];
  }
  __syncthreads();
  const Epilogue epilogue{p, p.batch(0), work.split};
  #pragma unroll 4
  for (int i = threadIdx.x; i < ROWS * columns; i += THREADS) {
    f32 sum = 0;
    #pragma unroll
    for (int w = 0; w < WARPS_ALONG; ++w) sum += parts[(w * COLUMNS + i / ROWS) * PITCH + i % ROWS];
    epilogue.store(sum, first_row + i % ROWS, first_column + i / ROWS);
  }
}

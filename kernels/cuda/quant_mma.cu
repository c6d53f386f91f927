// Packed weights (`lhs`: NF4, MXFP4 or FP8) times up to 64 rows of 16-bit input (`rhs`), on
// mma.sync. With few rows it is bound by reading the weights, which are never stored unpacked.
//
// A block takes ROWS weight rows, and cp.async keeps STAGES of DEPTH values of k in shared memory.
// Its warps split both the rows and each stage's k, and add their sums at the end. A byte of 4-bit
// codes becomes a pair of 16-bit values by one lookup, in a table with a copy for each bank.
//
// Codes are multiplied unscaled, and each GRANULE's sum is scaled in float32. So the only error
// beyond float32's is that of rounding the NF4 table to the input's dtype; MXFP4 and FP8 are exact.
$include interface.cuh
$include ampere.cuh
$include halves.cuh
$include epilogue.cuh

constexpr bool NIBBLES = ${int(code in ("nf4", "mxfp4"))};
constexpr int TILES = ${tiles}, OCTETS = ${columns // 8};  // one warp's 16 rows, and its 8 columns
constexpr int WARPS_DOWN = ${warps_down}, WARPS_ALONG = THREADS / 32 / WARPS_DOWN;
constexpr int ROWS = 16 * TILES * WARPS_DOWN, COLUMNS = 8 * OCTETS;
constexpr int DEPTH = ${depth}, STAGES = ${stages}, GRANULE = ${granule};
constexpr int WINDOW = ${window};  // granules whose scales are in shared memory at once

// The pitches are padded so that no load meets a bank twice.
constexpr int LHS_BYTES = NIBBLES ? DEPTH / 2 : DEPTH, LHS_PITCH = LHS_BYTES + (NIBBLES ? 16 : 32);
constexpr int RHS_PITCH = 2 * DEPTH + 64, STAGE_BYTES = ROWS * LHS_PITCH + COLUMNS * RHS_PITCH;
constexpr int TABLE_BYTES = NIBBLES ? 256 * 128 : 0, SCALE_PITCH = ROWS + 2;
constexpr int STAGES_START = TABLE_BYTES + WINDOW * SCALE_PITCH * 4;

// One thread's part in copying tiles of HEIGHT x BYTES, one after another along their rows.
template <int HEIGHT, int BYTES, int PITCH>
struct Copier {
  static constexpr int UNITS = BYTES / 16, ROWS_AT_ONCE = THREADS / UNITS;
  static_assert(THREADS % UNITS == 0);
  const u8* source;
  Index step;
  u32 target;
  int rows_left, bytes_left;

  __device__ Copier(u32 tile, const u8* matrix, Index pitch, int rows, int bytes) {
    const int row = threadIdx.x / UNITS, byte = threadIdx.x % UNITS * 16;
    source = matrix + row * pitch + byte, step = ROWS_AT_ONCE * pitch;
    target = tile + row * PITCH + byte;
    rows_left = min(rows, HEIGHT) - row, bytes_left = bytes - byte;
  }

  // What lies past the end of a row is not read, and arrives as zeros.
  __device__ void copy_next(int stage) {
    #pragma unroll
    for (int i = 0; i * ROWS_AT_ONCE < HEIGHT; ++i)
      if (i * ROWS_AT_ONCE < rows_left)
        copy_async(target + stage * STAGE_BYTES + i * ROWS_AT_ONCE * PITCH, source + i * step, bytes_left > 0 ? 16 : 0);
    source += BYTES, bytes_left -= BYTES;
  }
};

// One thread's share of a window of scales. It is read a window ahead, to hide the latency.
struct ScaleWindow {
  static constexpr int COUNT = (ROWS * WINDOW + THREADS - 1) / THREADS;
  u32 stored[COUNT];
$if nested
  u32 group_scale[COUNT];
$end

  __device__ void load(const Params& p, int first_row, int k_begin, int k_end) {
    #pragma unroll
    for (int i = 0; i < COUNT; ++i) {
      const u32 entry = threadIdx.x + i * THREADS;
      // Past the edges this repeats a scale: those rows are not stored, and those k not multiplied.
      const u32 row = min(first_row + min(entry / WINDOW, ROWS - 1), (u32)p.rows - 1);
      const u32 k = min(k_begin + entry % WINDOW * GRANULE, k_end - 1);
$if code in ("nf4", "mxfp4")
      const Index at = (row * p.k + k) >> p.block_shift;  // NF4's blocks run across row ends
$else
      const Index at = row / (u32)p.block_rows * p.scale_pitch + k / (u32)p.block_columns;
$end
      stored[i] = p.load_scales(at);
$if nested
      group_scale[i] = p.load_nested_scales(at >> 8);
$end
    }
  }

  __device__ f32 value(const Params& p, int i) const {
$if nested
    const f32 code = bit_cast<f32>(p.load_nested_table(stored[i]));
    return code * bit_cast<f32>(group_scale[i]) + bit_cast<f32>((u32)p.nested_offset);
$elif code == "mxfp4"
    return bit_cast<f32>(stored[i] == 0 ? 1u << 22 : stored[i] == 255 ? 0x7fc00000 : stored[i] << 23);
$else
    return bit_cast<f32>(stored[i]);
$end
  }

  // Rows g and g + 8 of each 16 lie side by side, since one lane needs both.
  __device__ void store(const Params& p, f32* scales) const {
    #pragma unroll
    for (int i = 0; i < COUNT; ++i) {
      const u32 entry = threadIdx.x + i * THREADS, row = entry / WINDOW;
      if (row < ROWS) scales[entry % WINDOW * SCALE_PITCH + row / 16 * 16 + row % 8 * 2 + row / 8 % 2] = value(p, i);
    }
  }
};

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
  for (int i = threadIdx.x; i < TABLE_BYTES / 16; i += THREADS) {
    const u32 high = __shfl_sync(0xffffffff, own, i / 8 / 16), low = __shfl_sync(0xffffffff, own, i / 8 % 16);
    const u32 pair = ${"high | low << 16" if code == "nf4" else "low | high << 16"};
    table[i] = {pair, pair, pair, pair};
  }
}

// Eight neighbouring weights of one row.
struct Eight { Halves part[2]; };

__device__ inline Eight look_up(u32 word, u32 own_column) {
  u32 pairs[4];
  #pragma unroll
  for (int i = 0; i < 4; ++i)  // one dot product picks the byte, scales it and adds the base
    asm volatile("ld.shared.b32 %0, [%1];" : "=r"(pairs[i]) : "r"(__dp4a(word, 128u << 8 * i, own_column)));
  return {{{pairs[0], pairs[1]}, {pairs[2], pairs[3]}}};
}

// Of 16 rows and 64 values of k, lane 4g + t gets values 8t to 8t + 7 of each 32, in rows g and g + 8.
__device__ inline void load_weights(Eight (&weights)[2][2], const u8* tile, u32 own_column) {
  const int lane = threadIdx.x % 32;
$if code in ("nf4", "mxfp4")
  u32 words[4];
  load_fragments(words, shared_address(tile) + lane % 16 * LHS_PITCH + lane / 16 * 16);
  #pragma unroll
  for (int i = 0; i < 4; ++i) weights[i / 2][i % 2] = look_up(words[i], own_column);
$else
  #pragma unroll
  for (int i = 0; i < 4; ++i) {
    const uint2 bytes = *reinterpret_cast<const uint2*>(tile + (lane / 4 + i % 2 * 8) * LHS_PITCH + i / 2 * 32 + lane % 4 * 8);
    weights[i / 2][i % 2] = {{${code}_to_${half}(bytes.x), ${code}_to_${half}(bytes.y)}};
  }
$end
}

KERNEL(__launch_bounds__(THREADS, 1)) {
  extern __shared__ uint4 shared[];
  u8* const stages = reinterpret_cast<u8*>(shared) + STAGES_START;
  f32* const scales = reinterpret_cast<f32*>(shared) + TABLE_BYTES / 4;
  const Work work(p, blockIdx.x);
  const int first_row = work.row_tile * ROWS, first_column = work.column_tile * COLUMNS;
  const int rows = p.rows - first_row, columns = p.columns - first_column;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int warp_row = warp % WARPS_DOWN * 16 * TILES, warp_k = warp / WARPS_DOWN * 64;
  const int length = work.k_end - work.k_begin;
  Copier<ROWS, LHS_BYTES, LHS_PITCH> lhs(
      shared_address(stages), p.lhs + first_row * p.lhs_pitch + (work.k_begin >> NIBBLES),
      p.lhs_pitch, rows, length >> NIBBLES);
  Copier<COLUMNS, 2 * DEPTH, RHS_PITCH> rhs(
      shared_address(stages) + ROWS * LHS_PITCH, p.rhs + first_column * p.rhs_pitch + 2 * work.k_begin,
      p.rhs_pitch, columns, 2 * length);

  const auto fetch = [&](int k, int stage) {
    if (k < work.k_end) lhs.copy_next(stage), rhs.copy_next(stage);
    commit_copies();
  };

  allow_next_kernel();
  await_previous_kernel();
  // Memory answers in order, so the small reads go first.
  const f32 own_value = code_value(p, lane % 16);
  ScaleWindow window;
  window.load(p, first_row, work.k_begin, work.k_end);
  #pragma unroll 1
  for (int stage = 0; stage < STAGES - 1; ++stage) fetch(work.k_begin + stage * DEPTH, stage);
  build_table(shared, own_value);

  f32 totals[TILES][OCTETS][4] = {};
  int stage = 0;
  #pragma unroll 1
  for (int k = work.k_begin; k < work.k_end; k += DEPTH) {
    const int in_window = (u32)(k - work.k_begin) % (WINDOW * GRANULE);
    if (in_window == 0) {
      __syncthreads();
      window.store(p, scales);
      if (k + WINDOW * GRANULE < work.k_end) window.load(p, first_row, k + WINDOW * GRANULE, work.k_end);
    }
    await_copies<STAGES - 2>();
    __syncthreads();
    fetch(k + (STAGES - 1) * DEPTH, stage == 0 ? STAGES - 1 : stage - 1);
    const u8* const tile = stages + stage * STAGE_BYTES;
    stage = stage + 1 == STAGES ? 0 : stage + 1;

    #pragma unroll
    for (int offset = 0; offset < DEPTH; offset += 64 * WARPS_ALONG) {
      const int own_k = offset + warp_k;
      if (k + own_k >= work.k_end) break;
      const bool has_second_half = GRANULE == 64 || k + own_k + 32 < work.k_end;
      Eight weights[TILES][2][2];
      float2 scale[TILES][64 / GRANULE];
      #pragma unroll
      for (int t = 0; t < TILES; ++t) {
        const int row = warp_row + 16 * t;
        load_weights(weights[t], tile + row * LHS_PITCH + (own_k >> NIBBLES), shared_address(shared) + 4 * lane);
        #pragma unroll
        for (int i = 0; i < 64 / GRANULE; ++i) {
          const f32* granule = scales + ((u32)(in_window + own_k) / GRANULE + i) * SCALE_PITCH;
          scale[t][i] = *reinterpret_cast<const float2*>(granule + row + lane / 4 * 2);
        }
        if (!has_second_half) scale[t][64 / GRANULE - 1] = {0, 0};  // 0 * inf would be NaN
      }
      #pragma unroll
      for (int o = 0; o < OCTETS; ++o) {
        const u8* column = tile + ROWS * LHS_PITCH + min(8 * o + lane / 4, columns - 1) * RHS_PITCH;
        Eight input[2];
        #pragma unroll
        for (int i = 0; i < 2; ++i)
          input[i] = bit_cast<Eight>(*reinterpret_cast<const uint4*>(column + 2 * own_k + 64 * i + lane % 4 * 16));
        #pragma unroll
        for (int t = 0; t < TILES; ++t) {
          #pragma unroll
          for (int granule = 0; granule < 64 / GRANULE; ++granule) {
            f32 sums[4] = {};
            #pragma unroll
            for (int i = granule * GRANULE / 16; i < (granule + 1) * GRANULE / 16; ++i)
              mma_${half}(sums, weights[t][i / 2][0].part[i % 2], weights[t][i / 2][1].part[i % 2], input[i / 2].part[i % 2]);
            #pragma unroll
            for (int i = 0; i < 4; ++i)
              totals[t][o][i] = fmaf(sums[i], i < 2 ? scale[t][granule].x : scale[t][granule].y, totals[t][o][i]);
          }
        }
      }
    }
  }

  // The warps' sums meet in shared memory, laid out so that the stores to the result coalesce.
  constexpr int PITCH = ROWS + 4;
  f32* const parts = reinterpret_cast<f32*>(shared);
  __syncthreads();
  #pragma unroll
  for (int i = 0; i < TILES * OCTETS * 4; ++i) {
    const int t = i / 4 / OCTETS, o = i / 4 % OCTETS;
    const int row = warp_row + 16 * t + i % 4 / 2 * 8 + lane / 4, column = 8 * o + lane % 4 * 2 + i % 2;
    parts[(warp / WARPS_DOWN * COLUMNS + column) * PITCH + row] = totals[t][o][i % 4];
  }
  __syncthreads();
  const Epilogue epilogue{p, p.batch(0), work.split};
  for (int i = threadIdx.x; i < ROWS * min(columns, COLUMNS); i += THREADS) {
    f32 sum = 0;
    #pragma unroll
    for (int w = 0; w < WARPS_ALONG; ++w) sum += parts[(w * COLUMNS + i / ROWS) * PITCH + i % ROWS];
    epilogue.store(sum, first_row + i % ROWS, first_column + i / ROWS);
  }
}

// The FP8 product on mma.sync, for every card from sm_80 on.
//
// A block makes a 128 x 128 tile with 2 x 4 warps or, for a thin product that is bound by reading
// `lhs`, a tile of 64 rows and up to 32 columns with 4 x 1 warps and a deeper pipeline. cp.async
// keeps STAGES of 128 values of k in shared memory: rows of 128 bytes, whose 16-byte units are
// permuted by the row so that ldmatrix meets no bank twice. From sm_89 the tensor cores take FP8 as
// it is; before that it is widened to float16 in registers.
//
// FP8 tensor cores keep only about 14 bits of a sum. Unless FAST, each stage is therefore summed
// on its own and added in float32, for a relative error near 1e-4.
$include interface.cuh
$include ampere.cuh
$include halves.cuh
$include epilogue.cuh
$include block_scales.cuh

constexpr bool FAST = ${int(fast)};
constexpr int ROWS = ${rows}, COLUMNS = ${columns}, DEPTH = 128, STAGES = ${stages};
constexpr int LHS_BYTES = ROWS * DEPTH, STAGE_BYTES = (ROWS + COLUMNS) * DEPTH;
constexpr int WARPS_ACROSS = (COLUMNS + 31) / 32, WARPS_DOWN = THREADS / 32 / WARPS_ACROSS;
constexpr int DOWN = ROWS / WARPS_DOWN / 16, ACROSS = COLUMNS / WARPS_ACROSS / 8;  // a warp's 16x8 tiles

__device__ inline u32 swizzled(u32 tile, int row, int unit) {
  return tile + row * DEPTH + ((unit ^ row % 8) * 16);
}

// Whatever lies past the last row or past `k_end` arrives as zeros.
template <int HEIGHT>
__device__ inline void copy_tile(u32 tile, const u8* matrix, Index pitch, Index rows, int k, int k_end) {
  const int unit = threadIdx.x % 8, bytes = max(min(k_end - k - unit * 16, 16), 0);
  #pragma unroll
  for (int i = 0; i < (HEIGHT * 8 + THREADS - 1) / THREADS; ++i) {
    const int row = threadIdx.x / 8 + i * (THREADS / 8), count = row < rows ? bytes : 0;
    if (HEIGHT * 8 < THREADS && row >= HEIGHT) break;
    const u8* source = count ? matrix + row * pitch + k + unit * 16 : matrix;
    copy_async(swizzled(tile, row, unit), source, count);
  }
}

// A 16x8 tile over 32 values of k.
__device__ inline void mma(f32 (&sum)[4], const u32* left, const u32* right) {
#if GENERATION >= 89
  asm("mma.sync.aligned.m16n8k32.row.col.f32.${lhs_format}.${rhs_format}.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]));
#else
  #pragma unroll
  for (int i = 0; i < 2; ++i)
    mma_f16(sum, ${lhs_format}_to_f16(left[2 * i]), ${lhs_format}_to_f16(left[2 * i + 1]), ${rhs_format}_to_f16(right[i]));
#endif
}

KERNEL(__launch_bounds__(THREADS)) {
  extern __shared__ uint4 stages[];
  const Work work(p, blockIdx.x);
  const auto at = p.batch(work.matrix);
  const int first_row = work.row_tile * ROWS, first_column = work.column_tile * COLUMNS;
  const u8* lhs = p.lhs + at.lhs + first_row * p.lhs_pitch;
  const u8* rhs = p.rhs + at.rhs + first_column * p.rhs_pitch;
  const int lane = threadIdx.x % 32;
  const int warp = threadIdx.x / 32;
  const int warp_row = warp / WARPS_ACROSS * DOWN * 16, warp_column = warp % WARPS_ACROSS * ACROSS * 8;
  const int steps = (work.k_end - work.k_begin + DEPTH - 1) / DEPTH;

  const auto stage_of = [&](int step) { return shared_address(stages) + step % STAGES * STAGE_BYTES; };
  const auto fetch = [&](int step) {
    if (step < steps) {
      const int k = work.k_begin + step * DEPTH;
      copy_tile<ROWS>(stage_of(step), lhs, p.lhs_pitch, p.rows - first_row, k, work.k_end);
      copy_tile<COLUMNS>(stage_of(step) + LHS_BYTES, rhs, p.rhs_pitch, p.columns - first_column, k, work.k_end);
    }
    commit_copies();
  };

  allow_next_kernel();
  await_previous_kernel();
  f32 totals[DOWN][ACROSS][4] = {};
  BlockScales<2 * DOWN, SWAPPED ? 2 * ACROSS : 1> scales(
      p, first_row + warp_row + lane / 4, first_column + warp_column + lane % 4 * 2, work.k_begin);
  for (int step = 0; step < STAGES - 1; ++step) fetch(step);
  #pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    await_copies<STAGES - 2>();
    __syncthreads();
    fetch(step + STAGES - 1);
    const auto factors = scales.advance(p, step % 4);

    u32 right[ACROSS][8];
    #pragma unroll
    for (int i = 0; i < 2 * ACROSS; ++i) {
      const int row = warp_column + i / 2 * 8 + lane % 8;
      load_fragments(right[i / 2] + i % 2 * 4, swizzled(stage_of(step) + LHS_BYTES, row, i % 2 * 4 + lane / 8));
    }
    #pragma unroll
    for (int i = 0; i < DOWN; ++i) {
      f32 sums[ACROSS][4] = {};
      #pragma unroll
      for (int k = 0; k < 4; ++k) {
        u32 left[4];
        load_fragments(left, swizzled(stage_of(step), warp_row + 16 * i + lane % 16, 2 * k + lane / 16));
        #pragma unroll
        for (int j = 0; j < ACROSS; ++j) mma(FAST ? totals[i][j] : sums[j], left, right[j] + 2 * k);
      }
      if (!FAST) {
        #pragma unroll
        for (int j = 0; j < 4 * ACROSS; ++j)
          factors.add(totals[i][j / 4][j % 4], sums[j / 4][j % 4], 2 * i + j % 4 / 2, SWAPPED ? j / 4 * 2 + j % 2 : 0);
      }
    }
  }

  const Epilogue epilogue{p, at, work.split};
  #pragma unroll
  for (int i = 0; i < 2 * DOWN; ++i) {
    #pragma unroll
    for (int j = 0; j < ACROSS; ++j) {
      const f32* pair = totals[i / 2][j] + i % 2 * 2;
      epilogue.store_pair(pair[0], pair[1], first_row + warp_row + 8 * i + lane / 4,
                          first_column + warp_column + 8 * j + lane % 4 * 2);
    }
  }
}

// The FP8 product on Hopper: persistent blocks in which one thread feeds TMA and one or two
// warpgroups multiply, each 64 rows of a tile up to 128 x 256.
//
// A ring of stages in shared memory holds 128 values of k each, with a "full" and an "empty"
// barrier per stage. The blocks of a cluster take tiles one above the other, and each fetches its
// share of their common `rhs` tile for all. Results leave through a small buffer per warp and TMA,
// or straight from registers where the rows of the result are not aligned.
//
// A thin product is bound by reading `lhs`: its tiles have as few as 8 columns, and a deep ring.
//
// FP8 tensor cores keep only about 14 bits of a sum. Unless FAST, each stage is therefore summed
// on its own and added in float32, for a relative error near 1.3e-4. One warpgroup adds while the
// other multiplies.
//
// It also takes 16-bit operands, for the sake of its epilogue. Their sums are float32, so they are
// always FAST; k counts their bytes; and either may be TRANSPOSED, with its lines contiguous.
$include interface.cuh
$include hopper.cuh
$include epilogue.cuh
$include block_scales.cuh

constexpr bool FAST = ${int(fast)};
constexpr bool LHS_TRANSPOSED = ${int(transposed[0])}, RHS_TRANSPOSED = ${int(transposed[1])};
constexpr int WARPGROUPS = ${(rows + 63) // 64}, CLUSTER = ${cluster}, STAGES = ${stages};
constexpr int ROWS = 64 * WARPGROUPS, COLUMNS = ${columns}, DEPTH = 128;
constexpr int USED_ROWS = ${rows};  // fewer than ROWS where that spreads the reading evenly
constexpr int SLICE = ${slice};  // the columns of one instruction
constexpr int LHS_BYTES = ROWS * DEPTH, STAGE_BYTES = (ROWS + COLUMNS) * DEPTH;
constexpr int BUFFER_BYTES = 16 * 128;  // each warp has two, for its results

// A stage and the parity of its use.
struct Ring {
  u32 stage = 0, parity = 0;
  __device__ void advance() {
    if (++stage == STAGES) stage = 0, parity ^= 1;
  }
};

struct Memory {
  u32 base;
  __device__ u32 lhs(u32 stage) const { return base + stage * STAGE_BYTES; }
  __device__ u32 rhs(u32 stage) const { return lhs(stage) + LHS_BYTES; }
  __device__ u32 buffer(int index) const { return lhs(STAGES) + index * BUFFER_BYTES; }
  __device__ u32 full(u32 stage) const { return buffer(${int(buffered)} * 8 * WARPGROUPS) + 16 * stage; }
  __device__ u32 empty(u32 stage) const { return full(stage) + 8; }
};

__device__ inline void wgmma(f32 (&sum)[SLICE / 2], u64 lhs, u64 rhs, bool accumulates) {
  asm volatile(
      "{ .reg .pred keep; setp.ne.b32 keep, %${slice // 2 + 2}, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n${slice}k${16 if "16" in lhs_format else 32}.f32.${lhs_format}.${rhs_format} "
      "{${", ".join("%%%d" % i for i in range(slice // 2))}}, %${slice // 2}, %${slice // 2 + 1}, keep, 1, 1${", %d, %d" % transposed if "16" in lhs_format else ""}; }"
      : ${", ".join('"+f"(sum[%d])' % i for i in range(slice // 2))}
      : "l"(lhs), "l"(rhs), "r"((int)accumulates));
}

__device__ inline void multiply_stage(f32 (&sum)[SLICE / 2], u32 lhs, u32 rhs, bool accumulates) {
  const u64 left = LHS_TRANSPOSED ? transposed_descriptor(lhs) : matrix_descriptor(lhs);
  const u64 right = RHS_TRANSPOSED ? transposed_descriptor(rhs) : matrix_descriptor(rhs);
  constexpr int LEFT_STEP = LHS_TRANSPOSED ? 128 : 2, RIGHT_STEP = RHS_TRANSPOSED ? 128 : 2;  // in 16 bytes
  pin(sum);
  wgmma_begin();
  #pragma unroll
  for (int k = 0; k < DEPTH / 32; ++k)
    wgmma(sum, left + LEFT_STEP * k, right + RIGHT_STEP * k, accumulates || k > 0);
  wgmma_commit();
}

// One stage of LINES lines, into this block or into the first BLOCKS of its cluster.
template <bool TRANSPOSED, int LINES, int BLOCKS>
__device__ inline void fetch(u32 tile, const TensorMap& map, int k, int line, int matrix, u32 full) {
  #pragma unroll
  for (int i = 0; i < LINES; i += TRANSPOSED ? 64 : LINES) {
    const int x = TRANSPOSED ? line + i : k, y = TRANSPOSED ? k / 2 : line;
    if (BLOCKS == 1) tma_load(tile + i * DEPTH, map, x, y, matrix, full);
    else tma_broadcast(tile + i * DEPTH, map, x, y, matrix, full, BLOCKS);
  }
}

__device__ inline void produce(const Params& p, Memory memory, u32 rank) {
  Ring ring;
  tma_warm(p.lhs_tiles);
  tma_warm(p.rhs_tiles);
  if (SWAPPED && !LHS_TRANSPOSED) {  // memory would otherwise idle between two thin products
    const Work first(p, blockIdx.x);
    for (int k = 0; k < 4 * DEPTH; k += DEPTH)
      tma_prefetch(p.lhs_tiles, first.k_begin + k, first.row_tile * USED_ROWS, p.batch(first.matrix).lhs);
  }
  await_previous_kernel();
  for (u32 item = blockIdx.x / CLUSTER; item < p.items; item += gridDim.x / CLUSTER) {
    const Work work(p, item);
    const auto at = p.batch(work.matrix);
    const int row = (work.row_tile * CLUSTER + rank) * USED_ROWS;
    const int column = work.column_tile * COLUMNS + rank * (COLUMNS / CLUSTER);
    for (int k = work.k_begin; k < work.k_end; k += DEPTH, ring.advance()) {
      const u32 full = memory.full(ring.stage);
      const u32 share = memory.rhs(ring.stage) + rank * (COLUMNS / CLUSTER * DEPTH);
      barrier_wait(memory.empty(ring.stage), ring.parity ^ 1);
      barrier_expect(full, (USED_ROWS + COLUMNS) * DEPTH);
      fetch<LHS_TRANSPOSED, USED_ROWS, 1>(memory.lhs(ring.stage), p.lhs_tiles, k, row, at.lhs, full);
      fetch<RHS_TRANSPOSED, COLUMNS / CLUSTER, CLUSTER>(share, p.rhs_tiles, k, column, at.rhs, full);
    }
  }
}

__device__ inline void release(Memory memory, u32 stage) {
  const u32 lane = threadIdx.x % 32;
  if (lane >= CLUSTER) return;
  if (CLUSTER == 1) barrier_arrive(memory.empty(stage));
  else barrier_arrive_in(memory.empty(stage), lane);
}

// Lane 4g + t of a warp holds, of each 8 columns, columns 2t and 2t + 1 of rows g and g + 8.
using Totals = f32[COLUMNS / SLICE][SLICE / 2];

__device__ inline const f32* pair_in(const Totals& totals, int octet, int half) {
  return totals[octet / (SLICE / 8)] + octet % (SLICE / 8) * 4 + 2 * half;
}

$if buffered
__device__ inline void store_tile(const Params& p, Memory memory, const Epilogue& epilogue,
                                  const Totals& totals, int row, int column, u32 matrix, u32& turn) {
  constexpr int OCTETS = 128 / (8 * OUT_BYTES);  // in one row of a buffer
  const int lane = threadIdx.x % 32, group = lane / 4;
  #pragma unroll
  for (int first = 0; first < COLUMNS / 8; first += OCTETS, turn ^= 1) {
    const u32 buffer = memory.buffer(threadIdx.x / 32 * 2 + turn);
    Epilogue::Pair pairs[2 * OCTETS];
    #pragma unroll
    for (int i = 0; i < 2 * OCTETS; ++i) {
      const f32* sums = pair_in(totals, first + i / 2, i % 2);
      pairs[i] = epilogue.pair(sums[0], sums[1], row + group + i % 2 * 8, column + (first + i / 2) * 8 + lane % 4 * 2);
    }
    if (lane == 0) tma_await_reads<1>();
    __syncwarp();
    #pragma unroll
    for (int i = 0; i < 2 * OCTETS; ++i) {
      const int byte = (i / 2 * 8 + lane % 4 * 2) * OUT_BYTES;
      const u32 address = buffer + (group + i % 2 * 8) * 128 + (byte ^ group * 16);
      *reinterpret_cast<Epilogue::Pair*>(__cvta_shared_to_generic(address)) = pairs[i];
    }
    fence_for_tma();
    __syncwarp();
    if (lane == 0) tma_store(p.out_tiles, column + first * 8, row, matrix, buffer);
  }
}
$else
__device__ inline void store_tile(const Params&, Memory, const Epilogue& epilogue,
                                  const Totals& totals, int row, int column, u32, u32&) {
  const int lane = threadIdx.x % 32;
  #pragma unroll
  for (int i = 0; i < COLUMNS / 4; ++i) {
    const f32* sums = pair_in(totals, i / 2, i % 2);
    if (USED_ROWS < ROWS && threadIdx.x / 32 * 16 + i % 2 * 8 >= USED_ROWS) continue;
    epilogue.store_pair(sums[0], sums[1], row + lane / 4 + i % 2 * 8, column + i / 2 * 8 + lane % 4 * 2);
  }
}
$end

__device__ inline void consume(const Params& p, Memory memory, u32 rank) {
  // The shuffle tells the compiler that this is uniform, which keeps descriptors out of registers.
  const u32 own_rows = __shfl_sync(0xffffffff, threadIdx.x / 128, 0) * 64 * DEPTH;
  Ring ring;
  u32 turn = 0;
  await_previous_kernel();
  for (u32 item = blockIdx.x / CLUSTER; item < p.items; item += gridDim.x / CLUSTER) {
    const Work work(p, item);
    const Epilogue epilogue{p, p.batch(work.matrix), work.split};
    const int row = (work.row_tile * CLUSTER + rank) * USED_ROWS + threadIdx.x / 32 * 16;
    const int column = work.column_tile * COLUMNS, lane = threadIdx.x % 32;
    BlockScales<2, SWAPPED ? COLUMNS / 4 : COLUMNS / SLICE> next_scales(p, row + lane / 4, column + lane % 4 * 2);
    if (SWAPPED) next_scales.warm(p, work.k_begin);
    next_scales.load(p, work.k_begin);
    Totals totals = {};
    u32 previous = 0;
    #pragma unroll 1
    for (int k = work.k_begin; k < work.k_end; k += DEPTH, ring.advance()) {
      const u32 lhs = memory.lhs(ring.stage) + own_rows, rhs = memory.rhs(ring.stage);
      const auto scales = next_scales;
      next_scales.load(p, k + DEPTH);
      barrier_wait(memory.full(ring.stage), ring.parity);
      if constexpr (FAST) {
        multiply_stage(totals[0], lhs, rhs, true);
        wgmma_await<1>();
        if (k > work.k_begin) release(memory, previous);
        previous = ring.stage;
      } else {
        #pragma unroll
        for (int slice = 0; slice < COLUMNS / SLICE; ++slice) {
          f32 sums[SLICE / 2];
          multiply_stage(sums, lhs, rhs + slice * SLICE * DEPTH, false);
          wgmma_await<0>();
          pin(sums);
          if (slice + 1 == COLUMNS / SLICE) release(memory, ring.stage);
          #pragma unroll
          for (int i = 0; i < SLICE / 2; ++i)
            scales.add(totals[slice][i], sums[i], i % 4 / 2, SWAPPED ? i / 4 * 2 + i % 2 : slice);
        }
      }
    }
    if constexpr (FAST) {
      wgmma_await<0>();
      pin(totals[0]);
      release(memory, previous);
    }
    store_tile(p, memory, epilogue, totals, row, column, work.matrix, turn);
  }
  tma_await_reads<0>();
}

KERNEL(__launch_bounds__(THREADS, ${resident}) ${"__cluster_dims__(CLUSTER)" * (cluster > 1)}) {
  extern __shared__ u8 shared[];
  const Memory memory{(shared_address(shared) + 1023) & ~1023u};  // the swizzle repeats at 1,024
  const u32 rank = blockIdx.x % CLUSTER;
  if (threadIdx.x < STAGES) {
    barrier_init(memory.full(threadIdx.x), 1);
    barrier_init(memory.empty(threadIdx.x), 4 * WARPGROUPS * CLUSTER);
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    fence_for_tma();
  }
  if (CLUSTER > 1) cluster_sync();
  else __syncthreads();
  allow_next_kernel();

  if (threadIdx.x >= 128 * WARPGROUPS) {
    if (THREADS == 384) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x == 128 * WARPGROUPS) produce(p, memory, rank);
    __syncwarp();
  } else {
    if (THREADS == 384) asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    consume(p, memory, rank);
  }
  if (CLUSTER > 1) cluster_sync();  // a block must outlive its neighbours' arrivals at its barriers
}

// The stages of quant_mma.cu, which a few warps fill in turn: by TMA on Hopper, and by cp.async elsewhere.
//
// A stage holds the weights' tile and then the input's. A tile is a row of panels, 128 bytes wide,
// whose 16-byte units are permuted by the row. What lies past the end of K arrives as zeros.

constexpr int LHS_BYTES = NIBBLES ? DEPTH / 2 : DEPTH, RHS_BYTES = 2 * DEPTH;
constexpr int STAGE_BYTES = ROWS * LHS_BYTES + COLUMNS * RHS_BYTES;

template <int HEIGHT>
__device__ inline u32 swizzled(u32 row, u32 byte) {
  return byte / 128 * (HEIGHT * 128) + row * 128 + (byte % 128 ^ row % 8 * 16);
}

$if generation == 90
$include hopper.cuh

constexpr int WRITERS = 1;

__device__ inline void fill_stage(const Params& p, int row, int column, int k, int, u32 tile, const Ring<STAGES>& ring) {
  if (threadIdx.x % 32 != 0) return;
  ring.claim(STAGE_BYTES);
  #pragma unroll
  for (int byte = 0; byte < LHS_BYTES; byte += 128)
    tma_load<true>(tile + byte * ROWS, p.lhs_tiles, (k >> NIBBLES) + byte, row, 0, ring.full());
  #pragma unroll
  for (int byte = 0; byte < RHS_BYTES; byte += 128)
    tma_load(tile + ROWS * LHS_BYTES + byte * COLUMNS, p.rhs_tiles, 2 * k + byte, column, 0, ring.full());
}
$else
constexpr int WRITERS = 32;

// The bytes from `begin` on, of the `rows` rows from `first` on.
template <int HEIGHT, int BYTES>
__device__ inline void copy_tile(u32 tile, const u8* first, Index pitch, Index rows, int begin, int end) {
  constexpr int UNITS = BYTES / 16, ROWS_AT_ONCE = 32 / UNITS;
  const int lane = threadIdx.x % 32, byte = lane % UNITS * 16;
  const bool exists = begin + byte < end;
  const u8* source = first + lane / UNITS * pitch + (exists ? begin + byte : 0);
  #pragma unroll
  for (int row = 0; row < HEIGHT; row += ROWS_AT_ONCE, source += ROWS_AT_ONCE * pitch)
    if (row + lane / UNITS < rows) copy_async(tile + swizzled<HEIGHT>(row + lane / UNITS, byte), source, 16 * exists);
}

__device__ inline void fill_stage(const Params& p, Index row, Index column, int k, int k_end, u32 tile, const Ring<STAGES>& ring) {
  ring.await_room();
  copy_tile<ROWS, LHS_BYTES>(tile, p.lhs + row * p.lhs_pitch, p.lhs_pitch, p.rows - row, k >> NIBBLES, k_end >> NIBBLES);
  copy_tile<COLUMNS, RHS_BYTES>(tile + ROWS * LHS_BYTES, p.rhs + column * p.rhs_pitch, p.rhs_pitch, p.columns - column, 2 * k, 2 * k_end);
  asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" :: "r"(ring.full()) : "memory");
}
$end

// Memory answers in order, and no step can start without its scales. So all but the first stages
// wait until the other warps have asked for those.
__device__ inline void announce_scales() { asm volatile("bar.arrive 2, %0;" :: "n"(THREADS) : "memory"); }

// One warp takes longer to ask for a stage of few rows than memory takes to deliver it.
__device__ inline void fill_stages(const Params& p, const Work& work, u32 stages, Ring<STAGES> ring) {
  constexpr int EARLY = 128 / ROWS;
  ring.stage = (threadIdx.x - MULTIPLIERS) / 32;
$if generation == 90
  if (threadIdx.x == MULTIPLIERS) tma_warm(p.lhs_tiles), tma_warm(p.rhs_tiles);
$end
  await_previous_kernel();
  int k = work.k_begin + ring.stage * DEPTH;
  const auto fill_to = [&](int end) {
    #pragma unroll 1
    for (; k < end; k += FETCHERS * DEPTH, ring.advance<FETCHERS>())
      fill_stage(p, work.row_tile * ROWS, work.column_tile * COLUMNS, k, work.k_end, stages + ring.stage * STAGE_BYTES, ring);
    __syncwarp();
  };
  fill_to(min(work.k_begin + min(EARLY, STAGES) * DEPTH, work.k_end));
  asm volatile("bar.sync 2, %0;" :: "n"(THREADS));
  fill_to(work.k_end);
  commit_copies();
  await_copies<0>();
}

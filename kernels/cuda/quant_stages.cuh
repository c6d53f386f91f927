// The ring of stages of quant_mma.cu, filled by TMA on Hopper and by cp.async elsewhere.
//
// A stage holds the weights' tile and then the input's. A tile is a row of panels, 128 bytes wide,
// whose 16-byte units are permuted by the row. What lies past the end of K arrives as zeros.

constexpr int LHS_BYTES = NIBBLES ? DEPTH / 2 : DEPTH, RHS_BYTES = 2 * DEPTH;
constexpr int STAGE_BYTES = ROWS * LHS_BYTES + COLUMNS * RHS_BYTES;

template <int HEIGHT>
__device__ inline u32 swizzled(u32 row, u32 byte) {
  return byte / 128 * (HEIGHT * 128) + row * 128 + (byte % 128 ^ row % 8 * 16);
}

$if tma
$include hopper.cuh

struct Stages {
  u32 ring, barriers;
  int row, column, k, k_end;

  __device__ Stages(const Params& p, const Work& work, u32 ring, u32 barriers)
      : ring(ring), barriers(barriers), row(work.row_tile * ROWS), column(work.column_tile * COLUMNS),
        k(work.k_begin), k_end(work.k_end) {
    if (threadIdx.x == 0) {
      tma_warm(p.lhs_tiles);
      tma_warm(p.rhs_tiles);
      for (int byte = 0; byte < 256; byte += 128) tma_prefetch(p.lhs_tiles, (k >> NIBBLES) + byte, row, 0);
      for (int stage = 0; stage < STAGES; ++stage) barrier_init(barriers + 8 * stage, 1);
      fence_for_tma();
    }
    __syncthreads();
  }

  // Issuing a load takes a while, so the warps share the panels out.
  __device__ void fetch(const Params& p, int stage) {
    if (threadIdx.x % 32 == 0 && k < k_end) {
      const u32 tile = ring + stage * STAGE_BYTES, full = barriers + 8 * stage;
      if (threadIdx.x == 0) barrier_expect(full, STAGE_BYTES);
      #pragma unroll
      for (int first = 0; first < LHS_BYTES + RHS_BYTES; first += THREADS / 32 * 128) {
        const int byte = first + threadIdx.x / 32 * 128, input_byte = byte - LHS_BYTES;
        if (input_byte < 0 && COLUMNS == 64)  // other blocks may want the same weights
          tma_load(tile + byte * ROWS, p.lhs_tiles, (k >> NIBBLES) + byte, row, 0, full);
        else if (input_byte < 0)
          tma_load_once(tile + byte * ROWS, p.lhs_tiles, (k >> NIBBLES) + byte, row, 0, full);
        else if (input_byte < RHS_BYTES)
          tma_load(tile + ROWS * LHS_BYTES + input_byte * COLUMNS, p.rhs_tiles, 2 * k + input_byte, column, 0, full);
      }
    }
    k += DEPTH;
  }

  // Refills the stage before this step's, and gives this step's once it has arrived.
  __device__ int advance(const Params& p, u32 step) {
    __syncthreads();
    fetch(p, (step + STAGES - 1) % STAGES);
    barrier_wait(barriers + 8 * (step % STAGES), step / STAGES % 2);
    return step % STAGES;
  }
};
$else
// One thread's part in copying tiles, one after another along their rows.
template <int HEIGHT, int BYTES>
struct Copier {
  static constexpr int UNITS = BYTES / 16, ROWS_AT_ONCE = THREADS / UNITS;
  static_assert(THREADS % UNITS == 0);
  const u8* source;
  Index step;
  int rows_left, bytes_left;

  __device__ Copier(const u8* matrix, Index pitch, Index first_row, Index rows, int begin, int end) {
    const int row = threadIdx.x / UNITS, byte = begin + threadIdx.x % UNITS * 16;
    source = matrix + (first_row + row) * pitch + byte, step = ROWS_AT_ONCE * pitch;
    rows_left = min(rows - first_row, (Index)HEIGHT) - row, bytes_left = end - byte;
  }

  __device__ void copy_next(u32 tile) {
    #pragma unroll
    for (int i = 0; i * ROWS_AT_ONCE < HEIGHT; ++i) {
      const u32 at = swizzled<HEIGHT>(threadIdx.x / UNITS + i * ROWS_AT_ONCE, threadIdx.x % UNITS * 16);
      if (i * ROWS_AT_ONCE < rows_left) copy_async(tile + at, source + i * step, bytes_left > 0 ? 16 : 0);
    }
    source += BYTES, bytes_left -= BYTES;
  }
};

struct Stages {
  u32 ring;
  int left;
  Copier<ROWS, LHS_BYTES> lhs;
  Copier<COLUMNS, RHS_BYTES> rhs;

  __device__ Stages(const Params& p, const Work& work, u32 ring, u32)
      : ring(ring), left(work.k_end - work.k_begin),
        lhs(p.lhs, p.lhs_pitch, work.row_tile * ROWS, p.rows, work.k_begin >> NIBBLES, work.k_end >> NIBBLES),
        rhs(p.rhs, p.rhs_pitch, work.column_tile * COLUMNS, p.columns, 2 * work.k_begin, 2 * work.k_end) {}

  __device__ void fetch(const Params&, int stage) {
    if (left > 0) {
      lhs.copy_next(ring + stage * STAGE_BYTES);
      rhs.copy_next(ring + stage * STAGE_BYTES + ROWS * LHS_BYTES);
    }
    commit_copies();
    left -= DEPTH;
  }

  // Refills the stage before this step's, and gives this step's once it has arrived.
  __device__ int advance(const Params& p, u32 step) {
    await_copies<STAGES - 2>();
    __syncthreads();
    fetch(p, (step + STAGES - 1) % STAGES);
    return step % STAGES;
  }
};
$end

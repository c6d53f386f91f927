// The FP8 product on Hopper: persistent blocks in which two threads feed TMA and one or two
// warpgroups multiply, each 64 rows of a tile up to 128 x 256.
//
// A stage holds 128 values of k. The blocks of a cluster take tiles one above the other, and each
// fetches its share of their common `rhs` tile for all. Results leave through a small buffer per
// warp and TMA, or straight from registers where the rows of the result are not aligned.
//
// A thin product is bound by reading `lhs`: its tiles have as few as 8 columns, and a deep ring.
//
// FP8 tensor cores keep only about 14 bits of a sum. Unless FAST, each stage is therefore summed
// on its own and added in float32, for a relative error near 1.3e-4. One warpgroup adds while the
// other multiplies.
//
// FP8 tensor cores read only along k. So an `lhs` that is TRANSPOSED, with its lines contiguous,
// passes through registers, and is TURNED on the way.
//
// It also takes 16-bit operands, for the sake of its epilogue. Their sums are float32, so they are
// always FAST; k counts their bytes; and the tensor cores read either of them TRANSPOSED.
$include interface.cuh
$include ampere.cuh
$include epilogue.cuh
$include block_scales.cuh
$include warpgroups.cuh

constexpr bool FAST = ${int(fast)}, TURNED = ${int(in_registers)};
constexpr bool LHS_TRANSPOSED = ${int(transposed[0])}, RHS_TRANSPOSED = ${int(transposed[1])};
constexpr bool STREAMS = ${int(streams)};  // whether B is read once, or will have left L2 by the next time
constexpr int STAGES = ${stages}, DEPTH = 128;
// The tensor cores read past USED_ROWS, into whatever follows; those sums are never stored.
constexpr int LHS_BYTES = USED_ROWS * DEPTH, STAGE_BYTES = LHS_BYTES + COLUMNS * DEPTH;
constexpr int BUFFER_BYTES = 16 * 128;  // each warp has two, for its results

struct Memory {
  u32 base, own_rows;  // the second is where a warpgroup's rows lie in a stage
  __device__ u32 lhs(u32 stage) const { return base + stage * STAGE_BYTES; }
  __device__ u32 rhs(u32 stage) const { return lhs(stage) + LHS_BYTES; }
  __device__ u32 buffer(int index) const { return lhs(STAGES) + index * BUFFER_BYTES; }
  __device__ Ring<STAGES, CLUSTER> ring() const {
    return {buffer(${int(buffered)} * 8 * WARPGROUPS) + (ROWS - USED_ROWS) * DEPTH};
  }
};

// From a tile's address in the first stage.
template <bool TRANSPOSED>
__device__ inline u64 staged_descriptor(u32 first, u32 stage) {
  return advanced(TRANSPOSED ? transposed_descriptor(first) : matrix_descriptor(first), stage * STAGE_BYTES);
}

// A warpgroup's rows of one stage. `part` gives 32 bytes of k, in the form that `wgmma` takes.
$if not in_registers
struct Lhs {
  u64 descriptor;

  __device__ Lhs(Memory memory, u32 stage)
      : descriptor(staged_descriptor<LHS_TRANSPOSED>(memory.lhs(0) + memory.own_rows, stage)) {}

  __device__ u64 part(int i) const { return advanced(descriptor, (LHS_TRANSPOSED ? 2048 : 32) * i); }
};
$else
struct Lhs {
  u32 fragments[DEPTH / 32][4];

  __device__ Lhs(Memory memory, u32 stage) {
    const u32 tile = memory.lhs(stage), lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    // Each matrix gives lane 4g + t two values of k, for rows 2g and 2g + 1, and two matrices make
    // its four. Lanes from t = 2 take their halves in the other order, which avoids bank conflicts.
    const u32 k = lane / 16 * 16 + lane % 8 / 2 * 4 + (lane / 8 ^ lane / 4) % 2 * 2 + lane % 2;
    const u32 even_bytes = lane % 4 < 2 ? 0x6420 : 0x2064;
    #pragma unroll
    for (int i = 0; i < DEPTH / 32; ++i) {
      u32 words[4];
      load_transposed_fragments(words, tile + (32 * i + k) * 128 + (warp ^ k % 8) * 16);
      #pragma unroll
      for (int j = 0; j < 4; ++j)
        fragments[i][j] = __byte_perm(words[j & 2], words[j | 1], even_bytes + j % 2 * 0x1111);
    }
  }

  __device__ const auto& part(int i) const { return fragments[i]; }
};
$end

__device__ inline void multiply_stage(Sums& sums, const Lhs& lhs, Memory memory, u32 stage, int slice, bool accumulates) {
  const u64 rhs = staged_descriptor<RHS_TRANSPOSED>(memory.rhs(0), stage);
  pin(sums);
  wgmma_begin();
  #pragma unroll
  for (int k = 0; k < DEPTH / 32; ++k)
    wgmma(sums, lhs.part(k), advanced(rhs, slice * SLICE * DEPTH + (RHS_TRANSPOSED ? 2048 : 32) * k), accumulates || k > 0);
  wgmma_commit();
}

// One stage of LINES lines, into this block or into the first BLOCKS of its cluster.
template <bool TRANSPOSED, int LINES, int BLOCKS, bool ONCE>
__device__ inline void fetch(u32 tile, const TensorMap& map, int k, int line, int matrix, u32 full) {
  constexpr int SIZE = TURNED ? 1 : 2;  // of a TRANSPOSED value
  #pragma unroll
  for (int i = 0; i < LINES; i += TRANSPOSED ? 128 / SIZE : LINES) {
    const int x = TRANSPOSED ? line + i : k, y = TRANSPOSED ? k / SIZE : line;
    tma_load<ONCE, BLOCKS>(tile + i * DEPTH, map, x, y, matrix, full);
  }
}

// One operand each, since a thread takes longer to ask for both than a small tile takes to multiply.
template <bool IS_LHS>
__device__ inline void produce(const Params& p, Memory memory) {
  constexpr bool IS_B = IS_LHS == SWAPPED, TRANSPOSED = IS_LHS ? LHS_TRANSPOSED : RHS_TRANSPOSED;
  constexpr int BLOCKS = IS_LHS ? 1 : CLUSTER, LINES = IS_LHS ? USED_ROWS : COLUMNS / CLUSTER;
  const TensorMap& map = IS_LHS ? p.lhs_tiles : p.rhs_tiles;
  const u32 first_tile = IS_LHS ? memory.lhs(0) : memory.rhs(0) + blockIdx.x % CLUSTER * LINES * DEPTH;
  auto ring = memory.ring();
  tma_warm(map);
  for (u32 item = blockIdx.x / CLUSTER; item < p.items; item += gridDim.x / CLUSTER) {
    const Work work(p, item);
    const auto at = p.batch(work.matrix);
    const int line = IS_LHS ? first_row(work) : first_shared_column(work), matrix = IS_LHS ? at.lhs : at.rhs;
    if (item == blockIdx.x / CLUSTER) {
      if (IS_B && (TURNED || !TRANSPOSED))  // memory would otherwise idle between two products
        for (int k = work.k_begin; k < work.k_begin + 2 * DEPTH; k += DEPTH)
          tma_prefetch(map, TURNED ? line : k, TURNED ? k : line, matrix);
      await_previous_kernel();
    }
    for (int k = work.k_begin; k < work.k_end; k += DEPTH, ring.advance()) {
      ring.claim(BLOCKS * LINES * DEPTH);
      fetch<TRANSPOSED, LINES, BLOCKS, STREAMS && IS_B>(first_tile + ring.stage * STAGE_BYTES, map, k, line, matrix, ring.full());
    }
  }
}

using Totals = Sums[COLUMNS / SLICE];

__device__ inline const f32* pair_in(const Totals& totals, int octet, int half) {
  return totals[octet / (SLICE / 8)] + octet % (SLICE / 8) * 4 + 2 * half;
}

constexpr int OCTETS = 128 / (8 * OUT_BYTES);  // in one row of a buffer

// OCTETS of a warp's 16 rows, from `first` on, by way of one of its buffers.
__device__ inline void store_buffered(const Params& p, u32 buffer, const Epilogue& epilogue, const Totals& totals,
                                      int first, int row, int column, u32 matrix) {
$if buffered
  const u32 lane = threadIdx.x % 32, group = lane / 4;
  Epilogue::Pair pairs[2 * OCTETS];
  #pragma unroll
  for (int i = 0; i < 2 * OCTETS; ++i) {
    const f32* sums = pair_in(totals, first + i / 2, i % 2);
    pairs[i] = epilogue.pair(sums[0], sums[1], row + group + i % 2 * 8, column + (first + i / 2) * 8 + lane % 4 * 2);
  }
  if (lane == 0) tma_await_reads<1>();
  __syncwarp();
  $if ports[0].size == 2
  #pragma unroll
  for (int i = 0; i < 2 * OCTETS; i += 4)
    store_fragments(buffer + lane % 16 * 128 + ((i / 2 + lane / 16) ^ lane % 8) * 16, pairs + i);
  $else
  #pragma unroll
  for (int i = 0; i < 2 * OCTETS; ++i) {
    const int byte = (i / 2 * 8 + lane % 4 * 2) * OUT_BYTES;
    const u32 address = buffer + (group + i % 2 * 8) * 128 + (byte ^ group * 16);
    *reinterpret_cast<Epilogue::Pair*>(__cvta_shared_to_generic(address)) = pairs[i];
  }
  $end
  fence_for_tma();
  __syncwarp();
  if (lane == 0) tma_store<${int(evicts)}>(p.out_tiles, column + first * 8, row, matrix, buffer);
$end
}

__device__ inline void store_tile(const Params& p, Memory memory, const Epilogue& epilogue,
                                  Totals& totals, int row, int column, u32 matrix, u32& turn) {
  if constexpr (SWAPPED) {
    #pragma unroll
    for (int i = 0; i < COLUMNS / SLICE; ++i) store_swapped<TURNED>(epilogue, totals[i], row, column + i * SLICE);
  } else {
    constexpr int BUFFERED = ${int(buffered)} * COLUMNS / 8 / OCTETS * OCTETS;
    const int lane = threadIdx.x % 32, down = threadIdx.x / 32 * 16;
    #pragma unroll
    for (int first = 0; first < BUFFERED; first += OCTETS, turn ^= 1)
      store_buffered(p, memory.buffer(threadIdx.x / 32 * 2 + turn), epilogue, totals, first, row + down, column, matrix);
    #pragma unroll
    for (int i = 2 * BUFFERED; i < COLUMNS / 4; ++i) {
      const f32* sums = pair_in(totals, i / 2, i % 2);
      if (USED_ROWS < ROWS && down + i % 2 * 8 >= USED_ROWS) continue;
      epilogue.store_pair(sums[0], sums[1], row + down + lane / 4 + i % 2 * 8, column + i / 2 * 8 + lane % 4 * 2);
    }
  }
}

using Scales = BlockScales<2, SWAPPED ? COLUMNS / 4 : COLUMNS / SLICE>;

// Sums one stage on its own, and adds it to the totals.
__device__ inline void add_stage(const Params& p, Memory memory, Ring<STAGES, CLUSTER>& ring, Scales& scales,
                                 int turn, Totals& totals) {
  ring.await();
  const Lhs lhs(memory, ring.stage);
  Scales::Factors factors;
  #pragma unroll
  for (int slice = 0; slice < COLUMNS / SLICE; ++slice) {
    Sums sums;
    multiply_stage(sums, lhs, memory, ring.stage, slice, false);
    if (slice == 0) factors = scales.advance(p, turn);
    wgmma_await<0>();
    pin(sums);
    if (slice + 1 == COLUMNS / SLICE) ring.release(ring.stage);
    #pragma unroll
    for (int i = 0; i < SLICE / 2; ++i)
      factors.add(totals[slice][i], sums[i], i % 4 / 2, SWAPPED ? i / 4 * 2 + i % 2 : slice);
  }
  ring.advance();
}

// The loop is written out for the four turns of the scales. Otherwise the compiler would wait for a
// load or a shuffle between two instructions of the tensor cores, behind all that they are reading.
__device__ inline void multiply_exactly(const Params& p, Memory memory, Ring<STAGES, CLUSTER>& ring,
                                        const Work& work, Scales scales, Totals& totals) {
  #pragma unroll 1
  for (int k = work.k_begin;;) {
$for turn in range(4 if blockwise else 1)
    add_stage(p, memory, ring, scales, ${turn}, totals);
    if ((k += DEPTH) >= work.k_end) return;
$end
  }
}

// The tensor cores keep the whole sum, and start a stage before the last has ended if they can.
__device__ inline void multiply_fast(Memory memory, Ring<STAGES, CLUSTER>& ring, const Work& work, Sums& totals) {
  u32 previous = 0;
  #pragma unroll 1
  for (int k = work.k_begin; k < work.k_end; k += DEPTH, ring.advance()) {
    ring.await();
    multiply_stage(totals, Lhs(memory, ring.stage), memory, ring.stage, 0, true);
    wgmma_await<!TURNED>();
    if (k > work.k_begin) ring.release(previous);
    previous = ring.stage;
  }
  wgmma_await<0>();
  pin(totals);
  ring.release(previous);
}

__device__ inline void consume(const Params& p, Memory memory) {
  auto ring = memory.ring();
  u32 turn = 0;
  await_previous_kernel();
  for (u32 item = blockIdx.x / CLUSTER; item < p.items; item += gridDim.x / CLUSTER) {
    const Work work(p, item);
    const Epilogue epilogue{p, p.batch(work.matrix), work.split};
    const int row = first_row(work), column = work.column_tile * COLUMNS;
    Totals totals = {};
    if constexpr (FAST) {
      multiply_fast(memory, ring, work, totals[0]);
    } else {
      const int lane = threadIdx.x % 32;
      const Scales scales(p, row + threadIdx.x / 32 * 16 + lane / 4, column + lane % 4 * 2, work.k_begin);
      multiply_exactly(p, memory, ring, work, scales, totals);
    }
    store_tile(p, memory, epilogue, totals, row, column, work.matrix, turn);
  }
  tma_await_reads<0>();
}

WARPGROUP_KERNEL {
  extern __shared__ __align__(1024) u8 shared[];  // the swizzle repeats at 1,024
  const Memory memory{uniform(shared_address(shared)), uniform(threadIdx.x / 128) * 64 * DEPTH};
  memory.ring().set_up(2, 4 * WARPGROUPS);
  take_roles(
      [&](int warp) {
        if (warp == 0) produce<true>(p, memory);
        if (warp == 1) produce<false>(p, memory);
      },
      [&] { consume(p, memory); });
}

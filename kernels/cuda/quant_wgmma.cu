// Packed weights (`lhs`: NF4, MXFP4 or FP8) times many rows of 16-bit input (`rhs`), on Hopper.
//
// Persistent blocks make tiles of 64 weight rows for each warpgroup, by up to 256 rows of input.
// One warp fetches the weights, 128 bytes of each row to a stage, and another the input, in panels
// of 64 values of k that the blocks of a cluster share. A thread unpacks its own fragments of the
// next panel into registers while the tensor cores multiply the last, so no unpacked weight is ever
// in memory.
//
// Each weight is its float32 value rounded once to the input's dtype, as `dequantize` gives it.
// Sums are float32.
$include interface.cuh
$include halves.cuh
$include epilogue.cuh
$include warpgroups.cuh

constexpr bool NIBBLES = ${int(nibbles)}, PRESCALED = ${int(prescaled)};
constexpr int GRANULE = ${granule}, DEPTH = NIBBLES ? 256 : 128, PANELS = DEPTH / 64;
constexpr int WEIGHT_STAGES = ${weight_stages}, INPUT_STAGES = ${input_stages};
constexpr int WEIGHT_BYTES = ROWS * 128, INPUT_BYTES = COLUMNS * 128;  // of a stage

$include quant_table.cuh
$include quant_scales.cuh

using WeightRing = Ring<WEIGHT_STAGES, 1>;
using InputRing = Ring<INPUT_STAGES, CLUSTER>;

struct Memory {
  u32 base;
  __device__ u32 weights(u32 stage) const { return base + stage * WEIGHT_BYTES; }
  __device__ u32 input(u32 stage) const { return weights(WEIGHT_STAGES) + stage * INPUT_BYTES; }
  __device__ u32 table() const { return input(INPUT_STAGES); }
  __device__ WeightRing weight_ring() const { return {table() + TABLE_BYTES}; }
  __device__ InputRing input_ring() const { return {table() + TABLE_BYTES + WeightRing::BARRIER_BYTES}; }
};

__device__ inline void fetch_weights(const Params& p, Memory memory) {
  WeightRing ring = memory.weight_ring();
  tma_warm(p.lhs_tiles);
  const Work first(p, blockIdx.x / CLUSTER);
  for (int byte = 0; byte < 256; byte += 128)  // memory would otherwise idle between two products
    tma_prefetch(p.lhs_tiles, (first.k_begin >> NIBBLES) + byte, first_row(first), 0);
  await_previous_kernel();
  for (u32 item = blockIdx.x / CLUSTER; item < p.items; item += gridDim.x / CLUSTER) {
    const Work work(p, item);
    for (int k = work.k_begin; k < work.k_end; k += DEPTH, ring.advance()) {
      const u32 tile = memory.weights(ring.stage);
      ring.claim(WEIGHT_BYTES);
      if (p.column_tiles > 1) tma_load(tile, p.lhs_tiles, k >> NIBBLES, first_row(work), 0, ring.full());
      else tma_load<true>(tile, p.lhs_tiles, k >> NIBBLES, first_row(work), 0, ring.full());
    }
  }
}

__device__ inline void fetch_input(const Params& p, Memory memory) {
  InputRing ring = memory.input_ring();
  const u32 share = blockIdx.x % CLUSTER * (COLUMNS / CLUSTER);
  tma_warm(p.rhs_tiles);
  await_previous_kernel();
  for (u32 item = blockIdx.x / CLUSTER; item < p.items; item += gridDim.x / CLUSTER) {
    const Work work(p, item);
    const int column = first_shared_column(work);
    for (int k = work.k_begin; k < work.k_end; k += 64, ring.advance()) {
      ring.claim(INPUT_BYTES);
      tma_load<false, CLUSTER>(memory.input(ring.stage) + share * 128, p.rhs_tiles, 2 * k, column, 0, ring.full());
    }
  }
}

// The scales of a thread's two rows over one stage. The four lanes that share them load them in turn.
struct StageScales {
  static constexpr int COUNT = (DEPTH / GRANULE + 3) / 4;
  Scale next[COUNT][2];
  f32 values[COUNT][2];

  __device__ static int own_k(int k, int i) { return k + (4 * i + threadIdx.x % 4) * GRANULE; }

  __device__ void load(const Params& p, int row, int k) {
    #pragma unroll
    for (int i = 0; i < 2 * COUNT; ++i)
      next[i / 2][i % 2].load(p, row + i % 2, (u32)min(own_k(k, i / 2), (int)p.k - 1) / GRANULE);
  }

  // Makes the stage at `k` the current one, and loads the one after it.
  __device__ void advance(const Params& p, int row, int k) {
    #pragma unroll
    for (int i = 0; i < 2 * COUNT; ++i)
      values[i / 2][i % 2] = own_k(k, i / 2) < p.k ? next[i / 2][i % 2].value(p) : 0;
    load(p, row, k + DEPTH);
  }

  __device__ f32 of(int granule, int half) const {
    return __shfl_sync(0xffffffff, values[granule / 4][half], granule % 4, 4);
  }
};

__device__ inline u32 rounded_pair(f32 first, f32 second, f32 scale) {
  u32 pair;
  asm("cvt.rn.${half}x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second * scale), "f"(first * scale));
  return pair;
}

// Of each 8 values of k, lane 4g + t takes values 2t and 2t + 1. This makes four such pairs, from
// the `part`th 32 values of one row of a stage.
__device__ inline void unpack(u32 (&pairs)[4], u32 tile, u32 row, int part, u32 table, f32 scale) {
  const u32 lane = threadIdx.x % 32, line = tile + row * 128 + row % 8 * 16;
$if nibbles
  u32 words[4];
  asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]) : "r"(line ^ 16 * part) : "memory");
$end
  #pragma unroll
  for (int i = 0; i < 4; ++i) {
$if prescaled
    asm("ld.shared.b32 %0, [%1];" : "=r"(pairs[i]) : "r"(entry_of(words[i], lane % 4, table + lane * 4)));
    pairs[i] = prescaled(pairs[i], scale, part);
$elif nibbles
    f32 first, second;
    asm("ld.shared.v2.f32 {%0, %1}, [%2];"
        : "=f"(first), "=f"(second) : "r"(entry_of(words[i], lane % 4, table + lane % 16 * 8)));
    pairs[i] = rounded_pair(first, second, scale);
$else
    u32 codes;
    f32 first, second;
    asm volatile("ld.shared.u16 %0, [%1];" : "=r"(codes) : "r"((line + lane % 4 * 2) ^ (32 * part + 8 * i)) : "memory");
    asm("{ .reg .b16 low, high; mov.b32 {low, high}, %2; cvt.f32.f16 %0, low; cvt.f32.f16 %1, high; }"
        : "=f"(first), "=f"(second) : "r"(${code}_to_f16(codes).low));
    pairs[i] = rounded_pair(first, second, scale);
$end
  }
}

using Fragments = u32[4][4];  // of a panel: for each 16 values of k, what `wgmma` takes

__device__ inline void unpack_panel(Fragments& fragments, u32 tile, int panel, u32 table, const StageScales& scales) {
  #pragma unroll
  for (int half = 0; half < 2; ++half) {
    f32 scale;
    #pragma unroll
    for (int part = 0; part < 2; ++part) {
      if (32 * part % GRANULE == 0) scale = scales.of((64 * panel + 32 * part) / GRANULE, half);
      u32 pairs[4];
      unpack(pairs, tile, threadIdx.x / 4 * 2 + half, 2 * panel + part, table, scale);
      #pragma unroll
      for (int i = 0; i < 4; ++i) fragments[2 * part + i / 2][i % 2 * 2 + half] = pairs[i];
    }
  }
}

struct Consumer {
  Memory memory;
  WeightRing weights = memory.weight_ring();
  InputRing input = memory.input_ring();
  u32 previous = 0;  // the input's stage that the tensor cores may still be reading

  // Starts one panel's product, and waits for the one before. So the `fragments` of two panels in a
  // row must differ. Returns whether it is the tile's last.
  template <int PANEL>
  __device__ bool step(const Work& work, int k, const StageScales& scales, Fragments& fragments, Sums& sums) {
    unpack_panel(fragments, memory.weights(weights.stage), PANEL, memory.table(), scales);
    input.await();
    const u64 rhs = matrix_descriptor(memory.input(input.stage));
    wgmma_begin();
    #pragma unroll
    for (int i = 0; i < 4; ++i) wgmma(sums, fragments[i], advanced(rhs, 32 * i), true);
    wgmma_commit();
    const bool is_last = k + 64 * PANEL + 64 >= work.k_end;
    if (is_last || PANEL + 1 == PANELS) weights.release(weights.stage), weights.advance();
    wgmma_await<1>();
    if (PANEL > 0 || k > work.k_begin) input.release(previous);
    previous = input.stage;
    input.advance();
    return is_last;
  }

  // `row` is the first of this thread's two, and `scales` has loaded the first stage.
  __device__ void multiply(const Params& p, const Work& work, int row, StageScales& scales, Sums& sums) {
    Fragments fragments[2];
    #pragma unroll 1
    for (int k = work.k_begin;; k += DEPTH) {
      scales.advance(p, row, k);
      weights.await();
$for panel in range(2 << nibbles)
      if (step<${panel}>(work, k, scales, fragments[${panel % 2}], sums)) break;
$end
    }
    wgmma_await<0>();
    pin(sums);
    input.release(previous);
  }

  __device__ void run(const Params& p) {
    await_previous_kernel();
    for (u32 item = blockIdx.x / CLUSTER; item < p.items; item += gridDim.x / CLUSTER) {
      const Work work(p, item);
      const int own_row = first_row(work) + threadIdx.x / 4 * 2;
      StageScales scales;
      scales.load(p, own_row, work.k_begin);
      if (NIBBLES && item == blockIdx.x / CLUSTER) {  // here, so that the scales are on their way
        uint4* const table = static_cast<uint4*>(__cvta_shared_to_generic(memory.table()));
        build_table<128 * WARPGROUPS, !PRESCALED>(table, code_value(p, threadIdx.x % 16));
        sync_first_threads<128 * WARPGROUPS>();
      }
      Sums sums = {};
      multiply(p, work, own_row, scales, sums);
      const Epilogue epilogue{p, p.batch(0), work.split};
      store_swapped<true>(epilogue, sums, first_row(work), work.column_tile * COLUMNS);
    }
  }
};

WARPGROUP_KERNEL {
  extern __shared__ __align__(1024) u8 shared[];  // the swizzle repeats at 1,024
  const Memory memory{uniform(shared_address(shared))};
  memory.weight_ring().set_up(1, 4 * WARPGROUPS);
  memory.input_ring().set_up(1, 4 * WARPGROUPS);
  take_roles(
      [&](int warp) {
        if (warp == 0) fetch_weights(p, memory);
        if (warp == 1) fetch_input(p, memory);
      },
      [&] { Consumer{memory}.run(p); });
}

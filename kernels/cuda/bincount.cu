// bincount: a grid that stays resident streams the values, LANES at a time, into zeroed totals.
//
// Atomics on one address take turns, so three things keep them apart. A thread holds the bin that
// leads a running majority vote in registers. A block keeps the first `local_bins` bins in shared
// memory, in up to 32 copies that put each lane of a warp in its own bank. Only the other bins go
// straight to global memory.
//
// Counts are exact. Weights are summed in float64, in an order that varies from run to run.
$include interface.cuh

constexpr int LANES = ${lanes};
constexpr int UNROLL = ${unroll};
$if weighted
using Partial = f64;
using Total = f64;
$else
using Partial = u32;  // a block sees fewer than 2^32 values
using Total = u64;
$end
using Bin = ${"u64" if wide or ports[1].size == 8 else "u32"};

extern __shared__ Partial local_totals[];

struct Tally {
  const Params& p;
  Partial* const column = local_totals + (threadIdx.x & (p.copies - 1));
  Bin leader = ~(Bin)0;
  Partial held = 0;
  int lead = 0;

  __device__ void deposit(Bin bin, Partial amount) const {
    if (bin < (Bin)p.local_bins) atomicAdd(column + (u32)bin * (u32)p.copies, amount);
    else if (bin < (Bin)p.bins) atomicAdd((Total*)p.totals + bin, (Total)amount);
  }

  __device__ void add(Bin bin, Partial amount) {
    if (bin == leader) {
      held += amount;
      lead = min(lead + 1, 8);  // a low cap lets a new leader take over soon
      return;
    }
    const bool deposed = lead == 0;
    deposit(deposed ? leader : bin, deposed ? held : amount);
    if (deposed) leader = bin, held = amount;
    else --lead;
  }
};

// Adds CHUNKS chunks, `spacing` apart, with every load issued before the first use.
template <int CHUNKS>
__device__ inline void add_chunks(Tally& tally, Index chunk, Index spacing, Index valid) {
  const Params& p = tally.p;
  Params::Lanes_x x[CHUNKS];
$if weighted
  Params::Lanes_weights weights[CHUNKS];
$end
  #pragma unroll
  for (int c = 0; c < CHUNKS; ++c) {
    const Index first = (chunk + c * spacing) * LANES;
    x[c] = p.load_lanes_x(first * p.x_step, valid);
$if weighted
    weights[c] = p.load_lanes_weights(first * p.weights_step, valid);
$end
  }
  #pragma unroll
  for (int c = 0; c < CHUNKS; ++c) {
    #pragma unroll
    for (int i = 0; i < LANES; ++i) {
      const Bin bin = ${"bit_cast<u64>(x[c][i])" if ports[1].size == 8 else "x[c][i]"};
      if (i < valid) tally.add(bin, ${"weight(weights[c][i])" if weighted else "1"});
    }
  }
}

KERNEL(__launch_bounds__(THREADS, ${blocks_per_processor})) {
  const int copies = p.copies;
  for (int i = threadIdx.x; i < p.local_bins * copies; i += THREADS) local_totals[i] = 0;
  __syncthreads();

  Tally tally{p};
  const Index spacing = (Index)gridDim.x * THREADS, whole = p.count / LANES;
  Index chunk = (Index)blockIdx.x * THREADS + threadIdx.x;
  #pragma unroll 1
  for (; chunk < whole - (UNROLL - 1) * spacing; chunk += UNROLL * spacing)
    add_chunks<UNROLL>(tally, chunk, spacing, LANES);
  #pragma unroll 1
  for (; chunk <= whole; chunk += spacing) add_chunks<1>(tally, chunk, 0, p.count - chunk * LANES);
  tally.deposit(tally.leader, tally.held);
  __syncthreads();

  for (int bin = threadIdx.x; bin < p.local_bins; bin += THREADS) {
    Partial total = 0;
    // Each thread starts at another copy, and so in another bank.
    for (int i = 0; i < copies; ++i) total += local_totals[bin * copies + ((bin + i) & (copies - 1))];
    if (total != 0) atomicAdd((Total*)p.totals + bin, (Total)total);
  }
}

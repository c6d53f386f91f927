// bincount: a grid that stays resident streams the values, LANES at a time, into zeroed totals.
//
// Atomics on one address take turns, so three things keep them apart. A thread holds the bin that
// leads a running majority vote in registers. A block keeps the first bins in shared memory, in up
// to 32 copies that put each lane of a warp in its own bank; a sample of the values decides how
// many. Only the other bins go straight to global memory.
//
// With `finds_largest`, the bits of the largest value go after the totals. If that value is past
// the last bin, the totals mean nothing.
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
constexpr u32 FEW_LOCAL_BINS = 1024;
using Bin = ${"u64" if wide or ports[1].size == 8 else "u32"};

extern __shared__ Partial local_totals[];

__device__ inline u32 bin_of(u32 raw) { return raw; }
__device__ inline u64 bin_of(u32x2 raw) { return bit_cast<u64>(raw); }

struct Table { Bin bins; u32 local_bins, copies; };

// Each thread looks at one value. Steps of the golden ratio fall in with no period of the data.
__device__ inline Table choose_table(const Params& p) {
  const Index at = __umul64hi(threadIdx.x * 0x9e3779b97f4a7c15ull, p.count);
  const u64 sample = p.count ? bin_of(p.load_x(at * p.x_step)) : 0;
  const u32 room = p.room;
  if (__syncthreads_or(sample >= p.bins)) return {0, 0, 1};
  // So few of so many bins would catch little, unless small values are the common ones.
  if (__syncthreads_or(sample >= 8 * room)) return {(Bin)p.bins, min(room, FEW_LOCAL_BINS), 1};
  u32 copies = 32;
  while (copies > 1 && __syncthreads_or(sample >= room / copies)) copies /= 2;
  return {(Bin)p.bins, (u32)min((Index)(room / copies), p.bins), copies};
}

struct Tally {
  const Params& p;
  const Table table;
  Partial* const column = local_totals + (threadIdx.x & (table.copies - 1));
  Bin largest = 0, leader = ~(Bin)0;
  Partial held = 0;
  int lead = 0;

  __device__ void deposit(Bin bin, Partial amount) const {
    if (bin < table.local_bins) atomicAdd(column + (u32)bin * table.copies, amount);
    else if (bin < table.bins) atomicAdd((Total*)p.totals + bin, (Total)amount);
  }

  __device__ void add(Bin bin, Partial amount) {
    largest = max(largest, bin);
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
    for (int i = 0; i < LANES; ++i)
      if (i < valid) tally.add(bin_of(x[c][i]), ${"weight(weights[c][i])" if weighted else "1"});
  }
}

KERNEL(__launch_bounds__(THREADS, ${blocks_per_processor})) {
  const Table table = choose_table(p);
  const u32 copies = table.copies;
  for (u32 i = threadIdx.x; i < table.local_bins * copies; i += THREADS) local_totals[i] = 0;
  __syncthreads();

  Tally tally{p, table};
  const Index spacing = (Index)gridDim.x * THREADS, whole = p.count / LANES;
  Index chunk = (Index)blockIdx.x * THREADS + threadIdx.x;
  #pragma unroll 1
  for (; chunk < whole - (UNROLL - 1) * spacing; chunk += UNROLL * spacing)
    add_chunks<UNROLL>(tally, chunk, spacing, LANES);
  #pragma unroll 1
  for (; chunk <= whole; chunk += spacing) add_chunks<1>(tally, chunk, 0, p.count - chunk * LANES);
  tally.deposit(tally.leader, tally.held);
$if finds_largest
  Bin largest = tally.largest;
  for (int half = 16; half; half /= 2) largest = max(largest, __shfl_xor_sync(~0u, largest, half));
  if (threadIdx.x % 32 == 0) atomicMax((u64*)p.totals + p.bins, (u64)largest);
$end
  __syncthreads();

  for (u32 bin = threadIdx.x; bin < table.local_bins; bin += THREADS) {
    Partial total = 0;
    // Each thread starts at another copy, and so in another bank.
    for (u32 i = 0; i < copies; ++i) total += local_totals[bin * copies + ((bin + i) & (copies - 1))];
    if (total != 0) atomicAdd((Total*)p.totals + bin, (Total)total);
  }
}

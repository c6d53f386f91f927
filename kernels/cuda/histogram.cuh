// A block counts a `span` of one line in shared memory, and adds its bins to `counts[line]`.
using Raw = ${name_of(ports[1].type)};
constexpr int LANES = ${ports[1].lanes}, LOADS = 4;

__device__ inline Index own_line(const Params& p) { return blockIdx.x / (u32)p.spans; }

// `tally(counts, raw, is_valid)` counts one element, unless it lies past the span's end.
template <int MOST_BINS, class Tally>
__device__ __forceinline__ void count_span(const Params& p, int bins, Tally tally) {
  __shared__ u32 counts[MOST_BINS];
  for (int bin = threadIdx.x; bin < bins; bin += THREADS) counts[bin] = 0;
  __syncthreads();
  const Index line = own_line(p), first = blockIdx.x % (u32)p.spans * p.span;
  const int count = min(p.span, p.length - first);
  const Index start = line * p.length + first;
  for (int at = threadIdx.x * LANES; at < count; at += LOADS * THREADS * LANES) {
    Params::Lanes_x raw[LOADS];
    #pragma unroll
    for (int i = 0; i < LOADS; ++i) {
      const int own = at + i * THREADS * LANES;
      raw[i] = p.load_lanes_x(start + own, count - own);
    }
    #pragma unroll
    for (int i = 0; i < LOADS * LANES; ++i)
      tally(counts, raw[i / LANES][i % LANES], at + i / LANES * THREADS * LANES + i % LANES < count);
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < bins; bin += THREADS)
    if (counts[bin]) atomicAdd(&p.counts[(i64)line * bins + bin], counts[bin]);
}

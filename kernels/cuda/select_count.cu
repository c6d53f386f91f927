// A step of a radix select. Of a line's keys that start with the bits decided so far, it adds to
// `counts[line][bin]` how often each next digit occurs. A block counts a `span` in shared memory.
$include interface.cuh

constexpr int LANES = ${ports[1].lanes}, LOADS = 4;

KERNEL(__launch_bounds__(THREADS)) {
  __shared__ u32 counts[${most_bins}];
  for (int bin = threadIdx.x; bin < p.bins; bin += THREADS) counts[bin] = 0;
  __syncthreads();
  const Index line = blockIdx.x / (u32)p.spans, first = blockIdx.x % (u32)p.spans * p.span;
  const int count = min(p.span, p.length - first);
  const Index start = line * p.length + first;
  const u32x4 bound = p.load_bounds(line);
  for (int at = threadIdx.x * LANES; at < count; at += LOADS * THREADS * LANES) {
    Params::Lanes_x raw[LOADS];
    #pragma unroll
    for (int i = 0; i < LOADS; ++i) {
      const int own = at + i * THREADS * LANES;
      raw[i] = p.load_lanes_x(start + own, count - own);
    }
    #pragma unroll
    for (int i = 0; i < LOADS * LANES; ++i) {
      const u32 bin = bin_of(raw[i / LANES][i % LANES], bound, p.shift);
      if (bin < (u32)p.bins && at + i / LANES * THREADS * LANES + i % LANES < count)
        atomicAdd(&counts[bin], 1);
    }
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < p.bins; bin += THREADS)
    if (counts[bin]) atomicAdd(&p.counts[line * p.bins + bin], counts[bin]);
}

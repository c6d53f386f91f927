// Adds to `counts[line][pass][digit]` how often each byte of the keys occurs. A block counts a
// `span` of one line in shared memory, for all passes of a radix sort at once.
$include interface.cuh

constexpr int PASSES = ${ports[1].size}, LANES = ${ports[1].lanes}, LOADS = 4;

KERNEL(__launch_bounds__(THREADS)) {
  __shared__ u32 counts[PASSES * 256];
  for (int bin = threadIdx.x; bin < PASSES * 256; bin += THREADS) counts[bin] = 0;
  __syncthreads();
  const Index line = blockIdx.x / (u32)p.spans, first = blockIdx.x % (u32)p.spans * p.span;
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
    for (int i = 0; i < LOADS * LANES; ++i) {
      if (at + i / LANES * THREADS * LANES + i % LANES >= count) break;
      #pragma unroll
      for (int pass = 0; pass < PASSES; ++pass)
        atomicAdd(&counts[pass * 256 + digit_of(raw[i / LANES][i % LANES], 8 * pass)], 1);
    }
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < PASSES * 256; bin += THREADS)
    if (counts[bin]) atomicAdd(&p.counts[(i64)line * PASSES * 256 + bin], counts[bin]);
}

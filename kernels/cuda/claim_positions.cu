// Enters row-major positions in a zeroed table of winners. A block takes a chunk of ROUNDS x THREADS
// entries, and of those the ones in its window of the table. Blocks run window by window, so the
// atomics stay in the cache. A chunk whose positions seem close together needs no windows, and its
// first block takes them all.
$include interface.cuh
$include positions.cuh
$include winners.cuh

constexpr int ROUNDS = ${rounds};

__device__ inline Index position_at(const Params& p, Index entry) {
  using Stored = ${"i64" if ports[1].size == 8 else "i32"};
  return __ldcs(bit_cast<const Stored*>(p.positions) + min(entry, p.count - 1));
}

__device__ inline bool is_local(const Params& p, Index start) {
  const Index first = position_at(p, start);
  Index spread = 0;
  #pragma unroll
  for (int i = 1; i < 4; ++i)
    spread = max(spread, abs(position_at(p, start + i * (ROUNDS * THREADS - 1) / 3) - first));
  return spread < p.window / 16;
}

KERNEL(__launch_bounds__(THREADS)) {
  const Index window = blockIdx.x / (u32)p.chunks;
  const Index start = (Index)(blockIdx.x % (u32)p.chunks) * (ROUNDS * THREADS);
  const bool whole = p.windows == 1 || is_local(p, start);
  if (whole && window > 0) return;
  Index positions[ROUNDS];
  #pragma unroll
  for (int i = 0; i < ROUNDS; ++i) positions[i] = position_at(p, start + i * THREADS + threadIdx.x);
  #pragma unroll
  for (int i = 0; i < ROUNDS; ++i) {
    const Index entry = start + i * THREADS + threadIdx.x;
    const bool inside = whole || (Position)(positions[i] - window * p.window) < (Position)p.window;
    if (inside && entry < p.count && positions[i] >= 0) claim(p, positions[i], entry + 1);
  }
}

// Gather: each thread copies ROUNDS units of up to 16 bytes, THREADS apart in a row-major result.
// It loads all its indices, then all its units, and then stores. The source and the indices may
// have any strides. A bad index reads nothing and gives zeros.
$include interface.cuh
$include bounds.cuh

constexpr int ROUNDS = ${rounds};

KERNEL(__launch_bounds__(THREADS)) {
  const Index first = (Index)blockIdx.x * (THREADS * ROUNDS) + threadIdx.x;
  Index start[ROUNDS], position[ROUNDS];
  decltype(p.load_indices(0)) indices[ROUNDS];
  decltype(p.load_source(0)) units[ROUNDS] = {};

  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round) {
    const auto at = p.walk(min(first + round * THREADS, p.count - 1));
    start[round] = at.source;
    indices[round] = p.load_indices(at.indices);
  }
  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round) position[round] = locate(p, indices[round]);
  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round)
    if (position[round] >= 0) units[round] = p.load_source(start[round] + position[round] * p.step);
  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round)
    if (first + round * THREADS < p.count) p.store_out(first + round * THREADS, units[round]);
}

// Decides the next digit of each line's k-th key, and clears the counts for the next step. A block
// takes one line, and each thread some neighbouring bins.
$include interface.cuh
$include counting.cuh

KERNEL(__launch_bounds__(THREADS)) {
  const int run = p.bins / THREADS, first = threadIdx.x * run;
  u32* const counts = p.counts + (i64)blockIdx.x * p.bins + first;
  const u32x4 bound = p.bounds[blockIdx.x];
  u32 own = 0;
  for (int i = 0; i < run; ++i) own += counts[i];
  u32 below = bound.z + sum_before(own);
  for (int i = 0; i < run; ++i) {
    const u32 next = below + counts[i];
    if (below < p.k && p.k <= next) p.bounds[blockIdx.x] = narrowed(bound, first + i, p.shift, below);
    below = next;
    counts[i] = 0;
  }
}

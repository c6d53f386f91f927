// Each thread enters one of the row-major positions in a zeroed table of winners.
$include interface.cuh
$include positions.cuh
$include winners.cuh

KERNEL(__launch_bounds__(THREADS)) {
  const Index entry = (Index)blockIdx.x * THREADS + threadIdx.x;
  if (entry >= p.count) return;
  const Index position = as_position(p.load_positions(entry));
  if (position >= 0) claim(p, position, entry + 1);
}

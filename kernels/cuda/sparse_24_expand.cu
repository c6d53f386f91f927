// The dense form of a 2:4 matrix. A thread writes one group.
$include interface.cuh
$include sparse_24.cuh

KERNEL(__launch_bounds__(THREADS)) {
  const Position at = (Position)blockIdx.x * THREADS + threadIdx.x, row = at / (Position)p.groups;
  if (row < p.rows) p.store_lanes_out(4 * at, 4, quad_at(p, row, at % (Position)p.groups));
}

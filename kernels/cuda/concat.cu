// Joins row-major matrices side by side, one thread for each element. Part i gives the columns from
// edge i to edge i + 1, counted from `start` in rows of `pitch`. Only bits move.
$include interface.cuh

KERNEL(__launch_bounds__(THREADS)) {
  const Index element = (Index)blockIdx.x * THREADS + threadIdx.x;
  if (element >= p.count) return;
  const Index row = (Position)element / (Position)p.edge${parts}, column = element - row * p.edge${parts};
  auto part = p.x0;
  Index left = 0, right = p.edge1;
$for i in range(1, parts)
  if (column >= p.edge${i}) part = p.x${i}, left = p.edge${i}, right = p.edge${i + 1};
$end
  p.store_out(row * p.pitch + p.start + column, part[row * (right - left) + column - left]);
}

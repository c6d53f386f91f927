// Scatter: each thread stores one value at its position, unless that is negative or, where
// positions are `contested`, a later entry names it too. The target and the values may have any
// strides, and the positions are row-major.
$include interface.cuh
$include positions.cuh
$if contested
$include winners.cuh
$end

KERNEL(__launch_bounds__(THREADS)) {
  allow_next_kernel();
  await_previous_kernel();
  const Index element = (Index)blockIdx.x * THREADS + threadIdx.x;
  if (element >= p.count) return;
  const auto at = p.walk(element);
  const Index position = as_position(p.load_positions(at.positions));
  if (position < 0) return;
$if contested
  if (winner(p, position) != (Position)at.positions + 1) return;
$end
  p.store_out(at.out + position * p.step, p.load_values(at.values));
}

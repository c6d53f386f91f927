// Each element n > 0 that differs from the one before it stores its position at n - 1.
$include interface.cuh

__device__ inline i64 number_at(const Params& p, Index position) {
  return bit_cast<i${8 * ports[1].size}>(p.load_x(position * p.x_along));
}

KERNEL(__launch_bounds__(THREADS)) {
  const Index position = (Index)blockIdx.x * THREADS + threadIdx.x;
  if (position >= p.length) return;
  const i64 number = number_at(p, position);
  if (number <= 0 || number > p.count) return;
  if (position > 0 && number_at(p, position - 1) == number) return;
  p.store_out(number - 1, bit_cast<u32x2>((i64)position));
}

// Sums the float32 parts of a product whose K was split, in order, and applies the epilogue.
// One thread makes one result.
$include interface.cuh
$include epilogue.cuh

KERNEL(__launch_bounds__(THREADS)) {
  const Index position = (Index)blockIdx.x * THREADS + threadIdx.x, size = p.batches * p.m * p.n;
  allow_next_kernel();
  await_previous_kernel();
  if (position >= size) return;
  f32 sum = 0;
  #pragma unroll 4
  for (Index split = 0; split < p.splits; ++split)
    sum += bit_cast<f32>(p.load_parts(split * size + position));
  const Epilogue epilogue{p, p.batch(position / (p.m * p.n)), 0};
  const int m = position / p.n % p.m, n = position % p.n;
  epilogue.store(sum, SWAPPED ? n : m, SWAPPED ? m : n);
}

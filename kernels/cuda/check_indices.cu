// Each thread turns one index, of any strides, into a row-major position. A bad one gives 0.
$include interface.cuh
$include bounds.cuh

KERNEL(__launch_bounds__(THREADS)) {
  const Index at = (Index)blockIdx.x * THREADS + threadIdx.x;
  if (at >= p.count) return;
  const Index position = max(locate(p, p.load_indices(p.walk(at).indices)), (Index)0);
  p.store_out(at, ${"bit_cast<u32x2>(position)" if ports[0].size == 8 else "position"});
}

// Each thread checks one index and adds its steps to the position that earlier axes gave. The
// operands may have any strides. A bad index, here or earlier, gives -1.
$include interface.cuh
$include bounds.cuh
$include positions.cuh

KERNEL(__launch_bounds__(THREADS)) {
  allow_next_kernel();
  await_previous_kernel();
  const Index entry = (Index)blockIdx.x * THREADS + threadIdx.x;
  if (entry >= p.count) return;
  const auto at = p.walk(entry);
  const Index found = locate(p, p.load_indices(at.indices));
  const Index earlier = ${"as_position(p.load_earlier(at.earlier))" if continues else "0"};
  const Index position = found < 0 || earlier < 0 ? -1 : earlier + p.start + found * p.step;
  p.store_out(entry, ${"bit_cast<u32x2>((i64)position)" if ports[0].size == 8 else "(u32)position"});
}

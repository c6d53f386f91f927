// A binary search for each element of x2. Those of x1 take position 0, so that one of x2 follows
// its equals exactly if it takes position 1.
$include interface.cuh

KERNEL(__launch_bounds__(THREADS)) {
  const Index at = (Index)blockIdx.x * THREADS + threadIdx.x;
  if (at >= p.count) return;
  const auto sought = make_item(p.right, p.load_x2(p.walk(at).x2));
  Index low = 0, high = p.length;
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    if (precedes(make_item(0u, p.load_x1(middle * p.x1_along)), sought))
      low = middle + 1;
    else
      high = middle;
  }
  p.store_out(at, bit_cast<u32x2>((i64)low));
}

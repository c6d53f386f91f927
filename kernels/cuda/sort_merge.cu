// Merges pairs of sorted runs of `width` items. A block makes one tile of the result: it finds the
// part of each run that belongs there, and ranks every item of one part among the other's.
$include interface.cuh
$include sort_items.cuh

// How many of the first `count` merged items come from the left run.
__device__ inline Index taken_from_left(
    const Params& p, Index start, Index left, Index right, Index count) {
  Index low = count - min(count, right), high = min(count, left);
  while (low < high) {
    const Index middle = (low + high) / 2;
    if (precedes(p.load_x(start + middle), p.load_x(start + left + (count - 1 - middle))))
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

KERNEL(__launch_bounds__(THREADS)) {
  __shared__ Item items[TILE];
  __shared__ Index cuts[2];
  const int thread = threadIdx.x;
  const Index line = blockIdx.x / (u32)p.tiles;
  const Index first = (Index)(blockIdx.x % (u32)p.tiles) * TILE;
  const int count = min((Index)TILE, p.length - first);
  const Index done = first % (2 * p.width);  // by the pair's earlier tiles
  const Index rest = p.length - (first - done);
  const Index left = min(p.width, rest), right = min(p.width, rest - left);
  const Index start = line * p.length + first - done;

  if (thread < 2) cuts[thread] = taken_from_left(p, start, left, right, done + thread * count);
  __syncthreads();
  const Index cut = cuts[0];
  const int lefts = cuts[1] - cut;
  for (int slot = thread; slot < count; slot += THREADS)
    items[slot] = p.load_x(start + (slot < lefts ? cut + slot : left + done - cut + slot - lefts));
  __syncthreads();

  for (int slot = thread; slot < count; slot += THREADS) {
    const Item item = items[slot];
    int low = slot < lefts ? lefts : 0, high = slot < lefts ? count : lefts;
    while (low < high) {
      const int middle = (low + high) / 2;
      if (precedes(items[middle], item)) low = middle + 1; else high = middle;
    }
    store_item(p, line, first + slot + low - lefts, item);
  }
}

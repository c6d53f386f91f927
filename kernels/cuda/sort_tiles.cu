// A sort's first step: a bitonic network orders runs of `width` items in shared memory. A tile
// holds part of one long line, or several short lines, each padded to a power of two.
$include interface.cuh
$include sort_items.cuh

struct Place { Index line, position; };

__device__ inline Place place_of(const Params& p, int slot) {
  const int width = p.width;
  const Index run = (Index)blockIdx.x * (TILE / width) + slot / width;
  return {run / p.tiles, run % p.tiles * TILE + slot % width};
}

KERNEL(__launch_bounds__(THREADS)) {
  __shared__ Item items[TILE];
  for (int slot = threadIdx.x; slot < TILE; slot += THREADS) {
    const Place place = place_of(p, slot);
    Item item = padding();
    if (place.line < p.line_count && place.position < p.length)
      item = make_item(place.position, p.load_x(p.lines(place.line).x + place.position * p.x_along));
    items[slot] = item;
  }
  __syncthreads();

  for (int half = 1; half < p.width; half *= 2) {
    for (int gap = half; gap > 0; gap /= 2) {
      for (int pair = threadIdx.x; pair < TILE / 2; pair += THREADS) {
        const int low = 2 * pair - (pair & (gap - 1));
        // A merge starts by mirroring, so that every run ascends.
        const int high = low ^ (gap == half ? 2 * gap - 1 : gap);
        const Item a = items[low], b = items[high];
        if (precedes(b, a)) {
          items[low] = b;
          items[high] = a;
        }
      }
      __syncthreads();
    }
  }

  for (int slot = threadIdx.x; slot < TILE; slot += THREADS) {
    const Place place = place_of(p, slot);
    if (place.line < p.line_count && place.position < p.length)
      store_item(p, place.line, place.position, items[slot]);
  }
}

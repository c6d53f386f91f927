// A sort's first step: a bitonic network orders runs of `width` items in shared memory. A tile
// holds part of one long line, or several short lines, each padded to a power of two.
$include interface.cuh
$include sort_items.cuh

constexpr int WARP_GAP = 64;  // up to which a warp keeps to its own 128 items

struct Place { Index line, position; };

__device__ inline Place place_of(const Params& p, int slot) {
  if (p.tiles > 1) return {(Index)(blockIdx.x / (u32)p.tiles), (Index)(blockIdx.x % (u32)p.tiles) * TILE + slot};
  const int bits = __ffs(p.width) - 1;
  return {(Index)blockIdx.x * (TILE >> bits) + (slot >> bits), slot & (p.width - 1)};
}

__device__ inline void order(Item& low, Item& high) {
  const Item a = low, b = high;
  const bool swaps = precedes(b, a);
  low = swaps ? b : a;
  high = swaps ? a : b;
}

// Where a slot lies in shared memory, so that 16 neighbouring threads meet 16 pairs of banks at
// every gap. It distributes over `^`.
__device__ inline int spread(int slot) { return slot ^ (slot >> 4 & 3) * 5; }

// Two stages of the network, at `gap` and half that, on four items in registers; or the last alone.
__device__ inline void exchange(Item* items, int gap, bool mirrors) {
  const int near = max(gap / 2, 1), far = spread(mirrors ? 2 * gap - 1 : 2 * near);
  const int first = spread(4 * threadIdx.x - 3 * (threadIdx.x & (near - 1)));
  const int second = first ^ spread(near);
  Item a = items[first], b = items[second], c = items[first ^ far], d = items[second ^ far];
  if (gap > 1) order(a, c), order(b, d);
  order(a, b);
  if (mirrors) order(d, c); else order(c, d);
  items[first] = a, items[second] = b, items[first ^ far] = c, items[second ^ far] = d;
}

KERNEL(__launch_bounds__(THREADS)) {
  __shared__ __align__(16) Item items[TILE];
  for (int slot = threadIdx.x; slot < TILE; slot += THREADS) {
    const Place place = place_of(p, slot);
    Item item = padding();
    if (place.line < p.line_count && place.position < p.length)
      item = make_item(place.position, p.load_x(p.lines(place.line).x + place.position * p.x_along));
    items[spread(slot)] = item;
  }
  __syncthreads();

  #pragma unroll
  for (int level = 0; 1 << level < TILE; ++level) {
    const int half = 1 << level;
    if (half >= p.width) break;
    if (half > WARP_GAP) __syncthreads();
    #pragma unroll
    for (int bit = level; bit >= 0; bit -= 2) {
      const int gap = 1 << bit;
      // A merge starts by mirroring, so that every run ascends.
      if (threadIdx.x < TILE / 4) exchange(items, gap, gap == half && gap > 1);
      if (gap > WARP_GAP) __syncthreads(); else __syncwarp();
    }
  }
  __syncthreads();

  for (int slot = threadIdx.x; slot < TILE; slot += THREADS) {
    const Place place = place_of(p, slot);
    if (place.line < p.line_count && place.position < p.length)
      store_item(p, place.line, place.position, items[spread(slot)]);
  }
}

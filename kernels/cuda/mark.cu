// The first step of a compaction. Each thread marks 16 neighbours of a line in one word of `masks`:
// a bit each in the low half, and in the high half for a second plane. A block stores how many
// marks its tile has in `totals[line][plane][tile]`.
$include interface.cuh
$include counting.cuh

constexpr int RUN = 16, LANES = ${ports[2].lanes}, PLANES = ${planes};

KERNEL(__launch_bounds__(THREADS)) {
  const Index line = blockIdx.x / (u32)p.tiles, tile = blockIdx.x % (u32)p.tiles;
  const Index first = (tile * THREADS + threadIdx.x) * RUN, start = line * p.length + first;
  const int count = max(min(p.length - first, (Index)RUN), (Index)0);
  Params::Lanes_x raw[RUN / LANES];
  #pragma unroll
  for (int i = 0; i < RUN / LANES; ++i) raw[i] = p.load_lanes_x(start + i * LANES, count - i * LANES);
$if against == "bound"
  const u32x4 other = p.load_bounds(line);
$else
  auto other = raw[0][0];
$end
$if against == "previous"
  if (first > 0 && count > 0) other = p.load_x(start - 1);
$end
  u32 mask = ${"first == 0" if against == "previous" else "0"};
  #pragma unroll
  for (int i = 0; i < RUN; ++i) {
    mask |= marks(raw[i / LANES][i % LANES], other) << i;
$if against == "previous"
    other = raw[i / LANES][i % LANES];
$end
  }
  mask &= ((1u << count) - 1) * 0x10001;
  p.masks[(i64)blockIdx.x * THREADS + threadIdx.x] = mask;

  const u32 own = __popc(mask & 0xffff) | __popc(mask >> 16) << 16, both = sum_before(own) + own;
  if (threadIdx.x == THREADS - 1)
    for (int plane = 0; plane < PLANES; ++plane)
      p.store_totals((line * PLANES + plane) * p.tiles + tile, both >> 16 * plane & 0xffff);
}

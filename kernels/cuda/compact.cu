// The last step of a compaction. `ends[line][plane][tile]` is the running count of the marks. A
// block takes one plane of one tile, and passes through shared memory so that neighbouring threads
// store neighbours. It stores one of:
//   positions  of each line's first `limit` marked elements
//   values     those elements of `x`
//   numbers    for each element, at the place that `x` gives, how many marks precede its latest one
$include interface.cuh
$include counting.cuh

constexpr int RUN = 16, TILE = THREADS * RUN;

KERNEL(__launch_bounds__(THREADS)) {
  __shared__ u16 listed[TILE];
  const u32 steps = p.planes * p.tiles, step = blockIdx.x % steps;
  const Index line = blockIdx.x / steps, tile = step % (u32)p.tiles, first = tile * TILE;
  const Index before = step ? bit_cast<Index>(p.ends[blockIdx.x - 1]) : 0;
$if stores == "numbers"
  const int count = min((Index)TILE, p.length - first);
$else
  const Index count = min(bit_cast<Index>(p.ends[blockIdx.x]), p.limit) - before;
  if (count <= 0) return;
$end
  const u32 both = p.masks[((i64)line * p.tiles + tile) * THREADS + threadIdx.x];
  u32 mask = step < p.tiles ? both & 0xffff : both >> 16;
  u32 rank = sum_before(__popc(mask));
$if stores == "numbers"
  for (int i = 0; i < RUN; ++i) listed[threadIdx.x * RUN + i] = rank += mask >> i & 1;
$else
  for (; mask; mask &= mask - 1) listed[rank++] = threadIdx.x * RUN + __ffs(mask) - 1;
$end
  __syncthreads();
  #pragma unroll 4
  for (int slot = threadIdx.x; slot < count; slot += THREADS) {
$if stores == "numbers"
    const i64 number = before + listed[slot] - 1;
    p.store_out(bit_cast<i64>(p.load_x(first + slot)), bit_cast<u32x2>(number));
$elif stores == "values"
    p.store_out(before + slot, p.load_x(first + listed[slot]));
$else
    p.store_out(line * p.limit + before + slot, bit_cast<u32x2>((i64)first + listed[slot]));
$end
  }
}

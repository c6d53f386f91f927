// Compressed rows times a vector. A group takes one tile of the path (backends/gpu/sparse.py). It
// reads the tile's entries in stripes and leaves their terms in shared memory, where each thread
// takes ITEMS neighbours into a scan that restarts after each row's last. So the time does not
// depend on the rows' lengths. A tile's sum has at most ITEMS + 14 roundings.
//
// With `cuts`, `parts` gets two sums for each tile: of its first row, and of its unfinished last.
$include interface.cuh
$include sparse.cuh

constexpr int ITEMS = ${items}, TILE = THREADS * ITEMS, WARPS = THREADS / 32;

__device__ inline State from_below(State state, int distance) {
  auto words = bit_cast<Lanes<u32, sizeof(State) / 4>>(state);
  #pragma unroll
  for (int i = 0; i < sizeof(State) / 4; ++i) words[i] = __shfl_up_sync(~0u, words[i], distance);
  return bit_cast<State>(words);
}

// From the sum after each thread's last end: the sum from the last end before this thread.
__device__ inline State carried_in(State tail, bool has_end) {
  __shared__ State warp_tails[WARPS];
  __shared__ bool warp_has_end[WARPS];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const u32 ended = __ballot_sync(~0u, has_end);
  const int reach = min(__clz(ended << (31 - lane)), lane);
  #pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const State below = from_below(tail, distance);
    if (distance <= reach) tail = combine(below, tail);
  }
  if (lane == 31) warp_tails[warp] = tail, warp_has_end[warp] = ended != 0;
  State sum = from_below(tail, 1);
  if (lane == 0) sum = identity();
  __syncthreads();
  if ((ended & ((1u << lane) - 1)) == 0) {
    for (int earlier = warp - 1; earlier >= 0; --earlier) {
      sum = combine(warp_tails[earlier], sum);
      if (warp_has_end[earlier]) break;
    }
  }
  return sum;
}

KERNEL(__launch_bounds__(THREADS)) {
  __shared__ State terms[TILE];
  __shared__ u32 ends[THREADS];  // a bit for each of a thread's terms
  const int thread = threadIdx.x;
  const Index tile = blockIdx.x;
  const Index first_row = index_of(p.starts[2 * tile], p.rows);
  const Index first = index_of(p.starts[2 * tile + 1], p.nnz);
  const Index last_row = index_of(p.starts[2 * tile + 2], p.rows);
  const int count = min((Position)(index_of(p.starts[2 * tile + 3], p.nnz) - first), (Position)TILE);
  // How many of the tile's entries come before a row.
  const auto before = [&](Index row) {
    return (int)min(max(index_of(p.indptr[row], p.nnz) - first, (Index)0), (Index)count);
  };
  const auto mark = [&](u32 end) {
    if (end > 0) atomicOr(&ends[(end - 1) / ITEMS], 1u << (end - 1) % ITEMS);
  };

  Index columns[ITEMS];
  decltype(p.load_data(0)) values[ITEMS];
  #pragma unroll
  for (int i = 0; i < ITEMS; ++i) {
    const int at = thread + i * THREADS;
    if (at < count) {
      columns[i] = index_of(p.indices[first + at], p.columns - 1);
      values[i] = p.load_data((first + at) * p.data_along);
    }
  }
  const Index own_row = first_row + thread;
  const int own_end = own_row < last_row ? before(own_row + 1) : 0;
  ends[thread] = 0;
  __syncthreads();
  decltype(p.load_x(0)) factors[ITEMS];
  #pragma unroll
  for (int i = 0; i < ITEMS; ++i)
    if (thread + i * THREADS < count) factors[i] = p.load_x(columns[i] * p.x_along);
  mark(own_end);
  for (Index row = own_row + THREADS; row < last_row; row += THREADS) mark(before(row + 1));
$if cuts
  if (thread == 0) mark(count);
$end
  #pragma unroll
  for (int i = 0; i < ITEMS; ++i) {
    const int at = thread + i * THREADS;
    terms[at] = at < count ? lift(0u, values[i], factors[i]) : identity();
  }
  __syncthreads();

  const u32 own_ends = ends[thread];
  State* own = terms + thread * ITEMS;
  State sum = identity();
  #pragma unroll
  for (int i = 0; i < ITEMS; ++i) {
    sum = combine(sum, own[i]);
    if (own_ends >> i & 1) own[i] = sum, sum = identity();
  }
  sum = carried_in(sum, own_ends != 0);
  if (own_ends != 0) own[__ffs(own_ends) - 1] = combine(sum, own[__ffs(own_ends) - 1]);
  __syncthreads();

  const auto between = [&](int start, int end) { return end > start ? terms[end - 1] : identity(); };
  for (Index row = own_row; row < last_row; row += THREADS)
    p.store_out(row, rounded(between(before(row), before(row + 1))));
$if cuts
  if (thread == 0) {
    p.parts[2 * tile] = between(0, own_end);
    p.parts[2 * tile + 1] = between(before(last_row), count);
  }
$end
}

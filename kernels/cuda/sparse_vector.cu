// Compressed rows times a vector. A group takes one tile of the path (backends/gpu/sparse.py). It
// reads the tile's entries in stripes and leaves their terms in shared memory. If all rows are
// short, a thread then sums a row. With `long_rows`, each thread takes ITEMS neighbouring terms into
// a scan that restarts after each row's last, and `parts` gets two sums for each tile: of its first
// row, and of its unfinished last. Either way a tile's sum has at most 64 roundings.
$include interface.cuh
$include sparse.cuh

constexpr int ITEMS = ${items}, TILE = THREADS * ITEMS, WARPS = THREADS / 32;

// For what is read once, so that x keeps the caches.
template <class T>
__device__ inline T streamed(const T* at) {
  return bit_cast<T>(__ldcs(reinterpret_cast<const typename Bits<sizeof(T)>::type*>(at)));
}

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

// Asking for few resident groups leaves registers for all of a thread's loads at once.
KERNEL(__launch_bounds__(THREADS, 6)) {
  __shared__ State terms[TILE];
  const int thread = threadIdx.x;
  const Index tile = blockIdx.x;
  const Index first_row = index_of(p.starts[2 * tile], p.rows);
  const Index last_row = index_of(p.starts[2 * tile + 2], p.rows);
  const Index last = index_of(p.starts[2 * tile + 3], p.nnz);
  const Index first = index_of(p.starts[2 * tile + 1], last);
  const int count = min(last - first, (Index)TILE);
  // How many of the tile's entries come before a row.
  const auto before = [&](Index row) {
    return (int)min(max(index_of(p.indptr[row], p.nnz) - first, (Index)0), (Index)count);
  };
  const Index own_row = first_row + thread;
  int start = before(min(own_row, last_row)), end = before(min(own_row + 1, last_row));

  if (count > 0) {
    // Past the end, the last entry is read again: without branches, all the loads overlap.
    Index columns[ITEMS];
    decltype(p.load_data(0)) values[ITEMS];
    decltype(p.load_x(0)) factors[ITEMS];
    #pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
      const Index entry = first + min(thread + i * THREADS, count - 1);
      columns[i] = index_of(streamed(p.indices + entry), p.columns - 1);
      values[i] = streamed(p.data + entry * p.data_along);
    }
    #pragma unroll
    for (int i = 0; i < ITEMS; ++i) factors[i] = p.load_x(columns[i] * p.x_along);
    #pragma unroll
    for (int i = 0; i < ITEMS; ++i) terms[thread + i * THREADS] = lift(0u, values[i], factors[i]);
  }

$if long_rows
  __shared__ u32 ends[THREADS];  // a bit for each of a thread's terms
  const auto mark = [&](u32 after) {
    if (after > 0) atomicOr(&ends[(after - 1) / ITEMS], 1u << (after - 1) % ITEMS);
  };
  ends[thread] = 0;
  __syncthreads();
  if (own_row < last_row) mark(end);
  for (Index row = own_row + THREADS; row < last_row; row += THREADS) mark(before(row + 1));
  if (thread == 0) mark(count);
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

  const auto between = [&](int low, int high) { return high > low ? terms[high - 1] : identity(); };
  if (thread == 0) {
    p.parts[2 * tile] = between(0, end);
    p.parts[2 * tile + 1] = between(before(last_row), count);
  }
$else
  __syncthreads();
  const auto between = [&](int low, int high) {
    State sum = identity();
    for (int at = low; at < high; ++at) sum = combine(sum, terms[at]);
    return sum;
  };
$end
  for (Index row = own_row; row < last_row; row += THREADS) {
    if (row > own_row) start = before(row), end = before(row + 1);
    p.store_out(row, rounded(between(start, end)));
  }
}

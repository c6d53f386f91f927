// A scan of long lines that reads each element once. A warp scans ROUNDS x 32 x LANES consecutive
// elements by shuffles, and a team of warps makes one tile of a line.
//
// Tiles of one line are `chained` through a zeroed table that holds a tree of totals, 32 to a node.
// A tile publishes its own total, and the last tile of a node that of the node. A tile's carry is
// then the totals of its ancestors' earlier siblings, one warp for each level. The grouping is
// fixed, so floats give the same bits in every run. A tile waits only for blocks of lower index,
// which have all started.
//
// No identity is ever combined, so -0 and complex infinities survive. Past a line's end zeros are
// read, which reach only results that are not used.
$include interface.cuh

using State = ${name_of(state)};
constexpr int LANES = ${lanes};
constexpr int ROUNDS = ${rounds};
constexpr int WARPS = THREADS / 32;
constexpr int WORDS = sizeof(State) / 4;
using Words = Lanes<u32, WORDS>;

__device__ inline State from_lane(State state, int lane) {
  Words words = bit_cast<Words>(state);
  #pragma unroll
  for (int i = 0; i < WORDS; ++i) words[i] = __shfl_sync(~0u, words[i], lane);
  return bit_cast<State>(words);
}

__device__ inline State scan_lanes(State state, int lane, int count = 32) {
  #pragma unroll
  for (int reach = 1; reach < count; reach *= 2) {
    const State earlier = from_lane(state, lane - reach);
    if (lane >= reach) state = combine(earlier, state);
  }
  return state;
}

// The total of some elements, of which there may be none.
struct Prefix {
  State state;
  bool exists;
  __device__ State before(State later) const { return exists ? combine(state, later) : later; }
  __device__ void extend(State later) { state = before(later), exists = true; }
};

$if chained
// Each word of a total travels with its own flag in one 64-bit access, so no fence is needed.
__device__ inline volatile u64* node(const Params& p, Index line, int level, Index index) {
  Index start = line * p.nodes;
  for (int below = 0; below < level; ++below) start += (p.tiles >> 5 * below);
  return bit_cast<volatile u64*>(p.table) + (start + index) * WORDS;
}

__device__ inline void publish(volatile u64* cells, State total) {
  const Words words = bit_cast<Words>(total);
  #pragma unroll
  for (int i = 0; i < WORDS; ++i) cells[i] = 1ull << 32 | words[i];
}

__device__ inline State await(volatile u64* cells) {
  Words words;
  #pragma unroll
  for (int i = 0; i < WORDS; ++i) {
    u64 cell;
    while (!((cell = cells[i]) >> 32)) __nanosleep(50);
    words[i] = cell;
  }
  return bit_cast<State>(words);
}

// For a whole warp: the total of the earlier siblings of the tile's ancestor at `level`.
__device__ inline State earlier_siblings(const Params& p, Index line, Index tile, int level) {
  const Index index = tile >> 5 * level;
  const int lane = threadIdx.x % 32, count = index % 32;
  State state = {};
  if (lane < count) state = await(node(p, line, level, index - count + lane));
  return from_lane(scan_lanes(state, lane), count - 1);
}

__device__ inline Prefix look_back(const Params& p, Index line, Index tile, State total) {
  __shared__ State siblings[WARPS];
  const int warp = threadIdx.x / 32;
  // Warp 0 climbs through the nodes that this tile completes, and waits for nothing above them.
  const int completed = (__ffsll(~(i64)tile) - 1) / 5;
  if (warp == 0) {
    for (int level = 0; level <= completed; ++level) {
      if (threadIdx.x == 0) publish(node(p, line, level, tile >> 5 * level), total);
      const State earlier = earlier_siblings(p, line, tile, level);
      if (threadIdx.x == 0) siblings[level] = earlier;
      total = combine(earlier, total);
    }
  } else if (warp > completed && warp < p.levels) {
    const State earlier = earlier_siblings(p, line, tile, warp);
    if (threadIdx.x % 32 == 0) siblings[warp] = earlier;
  }
  __syncthreads();
  Prefix carry = {};
  for (int level = p.levels - 1; level >= 0; --level)
    if ((tile >> 5 * level) % 32) carry.extend(siblings[level]);
  return carry;
}
$end

KERNEL(__launch_bounds__(THREADS)) {
  __shared__ State warp_totals[WARPS];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
$if chained
  const int member = warp;
  const Index line = blockIdx.x / (u32)p.tiles, tile = blockIdx.x % (u32)p.tiles;
$else
  const int member = warp % (u32)p.team;
  const Index line = ((Position)blockIdx.x * WARPS + warp) / (u32)p.team, tile = 0;
$end
  const auto base = p.lines(min(line, p.line_count - 1));
  const Index first = ((tile * WARPS + member) * ROUNDS * 32 + lane) * LANES;
  const Index remaining = line < p.line_count ? p.length - first : 0;

$for x in inputs
  Params::Lanes_${x} ${x}[ROUNDS];
$end
  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round) {
    const int skip = round * 32 * LANES;
$for x in inputs
    ${x}[round] = p.load_lanes_${x}(base.${x} + (first + skip) * p.${x}_step, remaining - skip);
$end
  }

  State states[ROUNDS][LANES];
  Prefix rounds = {};
  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round) {
    State* run = states[round];
    #pragma unroll
    for (int i = 0; i < LANES; ++i) run[i] = lift(0u, ${", ".join(x + "[round][i]" for x in inputs)});
    #pragma unroll
    for (int i = 1; i < LANES; ++i) run[i] = combine(run[i - 1], run[i]);
    const State through = scan_lanes(run[LANES - 1], lane), earlier = from_lane(through, lane - 1);
    Prefix prefix = rounds;
    if (lane > 0) prefix.extend(earlier);
    #pragma unroll
    for (int i = 0; i < LANES; ++i) run[i] = prefix.before(run[i]);
    rounds.extend(from_lane(through, 31));
  }

  if (lane == 0) warp_totals[warp] = rounds.state;
  __syncthreads();
  const State warps = scan_lanes(warp_totals[(warp - member + lane) % WARPS], lane, WARPS);
  Prefix prefix = ${"look_back(p, line, tile, from_lane(warps, WARPS - 1))" if chained else "Prefix()"};
  if (member > 0) prefix.extend(from_lane(warps, member - 1));

  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round) {
    const int skip = round * 32 * LANES;
    Params::Lanes_out results;
    #pragma unroll
    for (int i = 0; i < LANES; ++i)
      results[i] = finish(prefix.before(states[round][i]), ${name_of(unused_divisor)}());
    p.store_lanes_out(base.out + (first + skip) * p.out_step, remaining - skip, results);
  }
}

// One step of a scan. A team of threads shares each tile of a line: every member scans RUN
// consecutive elements, and the team scans the members' totals in shared memory. It stores either
// the tile's total, or every running total, "carried" on from the tiles before.
//
// No identity is ever combined, so -0 and complex infinities survive. Past a line's end zeros are
// read, which reach only results that are not used.
$include interface.cuh

using State = ${name_of(state)};
constexpr int RUN = ${run};
constexpr int LANES = ${lanes};
constexpr bool ACROSS = ${int(across)};

KERNEL(__launch_bounds__(THREADS)) {
  __shared__ State exchange[THREADS];
  const int thread = threadIdx.x, team = p.team, teams = THREADS / team;
  const int spacing = ACROSS ? teams : 1;
  const int member = ACROSS ? thread / teams : thread % team;
  const Index tile = blockIdx.x / (u32)p.groups;
  const Index line =
      (Index)(blockIdx.x % (u32)p.groups) * teams + (ACROSS ? thread % teams : thread / team);
  const auto base = p.lines(min(line, p.line_count - 1));
  const Index first = (tile * team + member) * RUN;

  State states[RUN];
  #pragma unroll
  for (int i = 0; i < RUN; i += LANES) {
$for x in inputs
    const auto ${x} = p.load_lanes_${x}(base.${x} + (first + i) * p.${x}_step, p.length - first - i);
$end
    #pragma unroll
    for (int j = 0; j < LANES; ++j)
      states[i + j] = ${"x0[j]" if ports[1].record else "lift(0u, %s)" % ", ".join(x + "[j]" for x in inputs)};
  }
  #pragma unroll
  for (int i = 1; i < RUN; ++i) states[i] = combine(states[i - 1], states[i]);

  State total = states[RUN - 1];
  exchange[thread] = total;
  __syncthreads();
  for (int reach = 1; reach < team; reach *= 2) {
    if (member >= reach) total = combine(exchange[thread - reach * spacing], total);
    __syncthreads();
    exchange[thread] = total;
    __syncthreads();
  }
  if (line >= p.line_count) return;

$if totals
  if (member == team - 1) p.store_out(line * p.tiles + tile, total);
$else
  bool has_before = member > 0;
  State before = exchange[has_before ? thread - spacing : thread];
  $if carried
  if (tile > 0) {
    const State carry = p.load_carries(line * p.tiles + tile - 1);
    before = has_before ? combine(carry, before) : carry;
    has_before = true;
  }
  $end
  #pragma unroll
  for (int i = 0; i < RUN; i += LANES) {
    Params::Lanes_out results;
    #pragma unroll
    for (int j = 0; j < LANES; ++j) {
      const State state = has_before ? combine(before, states[i + j]) : states[i + j];
      results[j] = ${"state" if ports[0].record else "finish(state, %s())" % name_of(unused_divisor)};
    }
    p.store_lanes_out(base.out + (first + i) * p.out_step, p.length - first - i, results);
  }
$end
}

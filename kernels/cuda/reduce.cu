// One pass of a reduction. A team of threads shares each chunk of results: every member folds its
// steps of the reduced axes into a private state, and the team combines those as a tree, through
// shared memory and then shuffles. Lanes run along the reduced axis, or ACROSS neighbouring results.
//
// With several splits, each stores its state for the next pass. A member folds at most 2,048 steps
// in sequence, four at a time; all else is pairwise, which bounds a sum's rounding error.
$include interface.cuh

using State = ${name_of(state)};
constexpr int LANES = ${lanes};
constexpr bool ACROSS = ${int(across)};
constexpr int RESULTS = ACROSS ? LANES : 1;  // per thread
constexpr int UNROLL = 4;

__device__ inline Lanes<State, LANES> read_step(
    const Params& p, const Offsets_kept& base, Index step, Index valid) {
  const auto at = p.reduced(step);
$for port in ports[2:]
  const auto ${port.name} = p.load_lanes_${port.name}(base.${port.name} + at.${port.name}, valid);
$end
$if ports[2].record
  return x0;
$else
  Lanes<State, LANES> states;
  #pragma unroll
  for (int i = 0; i < LANES; ++i)
    states[i] = lift(ACROSS ? step : step * LANES + i, ${", ".join(port.name + "[i]" for port in ports[2:])});
  return states;
$end
}

// Fresh states hold constants, such as a count of 1, which a tree lets the compiler fold.
template <int COUNT, int SPACING>
__device__ inline State tree(const State* states) {
  if constexpr (COUNT == 1) {
    return *states;
  } else {
    const State* upper = states + COUNT / 2 * SPACING;
    return combine(tree<COUNT / 2, SPACING>(states), tree<COUNT / 2, SPACING>(upper));
  }
}

// WHOLE says that no lane is masked, which keeps branches out from between the loads.
template <int STEPS, bool WHOLE>
__device__ inline void fold(
    const Params& p, const Offsets_kept& base, Index step, Index valid, State (&states)[RESULTS]) {
  State fresh[STEPS * LANES];
  #pragma unroll
  for (int s = 0; s < STEPS; ++s) {
    const auto lanes = read_step(p, base, step + s * p.team, WHOLE ? LANES : valid);
    #pragma unroll
    for (int i = 0; i < LANES; ++i) fresh[s * LANES + i] = lanes[i];
  }
  #pragma unroll
  for (int i = 0; i < RESULTS; ++i)
    states[i] = combine(states[i], tree<STEPS * LANES / RESULTS, RESULTS>(fresh + i));
}

// Only the first member's result is the team's. Members are `spacing` threads apart.
__device__ inline State combine_team(State state, int team, int member, int spacing) {
  __shared__ State exchange[THREADS];
  int half = team / 2;
  for (; half > 0 && half * spacing >= 32; half /= 2) {
    exchange[threadIdx.x] = state;
    __syncthreads();
    if (member < half) state = combine(state, exchange[threadIdx.x + half * spacing]);
    __syncthreads();
  }
  for (; half > 0; half /= 2) {
    auto words = bit_cast<Lanes<u32, sizeof(State) / 4>>(state);
    #pragma unroll
    for (int i = 0; i < sizeof(State) / 4; ++i)
      words[i] = __shfl_down_sync(0xffffffff, words[i], half * spacing);
    state = combine(state, bit_cast<State>(words));
  }
  return state;
}

KERNEL(__launch_bounds__(THREADS)) {
  const u32 team = p.team, teams = THREADS / team;
  const Index split = blockIdx.x / (u32)p.groups;
  const int member = ACROSS ? threadIdx.x / teams : threadIdx.x % team;
  const Index chunk = (Index)(blockIdx.x % (u32)p.groups) * teams
      + (ACROSS ? threadIdx.x % teams : threadIdx.x / team);
  const bool has_work = chunk < p.results;
  const auto base = p.kept(min(chunk, p.results - 1));
  const Index valid = ACROSS ? p.inner - base.last * LANES : LANES;
  allow_next_kernel();
  await_previous_kernel();

  State states[RESULTS];
  #pragma unroll
  for (int i = 0; i < RESULTS; ++i) states[i] = identity();
  const Index end = has_work ? min((split + 1) * p.span, p.whole_steps) : 0;
  Index step = split * p.span + member;
  if (valid >= LANES) {
    #pragma unroll 1
    for (; step + (UNROLL - 1) * p.team < end; step += UNROLL * p.team)
      fold<UNROLL, true>(p, base, step, valid, states);
  }
  #pragma unroll 1
  for (; step < end; step += p.team) fold<1, false>(p, base, step, valid, states);

  if (!ACROSS && has_work && member == 0 && split + 1 == p.splits && p.whole_steps < p.steps) {
    const Index left = p.inner % LANES;
    const auto tail = read_step(p, base, p.whole_steps, left);
    #pragma unroll
    for (int i = 0; i < LANES - 1; ++i)
      if (i < left) states[0] = combine(states[0], tail[i]);
  }

  #pragma unroll
  for (int i = 0; i < RESULTS; ++i) {
    const State total = combine_team(states[i], team, member, ACROSS ? teams : 1);
    if (has_work && member == 0 && i < valid) {
      const Index at = base.out + ${"i * p.out_step" if across else "0"};
$if ports[0].record
      p.store_out(split * p.result_size + at, total);
$else
      p.store_out(at, finish(total, p.divisor));
$end
    }
  }
}

// Reductions over a row, one after another, and then elementwise results (numrpy/scalar/rows.py).
//
// A team of threads, `spacing` apart, shares a row. Each member takes chunks of LANES neighbours,
// BATCH at a time. If it HOLDS the row, one batch is all its share and stays in registers; the
// compiler then also keeps what one stage computed for the next. Otherwise the stages go to and
// fro, so that each starts where the last has left its reading in L2. A row that is split among
// blocks takes one launch for each stage, which leaves its totals in `partials`, [stage][field][split][row].
//
// A member sums at most 2,048 chunks in sequence; all else is pairwise, or over a block's warps.
$include interface.cuh

constexpr int LANES = ${lanes}, BATCH = ${batch};
constexpr bool HOLDS = ${int(holds)}, RAGGED = ${int(ragged)};

// Every member gets the team's state, with the same bits.
template <auto combine, class State>
__device__ inline State combine_team(State state, u32 team, u32 spacing) {
  for (u32 offset = spacing; offset < min(team * spacing, 32u); offset *= 2) {
    auto words = bit_cast<Lanes<u32, sizeof(State) / 4>>(state);
    #pragma unroll
    for (int i = 0; i < sizeof(State) / 4; ++i) words[i] = __shfl_xor_sync(0xffffffff, words[i], offset);
    state = combine(state, bit_cast<State>(words));
  }
  const u32 stride = max(spacing, 32u), reach = team * spacing;
  if (reach <= stride) return state;
  __shared__ State exchange[THREADS];  // each stage has its own, so one barrier is enough
  exchange[threadIdx.x] = state;
  __syncthreads();
  const u32 first = threadIdx.x & ~(reach - stride);
  state = exchange[first];
  #pragma unroll 4
  for (u32 offset = stride; offset < reach; offset += stride) state = combine(state, exchange[first + offset]);
  return state;
}

// A step past the end reads the last chunk again, which keeps branches out from between the loads.
struct Chunk {
  Offsets_along at;
  Index readable, valid;

  __device__ Chunk(const Params& p, Index step, Index end) : at(p.along(min(step, p.steps - 1))) {
    readable = RAGGED ? p.inner - at.last * LANES : LANES;
    valid = step < end ? readable : 0;
  }
};

KERNEL(__launch_bounds__(THREADS)) {
  const u32 team = p.team, spacing = p.spacing;
  const int team_bits = __ffs(team) - 1, spacing_bits = __ffs(spacing) - 1;
  const Index member = threadIdx.x >> spacing_bits & (team - 1);
$if is_split or not states
  const Index group = blockIdx.x % (u32)p.groups, split = blockIdx.x / (u32)p.groups;
$else
  const Index group = blockIdx.x, split = 0;
$end
  const Index wanted = group * (THREADS >> team_bits)
      + (threadIdx.x >> (team_bits + spacing_bits) << spacing_bits) + (threadIdx.x & (spacing - 1));
  const Index row = min(wanted, p.rows - 1);
  const auto base = p.kept(row);
  const Index begin = split * p.span + member;
  const Index end = wanted < p.rows ? min((split + 1) * p.span, p.steps) : 0;
  const auto known0 = start(${", ".join("p.scalar%d" % i for i in range(scalars))});

  allow_next_kernel();
  await_previous_kernel();
$for x in held
  Params::Lanes_${x} ${x}[BATCH];
  #pragma unroll
  for (int b = 0; b < BATCH; ++b) {
    const Chunk chunk(p, begin + b * team, end);
    ${x}[b] = p.load_lanes_${x}(base.${x} + chunk.at.${x}, chunk.readable);
  }
$end

$for k, state, arguments in [(k, state, ", ".join(["known%d" % k] + [x + "[b][i]" for x in operands_read])) for k, state in enumerate((*states, None))]
  $if state
  auto state${k} = identity${k}();
  $end
  #pragma unroll 1
  for (Index done = 0; HOLDS || (done < p.span${" && p.stage == %d" % k if is_split else ""}); done += BATCH * team) {
    const Index first = begin + ${"p.span - BATCH * team - done" if k % 2 and not holds else "done"};
  $for x in [x for x in operands_read if x not in held]
    Params::Lanes_${x} ${x}[BATCH];
    #pragma unroll
    for (int b = 0; b < BATCH; ++b) {
      const Chunk chunk(p, first + b * team, end);
      ${x}[b] = p.load_lanes_${x}(base.${x} + chunk.at.${x}, chunk.readable);
    }
  $end
    #pragma unroll
    for (int b = 0; b < BATCH; ++b) {
      const Chunk chunk(p, first + b * team, end);
  $if state
      auto own = identity${k}();
      #pragma unroll
      for (int i = 0; i < LANES; ++i) {
        const auto fresh = lift${k}(${arguments});
        own = i == 0 ? fresh : i < chunk.readable ? combine${k}(own, fresh) : own;
      }
      state${k} = chunk.valid ? combine${k}(state${k}, own) : state${k};
  $else
    $for y in results
      Params::Lanes_${y} ${y};
    $end
      #pragma unroll
      for (int i = 0; i < LANES; ++i) {
        const auto all = element(${arguments});
    $for field, y in enumerate(results)
        ${y}[i] = all.f${field};
    $end
      }
    $for y in results
      if (chunk.valid) p.store_lanes_${y}(base.${y} + chunk.at.${y}, chunk.readable, ${y});
    $end
  $end
    }
    if (HOLDS) break;
  }
  $if state
    $for places in [[(field, sum(len(s.fields) for s in states[:k]) + field) for field in range(len(state.fields))]]
      $if is_split
  for (Index part = member; p.stage > ${k} && part < p.splits; part += team)
    state${k} = combine${k}(state${k}, {${", ".join("p.partials[(%d * p.splits + part) * p.rows + row]" % place for _, place in places)}});
      $end
  state${k} = combine_team<combine${k}>(state${k}, team, spacing);
      $if is_split
  if (p.stage == ${k}) {
        $for field, place in places
    if (member == 0 && end) p.partials[(${place} * p.splits + split) * p.rows + row] = state${k}.f${field};
        $end
    return;
  }
      $end
    $end
  const auto known${k + 1} = settle${k}(known${k}, state${k});

  $end
$end
$for field, s in enumerate(statistics)
  if (begin == 0 && end) p.store_${s}(base.${s}, summary(known${len(states)}).f${field});
$end
}

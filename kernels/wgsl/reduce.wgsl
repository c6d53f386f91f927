// One pass of a reduction. A team of invocations shares each chunk of results: every member folds
// its steps of the reduced axes into a private state, and the team combines those as a tree in
// workgroup memory. Lanes run along the reduced axis, or "across" neighbouring results.
//
// With several splits, each stores its state for the next pass. A member folds at most 2,048 steps
// in sequence, four at a time; all else is pairwise, which bounds a sum's rounding error.
$include interface.wgsl

alias State = ${name_of(state)};
alias States = array<State, ${lanes}>;
const LANES = ${lanes}u;

var<workgroup> team_states: array<State, THREADS>;

fn read_step(base: Offsets_kept, step: u32, valid: u32) -> States {
  let at = reduced(step);
$for port in ports[2:]
  let ${port.name} = load_lanes_${port.name}(base.${port.name} + at.${port.name}, valid);
$end
$if ports[2].record
  return x0;
$else
  return States(
  $for lane in range(lanes)
    lift(${"step" if across else "step * LANES + %du" % lane}, ${", ".join("%s[%d]" % (port.name, lane) for port in ports[2:])}),
  $end
  );
$end
}

fn combine_lanes(a: States, b: States) -> States {
  return States(${", ".join("combine(a[%d], b[%d])" % (lane, lane) for lane in range(lanes))});
}

// Only the first member's result is the team's.
fn combine_team(own: State, thread: u32, member: u32, spacing: u32) -> State {
  var state = own;
  for (var half = params.team / 2u; half > 0u; half /= 2u) {
    team_states[thread] = state;
    workgroupBarrier();
    if (member < half) { state = combine(state, team_states[thread + half * spacing]); }
    workgroupBarrier();
  }
  return state;
}

fn store_state(at: u32, split: u32, state: State) {
$if ports[0].record
  store_out(split * params.result_size + at, state);
$else
  store_out(at, finish(state, load_divisor(0u)));
$end
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let team = params.team;
  let teams = THREADS / team;
  let split = group_index(id) / params.groups;
  let member = ${"thread / teams" if across else "thread % team"};
  let chunk = group_index(id) % params.groups * teams + ${"thread % teams" if across else "thread / team"};
  let has_work = chunk < params.results && split < params.splits;
  let base = kept(min(chunk, params.results - 1u));
  let valid = ${"params.inner - base.last * LANES" if across else "LANES"};

  var states = States(${", ".join(["identity()"] * lanes)});
  let end = select(0u, min((split + 1u) * params.span, params.whole_steps), has_work);
  var step = split * params.span + member;
  for (; step + 3u * team < end; step += 4u * team) {
    let first = combine_lanes(read_step(base, step, valid), read_step(base, step + team, valid));
    let second = combine_lanes(
        read_step(base, step + 2u * team, valid), read_step(base, step + 3u * team, valid));
    states = combine_lanes(states, combine_lanes(first, second));
  }
  for (; step < end; step += team) {
    states = combine_lanes(states, read_step(base, step, valid));
  }

$if across
  $for lane in range(lanes)
  let total${lane} = combine_team(states[${lane}], thread, member, teams);
  if (has_work && member == 0u && valid > ${lane}u) {
    store_state(base.out + ${lane}u * params.out_step, split, total${lane});
  }
  $end
$else
  var state = states[0];
  $if lanes > 1
  state = combine(combine(state, states[1]), combine(states[2], states[3]));
  if (has_work && member == 0u && split + 1u == params.splits && params.whole_steps < params.steps) {
    let left = params.inner % LANES;
    let tail = read_step(base, params.whole_steps, left);
    $for lane in range(lanes - 1)
    if (left > ${lane}u) { state = combine(state, tail[${lane}]); }
    $end
  }
  $end
  let total = combine_team(state, thread, member, 1u);
  if (has_work && member == 0u) { store_state(base.out, split, total); }
$end
}

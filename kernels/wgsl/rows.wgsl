// Reductions over a row, one after another, and then elementwise results (numrpy/scalar/rows.py).
//
// A team of invocations, `spacing` apart, shares a row, and reads it again for each stage, in
// chunks of LANES neighbours. A row that is split among workgroups takes one dispatch for each
// stage, which leaves its totals in `partials`, laid out [stage][field][split][row].
//
// A member sums at most 2,048 chunks in sequence; all else is pairwise.
$include interface.wgsl

const LANES = ${lanes}u;

$for k, state in enumerate(map(name_of, states))
var<workgroup> exchange${k}: array<${state}, THREADS>;

// Every member gets the team's state, with the same bits.
fn combine_team${k}(own: ${state}, thread: u32) -> ${state} {
  var state = own;
  for (var offset = params.spacing; offset < params.team * params.spacing; offset *= 2u) {
    exchange${k}[thread] = state;
    workgroupBarrier();
    state = combine${k}(state, exchange${k}[thread ^ offset]);
    workgroupBarrier();
  }
  return state;
}

$end
@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let team = params.team;
  let spacing = params.spacing;
  let split = group_index(id) / params.groups;
  if (split >= params.splits) { return; }
  let member = thread / spacing % team;
  let wanted = group_index(id) % params.groups * (THREADS / team)
      + thread / (team * spacing) * spacing + thread % spacing;
  let row = min(wanted, params.rows - 1u);
  let base = kept(row);
  let begin = split * params.span + member;
  let end = select(0u, min((split + 1u) * params.span, params.steps), wanted < params.rows);
  let known0 = start(${", ".join("load_scalar%d(0u)" % i for i in range(scalars))});

$for k, state, arguments in [(k, state, ", ".join(["known%d" % k] + [x + "[{0}]" for x in operands_read])) for k, state in enumerate((*states, None))]
  $if state
  var state${k} = identity${k}();
  $end
  for (var step = begin; step < end${" && params.stage == %du" % k if is_split else ""}; step += team) {
    let at = along(step);
    let valid = params.inner - at.last * LANES;
  $for x in operands_read
    let ${x} = load_lanes_${x}(base.${x} + at.${x}, valid);
  $end
  $if state
    var own = lift${k}(${arguments.format(0)});
    $for lane in range(1, lanes)
    if (valid > ${lane}u) { own = combine${k}(own, lift${k}(${arguments.format(lane)})); }
    $end
    state${k} = combine${k}(state${k}, own);
  $else
    $for lane in range(lanes)
    let all${lane} = element(${arguments.format(lane)});
    $end
    $for field, y in enumerate(results)
    store_lanes_${y}(base.${y} + at.${y}, valid, Lanes_${y}(${", ".join("all%d.f%d" % (lane, field) for lane in range(lanes))}));
    $end
  $end
  }
  $if state
    $for places in [[(field, sum(len(s.fields) for s in states[:k]) + field) for field in range(len(state.fields))]]
      $if is_split
  for (var part = member; params.stage > ${k}u && part < params.splits; part += team) {
    state${k} = combine${k}(state${k}, ${name_of(state)}(${", ".join("data_partials[(%du * params.splits + part) * params.rows + row]" % place for _, place in places)}));
  }
      $end
  state${k} = combine_team${k}(state${k}, thread);
      $if is_split
  if (params.stage == ${k}u) {
        $for field, place in places
    if (member == 0u && end > 0u) { data_partials[(${place}u * params.splits + split) * params.rows + row] = state${k}.f${field}; }
        $end
    return;
  }
      $end
    $end
  let known${k + 1} = settle${k}(known${k}, state${k});

  $end
$end
$for field, s in enumerate(statistics)
  if (begin == 0u && end > 0u) { store_${s}(base.${s}, summary(known${len(states)}).f${field}); }
$end
}

// One step of a scan. A team of invocations shares each tile of a line: every member scans RUN
// consecutive elements, and the team scans the members' totals in workgroup memory. It stores
// either the tile's total, or every running total, "carried" on from the tiles before.
//
// No identity is ever combined, so -0 and complex infinities survive. Past a line's end zeros are
// read, which reach only results that are not used.
$include interface.wgsl

alias State = ${name_of(state)};
const RUN = ${run}u;

var<workgroup> exchange: array<State, THREADS>;

fn remaining(position: u32) -> u32 {
  return params.length - min(position, params.length);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let team = params.team;
  let teams = THREADS / team;
  let spacing = ${"teams" if across else "1u"};
  let member = ${"thread / teams" if across else "thread % team"};
  let tile = group_index(id) / params.groups;
  let line = group_index(id) % params.groups * teams + ${"thread % teams" if across else "thread / team"};
  let base = lines(min(line, params.line_count - 1u));
  let first = (tile * team + member) * RUN;

$for start in range(0, run, lanes)
  $for x in inputs
  let ${x}_${start} = load_lanes_${x}(base.${x} + (first + ${start}u) * params.${x}_step, remaining(first + ${start}u));
  $end
$end
$for i, raw in [(i, ", ".join("%s_%d[%d]" % (x, i - i % lanes, i % lanes) for x in inputs)) for i in range(run)]
  $for own in [raw if ports[1].record else "lift(0u, %s)" % raw]
  var state${i} = ${"combine(state%d, %s)" % (i - 1, own) if i else own};
  $end
$end

  var total = state${run - 1};
  exchange[thread] = total;
  workgroupBarrier();
  for (var reach = 1u; reach < team; reach *= 2u) {
    if (member >= reach) { total = combine(exchange[thread - reach * spacing], total); }
    workgroupBarrier();
    exchange[thread] = total;
    workgroupBarrier();
  }
  if (line >= params.line_count || tile >= params.tiles) { return; }

$if totals
  if (member == team - 1u) { store_out(line * params.tiles + tile, total); }
$else
  var has_before = member > 0u;
  var before = exchange[select(thread, thread - spacing, has_before)];
  $if carried
  if (tile > 0u) {
    let carry = load_carries(line * params.tiles + tile - 1u);
    if (has_before) { before = combine(carry, before); } else { before = carry; }
    has_before = true;
  }
  $end
  if (has_before) {
  $for i in range(run)
    state${i} = combine(before, state${i});
  $end
  }
  $for start in range(0, run, lanes)
  store_lanes_out(base.out + (first + ${start}u) * params.out_step, remaining(first + ${start}u), Lanes_out(
    $for i in range(start, start + lanes)
    ${"state%d" % i if ports[0].record else "finish(state%d, %s())" % (i, name_of(unused_divisor))},
    $end
  ));
  $end
$end
}

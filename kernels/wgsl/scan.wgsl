// One step of a scan. A team of invocations shares each tile of a line: every member scans RUN
// consecutive elements, and the team scans the members' totals in workgroup memory. It stores
// either the tile's total, or every running total, "carried" on from the tiles before.
//
// No identity is ever combined, so -0 and complex infinities survive. Past a line's end the last
// element is read again, which reaches only results that are not used.
$include interface.wgsl

alias State = ${name_of(state)};
const RUN = ${run}u;

var<workgroup> exchange: array<State, THREADS>;

fn read_state(start: u32, position: u32) -> State {
  let raw = load_x(start + min(position, params.length - 1u) * params.x_along);
  return ${"raw" if ports[1].record else "lift(0u, raw)"};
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

  var states: array<State, RUN>;
  states[0] = read_state(base.x, first);
  for (var i = 1u; i < RUN; i++) { states[i] = combine(states[i - 1u], read_state(base.x, first + i)); }

  var total = states[RUN - 1u];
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
  for (var i = 0u; i < RUN; i++) {
    var state = states[i];
    if (has_before) { state = combine(before, state); }
    if (first + i < params.length) {
      let at = base.out + (first + i) * params.out_along;
      store_out(at, ${"state" if ports[0].record else "finish(state, %s())" % name_of(unused_divisor)});
    }
  }
$end
}

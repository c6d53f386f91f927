// A few rows of x times the transpose of a 2:4 matrix, which is expanded only in registers. A team
// shares the groups of one result, and then combines as a tree.
$include interface.wgsl
$include sparse.wgsl
$include sparse_24.wgsl

const TEAM = ${team}u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let pair = group_index(id) * (THREADS / TEAM) + thread / TEAM;
  let row = pair / params.batch;
  let example = pair % params.batch;
  var sum = identity();
  if (row < params.rows) {
    for (var group = thread % TEAM; group < params.groups; group += TEAM) {
      let weights = quad_at(row, group);
      let x = load_lanes_x(example * params.x_along + 4u * group * params.x_step, 4u);
$for i in range(4)
      sum = combine(sum, lift(0u, weights[${i}], x[${i}]));
$end
    }
  }
  sum = team_sum(sum, thread, TEAM, 1u);
  if (thread % TEAM == 0u && row < params.rows) { store_out(example * params.rows + row, rounded(sum)); }
}

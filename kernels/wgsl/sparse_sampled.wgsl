// For each entry, the dot product of a row of `left` and one of `right`. A team of neighbouring
// invocations shares the columns, LANES at a time, and then combines as a tree.
$include interface.wgsl
$include sparse.wgsl

const LANES = ${lanes}u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let member = thread % params.team;
  let entry = group_index(id) * (THREADS / params.team) + thread / params.team;
  var sum = identity();
  if (entry < params.nnz) {
    let left = index_of(load_rows_of(entry), params.rows - 1u) * params.left_along;
    let right = index_of(load_indices(entry), params.columns - 1u) * params.right_along;
    for (var column = member * LANES; column < params.width; column += params.team * LANES) {
      let a = load_lanes_left(left + column * params.left_step, params.width - column);
      let b = load_lanes_right(right + column * params.right_step, params.width - column);
$for i in range(lanes)
      sum = combine(sum, lift(0u, a[${i}], b[${i}]));
$end
    }
  }
  sum = team_sum(sum, thread, params.team, 1u);
  if (member == 0u && entry < params.nnz) { store_out(entry, rounded(sum)); }
}

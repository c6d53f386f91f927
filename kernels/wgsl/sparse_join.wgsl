// Finishes the rows that were cut between tiles. A group takes `side` columns of one row. Its
// invocations share the row's tiles, and then combine as a tree.
$include interface.wgsl
$include sparse.wgsl

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let group = group_index(id);
  if (group >= params.count * params.blocks) { return; }
  let row = index_of(load_cut_rows(group / params.blocks), params.rows - 1u);
  let member = thread / params.side;
  let team = THREADS / params.side;
  let column = group % params.blocks * params.side + thread % params.side;
  let first = (index_of(load_indptr(row), params.nnz) + row) / params.stride;
  let last = (index_of(load_indptr(row + 1u), params.nnz) + row) / params.stride;
  var sum = identity();
  if (column < params.width) {
    for (var tile = first + member; tile <= last; tile += team) {
      sum = combine(sum, load_parts((2u * tile + u32(tile < last)) * params.width + column));
    }
  }
  sum = team_sum(sum, thread, team, params.side);
  if (member == 0u && column < params.width) { store_out(row * params.width + column, rounded(sum)); }
}

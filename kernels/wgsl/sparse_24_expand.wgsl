// The dense form of a 2:4 matrix. An invocation writes one group.
$include interface.wgsl
$include sparse_24.wgsl

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let at = group_index(id) * THREADS + thread;
  let row = at / params.groups;
  if (row >= params.rows) { return; }
  let quad = quad_at(row, at % params.groups);
  store_lanes_out(4u * at, 4u, Lanes_out(quad[0], quad[1], quad[2], quad[3]));
}

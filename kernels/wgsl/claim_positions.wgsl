// Each invocation enters one of the row-major positions in a zeroed table of winners.
$include interface.wgsl
$include winners.wgsl

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let entry = group_index(id) * THREADS + thread;
  if (entry >= params.count) { return; }
  let position = load_positions(entry);
  if (bitcast<i32>(position) >= 0) { claim(position, entry + 1u); }
}

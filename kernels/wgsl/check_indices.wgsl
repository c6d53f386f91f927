// Each invocation turns one index, of any strides, into a row-major position. A bad one gives 0.
$include interface.wgsl
$include bounds.wgsl

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let at = group_index(id) * THREADS + thread;
  if (at >= params.count) { return; }
  let found = locate(load_indices(walk(at).indices));
  let position = select(found, 0u, found == NOWHERE);
  store_out(at, ${"vec2(position, 0u)" if ports[0].size == 8 else "position"});
}

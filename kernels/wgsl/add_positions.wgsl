// Each invocation checks one index and adds its steps to the position that earlier axes gave. The
// operands may have any strides. A bad index, here or earlier, gives -1.
$include interface.wgsl
$include bounds.wgsl

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let entry = group_index(id) * THREADS + thread;
  if (entry >= params.count) { return; }
  let at = walk(entry);
  let found = locate(load_indices(at.indices));
  let earlier = ${"load_earlier(at.earlier)" + ".x" * (ports[0].size == 8) if continues else "params.zero"};
  let position = earlier + params.start + found * params.step;
  let is_bad = found == NOWHERE || earlier == NOWHERE;
  store_out(entry, select(${"vec2(position, 0u), vec2(NOWHERE)" if ports[0].size == 8 else "position, NOWHERE"}, is_bad));
}

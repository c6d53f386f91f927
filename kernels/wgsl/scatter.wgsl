// Scatter: each invocation stores one value at its position, unless that is negative or, where
// positions are `contested`, a later entry names it too. The target and the values may have any
// strides, and the positions are row-major.
$include interface.wgsl
$if contested
$include winners.wgsl
$end

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let element = group_index(id) * THREADS + thread;
  if (element >= params.count) { return; }
  let at = walk(element);
  let position = load_positions(at.positions);
  if (bitcast<i32>(position) < 0) { return; }
$if contested
  if (winner(position) != at.positions + 1u) { return; }
$end
  store_out(at.out + position * params.step, load_values(at.values));
}

// Each element n > 0 that differs from the one before it stores its position at n - 1.
$include interface.wgsl

fn number_at(position: u32) -> u32 {
  return load_x(position * params.x_along)${".x" if ports[1].size == 8 else ""};
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let position = group_index(id) * THREADS + thread;
  if (position >= params.length) { return; }
  let number = number_at(position);
  if (number == 0u || number > params.count) { return; }
  if (position > 0u && number_at(position - 1u) == number) { return; }
  store_out(number - 1u, ${"vec2(position, 0u)" if ports[0].size == 8 else "position"});
}

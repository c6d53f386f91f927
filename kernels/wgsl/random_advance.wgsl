// Moves a generator's state past `count` elements, exactly. It is a dispatch of its own because
// every workgroup of the draw reads the state.
$include interface.wgsl

@compute @workgroup_size(1)
fn main() {
  let after = advance(
    params.count, 0u, params.halves, data_state[0], data_state[1], data_state[2], data_state[3], data_state[4]);
  store_state(0u, after.f0);
  store_state(1u, after.f1);
  store_state(4u, after.f2);
}

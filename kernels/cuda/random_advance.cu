// Moves a generator's state past `count` elements, exactly. It is a launch of its own because every
// block of the draw reads the state.
$include interface.cuh

KERNEL() {
  const auto [s0, s1, place] = advance(
      (u32)p.count, (u64)p.count >> 32, p.halves, p.state[0], p.state[1], p.state[2], p.state[3], p.state[4]);
  p.store_state(0, s0);
  p.store_state(1, s1);
  p.store_state(4, place);
}

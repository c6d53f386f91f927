// The next `count` words of a stepping engine, exactly: each thread leaps to its own run of `length`.
// They are stored from index 1, as though one word of a block were spent.
$include interface.cuh

KERNEL(__launch_bounds__(THREADS)) {
  const Index first = ((Index)blockIdx.x * THREADS + threadIdx.x) * p.length;
  if (first >= p.count) return;
  auto state = leap((u32)first, (u64)first >> 32, p.load_state(0), p.load_state(1));
  for (Index at = first; at < min(first + p.length, p.count); ++at) {
    const auto [s0, s1, word] = next_word(state.f0, state.f1);
    state = {s0, s1};
    p.store_words(at + 1, word);
  }
}

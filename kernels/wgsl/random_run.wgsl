// The next `count` words of a stepping engine, exactly: each invocation leaps to its own run of
// `length`. They are stored from index 1, as though one word of a block were spent.
$include interface.wgsl

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let first = (group_index(id) * THREADS + thread) * params.length;
  if (first >= params.count) { return; }
  var state = leap(first, 0u, load_state(0u), load_state(1u));
  for (var at = first; at < min(first + params.length, params.count); at++) {
    let after = next_word(state.f0, state.f1);
    state.f0 = after.f0;
    state.f1 = after.f1;
    store_words(at + 1u, after.f2);
  }
}

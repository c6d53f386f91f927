// The end of a scatter of single elements: each invocation takes ROUNDS places of the target,
// THREADS apart, and fetches the value of the entry that won each, if any did. The target and the
// values may have any strides.
$include interface.wgsl

const ROUNDS = ${rounds}u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let first = group_index(id) * (THREADS * ROUNDS) + thread;
  for (var place = first; place < min(first + THREADS * ROUNDS, params.count); place += THREADS) {
    let ticket = load_winners(place);
    if (ticket != 0u) { store_out(place * params.step, load_values(entries(ticket - 1u).values)); }
  }
}

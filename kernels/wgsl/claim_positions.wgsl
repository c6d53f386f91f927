// Enters row-major positions in a zeroed table of winners. A group takes a chunk of ROUNDS x THREADS
// entries, and of those the ones in its window of the table. Groups run window by window, so the
// atomics stay in the cache. A chunk whose positions seem close together needs no windows, and its
// first group takes them all.
$include interface.wgsl
$include winners.wgsl

const ROUNDS = ${rounds}u;

fn position_at(entry: u32) -> u32 {
  return load_positions(min(entry, params.count - 1u));
}

fn is_local(start: u32) -> bool {
  let first = position_at(start);
  var spread = 0u;
  for (var i = 1u; i < 4u; i++) {
    let other = position_at(start + i * (ROUNDS * THREADS - 1u) / 3u);
    spread = max(spread, max(first, other) - min(first, other));
  }
  return spread < params.window / 16u;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let window = group_index(id) / params.chunks;
  let start = group_index(id) % params.chunks * (ROUNDS * THREADS);
  let whole = params.windows == 1u || is_local(start);
  if (window >= select(params.windows, 1u, whole)) { return; }
  var positions: array<u32, ROUNDS>;
$for i in range(rounds)
  positions[${i}] = position_at(start + ${i}u * THREADS + thread);
$end
  for (var i = 0u; i < ROUNDS; i++) {
    let entry = start + i * THREADS + thread;
    let position = positions[i];
    let inside = whole || position - window * params.window < params.window;
    if (inside && entry < params.count && bitcast<i32>(position) >= 0) { claim(position, entry + 1u); }
  }
}

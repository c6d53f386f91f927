// A binary search for each element of x2. Those of x1 take position 0, so that one of x2 follows
// its equals exactly if it takes position 1.
$include interface.wgsl

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let at = group_index(id) * THREADS + thread;
  if (at >= params.count) { return; }
  let sought = make_item(params.right, load_x2(walk(at).x2));
  var low = 0u;
  var high = params.length;
  while (low < high) {
    let middle = low + (high - low) / 2u;
    if (precedes(make_item(0u, load_x1(middle * params.x1_along)), sought)) {
      low = middle + 1u;
    } else {
      high = middle;
    }
  }
  store_out(at, ${"vec2(low, 0u)" if ports[0].size == 8 else "low"});
}

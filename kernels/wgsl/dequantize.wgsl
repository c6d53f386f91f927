// Unpacks a quantized tensor, or the rows of it that `indices` names, one chunk to an invocation.
// A value is the float32 product of its code and scale, rounded once to the result's dtype.
$include interface.wgsl
$include weights.wgsl

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let chunk = group_index(id) * THREADS + thread;
  if (chunk >= params.chunks) { return; }
  var at = chunk * LANES;
$if gathers
  let place = at / params.k;
  at += (clamped_row(load_indices(place), params.n - 1u) - place) * params.k;
$end
  let codes = codes_at(at);
  let scale = scale_at(at);
  store_lanes_out(chunk * LANES, LANES, Lanes_out(
$for lane in range(lanes)
    encode(weight_of(codes, ${lane}u, scale)),
$end
  ));
}

// Each invocation rounds one bin's fixed-point sum to a float.
$include interface.wgsl
$include fixed_point.wgsl

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let bin = group_index(id) * THREADS + thread;
  if (bin >= params.bins) { return; }
  var sum = vec4(0u);
$for word in range(words)
  sum[${word}] = load_totals(bin * ${words}u + ${word}u);
$end
  store_out(params.first_bin + bin, to_float(sum, load_scales(bin)));
}

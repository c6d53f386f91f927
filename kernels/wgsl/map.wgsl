// Elementwise: each invocation applies `element` to one chunk of neighbouring results, four where
// they make a pack and else one. Inputs may have any strides. The error is that of `element`.
$include interface.wgsl

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let chunk = group_index(id) * THREADS + thread;
  if (chunk >= params.count) { return; }
  let at = walk(chunk);
  let valid = params.inner - at.last * ${lanes}u;
$for port in ports[1:]
  let ${port.name} = load_lanes_${port.name}(at.${port.name}, valid);
$end
  store_lanes_out(at.out, valid, Lanes_out(
$for lane in range(lanes)
    element(${", ".join(["%s[%d]" % (port.name, lane) for port in ports[1:]] + ["chunk * %du + %du" % (lanes, lane)] * indexed)}),
$end
  ));
}

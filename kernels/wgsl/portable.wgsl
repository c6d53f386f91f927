// The frame around a kernel that both GPUs share (numrpy/backends/gpu/portable.py).
alias Real = ${real};
alias Number = ${"vec2<%s>" % real if is_complex else real};
$include interface.wgsl

var<private> thread: u32;

$for port in [port for port in ports if port.writes]
fn load_${port.name}(at: u32) -> Stored_${port.name} {
  return data_${port.name}[params.${port.name}_word0 + at];
}
$end

${body}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) index: u32) {
  thread = index;
  if (group_index(id) < params.groups) { run(group_index(id)); }
}

// The frame around a kernel that both GPUs share (numrpy/backends/gpu/portable.py).
$include invocation.wgsl

$for port in [port for port in ports if port.writes]
fn load_${port.name}(at: u32) -> Stored_${port.name} {
  return data_${port.name}[params.${port.name}_word0 + at];
}
$end

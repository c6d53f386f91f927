// Gather: each invocation copies one unit of 4 to 16 bytes into a row-major result, or four smaller
// ones, which make whole words. The source and the indices may have any strides. A bad index reads
// nothing and gives zeros.
$include interface.wgsl
$include bounds.wgsl

alias Unit = ${name_of(ports[0].type)};

fn fetch(unit: u32) -> Unit {
  if (unit >= params.count) { return Unit(); }
  let at = walk(unit);
  let position = locate(load_indices(at.indices));
  if (position == NOWHERE) { return Unit(); }
  return load_source(at.source + position * params.step);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let first = (group_index(id) * THREADS + thread) * ${rounds}u;
  if (first >= params.count) { return; }
  let units = Lanes_out(${", ".join("fetch(first + %du)" % i for i in range(rounds))});
  store_lanes_out(first, params.count - first, units);
}

// Joins row-major matrices side by side, one invocation for each element. Part i gives the columns
// from edge i to edge i + 1, counted from `start` in rows of `pitch`. Only bits move.
$include interface.wgsl

fn fetch(row: u32, column: u32) -> ${name_of(ports[0].type)} {
$for i in reversed(range(1, parts))
  if (column >= params.edge${i}) {
    return load_x${i}(row * (params.edge${i + 1} - params.edge${i}) + column - params.edge${i});
  }
$end
  return load_x0(row * params.edge1 + column);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let element = group_index(id) * THREADS + thread;
  if (element >= params.count) { return; }
  let row = element / params.edge${parts};
  let column = element - row * params.edge${parts};
  store_out(row * params.pitch + params.start + column, fetch(row, column));
}

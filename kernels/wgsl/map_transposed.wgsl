// Elementwise, where the inputs are contiguous along one axis ("columns") and the result along
// another ("rows"). An invocation computes a block of LANES x LANES and turns it in registers. Of a
// tile's 16 x 16 blocks, each 32 invocations take 8 x 4, so that their loads and their stores both
// cover whole sectors of memory. The error is that of `element`.
$include interface.wgsl

const LANES = ${lanes}u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let tiles = params.row_tiles * params.column_tiles;
  if (group_index(id) / tiles >= params.batches) { return; }
  let at = batch(group_index(id) / tiles);
  let tile = group_index(id) % tiles;
  let row = (tile / params.column_tiles * 16u + thread / 128u * 8u + thread % 8u) * LANES;
  let column = (tile % params.column_tiles * 16u + thread / 8u % 16u) * LANES;
  if (row >= params.rows || column >= params.columns) { return; }

$for i in range(lanes)
  $for x in [port.name for port in ports[1:]]
  let ${x}_${i} = load_lanes_${x}(
    at.${x} + (row + ${i}u) * params.${x}_row + column * params.${x}_step,
    select(0u, params.columns - column, row + ${i}u < params.rows),
  );
  $end
$end
$for j in range(lanes)
  store_lanes_out(
    at.out + (column + ${j}u) * params.out_column + row * params.out_step,
    select(0u, params.rows - row, column + ${j}u < params.columns),
    Lanes_out(
  $for i in range(lanes)
      element(${", ".join("%s_%d[%d]" % (port.name, i, j) for port in ports[1:])}),
  $end
    ),
  );
$end
}

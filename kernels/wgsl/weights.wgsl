// Reads a quantized tensor of any format (numrpy/backends/gpu/weights.py), in chunks of LANES
// neighbours that share a scale. `at` is the row-major position of a chunk's first element.
// Call `stage_table` with the whole workgroup before `weight_of`.
const LANES = ${lanes}u;

var<workgroup> code_values: array<f32, 16>;

fn stage_table(code: u32) {
$if code_bits == 4
  if (code < 16u) { code_values[code] = ${"bitcast<f32>(load_table(code))" if format == "nf4" else "fp4_value(code)"}; }
  workgroupBarrier();
$end
}

fn codes_at(at: u32) -> u32 {
$if code_bits == 4 and lanes == 1
  return load_data(at / 2u) >> (((at % 2u) ^ ${int(format == "nf4")}u) * 4u);
$else
  return load_data(at / LANES);
$end
}

$if format == "fp8"
fn tile_scale(down: u32, column: u32) -> f32 {
  return bitcast<f32>(load_scales(down * params.tiles_across + column / params.tile_columns));
}

$end
fn scale_at(at: u32) -> f32 {
$if format == "fp8"
  let row = at / params.k;
  let matrix = row / params.n;
  let down = matrix * params.tiles_down + (row - matrix * params.n) / params.tile_rows;
  return tile_scale(down, at - row * params.k);
$else
  let block = at >> params.block_shift;
  let stored = load_scales(block);
  $if format == "mxfp4"
  return mx_scale(stored);
  $elif nested
  return nested_scale(load_nested_table(stored), load_nested_scales(block / 256u), params.nested_offset);
  $else
  return bitcast<f32>(stored);
  $end
$end
}

fn weight_of(codes: u32, lane: u32, scale: f32) -> f32 {
  // NF4 keeps the first of each pair in the high nibble.
  let place = lane ^ ${int(format == "nf4" and lanes > 1)}u;
  let code = (codes >> (place * ${code_bits}u)) & ${2**code_bits - 1}u;
$if code_bits == 4
  return scaled(code_values[code], scale);
$else
  return scaled(${"fp8_value(code)" if format == "fp8" else "bitcast<f32>(load_table(code))"}, scale);
$end
}

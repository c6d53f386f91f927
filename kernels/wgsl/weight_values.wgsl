// What a quantized tensor's codes stand for, and its elements' scales
// (numrpy/backends/gpu/weights.py). `at` is an element's row-major position.

fn code_value(code: u32) -> f32 {
  return ${dict(mxfp4="fp4_value(code)", fp8="fp8_value(code)").get(format, "bitcast<f32>(load_table(code))")};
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

// The same for a tensor that is not a stack, with less division.
fn scale_in_row(row: u32, column: u32) -> f32 {
  return ${"tile_scale(row / params.tile_rows, column)" if format == "fp8" else "scale_at(row * params.k + column)"};
}

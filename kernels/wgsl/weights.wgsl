// Reads a quantized tensor of any format (numrpy/backends/gpu/weights.py), in chunks of LANES
// neighbours that share a scale. `at` is the row-major position of a chunk's first element.
$include weight_values.wgsl

const LANES = ${lanes}u;

fn codes_at(at: u32) -> u32 {
$if code_bits == 4 and lanes == 1
  return load_data(at / 2u) >> (((at % 2u) ^ ${int(format == "nf4")}u) * 4u);
$else
  return load_data(at / LANES);
$end
}

fn weight_of(codes: u32, lane: u32, scale: f32) -> f32 {
  // NF4 keeps the first of each pair in the high nibble.
  let place = lane ^ ${int(format == "nf4" and lanes > 1)}u;
  return scaled(code_value((codes >> (place * ${code_bits}u)) & ${2**code_bits - 1}u), scale);
}

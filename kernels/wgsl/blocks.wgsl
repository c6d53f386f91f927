// What a step of a blocked algorithm is given (numrpy/backends/webgpu/steps.py): `read_x` and
// `write_x` for each block, a strided part of a stack of matrices, and a function for each size.
$include elements.wgsl

const PANEL = ${panel}u;
const TRIANGLE = PANEL * (PANEL + 1u) / 2u;
const CAPACITY = ${capacity}u;  // the Numbers that fill workgroup memory

// The place of an element of a lower triangle that is stored row after row.
fn in_triangle(row: u32, column: u32) -> u32 { return row * (row + 1u) / 2u + column; }

$for port, x in [(port, port.name) for port in ports if port.access != "immediate"]
fn place_${x}(matrix: u32, row: u32, column: u32) -> u32 {
  let at = load_${x}_at(0u);
  return at.x + matrix * at.y + row * at.z + column * at.w;
}
fn has_dense_rows_${x}() -> bool { return abs(bitcast<i32>(params.${x}_at_word3)) == 1; }
fn read_${x}(matrix: u32, row: u32, column: u32) -> Element_${x} {
  return get_${x}(place_${x}(matrix, row, column));
}
  $if port.writes
fn write_${x}(matrix: u32, row: u32, column: u32, value: Element_${x}) {
  set_${x}(place_${x}(matrix, row, column), value);
}
  $end
$end

$for position, size in enumerate(sizes)
fn ${size}() -> u32 { return params.sizes${position // 4}_word${position % 4}; }
$end

// Forward substitution in place, with a lower triangle of at most PANEL rows.
//
// A workgroup takes THREADS / team columns of one `x`, and each invocation one element. At step j,
// those of row j publish their result, and the rows below subtract it. It is backward stable.
$include blocks.wgsl

const DIVIDE = 0u;  // what to do with the diagonal; 1 ignores it
const MULTIPLY = 2u;

var<workgroup> lower: array<Number, TRIANGLE>;
var<workgroup> solved: array<Number, THREADS>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let width = THREADS / team();
  let tiles = (columns() + width - 1u) / width;
  let matrix = group_index(id) / tiles;
  if (matrix >= count()) { return; }
  let row = select(thread % team(), thread / width, has_dense_rows_x());
  let lane = select(thread / team(), thread % width, has_dense_rows_x());
  let column = group_index(id) % tiles * width + lane;
  let is_inside = row < rows() && column < columns();
  var value = Number();
  if (is_inside) { value = read_x(matrix, row, column); }
  for (var item = thread; item < rows() * team(); item += THREADS) {
    let i = item / team();
    let j = item % team();
    if (j <= i) { lower[in_triangle(i, j)] = conjugate_if(conjugates() != 0u, read_t(matrix, i, j)); }
  }
  workgroupBarrier();

  for (var j = 0u; j < rows(); j++) {
    if (is_inside && row == j) {
      if (diagonal() == DIVIDE) { value = over(value, lower[in_triangle(j, j)]); }
      if (diagonal() == MULTIPLY) { value = times(value, lower[in_triangle(j, j)]); }
      solved[j * width + lane] = value;
    }
    workgroupBarrier();
    if (is_inside && row > j) { value -= times(lower[in_triangle(row, j)], solved[j * width + lane]); }
  }
  if (is_inside) { write_x(matrix, row, column, value); }
}

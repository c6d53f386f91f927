// Forward substitution in place, with a lower triangle of at most PANEL rows.
//
// A workgroup takes THREADS / team columns of one `x`, and each invocation one element. At step j,
// those of row j publish their result, and the rows below subtract it. It is backward stable.
$include blocks.wgsl

const DIVIDE = 0u;  // what to do with the diagonal; 1 ignores it
const MULTIPLY = 2u;

var<workgroup> lower: array<Number, TRIANGLE>;
var<workgroup> solved: array<Number, THREADS>;

fn run(group: u32) {
  let width = THREADS / team();
  let tiles = (columns() + width - 1u) / width;
  let matrix = group / tiles;
  let row = select(thread % team(), thread / width, has_dense_rows_x());
  let slot = select(thread / team(), thread % width, has_dense_rows_x());
  let column = group % tiles * width + slot;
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
      solved[j * width + slot] = value;
    }
    workgroupBarrier();
    if (is_inside && row > j) {
      value = plus_times(value, -lower[in_triangle(row, j)], solved[j * width + slot]);
    }
  }
  if (is_inside) { write_x(matrix, row, column, value); }
}

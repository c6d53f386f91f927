// Exchanges each of `steps` rows, from row `first` in steps of `direction`, with its pivot row.
// One invocation takes one column. The `gap` columns from column `first` on are left alone.
$include blocks.wgsl

fn run(group: u32) {
  let item = group * THREADS + thread;
  let matrix = item / columns();
  let column = item % columns();
  if (matrix >= count() || column - first() < gap()) { return; }
  for (var step = 0u; step < steps(); step++) {
    let row = first() + step * direction();
    let other = read_pivots(matrix, row, 0u);
    if (other != row) {
      let value = read_a(matrix, row, column);
      write_a(matrix, row, column, read_a(matrix, other, column));
      write_a(matrix, other, column, value);
    }
  }
}

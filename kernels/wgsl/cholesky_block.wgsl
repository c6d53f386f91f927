// The Cholesky factors of lower triangles that fit in workgroup memory, with zeros above them.
//
// A workgroup holds `share` triangles and gives each row one invocation, which also works out each
// diagonal element for itself, so that a column takes one barrier. `status` gets the order of the
// first leading block that is not positive definite, counted from row `first` of the whole matrix.
$include blocks.wgsl

var<workgroup> cells: array<Number, CAPACITY>;

fn run(group: u32) {
  let n = rows();
  let matrix = group * share() + thread / n;
  let works = thread < share() * n && matrix < count();
  let row = thread % n;
  let top = thread / n * in_triangle(n, 0u);
  let own = top + in_triangle(row, 0u);
  // By columns, so that neighbours touch neighbours.
  for (var i = 0u; i < n; i++) {
    if (works && i >= row) { cells[top + in_triangle(i, row)] = read_a(matrix, i, row); }
  }
  workgroupBarrier();

  var root = 0.0;
  var failure = 0u;
  for (var j = 0u; j < n; j++) {
    if (works && row >= j) {
      let head = top + in_triangle(j, 0u);
      var square = cells[head + j];
      var value = cells[own + j];
      for (var start = 0u; start < j; start += 4u) {
$for i in range(4)
        let k${i} = min(start + ${i}u, j - 1u);
        let above${i} = select(Number(), cells[head + k${i}], start + ${i}u < j);
        square = plus_times(square, -above${i}, conjugate(above${i}));
        value = plus_times(value, -cells[own + k${i}], conjugate(above${i}));
$end
      }
      if (failure == 0u && !is_positive(real(square))) { failure = first() + j + 1u; }
      root = square_root(real(square));
      if (row > j) { cells[own + j] = over_real(value, root); }
    }
    workgroupBarrier();
  }

  if (!works) { return; }
  if (row + 1u == n && (first() == 0u || read_status(matrix, 0u, 0u) == 0u)) {
    write_status(matrix, 0u, 0u, failure);
  }
  if (failure != 0u) { write_alarm(0u, 0u, 0u, token()); }
  for (var i = 0u; i < n; i++) {
    var value = number(select(0.0, root, i == row));
    if (i > row) { value = cells[top + in_triangle(i, row)]; }
    write_out(matrix, i, row, value);
  }
}

// The Cholesky factors of lower triangles of at most PANEL rows, with zeros above them.
//
// A workgroup holds `share` triangles and gives each row one invocation, which also works out each
// diagonal element for itself, so that a column takes one barrier. `status` gets the order of the
// first leading block that is not positive definite, counted from row `first` of the whole matrix.
$include blocks.wgsl

var<workgroup> cells: array<Number, CAPACITY>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let start = group_index(id) * share();
  if (start >= count()) { return; }
  let n = rows();
  let area = in_triangle(n, 0u);
  let lines = min(share(), count() - start) * n;
  for (var item = thread; item < lines * n; item += THREADS) {
    let matrix = item / (n * n);
    let row = item / n % n;
    if (item % n <= row) {
      cells[matrix * area + in_triangle(row, item % n)] = read_a(start + matrix, row, item % n);
    }
  }
  workgroupBarrier();

  let row = thread % n;
  let top = thread / n * area;
  let own = top + in_triangle(row, 0u);
  var root = Real();
  var failure = 0u;
  for (var j = 0u; j < n; j++) {
    if (thread < lines && row >= j) {
      let head = top + in_triangle(j, 0u);
      var square = real(cells[head + j]);
      var value = cells[own + j];
      for (var k = 0u; k < j; k++) {
        let above = conjugate(cells[head + k]);
        square -= real(times(above, conjugate(above)));
        value -= times(cells[own + k], above);
      }
      if (failure == 0u && !is_positive(square)) { failure = first() + j + 1u; }
      root = square_root(square);
      if (row > j) { cells[own + j] = over_real(value, root); }
    }
    workgroupBarrier();
  }
  if (thread < lines) {
    cells[own + row] = number(root);
    let matrix = start + thread / n;
    if (row + 1u == n && (first() == 0u || read_status(matrix, 0u, 0u) == 0u)) {
      write_status(matrix, 0u, 0u, failure);
    }
  }
  workgroupBarrier();

  for (var item = thread; item < lines * n; item += THREADS) {
    let matrix = item / (n * n);
    let row = item / n % n;
    var value = Number();
    if (item % n <= row) { value = cells[matrix * area + in_triangle(row, item % n)]; }
    write_out(start + matrix, row, item % n, value);
  }
}

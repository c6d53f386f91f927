// Gaussian elimination with partial pivoting, of matrices that fit in workgroup memory.
//
// A workgroup holds `share` augmented matrices, with rows an odd `pitch` apart, and gives each row
// one invocation. With right-hand sides, which are the identity's if `inverts`, `out` gets the
// solutions, and `status` whether each matrix is singular. With none, they get the packed factors
// and the pivots. Loops take four elements at a time, as their overhead would outweigh one.
$include blocks.wgsl

var<workgroup> cells: array<Number, CAPACITY>;

// Takes `factor` times the cells from `head` on from those from `own` on, `length` in all.
fn subtract(own: u32, head: u32, length: u32, factor: Number) {
  for (var k = 0u; k < length; k += 4u) {
$for i in range(4)
    let at${i} = min(k + ${i}u, length - 1u);
    let value${i} = plus_times(cells[own + at${i}], -factor, cells[head + at${i}]);
$end
$for i in range(4)
    cells[own + at${i}] = value${i};
$end
  }
}

fn run(group: u32) {
  let first = group * share();
  let n = rows();
  let width = n + sides();
  let lines = min(share(), count() - first) * n;
  let works = thread < lines;
  let matrix = first + thread / n;
  let row = thread % n;
  let own = thread * pitch();
  let top = own - row * pitch();
  if (works) {
    // By columns, so that neighbours read neighbours.
    for (var i = 0u; i < n; i++) { cells[top + i * pitch() + row] = read_a(matrix, i, row); }
    for (var k = 0u; k < sides(); k++) {
      cells[own + n + k] = number(Real(k == row));
      if (inverts() == 0u) { cells[own + n + k] = read_b(matrix, row, k); }
    }
  }
  workgroupBarrier();

  var singular = false;
  for (var j = 0u; j < n; j++) {
    let head = top + j * pitch();
    var other = j;
    var largest = Key();
    for (var start = select(n, j, works); start < n; start += 4u) {
$for i in range(4)
      let key${i} = size_key(cells[top + min(start + ${i}u, n - 1u) * pitch() + j]);
      other = select(other, start + ${i}u, key${i} > largest);
      largest = max(largest, key${i});
$end
    }
    singular = singular || largest == Key();
    workgroupBarrier();
    if (works) {
      for (var column = row; column < width; column += n) {
        let value = cells[head + column];
        cells[head + column] = cells[top + other * pitch() + column];
        cells[top + other * pitch() + column] = value;
      }
      if (sides() == 0u && row == j) { write_status(matrix, j, 0u, other); }
    }
    workgroupBarrier();
    if (row > j && largest != Key()) {
      let factor = over(cells[own + j], cells[head + j]);
      cells[own + j] = factor;
      subtract(own + j + 1u, head + j + 1u, width - j - 1u, factor);
    }
    workgroupBarrier();
  }

  if (sides() > 0u) {
    if (works && row == 0u) { write_status(matrix, 0u, 0u, u32(singular)); }
    if (works && singular) { write_alarm(0u, 0u, 0u, token()); }
    for (var left = n; left > 0u; left--) {
      let j = left - 1u;
      let head = top + j * pitch();
      for (var k = select(width, n + row, works); k < width; k += n) {
        cells[head + k] = over(cells[head + k], cells[head + j]);
      }
      workgroupBarrier();
      if (works && row < j) { subtract(own + n, head + n, sides(), cells[own + j]); }
      workgroupBarrier();
    }
  }

  let skipped = select(0u, n, sides() > 0u);
  let wanted = width - skipped;
  for (var item = select(n * wanted, row, works); item < n * wanted; item += n) {
    let i = item / wanted;
    let k = item - i * wanted;
    write_out(matrix, i, k, cells[top + i * pitch() + skipped + k]);
  }
}

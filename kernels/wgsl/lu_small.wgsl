// Gaussian elimination with partial pivoting, of matrices that fit in workgroup memory.
//
// A workgroup holds `share` augmented matrices, with rows an odd `pitch` apart, and gives each row
// one invocation. With right-hand sides, `out` gets the solutions, and `marks` whether each matrix
// is singular. With none, they get the packed factors and the pivots.
$include blocks.wgsl

var<workgroup> cells: array<Number, CAPACITY>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let first = group_index(id) * share();
  if (first >= count()) { return; }
  let n = rows();
  let width = n + sides();
  let lines = min(share(), count() - first) * n;
  for (var item = thread; item < lines * width; item += THREADS) {
    let line = item / width;
    let column = item % width;
    if (column < n) {
      cells[line * pitch() + column] = read_a(first + line / n, line % n, column);
    } else {
      cells[line * pitch() + column] = read_b(first + line / n, line % n, column - n);
    }
  }
  workgroupBarrier();

  let works = thread < lines;
  let matrix = first + thread / n;
  let row = thread % n;
  let own = thread * pitch();
  let top = own - row * pitch();
  var singular = false;
  for (var j = 0u; j < n; j++) {
    let head = top + j * pitch();
    var other = j;
    var largest = Key();
    if (works) {
      for (var i = j; i < n; i++) {
        let key = size_key(cells[top + i * pitch() + j]);
        if (key > largest) { largest = key; other = i; }
      }
    }
    singular |= largest == Key();
    workgroupBarrier();
    if (works) {
      for (var column = row; column < width; column += n) {
        let value = cells[head + column];
        cells[head + column] = cells[top + other * pitch() + column];
        cells[top + other * pitch() + column] = value;
      }
      if (sides() == 0u && row == j) { write_marks(matrix, j, 0u, other); }
    }
    workgroupBarrier();
    if (row > j && largest != Key()) {
      let factor = over(cells[own + j], cells[head + j]);
      cells[own + j] = factor;
      for (var column = j + 1u; column < width; column++) {
        cells[own + column] -= times(factor, cells[head + column]);
      }
    }
    workgroupBarrier();
  }

  if (sides() > 0u) {
    if (works && row == 0u) { write_marks(matrix, 0u, 0u, u32(singular)); }
    for (var j = n; j > 0u; j--) {
      if (works && row < j) {
        for (var column = n; column < width; column++) {
          var value = cells[own + column];
          if (j < n) { value -= times(cells[own + j], cells[top + j * pitch() + column]); }
          if (row + 1u == j) { value = over(value, cells[own + row]); }
          cells[own + column] = value;
        }
      }
      workgroupBarrier();
    }
  }

  let skipped = select(0u, n, sides() > 0u);
  let wanted = width - skipped;
  for (var item = thread; item < lines * wanted; item += THREADS) {
    let line = item / wanted;
    let column = item % wanted;
    write_out(first + line / n, line % n, column, cells[line * pitch() + skipped + column]);
  }
}

// The tasks of LU on a fixed pattern, for a sweep (sparse_sweep.wgsl): one for each entry (i, j),
//   x[i, j] = b[i, j] - Σ x[i, m] / x[m, m] * x[m, j]   over the stored m below both i and j.
// `b` and `x` hold the rows of the lower triangle, the columns of the upper one, then the diagonal.
// `indptr` and `indices` describe those 2 n sorted lists, and a task is its place and its two lists.
// It walks the shorter and searches the longer. The error is that of elimination: n epsilon |L| |U|.
$include numbers.wgsl

fn place_of(task: u32) -> u32 { return load_tasks(3u * task); }

// The first position from `start` to `end` whose index is at least `wanted`.
fn search(start: u32, end: u32, wanted: u32) -> u32 {
  var low = start;
  var high = end;
  while (low < high) {
    let middle = low + (high - low) / 2u;
    if (load_indices(middle) < wanted) { low = middle + 1u; } else { high = middle; }
  }
  return low;
}

fn terms(task: u32, origin: u32, first: u32, step: u32, last: u32) -> Number {
  let row = load_tasks(3u * task + 1u);
  let column = load_tasks(3u * task + 2u);
  let row_length = load_indptr(row + 1u) - load_indptr(row);
  let column_length = load_indptr(column + 1u) - load_indptr(column);
  let by_row = row_length <= column_length;
  let start = load_indptr(select(column, row, by_row));
  let count = min(min(row_length, column_length), last);
  var found = load_indptr(select(row, column, by_row));
  let end = found + max(row_length, column_length);
  var sum = lift(0.0);
  for (var term = first; term < count; term += step) {
    let at = start + term;
    let pivot = load_indices(at);
    // Where the factors are dense, both lists hold the same run of indices.
    let guess = min(found + select(step, first, term == first), end - 1u);
    if (load_indices(guess) == pivot) { found = guess; } else { found = search(found, end, pivot); }
    if (found == end) { break; }
    if (load_indices(found) == pivot) {
      let multiplier = over(known(select(found, at, by_row)), known(params.entries + pivot));
      sum = plus_product(sum, multiplier, known(select(at, found, by_row)));
    }
  }
  return sum;
}

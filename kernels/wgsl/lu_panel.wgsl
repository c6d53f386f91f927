// LU with partial pivoting, in place, of a column-major panel of at most PANEL columns.
//
// One workgroup takes one panel, and each invocation every THREADS-th row. The order is Crout's: a
// column is brought up to date only when its turn comes, so each element is written twice. The
// rows of U stay in workgroup memory. A zero pivot leaves its column unscaled, as in LAPACK.
$include blocks.wgsl

struct Candidate { key: Key, row: u32 }

var<workgroup> upper: array<Number, TRIANGLE>;  // transposed
var<workgroup> head: array<Number, PANEL>;
var<workgroup> candidates: array<Candidate, THREADS + 16u>;

fn better(a: Candidate, b: Candidate) -> Candidate {
  let wins = b.key > a.key || (b.key == a.key && b.row < a.row);
  return Candidate(select(a.key, b.key, wins), select(a.row, b.row, wins));
}

fn best_of_sixteen(start: u32, step: u32) -> Candidate {
  var best = candidates[start];
  for (var i = 1u; i < 16u; i++) { best = better(best, candidates[start + i * step]); }
  return best;
}

// Finishes L's element in column j - 1, and gives the element in column j as it now stands.
fn advance(matrix: u32, row: u32, j: u32) -> Number {
  var value = read_a(matrix, row, min(j, columns() - 1u));
  if (j == 0u) { return value; }
  var factor = read_a(matrix, row, j - 1u);
  if (j < columns()) {
    // Many loads at once. Those past the end repeat the last column, and count for nothing.
    for (var start = 0u; start + 1u < j; start += 8u) {
$for k in range(8)
      let l${k} = read_a(matrix, row, min(start + ${k}u, j - 2u));
$end
$for k in range(8)
      value = plus_times(value, -l${k}, head[(start + ${k}u) % PANEL]);
$end
    }
  }
  let pivot = upper[in_triangle(j - 1u, j - 1u)];
  if (!is_zero(pivot)) { factor = over(factor, pivot); }
  write_a(matrix, row, j - 1u, factor);
  if (j < columns()) {
    value = plus_times(value, -factor, upper[in_triangle(j, j - 1u)]);
    write_a(matrix, row, j, value);
  }
  return value;
}

fn run(group: u32) {
  let matrix = group;
  for (var j = 0u; j <= columns(); j++) {
    var best = Candidate(Key(), rows() - 1u);
    for (var row = select(thread, thread + THREADS, thread < j); row < rows(); row += THREADS) {
      best = better(best, Candidate(size_key(advance(matrix, row, j)), row));
    }
    if (j == columns()) { break; }
    candidates[thread] = best;
    storageBarrier();
    workgroupBarrier();
    if (thread < 16u) { candidates[THREADS + thread] = best_of_sixteen(thread, 16u); }
    workgroupBarrier();
    var value = Number();
    if (thread < columns()) {
      let other = best_of_sixteen(THREADS, 1u).row;
      value = read_a(matrix, other, thread);
      write_a(matrix, other, thread, read_a(matrix, j, thread));
      head[thread] = value;
      if (thread == 0u) { write_pivots(matrix, j, 0u, first() + other); }
    }
    workgroupBarrier();
    if (thread < columns()) {
      if (thread > j) {
        for (var k = 0u; k < j; k++) {
          value = plus_times(value, -head[k], upper[in_triangle(thread, k)]);
        }
      }
      if (thread >= j) { upper[in_triangle(thread, j)] = value; }
      write_a(matrix, j, thread, value);
    }
    workgroupBarrier();
    // From here `head` holds the next column of U, above its last finished element.
    if (thread < PANEL) {
      head[thread] = Number();
      if (thread < j && j + 1u < columns()) { head[thread] = upper[in_triangle(j + 1u, thread)]; }
    }
    storageBarrier();
    workgroupBarrier();
  }
}

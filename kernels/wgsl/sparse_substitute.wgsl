// The tasks of forward substitution with a unit diagonal, for a sweep (sparse_sweep.wgsl): one for
// each row of a strictly lower CSR matrix. `b` and `x` hold `size` elements for each column.
// The error is that of substitution in any order of summation: a row of n terms is perturbed by at
// most n epsilon in each.
$include numbers.wgsl

fn place_of(task: u32) -> u32 { return task; }

// The sum of terms `first`, `first + step`, ... before `last`, for the column that starts at `origin`.
fn terms(task: u32, origin: u32, first: u32, step: u32, last: u32) -> Number {
  let start = load_indptr(task);
  let count = min(load_indptr(task + 1u) - start, last);
  var sum = lift(0.0);
  for (var term = first; term < count; term += step) {
    let factor = load_values(start + term);
    sum = plus_product(sum, factor, known(origin + load_indices(start + term)));
  }
  return sum;
}

// LU with partial pivoting of band matrices, in place, for `steps` columns from column `first`.
//
// The layout is LAPACK's: each column holds `reach` elements above the diagonal, the diagonal, and
// `below` more. A team of invocations shares each step of one matrix: the exchange of rows, the
// scaling, and the update of a window of `below` by `reach`. Later exchanges leave L as it is.
$include band.wgsl

fn run(group: u32) {
  let matrix = group * (THREADS / params.team) + thread / params.team;
  let member = thread % params.team;
  let end = min(load_first(0u) + params.steps, params.n);
  for (var j = load_first(0u); j < end; j++) {
    let diagonal = place(matrix, j);
    let rows = select(0u, min(params.below, params.n - 1u - j) + 1u, matrix < params.count);
    let columns = select(0u, min(params.reach, params.n - 1u - j), rows > 0u);
    var head = lift(0.0);
    if (rows > 0u) { head = load_band(diagonal); }
    var pivot = head;
    var other = 0u;
    for (var i = 1u; i < rows; i++) {
      let value = load_band(diagonal + i);
      if (bound(value) > bound(pivot)) { pivot = value; other = i; }
    }
    storageBarrier();
    for (var i = member; i < rows; i += params.team) {
      var value = select(load_band(diagonal + i), head, i == other);
      if (!is_zero(pivot)) { value = quotient(value, pivot); }
      store_band(diagonal + i, select(value, pivot, i == 0u));
      if (i == 0u) { store_pivots(matrix * params.n + j, other); }
    }
    for (var c = member + 1u; c <= columns && other > 0u; c += params.team) {
      let at = diagonal + c * (params.below + params.reach);
      let value = load_band(at);
      store_band(at, load_band(at + other));
      store_band(at + other, value);
    }
    storageBarrier();
    for (var item = member; item < columns * (rows - 1u); item += params.team) {
      let i = item % (rows - 1u) + 1u;
      let at = diagonal + (item / (rows - 1u) + 1u) * (params.below + params.reach);
      store_band(at + i, plus_product(load_band(at + i), -load_band(diagonal + i), load_band(at)));
    }
    storageBarrier();
  }
}

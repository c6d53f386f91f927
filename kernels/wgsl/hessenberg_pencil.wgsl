// Reduces H to Hessenberg form and keeps T triangular. `forms` holds all H, Z, T and Q in turn.
//
// A workgroup takes a pencil, and clears up to `steps` entries of one column of H, upward from `row`.
// Each takes a reflector on two rows, and one on two columns for the entry that this puts into T.
// The invocations share the entries of those rows and columns.
$include numbers.wgsl
$include reflectors.wgsl

fn reflect_pair(g: Reflector, kept: u32, other: u32, clears: bool) {
  let y = reflected(g, Triple(load_forms(kept), load_forms(other), Number()));
  store_forms(kept, y.first);
  store_forms(other, select(y.second, Number(), clears));
}

fn run(group: u32) {
  let n = params.n;
  let column = load_column(0u);
  let h = group * n * n;
  let z = h + params.count * n * n;
  let t = z + params.count * n * n;
  let q = t + params.count * n * n;
  for (var i = load_row(0u); i > column + 1u && i + params.steps > load_row(0u); i--) {
    let left = reflector(Triple(load_forms(h + (i - 1u) * n + column), load_forms(h + i * n + column), Number()));
    storageBarrier();
    for (var j = thread; j < n; j += THREADS) {
      if (j >= column) { reflect_pair(left, h + (i - 1u) * n + j, h + i * n + j, j == column); }
      if (j + 1u >= i) { reflect_pair(left, t + (i - 1u) * n + j, t + i * n + j, false); }
      reflect_pair(transposed(left), q + j * n + i - 1u, q + j * n + i, false);
    }
    storageBarrier();
    let right = reflector(Triple(load_forms(t + i * n + i), load_forms(t + i * n + i - 1u), Number()));
    storageBarrier();
    for (var j = thread; j < n; j += THREADS) {
      let at = j * n + i;
      reflect_pair(right, h + at, h + at - 1u, false);
      reflect_pair(right, z + at, z + at - 1u, false);
      if (j <= i) { reflect_pair(right, t + at, t + at - 1u, j == i); }
    }
    storageBarrier();
  }
}

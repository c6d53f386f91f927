// One superdiagonal of a triangular X that follows from a triangular T and the diagonal of X: the
// eigenvectors of T, its square root, its sign, or any function of it by Parlett's recurrence.
//
// An entry depends on those left of it and below it. A team sums the products for one entry.
// T is scaled to about 1. Eigenvalues closer than rounding allows count as that far apart.
$include numbers.wgsl
$include teams.wgsl

$for code, name in enumerate(kinds)
const ${name.upper()} = ${code}u;
$end
const GROWTH = 1.0e6;  // past which an eigenvector is scaled back

fn run(group: u32) {
  let n = params.n;
  let distance = load_distance(0u);
  let lane = thread % params.lanes;
  let team = group * (THREADS / params.lanes) + thread / params.lanes;
  let matrix = min(team / (n - distance), params.count - 1u);
  let i = team % (n - distance);
  let j = i + distance;
  let row = (matrix * n + i) * n;
  let column = matrix * n * n + j;
  let present = team / (n - distance) < params.count;
  let own = load_t(row + j);
  let x_i = load_x(row + i);
  let x_j = load_x(column + j * n);
  let t_j = load_t(column + j * n);
  let squares = params.kind == ROOT || (params.kind == SIGN && bound(x_i + x_j) > 1.0);

  var share = Number();
  for (var k = i + 1u + lane; k < j && present; k += params.lanes) {
    if (squares) {
      share = plus_product(share, load_x(row + k), load_x(column + k * n));
    } else {
      share = plus_product(share, load_t(row + k), load_x(column + k * n));
      if (params.kind != VECTORS) { share = plus_product(share, -load_x(row + k), load_t(column + k * n)); }
    }
  }
  let sum = team_sum(share, thread - lane, 1u);
  if (!present) { return; }

  var top = plus_product(sum, own, select(x_j - x_i, x_j, params.kind == VECTORS));
  var bottom = t_j - load_t(row + i);
  let least = select(EPSILON, max(EPSILON * bound(t_j), TINY), params.kind != FUNCTION);
  if (squares) {
    top = select(Number(), own, params.kind == ROOT) - sum;
    bottom = x_i + x_j;
    if (bound(bottom) < TINY) {
      if (bound(top) > Real(n) * EPSILON) { store_failed(matrix, 1u); }
      top = Number();
      bottom = lift(1.0);
    }
  } else if (bound(bottom) < least) {
    bottom = lift(least);
  }
  if (params.kind == VECTORS && bound(top) > GROWTH * bound(bottom)) {
    let shrink = bound(bottom) / bound(top);
    for (var k = i + 1u + lane; k <= j; k += params.lanes) { store_x(column + k * n, load_x(column + k * n) * shrink); }
    top = top / bound(top);
    bottom = bottom / bound(bottom);
  }
  if (lane == 0u) { store_x(row + j, over(top, bottom)); }
}

// Householder QR of small row-major matrices, with LAPACK's signs and packing.
//
// A workgroup takes THREADS / team matrices, and an invocation one column of one, so neighbours
// touch neighbours. Each works out the reflector for itself, scaled so that no square overflows,
// and a step takes one barrier. Then it builds one of the `basis` columns of Q.
$include numbers.wgsl
$include finite.wgsl

struct Reflector { beta: Number, tau: Number, scale: Number }

// From the `rows` elements that start at the diagonal.
fn reflector(diagonal: u32, rows: u32) -> Reflector {
  let alpha = load_a(diagonal);
  var peak = 0.0;
  for (var i = 1u; i < rows; i++) {
    let below = load_a(diagonal + i * params.n);
    peak = max(peak, select(1.0, bound(below), all_finite(below)));  // a NaN must not count as 0
  }
  let least = TINY * EPSILON;
  if (peak < least && bound(alpha - lift(real_part(alpha))) < least) {
    return Reflector(alpha, lift(0.0), lift(0.0));
  }
  let unit = max(peak, bound(alpha));
  let inverse = 1.0 / unit;
  let head = alpha * inverse;
  var total = squared(head);
  for (var i = 1u; i < rows; i++) { total += squared(load_a(diagonal + i * params.n) * inverse); }
  let beta = select(-sqrt(total), sqrt(total), real_part(alpha) < 0.0);
  let gap = head - lift(beta);
  return Reflector(lift(beta * unit), -gap / beta, over(lift(inverse), gap));
}

$for name, pitch in [("a", "params.n"), ("q", "params.basis")]
// Takes `tau * v * (adjoint(v) @ column)` from a column. Below its 1, v is `scale` times `a`'s.
fn reflect_${name}(top: u32, diagonal: u32, rows: u32, tau: Number, scale: Number) {
  var total = load_${name}(top);
  for (var i = 1u; i < rows; i++) {
    let v = times(load_a(diagonal + i * params.n), scale);
    total = plus_product(total, conjugate(v), load_${name}(top + i * ${pitch}));
  }
  let weight = -times(tau, total);
  store_${name}(top, load_${name}(top) + weight);
  for (var i = 1u; i < rows; i++) {
    let v = times(load_a(diagonal + i * params.n), scale);
    store_${name}(top + i * ${pitch}, plus_product(load_${name}(top + i * ${pitch}), v, weight));
  }
}
$end

fn run(group: u32) {
  let share = THREADS / params.team;
  let matrix = group * share + thread / params.team;
  let column = thread % params.team;
  let works = thread / params.team < share && matrix < params.count;
  let first = matrix * params.m * params.n;
  let steps = min(params.m, params.n);
  var own = Reflector(lift(0.0), lift(0.0), lift(0.0));
  for (var j = 0u; j < steps; j++) {
    if (works && column >= j && column < params.n) {
      let diagonal = first + j * params.n + j;
      own = reflector(diagonal, params.m - j);
      if (column > j) {
        reflect_a(diagonal + column - j, diagonal, params.m - j, conjugate(own.tau), own.scale);
      }
    }
    storageBarrier();
  }

  if (works && column < params.n) {
    if (column < steps) { store_tau(matrix * steps + column, own.tau); }
    for (var i = 0u; i < params.m; i++) {
      let at = first + i * params.n + column;
      let value = select(load_a(at), own.beta, i == column);
      store_a(at, select(value, times(value, own.scale), i > column));
      if (i < params.height) {
        store_r((matrix * params.height + i) * params.n + column, select(value, lift(0.0), i > column));
      }
    }
  }
  storageBarrier();

  if (works && column < params.basis) {
    let top = matrix * params.m * params.basis + column;
    for (var i = 0u; i < params.m; i++) {
      store_q(top + i * params.basis, lift(select(0.0, 1.0, i == column)));
    }
    // All neighbours take the same reflector at once, though it leaves earlier columns as they are.
    for (var left = steps; left > 0u; left--) {
      let j = left - 1u;
      if (j <= column) {
        let tau = load_tau(matrix * steps + j);
        reflect_q(top + j * params.basis, first + j * params.n + j, params.m - j, tau, lift(1.0));
      }
    }
  }
}

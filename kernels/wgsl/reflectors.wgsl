// Reflectors I - weight v vᴴ with v = (1, second, third). Each is its own inverse.
struct Reflector { second: Number, third: Number, weight: Real }
struct Triple { first: Number, second: Number, third: Number }

// The one that takes the column x to (r, 0, 0).
fn reflector(x: Triple) -> Reflector {
  let tail = max(bound(x.second), bound(x.third));
  if (tail < TINY * EPSILON) { return Reflector(); }
  let size = max(tail, bound(x.first));
  var y = x;
  if (size < 1.0e-10 || size > 1.0e10) { y = Triple(x.first / size, x.second / size, x.third / size); }
  let radius = sqrt(squared(y.first) + squared(y.second) + squared(y.third));
  let reach = modulus(y.first) + radius;
  let scale = conjugate(phase(y.first)) / reach;
  return Reflector(times(y.second, scale), times(y.third, scale), reach / radius);
}

// The reflector times a column. With `transposed(g)`, a row times the reflector.
fn reflected(g: Reflector, x: Triple) -> Triple {
  let along = plus_product(plus_product(x.first, conjugate(g.second), x.second), conjugate(g.third), x.third);
  let back = -along * g.weight;
  return Triple(x.first + back, plus_product(x.second, g.second, back), plus_product(x.third, g.third, back));
}

fn transposed(g: Reflector) -> Reflector {
  return Reflector(conjugate(g.second), conjugate(g.third), g.weight);
}

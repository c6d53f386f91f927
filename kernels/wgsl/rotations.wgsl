// Plane rotations [[c, s], [-conj(s), c]] with a real c >= 0.
//
// A rotation is kept as c - 1 and s, and applied as a correction. Its errors are then proportional
// to its angle; a c that rounded to 1 would lengthen the vectors a little every time.
struct Rotation { shortfall: Real, sine: Number }
struct Pair { first: Number, second: Number }

fn rotation(cosine: Real, sine: Number) -> Rotation {
  return Rotation(-squared(sine) / (1.0 + cosine), sine);
}

// The row (x, y) times the rotation. With `conjugated(g)`, the adjoint of g times the column (x, y).
fn turned(g: Rotation, x: Number, y: Number) -> Pair {
  let from_y = plus_product(x * g.shortfall, -conjugate(g.sine), y);
  return Pair(x + from_y, y + plus_product(y * g.shortfall, g.sine, x));
}

fn conjugated(g: Rotation) -> Rotation { return Rotation(g.shortfall, conjugate(g.sine)); }

// The rotation of the smaller angle that diagonalizes [[a, b], [conj(b), d]], for a nonzero b.
fn diagonalizing(a: Real, b: Number, d: Real) -> Rotation {
  let gap = 0.5 * (d - a);
  let shrink = 1.0 / max(abs(gap), bound(b));
  let along = abs(gap) * shrink;
  let across = b * select(shrink, -shrink, gap < 0.0);
  let tangent = across / (along + sqrt(along * along + squared(across)));
  let cosine = 1.0 / sqrt(1.0 + squared(tangent));
  return rotation(cosine, tangent * cosine);
}

// The rotation whose adjoint takes the column (x, y) to (r, 0).
fn clearing(x: Number, y: Number) -> Rotation {
  if (bound(y) < TINY) { return Rotation(); }
  let radius = hypotenuse(x, y);
  return rotation(modulus(x) / radius, -times(phase(x), conjugate(y)) / radius);
}

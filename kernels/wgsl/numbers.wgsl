// Arithmetic on `Number`, which is real or complex, for the kernels that both GPUs share. Their
// operands are finite and scaled to about 1, so the hardware's division and root are good enough.
const EPSILON = ${"%.17e" % epsilon};
const TINY = ${"1.0e-30" if real == "f32" else "1.0e-290"};  // near the smallest normal over EPSILON

$if is_complex
fn lift(x: Real) -> Number { return Number(x, 0.0); }
fn conjugate(z: Number) -> Number { return Number(z.x, -z.y); }
fn real_part(z: Number) -> Real { return z.x; }
fn bound(z: Number) -> Real { return max(abs(z.x), abs(z.y)); }  // within a factor √2 of |z|
fn squared(z: Number) -> Real { return fma(z.x, z.x, z.y * z.y); }
fn times(a: Number, b: Number) -> Number {
  return Number(fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x));
}
fn plus_product(c: Number, a: Number, b: Number) -> Number {
  return Number(fma(a.x, b.x, fma(-a.y, b.y, c.x)), fma(a.x, b.y, fma(a.y, b.x, c.y)));
}
fn modulus(z: Number) -> Real {
  let scale = max(bound(z), TINY);
  return scale * sqrt(squared(z / scale));
}
fn phase(z: Number) -> Number {
  if (bound(z) < TINY * EPSILON) { return lift(1.0); }
  let scaled = z / bound(z);
  return scaled / sqrt(squared(scaled));
}
fn over(a: Number, b: Number) -> Number {
  let scaled = b / bound(b);
  return times(a, conjugate(scaled)) / (squared(scaled) * bound(b));
}
$else
fn lift(x: Real) -> Number { return x; }
fn conjugate(z: Number) -> Number { return z; }
fn real_part(z: Number) -> Real { return z; }
fn bound(z: Number) -> Real { return abs(z); }
fn squared(z: Number) -> Real { return z * z; }
fn times(a: Number, b: Number) -> Number { return a * b; }
fn plus_product(c: Number, a: Number, b: Number) -> Number { return fma(a, b, c); }
fn modulus(z: Number) -> Real { return abs(z); }
fn phase(z: Number) -> Number { return select(1.0, -1.0, z < 0.0); }
fn over(a: Number, b: Number) -> Number { return a / b; }
$end

fn hypotenuse(a: Number, b: Number) -> Real {
  let scale = max(max(bound(a), bound(b)), TINY);
  return scale * sqrt(squared(a / scale) + squared(b / scale));
}

// What the steps of blocked algorithms share. Their operands may have any scale, and hold NaN.
// So tests of magnitude work on the bits, where NaN is the largest.
const PANEL = ${panel}u;
const TRIANGLE = PANEL * (PANEL + 1u) / 2u;
const CAPACITY = ${capacity}u;  // the Numbers that fill workgroup memory
const INFINITE_KEY = ${"0x7ff0000000000000lu" if double else "0x7f800000u"};

// The place of an element of a lower triangle that is stored row after row.
fn in_triangle(row: u32, column: u32) -> u32 { return row * (row + 1u) / 2u + column; }

// Orders reals as their magnitudes do.
fn key_of(x: Real) -> Key { return (bits_of(x) << 1u) >> 1u; }
fn is_positive(x: Real) -> bool { return bits_of(x) != Key() && bits_of(x) <= INFINITE_KEY; }

$if is_complex
fn number(x: Real) -> Number { return Number(x, 0.0); }
fn real(z: Number) -> Real { return z.x; }
fn imaginary(z: Number) -> Real { return z.y; }
fn conjugate(z: Number) -> Number { return Number(z.x, -z.y); }
fn size_key(z: Number) -> Key { return key_of(abs(z.x) + abs(z.y)); }
fn over_real(a: Number, b: Real) -> Number { return Number(divide(a.x, b), divide(a.y, b)); }
fn times(a: Number, b: Number) -> Number {
  return Number(fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x));
}
fn plus_times(c: Number, a: Number, b: Number) -> Number {
  return Number(fma(a.x, b.x, fma(-a.y, b.y, c.x)), fma(a.x, b.y, fma(a.y, b.x, c.y)));
}

// Smith's method, which squares nothing.
fn over(top: Number, bottom: Number) -> Number {
  let turn = key_of(bottom.x) < key_of(bottom.y);
  let room = select(1.0, 0.5, max(size_key(top), size_key(bottom)) >= INFINITE_KEY);  // for the sums
  let a = select(Number(room * top.x, room * top.y), Number(room * top.y, -room * top.x), turn);
  let b = select(Number(room * bottom.x, room * bottom.y), Number(room * bottom.y, -room * bottom.x), turn);
  let ratio = divide(b.y, b.x);
  let quotient = over_real(Number(a.x + ratio * a.y, a.y - ratio * a.x), b.x + ratio * b.y);
  // Exactly, so that a repeated row is found singular.
  return select(quotient, number(1.0), is_zero(top - bottom) && !is_zero(top));
}
$else
fn number(x: Real) -> Number { return x; }
fn real(z: Number) -> Real { return z; }
fn imaginary(z: Number) -> Real { return 0.0; }
fn conjugate(z: Number) -> Number { return z; }
fn size_key(z: Number) -> Key { return key_of(z); }
fn over_real(a: Number, b: Real) -> Number { return divide(a, b); }
fn times(a: Number, b: Number) -> Number { return a * b; }
fn plus_times(c: Number, a: Number, b: Number) -> Number { return fma(a, b, c); }
fn over(top: Number, bottom: Number) -> Number { return divide(top, bottom); }
$end

fn is_zero(z: Number) -> bool { return size_key(z) == Key(); }
fn conjugate_if(condition: bool, z: Number) -> Number { return select(z, conjugate(z), condition); }

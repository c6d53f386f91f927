// Arithmetic on `Number`, which is one of the four dtypes of linear algebra, and `get_x` and
// `set_x` for the elements of each tensor. Tests of magnitude work on the bits, where NaN is the
// largest, because compilers assume that there is none.
$include interface.wgsl

alias Real = ${"f64" if double else "f32"};
alias Number = ${"vec2<Real>" if is_complex else "Real"};
alias Key = ${"u64" if double else "u32"};

// Orders reals as their magnitudes do.
fn key_of(x: Real) -> Key { return (bitcast<Key>(x) << 1u) >> 1u; }

$if is_complex
fn number(x: Real) -> Number { return Number(x, Real()); }
fn real(x: Number) -> Real { return x.x; }
fn imaginary(x: Number) -> Real { return x.y; }
fn conjugate(x: Number) -> Number { return Number(x.x, -x.y); }
fn times(a: Number, b: Number) -> Number { return a.x * b + a.y * Number(-b.y, b.x); }
fn over_real(a: Number, b: Real) -> Number { return Number(divide(a.x, b), divide(a.y, b)); }
fn size_key(x: Number) -> Key { return key_of(abs(x.x) + abs(x.y)); }

// Smith's method, which squares nothing.
fn over(top: Number, bottom: Number) -> Number {
  let turn = key_of(bottom.x) < key_of(bottom.y);
  let a = select(top, Number(top.y, -top.x), turn);
  let b = select(bottom, Number(bottom.y, -bottom.x), turn);
  let ratio = divide(b.y, b.x);
  let quotient = over_real(a + ratio * Number(a.y, -a.x), b.x + b.y * ratio);
  // Exactly, so that a repeated row is found singular.
  let same = size_key(top - bottom) == Key() && size_key(top) != Key();
  return select(quotient, number(Real(1)), same);
}
$else
fn number(x: Real) -> Number { return x; }
fn real(x: Number) -> Real { return x; }
fn imaginary(x: Number) -> Real { return Real(); }
fn conjugate(x: Number) -> Number { return x; }
fn times(a: Number, b: Number) -> Number { return a * b; }
fn over_real(a: Number, b: Real) -> Number { return divide(a, b); }
fn size_key(x: Number) -> Key { return key_of(x); }
fn over(top: Number, bottom: Number) -> Number { return divide(top, bottom); }
$end

fn is_zero(x: Number) -> bool { return size_key(x) == Key(); }
fn conjugate_if(condition: bool, x: Number) -> Number { return select(x, conjugate(x), condition); }

$if double
fn joined(words: vec2<u32>) -> f64 { return bitcast<f64>(u64(words.x) | (u64(words.y) << 32u)); }
fn parted(x: f64) -> vec2<u32> { return vec2(u32(bitcast<u64>(x)), u32(bitcast<u64>(x) >> 32u)); }
$end

$for port, x in [(port, port.name) for port in ports if port.access != "immediate"]
  $if port.dtype.kind == "i"
alias Element_${x} = u32;
fn get_${x}(at: u32) -> u32 { return data_${x}[params.${x}_word0 + at]; }
  $else
alias Element_${x} = Number;
fn get_${x}(at: u32) -> Number {
  let raw = data_${x}[params.${x}_word0 + at];
  return ${("Number(joined(raw.xy), joined(raw.zw))" if is_complex else "joined(raw)") if double else "bitcast<Number>(raw)"};
}
  $end
  $if port.writes
fn set_${x}(at: u32, value: Element_${x}) {
    $if port.dtype.kind == "i" or not double
  store_${x}(at, bitcast<Stored_${x}>(value));
    $else
  store_${x}(at, ${"vec4(parted(value.x), parted(value.y))" if is_complex else "parted(value)"});
    $end
}
  $end
$end

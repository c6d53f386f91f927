// The frame around a step of a blocked algorithm (numrpy/backends/gpu/steps.py): whatever its
// arithmetic and its blocks need from outside the part of WGSL that both GPUs share.
$include invocation.wgsl

alias Key = ${"u64" if double else "u32"};

fn bits_of(x: Real) -> Key { return bitcast<Key>(x); }
fn hidden(x: Real) -> Real { return bitcast<Real>(bits_of(x) ^ Key(params.zero)); }
fn is_finite(x: Real) -> bool { return key_of(x) < INFINITE_KEY; }

// WGSL's own quotient and root may be some ulps off, so each takes one step of Newton's method.
// That makes them exact where the result is, which shows a singular matrix for what it is.
fn divide(a: Real, b: Real) -> Real {
  let scale = select(Real(1), Real(0.125), abs(b) > Real(1e37));  // the hardware's range ends there
  let top = hidden(a * scale);
  let bottom = hidden(b * scale);
  let guess = hidden(top / bottom);
  let better = guess + hidden(fma(-guess, bottom, top)) / bottom;
  return select(select(guess, better, is_finite(better)), Real(1), a == b && is_finite(guess));
}

fn square_root(x: Real) -> Real {
  let guess = hidden(sqrt(x));
  let better = guess + hidden(fma(-guess, guess, x)) / (guess + guess);
  return select(guess, better, is_finite(better));
}

// Four Numbers that workgroup memory moves at once.
$if is_complex
struct Quad { x: vec4<Real>, y: vec4<Real> }
fn quad(a: Number, b: Number, c: Number, d: Number) -> Quad {
  return Quad(vec4(a.x, b.x, c.x, d.x), vec4(a.y, b.y, c.y, d.y));
}
fn lane(q: Quad, i: u32) -> Number { return Number(q.x[i], q.y[i]); }
$else
alias Quad = vec4<Real>;
fn quad(a: Number, b: Number, c: Number, d: Number) -> Quad { return Quad(a, b, c, d); }
fn lane(q: Quad, i: u32) -> Number { return q[i]; }
$end

$if double
fn joined(words: vec2<u32>) -> f64 { return bitcast<f64>(u64(words.x) | (u64(words.y) << 32u)); }
fn parted(x: f64) -> vec2<u32> { return vec2(u32(bits_of(x)), u32(bits_of(x) >> 32u)); }
$end

$for x, writes, element in blocks
fn place_${x}(matrix: u32, row: u32, column: u32) -> u32 {
  let at = load_${x}_at(0u);
  return params.${x}_word0 + at.x + matrix * at.y + row * at.z + column * at.w;
}
fn has_dense_rows_${x}() -> bool { return abs(bitcast<i32>(params.${x}_at_word3)) == 1; }
fn read_${x}(matrix: u32, row: u32, column: u32) -> ${element} {
  let raw = data_${x}[place_${x}(matrix, row, column)];
  $if element == "u32" or not double
  return bitcast<${element}>(raw);
  $else
  return ${"Number(joined(raw.xy), joined(raw.zw))" if is_complex else "joined(raw)"};
  $end
}
  $if writes
fn write_${x}(matrix: u32, row: u32, column: u32, value: ${element}) {
    $if element == "u32" or not double
  let raw = bitcast<Stored_${x}>(value);
    $else
  let raw = ${"vec4(parted(value.x), parted(value.y))" if is_complex else "parted(value)"};
    $end
  data_${x}[place_${x}(matrix, row, column)] = raw;
}
  $end
$end

$for position, size in enumerate(sizes)
fn ${size}() -> u32 { return params.sizes${position // 4}_word${position % 4}; }
$end

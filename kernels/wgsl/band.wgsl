// What the kernels for band matrices share.
$include numbers.wgsl
$include finite.wgsl

// Where the diagonal element of column j lies.
fn place(matrix: u32, j: u32) -> u32 {
  return (matrix * params.n + j) * (params.below + params.reach + 1u) + params.reach;
}

fn is_zero(z: Number) -> bool { return bound(z) == 0.0 && all_finite(z); }

// The hardware's division need be neither exact for equal operands, where that hides a singular
// matrix, nor right for the largest divisors.
fn quotient(a: Number, b: Number) -> Number {
  let scale = select(1.0, 0.125, bound(b) > 1.0e37);
  let result = over(a * scale, b * scale);
  return select(result, lift(1.0), is_zero(a - b));
}

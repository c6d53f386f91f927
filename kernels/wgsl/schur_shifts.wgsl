// The scalar decisions of the QR and QZ iterations, from `entry(layer, row, column)`.
struct Block { a: Number, b: Number, c: Number, d: Number }

const EXCEPTION_PERIOD = 10u;  // sweeps without a deflation, after which a shift breaks the cycle
const PATIENCE = 30u;  // and after which an entry need only be small beside the whole matrix

fn block_at(layer: u32, k: u32) -> Block {
  return Block(entry(layer, k, k), entry(layer, k, k + 1u), entry(layer, k + 1u, k), entry(layer, k + 1u, k + 1u));
}

fn size_of(m: Block) -> Real {
  return max(max(max(bound(m.a), bound(m.b)), max(bound(m.c), bound(m.d))), TINY);
}

fn shrunk(m: Block) -> Block {
  let shrink = 1.0 / size_of(m);
  return Block(m.a * shrink, m.b * shrink, m.c * shrink, m.d * shrink);
}

// Whether H splits above row k. The second test is Ahues and Tisseur's, for small eigenvalues.
fn splits_at(k: u32, stalls: u32) -> bool {
  let m = block_at(H, k - 1u);
  if (bound(m.c) <= select(TINY, EPSILON, stalls > PATIENCE)) { return true; }
  let small = bound(m.c) <= EPSILON * (bound(m.a) + bound(m.d));
$if pencil
  return small;
$else
  let s = shrunk(m);
  return small && (stalls > EXCEPTION_PERIOD || bound(s.c) * bound(s.b) <= max(TINY, EPSILON * bound(s.d) * bound(s.a - s.d)));
$end
}

$if pencil
// The Frobenius norm of T is about 1.
fn is_infinite(k: u32) -> bool { return bound(entry(T, k, k)) <= EPSILON; }
fn divisor(k: u32) -> Number { return select(entry(T, k, k), lift(EPSILON), is_infinite(k)); }

// The block of H over the block of T.
fn quotient_at(k: u32) -> Block {
  let h = block_at(H, k);
  let t = Block(divisor(k), entry(T, k, k + 1u), Number(), divisor(k + 1u));
  let a = over(h.a, t.a);
  let c = over(h.c, t.a);
  return Block(a, over(h.b - times(a, t.b), t.d), c, over(h.d - times(c, t.b), t.d));
}
$else
fn quotient_at(k: u32) -> Block { return block_at(H, k); }
$end

// Of the block as `shrunk` leaves it.
fn discriminant(m: Block) -> Number {
  let s = shrunk(m);
  let gap = (s.a - s.d) * 0.5;
  return times(gap, gap) + times(s.b, s.c);
}

// The eigenvalue of the shrunk block that is further from its d, less that d.
fn far_offset(m: Block) -> Number {
  let s = shrunk(m);
  let gap = (s.a - s.d) * 0.5;
  let z = discriminant(m);
$if is_complex
  let larger = sqrt(0.5 * (modulus(z) + abs(z.x)));
  let smaller = 0.5 * z.y / max(larger, TINY);
  let root = select(Number(larger, smaller), Number(smaller, larger), z.x < 0.0);
$else
  let root = sqrt(max(z, 0.0));
$end
  return gap + select(root, -root, real_part(times(conjugate(gap), root)) < 0.0);
}

// Wilkinson's shift: the eigenvalue that is nearer to d.
fn near_eigenvalue(m: Block) -> Number {
  let offset = far_offset(m);
  if (bound(offset) < TINY) { return m.d; }
  return m.d - times(m.b, over(m.c / size_of(m), offset));
}

// The direction that starts a sweep over the rows [low, end): the first column of the shifted matrix.
fn first_column(low: u32, end: u32, stalls: u32) -> Triple {
$if pencil
  // In a large block, a sweep without a shift moves a zero on the diagonal of T toward the top.
  // Entries that are merely tiny may stay where they are, so shifted sweeps take turns with those.
  if (stalls % 2u == 1u && (is_infinite(low + 1u) || is_infinite(end - 2u) || is_infinite(end - 1u))) {
    return Triple(entry(H, low, low), entry(H, low + 1u, low), Number());
  }
$end
  let top = quotient_at(low);
  var last = quotient_at(end - 2u);
  let is_exception = stalls % EXCEPTION_PERIOD == 0u;
  var aside = Number();
  if (is_exception) {
    if (stalls % (2u * EXCEPTION_PERIOD) == 0u) { last = top; }
    aside = lift(bound(last.c));
  }
$if is_complex
  let shift = select(near_eigenvalue(last), last.d + times(aside, Number(0.8, 0.45)), is_exception);
  return Triple(top.a - shift, top.c, Number());
$else
  // Two shifts, centre ± i spread, in real arithmetic.
  var centre = near_eigenvalue(last);
  var spread = 0.0;
  if (end - low == 2u) { return Triple(top.a - centre, top.c, 0.0); }
  if (is_exception) {
    centre = last.d + 0.8 * aside;
    spread = 0.6 * aside;
  } else if (discriminant(last) < 0.0) {
    centre = 0.5 * (last.a + last.d);
    spread = sqrt(-discriminant(last)) * size_of(last);
  }
  let below = entry(H, low + 2u, low + 1u)${" / divisor(low + 1u)" if pencil else ""};
  let gap = top.a - centre;
  let shrink = 1.0 / (abs(gap) + spread + abs(top.c));
  let c = top.c * shrink;
  return Triple(gap * shrink * gap + spread * shrink * spread + c * top.b, c * (gap + (top.d - centre)), c * below);
$end
}

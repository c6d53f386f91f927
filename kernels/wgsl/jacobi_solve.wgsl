// Jacobi rotations on one diagonal tile: the rows and columns of two blocks of `half` indices.
// They are Hermitian ones, or with `two_sided` Kogbetliantz's, which make the singular values.
//
// The tile lies in workgroup memory, with the products of its right and left rotations less the
// identity. Each step rotates `half` disjoint pairs, and an invocation updates the 2x2 entries where
// two pairs cross. Small tiles share a workgroup. Indices past `n` read as zeros and never rotate.
//
// A matrix of one tile is swept until it is diagonal. Otherwise a tile gets one pass: over all its
// pairs in round 0, and in the other rounds over those that join the two blocks.
//
// An entry is left once it is below EPSILON times the geometric mean of its two diagonal entries.
$include numbers.wgsl
$include rotations.wgsl
$include jacobi_order.wgsl

var<workgroup> tile: array<Number, 4u * THREADS>;
var<workgroup> last_turn: atomic<u32>;  // the number of passes up to the last one that rotated
$for side in sides
var<workgroup> ${side}_product: array<Number, 4u * THREADS>;
var<workgroup> ${side}_turns: array<Rotation, THREADS / 2u>;
$end

// Chooses the rotations for [[a, b], [c, d]], and tells whether there is anything to clear.
fn choose(place: u32, a: Number, b: Number, c: Number, d: Number) -> bool {
$for side in sides
  ${side}_turns[place] = Rotation();
$end
  let coupling = max(bound(b), bound(c));
  let level = max(bound(a) * bound(d), EPSILON * EPSILON);
  if (coupling * coupling <= 0.25 * EPSILON * EPSILON * level) { return false; }
$if two_sided
  // Make the columns orthogonal, and turn the longer one onto its axis. The other one follows.
  let shrink = 1.0 / max(coupling, max(bound(a), bound(d)));
  var top = Pair(a * shrink, b * shrink);
  var bottom = Pair(c * shrink, d * shrink);
  let first = squared(top.first) + squared(bottom.first);
  let second = squared(top.second) + squared(bottom.second);
  let inner = times(conjugate(top.first), top.second) + times(conjugate(bottom.first), bottom.second);
  if (squared(inner) > max(0.25 * EPSILON * EPSILON * first * second, TINY)) {
    let g = diagonalizing(first, inner, second);
    right_turns[place] = g;
    top = turned(g, top.first, top.second);
    bottom = turned(g, bottom.first, bottom.second);
  }
  if (squared(top.first) + squared(bottom.first) >= squared(top.second) + squared(bottom.second)) {
    left_turns[place] = clearing(top.first, bottom.first);
  } else {
    left_turns[place] = clearing(conjugate(bottom.second), -conjugate(top.second));
  }
$else
  let mean = (b + conjugate(c)) * 0.5;
  if (bound(mean) > TINY) { right_turns[place] = diagonalizing(real_part(a), mean, real_part(d)); }
$end
  return true;
}

fn run(group: u32) {
  let half = params.half;
  let width = 2u * half;
  let slot = thread / (half * half);
  let problem = group * (THREADS / (half * half)) + slot;
  let matrix = problem / params.pairs;
  let present = matrix < params.count;
  let i = thread / half % half;
  let j = thread % half;
  let base = slot * width * width;
  let sweep = load_turn(0u) / (2u * params.pairs - 1u);
  let stage = load_turn(0u) % (2u * params.pairs - 1u);
  let blocks = meeting(problem % params.pairs, stage, params.pairs);

  if (thread == 0u) { atomicStore(&last_turn, 0u); }
  for (var corner = 0u; corner < 4u; corner++) {
    let r = i + corner / 2u * half;
    let c = j + corner % 2u * half;
    let row = index_in(blocks, r, half);
    let column = index_in(blocks, c, half);
    var value = Number();
    if (present && max(row, column) < params.n) {
      value = load_a((matrix * params.n + row) * params.n + column);
    }
    tile[base + r * width + c] = value;
$for side in sides
    ${side}_product[base + r * width + c] = Number();
$end
  }
  workgroupBarrier();

  // The first row of invocations chooses the rotations, so that one subgroup does all of that.
  var turned_in = 0u;
  var passes = 0u;
  while (passes < params.passes) {
    passes++;
    for (var beat = 0u; beat < select(half, width - 1u, stage == 0u); beat++) {
      var rows = Meeting(i, half + ((i + beat) & (half - 1u)));
      var columns = Meeting(j, half + ((j + beat) & (half - 1u)));
      if (stage == 0u) {
        rows = meeting(i, beat, half);
        columns = meeting(j, beat, half);
      }
      if (i == 0u) {
        let p = base + columns.low * width;
        let q = base + columns.high * width;
        if (choose(slot * half + j, tile[p + columns.low], tile[p + columns.high], tile[q + columns.low], tile[q + columns.high])) {
          turned_in = passes;
        }
      }
      workgroupBarrier();
      let pp = base + rows.low * width + columns.low;
      let pq = base + rows.low * width + columns.high;
      let qp = base + rows.high * width + columns.low;
      let qq = base + rows.high * width + columns.high;
      let from_left = conjugated(${sides[-1]}_turns[slot * half + i]);
      let from_right = right_turns[slot * half + j];
      let upper = turned(from_right, tile[pp], tile[pq]);
      let lower = turned(from_right, tile[qp], tile[qq]);
      let low = turned(from_left, upper.first, lower.first);
      let high = turned(from_left, upper.second, lower.second);
      tile[pp] = low.first;
      tile[qp] = select(low.second, Number(), i == j);
      tile[pq] = select(high.first, Number(), i == j);
      tile[qq] = high.second;
$for side in sides
      {
        let g = ${side}_turns[slot * half + j];
        let own = select(0.0, 1.0, i == j);  // the identity's share, which is not stored
        let top = turned(g, ${side}_product[pp], ${side}_product[pq]);
        let bottom = turned(g, ${side}_product[qp], ${side}_product[qq]);
        ${side}_product[pp] = top.first + lift(g.shortfall * own);
        ${side}_product[pq] = top.second + g.sine * own;
        ${side}_product[qp] = bottom.first - conjugate(g.sine) * own;
        ${side}_product[qq] = bottom.second + lift(g.shortfall * own);
      }
$end
      workgroupBarrier();
    }
    if (turned_in == passes) { atomicMax(&last_turn, passes); }
    workgroupBarrier();
    if (atomicLoad(&last_turn) < passes) { break; }
  }

  if (!present) { return; }
  if (turned_in > 0u) { store_sweeps(matrix, sweep + 1u); }
  if (turned_in > 0u && turned_in == params.passes && params.pairs == 1u) { store_failed(matrix, 1u); }
  if (i + j == 0u) { store_moved(problem, atomicLoad(&last_turn)); }
  for (var corner = 0u; corner < 4u; corner++) {
    let r = i + corner / 2u * half;
    let c = j + corner % 2u * half;
    let row = index_in(blocks, r, half);
    let column = index_in(blocks, c, half);
    if (max(row, column) < params.n) {
      store_a((matrix * params.n + row) * params.n + column, tile[base + r * width + c]);
    }
$for side in sides
    store_${side}((problem * width + r) * width + c, ${side}_product[base + r * width + c]);
$end
  }
}

// Copies matrices in row-major order, each over the power of two below its largest entry, which is
// exact. It can transpose, and with `hermitian` it reads the lower triangle alone and mirrors it.
//
// A team takes one of a matrix's `pieces` runs of entries. Turn 0 finds each run's largest entry,
// or -1 for one that is not finite, and turn 1 scales. A matrix of one piece needs only turn 1.
$include numbers.wgsl

var<workgroup> shares: array<Real, THREADS>;

fn larger(a: Real, b: Real) -> Real { return select(max(a, b), -1.0, min(a, b) < 0.0); }

fn entry(matrix: u32, position: u32) -> Number {
  let row = position / params.columns;
  let column = position % params.columns;
  let mirrors = params.hermitian != 0u && column > row;
  let at = select(row, column, mirrors) * params.row_step + select(column, row, mirrors) * params.column_step;
  let value = load_source(matrix * params.area + at);
  if (params.hermitian != 0u && column == row) { return lift(real_part(value)); }
  return select(value, conjugate(value), mirrors != (params.conjugates != 0u));
}

fn run(group: u32) {
  let lane = thread % params.lanes;
  let team = group * (THREADS / params.lanes) + thread / params.lanes;
  let matrix = team / params.pieces;
  let first = team % params.pieces * params.span + lane;
  let end = select(0u, min(first - lane + params.span, params.area), matrix < params.count);
  var peak = 0.0;
  if (load_turn(0u) == 0u || params.pieces == 1u) {
    for (var position = first; position < end; position += params.lanes) {
      let z = entry(matrix, position);
      peak = larger(peak, select(-1.0, bound(z), ${"is_finite(z.x) && is_finite(z.y)" if is_complex else "is_finite(z)"}));
    }
  } else {
    for (var piece = lane; piece < params.pieces; piece += params.lanes) {
      peak = larger(peak, load_peaks(matrix * params.pieces + piece));
    }
  }
  shares[thread] = peak;
  for (var gap = params.lanes / 2u; gap > 0u; gap /= 2u) {
    workgroupBarrier();
    if (lane < gap) { shares[thread] = larger(shares[thread], shares[thread + gap]); }
  }
  workgroupBarrier();
  peak = shares[thread - lane];
  if (matrix >= params.count) { return; }
  if (load_turn(0u) == 0u) {
    store_peaks(team, peak);
    return;
  }
  if (first == 0u) {
    store_units(matrix, unit_of(peak));
    store_flawed(matrix, u32(peak < 0.0));
  }
  let shrink = 1.0 / unit_of(peak);
  for (var position = first; position < end; position += params.lanes) {
    store_out(matrix * params.area + position, select(entry(matrix, position) * shrink, Number(), peak < 0.0));
  }
}

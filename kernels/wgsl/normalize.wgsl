// Copies matrices in row-major order, each over the power of two below its largest entry, which is
// exact. It can transpose, and with `hermitian` it reads the lower triangle alone and mirrors it.
//
// A team takes one of a matrix's `pieces` runs of entries. Turn 0 finds each run's largest entry,
// or -1 for one that is not finite, and turn 1 scales. A matrix of one piece needs only turn 1.
$include numbers.wgsl
$include finite.wgsl

var<workgroup> shares: array<Real, THREADS>;

fn larger(a: Real, b: Real) -> Real { return select(max(a, b), -1.0, min(a, b) < 0.0); }

fn size_of(z: Number) -> Real { return select(-1.0, bound(z), all_finite(z)); }

var<private> row: u32;
var<private> column: u32;

fn seek(position: u32) {
  row = position / params.columns;
  column = position % params.columns;
}

// The entry at `row` and `column`, which move on by `lanes`. Past the run's end it is 0.
fn next_entry(matrix: u32, present: bool) -> Number {
  let mirrors = params.hermitian != 0u && column > row;
  let at = select(row, column, mirrors) * params.row_step + select(column, row, mirrors) * params.column_step;
  var value = select(Number(), load_source(matrix * params.area + select(0u, at, present)), present);
  value = select(value, lift(real_part(value)), params.hermitian != 0u && column == row);
  column += params.column_hop;
  row += params.row_hop + u32(column >= params.columns);
  column -= select(0u, params.columns, column >= params.columns);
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
    seek(first);
    for (var position = first; position < end; position += 4u * params.lanes) {
$for i in range(4)
      let z${i} = next_entry(matrix, position + ${i}u * params.lanes < end);
$end
      peak = larger(peak, larger(larger(size_of(z0), size_of(z1)), larger(size_of(z2), size_of(z3))));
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
  seek(first);
  for (var position = first; position < end; position += 4u * params.lanes) {
$for i in range(4)
    let at${i} = position + ${i}u * params.lanes;
    let z${i} = next_entry(matrix, at${i} < end && peak >= 0.0);
$end
$for i in range(4)
    if (at${i} < end) { store_out(matrix * params.area + at${i}, z${i} * shrink); }
$end
  }
}

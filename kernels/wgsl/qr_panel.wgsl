// Householder QR of a row-major panel of at most PANEL columns, with LAPACK's signs.
//
// A workgroup takes `chunk` rows, as `team` columns by THREADS / team rows of invocations. Stage s
// applies reflector s - 1, and then sums column s times every column over the rows below s. That
// one reduction gives the next reflector's norm, its weights, and its products with the earlier
// ones. The sums pass through `sums`, whose two halves take turns, with row s itself as one more
// row. So a dispatch runs one stage, or all of them if one workgroup has the whole panel.
//
// R is left in the upper triangle of `a`, and the vectors go to `v`. Row j of `coupling` gets
// vector j's products with the earlier ones, and on the diagonal the conjugate of its factor tau.
// Columns come scaled to about 2^30: no square overflows, and one that underflows is negligible.
$include blocks.wgsl

const NEGLIGIBLE = Real(${"0x1p-900" if double else "0x1p-80"});

var<workgroup> partial: array<Number, THREADS>;
var<workgroup> totals: array<Number, PANEL>;

// Leaves in `totals` the sum of `value` over each column of invocations.
fn add_up(value: Number) {
  partial[thread] = value;
  workgroupBarrier();
  if (thread < team()) {
    var total = Number();
    for (var i = thread; i < THREADS; i += team()) { total += partial[i]; }
    totals[thread] = total;
  }
  workgroupBarrier();
}

struct Reflector { beta: Real, tau: Number, scale: Number }

fn reflector(alpha: Number, tail: Real) -> Reflector {
  let has_tail = key_of(tail) >= key_of(NEGLIGIBLE);
  if (!has_tail && key_of(imaginary(alpha)) < key_of(NEGLIGIBLE)) {
    return Reflector(real(alpha), Number(), Number());
  }
  var norm = square_root(real(times(alpha, conjugate(alpha))) + tail);
$if is_complex
  if (!has_tail) {  // then alpha too may be too small to square
    let unit = max(abs(alpha.x), abs(alpha.y));
    let scaled = over_real(alpha, unit);
    norm = unit * square_root(real(times(scaled, conjugate(scaled))));
  }
$end
  let beta = select(norm, -norm, bits_of(real(alpha)) == key_of(real(alpha)));
  let gap = alpha - number(beta);
  return Reflector(beta, over_real(-gap, beta), select(Number(), over(number(1.0), gap), has_tail));
}

fn run(group: u32) {
  let chunks = (rows() + chunk() - 1u) / chunk();
  let matrix = group / chunks;
  let own = group % chunks;
  let column = thread % team();
  let slot = thread / team();
  let slots = THREADS / team();
  let works = column < columns();
  let begin = own * chunk() + slot;
  let end = select(0u, min((own + 1u) * chunk(), rows()), works);

  for (var stage = first_stage(); stage <= last_stage(); stage++) {
    if (stage > 0u) {
      let j = stage - 1u;
      let half = j % 2u * (chunks + 1u);
      let alpha = read_sums(matrix, half + chunks, j);
      var head = Number();
      var total = Number();
      if (works) {
        head = read_sums(matrix, half + chunks, column);
        for (var i = slot; i < chunks; i += slots) { total += read_sums(matrix, half + i, column); }
      }
      add_up(total);
      let h = reflector(alpha, real(totals[j]));
      let product = head + times(conjugate(h.scale), totals[column]);
      let weight = times(conjugate(h.tau), product);
      if (own == 0u && slot == 0u && works) {
        if (column <= j) {
          write_coupling(matrix, j, column, select(product, conjugate(h.tau), column == j));
        }
        if (column >= j) {
          write_a(matrix, j, column, select(head - weight, number(h.beta), column == j));
          write_v(matrix, j, column, number(Real(column == j)));
        }
      }
      if (column >= j) {
        for (var row = begin; row < end; row += slots) {
          if (row > j) {
            let element = times(read_a(matrix, row, j), h.scale);
            if (column == j) {
              write_v(matrix, row, j, element);
            } else {
              write_a(matrix, row, column, plus_times(read_a(matrix, row, column), -element, weight));
            }
          }
        }
      }
      storageBarrier();
    }
    if (stage < columns()) {
      let half = stage % 2u * (chunks + 1u);
      var total = Number();
      for (var row = begin; row < end; row += slots) {
        if (row >= stage) {
          var value = Number();
          if (column < stage) { value = read_v(matrix, row, column); } else { value = read_a(matrix, row, column); }
          if (row == stage) {
            write_sums(matrix, half + chunks, column, value);
          } else {
            total = plus_times(total, conjugate(read_a(matrix, row, stage)), value);
          }
        }
      }
      add_up(total);
      if (slot == 0u && works) { write_sums(matrix, half + own, column, totals[column]); }
      storageBarrier();
    }
  }
}

// Balancing, which spares the eigenvalues of a badly scaled or partly triangular matrix from the
// rounding errors of its largest entries. It is an exact similarity.
//
// A workgroup takes a matrix, and visits up to `visits` indices in a cycle, with its invocations
// sharing the row and the column. An index whose row or column is empty among those that remain gets
// a `place` at an end of the order. Another is scaled by a power of two, to even out their 2-norms.
// It ends when a whole cycle has changed nothing.
$include numbers.wgsl

const REACH = ${"1.0e15" if real == "f32" else "1.0e140"};  // of a scale, either way
const HUGE = ${"1.0e37" if real == "f32" else "1.0e306"};

var<workgroup> row_norms: array<Real, THREADS>;
var<workgroup> column_norms: array<Real, THREADS>;
var<workgroup> links: array<u32, THREADS>;  // 1 for an entry in the row, 2 for one in the column

fn joined(a: Real, b: Real) -> Real { return hypotenuse(lift(min(a, HUGE)), lift(min(b, HUGE))); }

// For `larger >= smaller`: the power of two by which to move them together, or 1.
fn evening(larger: Real, smaller: Real) -> Real {
  if (smaller < TINY * EPSILON || larger >= HUGE) { return 1.0; }
  let ratio = min(larger, smaller * 1.0e12) / smaller;
  let factor = Real(1u << (u32(log2(f32(ratio)) + f32(1)) / 2u));
  return select(1.0, factor, smaller * factor + larger / factor < 0.95 * (larger + smaller));
}

fn run(group: u32) {
  let n = params.n;
  let a = group * n * n;
  let middle = n + 1u;  // the place of those that remain
  var i = load_state(4u * group);
  var unchanged = load_state(4u * group + 1u);
  var at_front = load_state(4u * group + 2u);
  var at_back = load_state(4u * group + 3u);
  for (var visit = 0u; visit < params.visits && unchanged < n; visit++) {
    var in_row = 0.0;
    var in_column = 0.0;
    var linked = 0u;
    for (var j = thread; j < n; j += THREADS) {
      let across = bound(load_a(a + i * n + j));
      let down = bound(load_a(a + j * n + i));
      in_row = joined(in_row, across);
      in_column = joined(in_column, down);
      if (j != i && load_places(group * n + j) == middle) { linked |= u32(across > 0.0) + 2u * u32(down > 0.0); }
    }
    let remains = load_places(group * n + i) == middle;
    let scale = load_scales(group * n + i);
    row_norms[thread] = in_row;
    column_norms[thread] = in_column;
    links[thread] = linked;
    for (var gap = THREADS / 2u; gap > 0u; gap /= 2u) {
      workgroupBarrier();
      if (thread < gap) {
        row_norms[thread] = joined(row_norms[thread], row_norms[thread + gap]);
        column_norms[thread] = joined(column_norms[thread], column_norms[thread + gap]);
        links[thread] |= links[thread + gap];
      }
    }
    workgroupBarrier();

    unchanged++;
    var factor = evening(max(row_norms[0], column_norms[0]), min(row_norms[0], column_norms[0]));
    if (row_norms[0] < column_norms[0]) { factor = 1.0 / factor; }
    if (remains && links[0] != 3u) {
      unchanged = 0u;
      let goes_first = links[0] < 2u;
      at_front += u32(goes_first);
      at_back += u32(!goes_first);
      if (thread == 0u) { store_places(group * n + i, select(2u * middle - at_back, at_front, goes_first)); }
    } else if (remains && params.may_scale != 0u && factor != 1.0 && max(scale * factor, 1.0 / (scale * factor)) < REACH) {
      unchanged = 0u;
      if (thread == 0u) { store_scales(group * n + i, scale * factor); }
      for (var j = thread; j < n; j += THREADS) {
        if (j != i) {
          store_a(a + i * n + j, load_a(a + i * n + j) * (1.0 / factor));
          store_a(a + j * n + i, load_a(a + j * n + i) * factor);
        }
      }
    }
    storageBarrier();
    workgroupBarrier();
    i = (i + 1u) % n;
  }
  workgroupBarrier();
  if (thread == 0u) {
    store_state(4u * group, i);
    store_state(4u * group + 1u, unchanged);
    store_state(4u * group + 2u, at_front);
    store_state(4u * group + 3u, at_back);
  }
}

// The QR iteration on a Hessenberg matrix H, or with `pencil` the QZ iteration on H and a triangular
// T, within one window on the diagonal. Real matrices take two shifts at once and keep 2x2 blocks.
//
// A workgroup takes a matrix. It copies the window into workgroup memory, beside the products Z and
// Qᴴ of its reflectors, and each invocation reflects one line of one of those layers. A block that
// fits the window is iterated until it converges. In a larger one a sweep's bulge crosses the window,
// and the next dispatch goes on from there. `schur_apply` updates what lies outside the window.
//
// Every invocation makes the same scalar decisions. All steps are backward stable.
$include numbers.wgsl
$include reflectors.wgsl
$include schur_state.wgsl
$include schur_shifts.wgsl

const PITCH = WIDTH + 1u;
const AREA = WIDTH * PITCH;
const LINES = ${lines}u;  // invocations for each layer
const NOWHERE = 4u * LINES;
const MAX_SWEEPS = 6400u / LINES;  // in one dispatch

var<workgroup> cells: array<Number, THREADS / LINES * AREA>;
var<workgroup> lowest_split: atomic<u32>;
var<private> matrix: u32;
var<private> start: u32;
var<private> size: u32;  // 0 until the window is loaded

fn is_inside(row: u32, column: u32) -> bool { return max(row - start, column - start) < size; }
fn cell_of(layer: u32, row: u32, column: u32) -> u32 { return layer * AREA + (row - start) * PITCH + column - start; }

fn entry(layer: u32, row: u32, column: u32) -> Number {
  if (is_inside(row, column)) { return cells[cell_of(layer, row, column)]; }
  return load_forms(place_of(layer, matrix, row, column));
}

fn put(layer: u32, row: u32, column: u32, value: Number) {
  workgroupBarrier();
  if (thread == 0u) {
    if (is_inside(row, column)) {
      cells[cell_of(layer, row, column)] = value;
    } else {
      store_forms(place_of(layer, matrix, row, column), value);
    }
  }
  workgroupBarrier();
}

fn load_window(first: u32, end: u32) {
  start = first;
  size = min(WIDTH, end - first);
  let layer = thread / LINES;
  let column = start + thread % LINES;
  for (var row = start; row < start + size && column < start + size; row += 8u) {
    // Eight loads are in flight at once. Those past the window repeat its last row.
$for i in range(8)
    let row${i} = min(row + ${i}u, start + size - 1u);
    var value${i} = lift(select(0.0, 1.0, row${i} == column));
$end
    if (layer == H || layer == T) {
$for i in range(8)
      value${i} = load_forms(place_of(layer, matrix, row${i}, column));
$end
    }
$for i in range(8)
    cells[cell_of(layer, row${i}, column)] = value${i};
$end
  }
  workgroupBarrier();
}

fn store_window() {
  let layer = thread / LINES;
  let column = start + thread % LINES;
  for (var row = start; row < start + size && column < start + size; row++) {
    let value = cells[cell_of(layer, row, column)];
    if (layer == H || layer == T) {
      store_forms(place_of(layer, matrix, row, column), value);
    } else if (layer == Z) {
      store_turns(turn_of(Z, matrix, row - start, column - start), value);
    } else {
      store_turns(turn_of(Q, matrix, column - start, row - start), conjugate(value));
    }
  }
}

// Reflects `count` entries that lie `stride` apart. The invocation `clearer` leaves exact zeros.
fn reflect_line(g: Reflector, at: u32, stride: u32, count: u32, clearer: u32) {
  var third = Number();
  if (count == 3u) { third = cells[at + 2u * stride]; }
  let y = reflected(g, Triple(cells[at], cells[at + stride], third));
  cells[at] = y.first;
  cells[at + stride] = select(y.second, Number(), thread == clearer);
  if (count == 3u) { cells[at + 2u * stride] = select(y.third, Number(), thread == clearer); }
}

fn owner(layer: u32, line: u32) -> u32 { return layer * LINES + line - start; }

fn reflect_rows(g: Reflector, k: u32, count: u32, clearer: u32) {
  workgroupBarrier();
  if (thread % LINES < size && thread / LINES != Z) {
    reflect_line(g, cell_of(thread / LINES, k, start + thread % LINES), PITCH, count, clearer);
  }
  workgroupBarrier();
}

// `stride` is 1, or wraps around to go leftward from column k.
fn reflect_columns(g: Reflector, k: u32, stride: u32, count: u32, clearer: u32) {
  if (thread % LINES < size && thread / LINES != Q) {
    reflect_line(g, cell_of(thread / LINES, start + thread % LINES, k), stride, count, clearer);
  }
  workgroupBarrier();
}

fn column_from(layer: u32, row: u32, column: u32, count: u32) -> Triple {
  let at = cell_of(layer, row, column);
  var third = Number();
  if (count == 3u) { third = cells[at + 2u * PITCH]; }
  return Triple(cells[at], cells[at + PITCH], third);
}

$if pencil
// Reflects `count` columns, up to this entry's, so that the entries left of it vanish.
fn clear_left_of(layer: u32, row: u32, column: u32, count: u32) {
  let at = cell_of(layer, row, column);
  var third = Number();
  if (count == 3u) { third = cells[at - 2u]; }
  let g = reflector(Triple(cells[at], cells[at - 1u], third));
  workgroupBarrier();
  reflect_columns(g, column, 4294967295u, count, owner(layer, row));
}

// Splits off an infinite eigenvalue, if the diagonal of T has a zero at the top of the block, or
// anywhere in a block that fits the window. From there it is chased to the bottom.
fn deflate_infinite(low: u32, end: u32) -> bool {
  var k = low;
  while (start + size >= end && k + 1u < end && !is_infinite(k)) { k++; }
  if (!is_infinite(k)) { return false; }
  put(T, k, k, Number());
  if (k == low) {
    reflect_rows(reflector(column_from(H, k, k, 2u)), k, 2u, owner(H, k));
    return true;
  }
  for (; k < end; k++) {
    if (k + 1u < end) { reflect_rows(reflector(column_from(T, k, k + 1u, 2u)), k, 2u, owner(T, k + 1u)); }
    clear_left_of(H, min(k + 1u, end - 1u), k, 2u);
  }
  return true;
}
$end

// Reflects the rows from k so that x falls on its first axis, and then the columns to match.
fn transform(x: Triple, k: u32, count: u32, clearer: u32) {
  let g = reflector(x);
  reflect_rows(g, k, count, clearer);
$if pencil
  for (var row = k + count - 1u; row > k; row--) { clear_left_of(T, row, row, row - k + 1u); }
$else
  reflect_columns(transposed(g), k, 1u, count, NOWHERE);
$end
}

$if not is_complex
fn has_complex_pair(k: u32) -> bool { return discriminant(quotient_at(k)) < 0.0; }

  $if pencil
fn is_standard(k: u32) -> bool { return entry(T, k, k + 1u) == 0.0; }

// Makes the block of T diagonal: its longest direction goes first, and then onto its axis.
fn standardize(k: u32) {
  let t = shrunk(block_at(T, k));
  let gap = 0.5 * (t.a * t.a - t.b * t.b - t.d * t.d);
  let reach = abs(gap) + hypotenuse(gap, t.a * t.b);
  let g = reflector(Triple(select(reach, t.a * t.b, gap < 0.0), select(t.a * t.b, reach, gap < 0.0), 0.0));
  workgroupBarrier();
  reflect_columns(g, k, 1u, 2u, NOWHERE);
  reflect_rows(reflector(column_from(T, k, k, 2u)), k, 2u, owner(T, k));
  put(T, k, k + 1u, 0.0);
}
  $else
fn is_standard(k: u32) -> bool { return entry(H, k, k) == entry(H, k + 1u, k + 1u); }

// Makes the diagonal of a complex pair's block equal, and another block triangular.
fn standardize(k: u32) {
  let is_pair = has_complex_pair(k);
  let m = shrunk(block_at(H, k));
  let sum = m.b + m.c;
  var x = Triple(far_offset(block_at(H, k)), m.c, 0.0);
  if (is_pair) { x = Triple(abs(sum) + hypotenuse(sum, m.a - m.d), (m.d - m.a) * phase(sum), 0.0); }
  transform(x, k, 2u, NOWHERE);
  if (is_pair) {
    let mean = 0.5 * (entry(H, k, k) + entry(H, k + 1u, k + 1u));
    put(H, k, k, mean);
    put(H, k + 1u, k + 1u, mean);
  } else {
    put(H, k + 1u, k, 0.0);
  }
}
  $end
$end

// The first row of the unreduced block that ends at `end`.
fn find_block(end: u32, stalls: u32) -> u32 {
  workgroupBarrier();
  if (thread == 0u) { atomicStore(&lowest_split, start); }
  workgroupBarrier();
  for (var k = start + 1u + thread; k < end; k += THREADS) {
    if (splits_at(k, stalls)) { atomicMax(&lowest_split, k); }
  }
  workgroupBarrier();
  return atomicLoad(&lowest_split);
}

fn run(group: u32) {
  matrix = group;
  start = 0u;
  size = 0u;
  let record = matrix * STATE_WORDS;
  var end = params.n - load_state(record + CONVERGED);
  var k = load_state(record + BULGE);
  var stalls = load_state(record + STALLS);
  let resumes = k > 0u;

  for (var sweep = 0u; sweep < MAX_SWEEPS && end > start && stalls <= params.max_stalls; sweep++) {
    var low = k - 1u;
    if (!resumes) { low = find_block(end, stalls); }
    let split_is_new = !resumes && low > start;
    if (size == 0u) { load_window(select(low, 0u, end <= WIDTH && !resumes), end); }
    if (split_is_new) { put(H, low, low - 1u, Number()); }

    var x = Triple();
    if (!resumes) {
      stalls++;
      if (end - low == 1u) {
        end = low;
        stalls = 0u;
        continue;
      }
$if pencil
      if (deflate_infinite(low, end)) {
        stalls = 0u;
        if (start + size < end) { break; }
        continue;
      }
$end
$if not is_complex
      if (end - low == 2u${" && has_complex_pair(low)" if pencil else ""}) {
        if (is_standard(low) && has_complex_pair(low)) {
          end = low;
          stalls = 0u;
        } else {
          standardize(low);
        }
        continue;
      }
$end
      x = first_column(low, end, stalls);
      k = low;
    }

    // The bulge's column, and the row below it, must lie in the window.
    while (k + 1u < end && (k + ORDER < start + size || start + size >= end)) {
      let count = min(ORDER, end - k);
      if (k > low) { x = column_from(H, k, k - 1u, count); }
      transform(x, k, count, select(NOWHERE, owner(H, k - 1u), k > low));
      k++;
    }
    if (k + 1u == end) { k = 0u; }
    if (resumes || k > 0u) { break; }
  }

  workgroupBarrier();
  store_window();
  if (thread == 0u) {
    let gives_up = stalls > params.max_stalls;
    store_state(record + CONVERGED, params.n - select(end, 0u, gives_up));
    store_state(record + BULGE, k);
    store_state(record + STALLS, stalls);
    store_state(record + WINDOW_START, start);
    store_state(record + WINDOW_SIZE, size);
    store_status(matrix, select(select(RUNNING, 0u, end == 0u), FAILED, gives_up));
  }
}

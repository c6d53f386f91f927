// Compressed rows times a vector. A group takes one tile of the path (backends/gpu/sparse.py). It
// reads the tile's entries in stripes and leaves their terms in workgroup memory. If all rows are
// short, an invocation then sums a row. With `long_rows`, each sums ITEMS neighbouring terms,
// restarting after each row's last; a row that began earlier looks back over invocations, and then
// over bands of them; and `parts` gets two sums for each tile: of its first row, and of its
// unfinished last. Either way a tile's sum has at most 64 roundings.
$include interface.wgsl
$include sparse.wgsl

const ITEMS = ${items}u;
const TILE = THREADS * ITEMS;
const BAND = 16u;

var<workgroup> terms: array<State, TILE>;
var<workgroup> ends: array<atomic<u32>, THREADS>;  // a bit for each of an invocation's terms
var<workgroup> tails: array<State, THREADS>;  // the sum after each invocation's last end
var<workgroup> bands: array<Tail, ${threads // 16}>;

struct Tail { sum: State, has_end: u32 }

// How many of the tile's entries come before a row.
fn before(row: u32, first: u32, count: u32) -> u32 {
  return min(max(index_of(load_indptr(row), params.nnz), first) - first, count);
}

fn mark(end: u32) {
  if (end > 0u) { atomicOr(&ends[(end - 1u) / ITEMS], 1u << ((end - 1u) % ITEMS)); }
}

// Of the invocations from `low` to before `high`.
fn tail_of(low: u32, high: u32) -> Tail {
  var tail = Tail(identity(), 0u);
  for (var at = high; at > low && tail.has_end == 0u; at--) {
    tail = Tail(combine(tails[at - 1u], tail.sum), atomicLoad(&ends[at - 1u]));
  }
  return tail;
}

fn between(start: u32, end: u32) -> State {
  var sum = identity();
$if long_rows
  if (end > start) { sum = terms[end - 1u]; }
$else
  for (var at = start; at < end; at++) { sum = combine(sum, terms[at]); }
$end
  return sum;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let tile = group_index(id);
  if (tile >= params.tiles) { return; }
  let first_row = index_of(load_starts(2u * tile), params.rows);
  let last_row = index_of(load_starts(2u * tile + 2u), params.rows);
  let last = index_of(load_starts(2u * tile + 3u), params.nnz);
  let first = index_of(load_starts(2u * tile + 1u), last);
  let count = min(last - first, TILE);
  let own_row = first_row + thread;
  let own_end = before(min(own_row + 1u, last_row), first, count);

  if (count > 0u) {
    // Past the end, the last entry is read again: without branches, all the loads overlap.
$for i in range(items)
    let entry${i} = first + min(thread + ${i}u * THREADS, count - 1u);
    let column${i} = index_of(load_indices(entry${i}), params.columns - 1u);
    let value${i} = load_data(entry${i} * params.data_along);
$end
$for i in range(items)
    let factor${i} = load_x(column${i} * params.x_along);
$end
$for i in range(items)
    terms[thread + ${i}u * THREADS] = lift(0u, value${i}, factor${i});
$end
  }
$if long_rows
  atomicStore(&ends[thread], 0u);
  workgroupBarrier();
  if (own_row < last_row) { mark(own_end); }
  for (var row = own_row + THREADS; row < last_row; row += THREADS) {
    mark(before(row + 1u, first, count));
  }
  if (thread == 0u) { mark(count); }
  workgroupBarrier();

  let own_ends = atomicLoad(&ends[thread]);
  let own = thread * ITEMS;
  var sum = identity();
$for i in range(items)
  sum = combine(sum, terms[own + ${i}u]);
  if ((own_ends & ${1 << i}u) != 0u) {
    terms[own + ${i}u] = sum;
    sum = identity();
  }
$end
  tails[thread] = sum;
  workgroupBarrier();
  if (thread < THREADS / BAND) { bands[thread] = tail_of(thread * BAND, (thread + 1u) * BAND); }
  workgroupBarrier();
  if (own_ends != 0u) {
    var tail = tail_of(thread / BAND * BAND, thread);
    for (var band = thread / BAND; band > 0u && tail.has_end == 0u; band--) {
      tail = Tail(combine(bands[band - 1u].sum, tail.sum), bands[band - 1u].has_end);
    }
    let at = own + firstTrailingBit(own_ends);
    terms[at] = combine(tail.sum, terms[at]);
  }
$end
  workgroupBarrier();

  for (var row = own_row; row < last_row; row += THREADS) {
    store_out(row, rounded(between(before(row, first, count), before(row + 1u, first, count))));
  }
$if long_rows
  if (thread == 0u) {
    store_parts(2u * tile, between(0u, own_end));
    store_parts(2u * tile + 1u, between(before(last_row, first, count), count));
  }
$end
}

// Merges pairs of sorted runs of `width` items. A workgroup makes one tile of the result: it finds
// the part of each run that belongs there, and ranks every item of one part among the other's.
$include interface.wgsl
$include sort_items.wgsl

var<workgroup> cuts: array<u32, 2>;

// How many of the first `count` merged items come from the left run.
fn taken_from_left(start: u32, left: u32, right: u32, count: u32) -> u32 {
  var low = count - min(count, right);
  var high = min(count, left);
  while (low < high) {
    let middle = (low + high) / 2u;
    if (precedes(load_x(start + middle), load_x(start + left + count - 1u - middle))) {
      low = middle + 1u;
    } else {
      high = middle;
    }
  }
  return low;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let line = group_index(id) / params.tiles;
  if (line >= params.line_count) { return; }
  let first = group_index(id) % params.tiles * TILE;
  let count = min(TILE, params.length - first);
  let done = first % (2u * params.width);  // by the pair's earlier tiles
  let rest = params.length - (first - done);
  let left = min(params.width, rest);
  let right = min(params.width, rest - left);
  let start = line * params.length + first - done;

  if (thread < 2u) { cuts[thread] = taken_from_left(start, left, right, done + thread * count); }
  workgroupBarrier();
  let cut = cuts[0];
  let lefts = cuts[1] - cut;
  for (var slot = thread; slot < count; slot += THREADS) {
    items[slot] = load_x(start + select(left + done - cut + slot - lefts, cut + slot, slot < lefts));
  }
  workgroupBarrier();

  for (var slot = thread; slot < count; slot += THREADS) {
    let item = items[slot];
    var low = select(0u, lefts, slot < lefts);
    var high = select(lefts, count, slot < lefts);
    while (low < high) {
      let middle = (low + high) / 2u;
      if (precedes(items[middle], item)) { low = middle + 1u; } else { high = middle; }
    }
    store_item(line, first + slot + low - lefts, item);
  }
}

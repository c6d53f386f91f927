// The last step of a compaction. `ends[line][plane][tile]` is the running count of the marks. A
// workgroup takes one plane of one tile, and passes through its memory so that neighbouring threads
// store neighbours. It stores one of:
//   positions  of each line's first `limit` marked elements
//   values     those elements of `x`
//   numbers    for each element, at the place that `x` gives, how many marks precede its latest one
$include interface.wgsl
$include counting.wgsl

const RUN = 16u;
const TILE = THREADS * RUN;

var<workgroup> scratch: array<u32, TILE>;

$if stores != "values"
fn store_index(at: u32, index: u32) {
  store_out(at, ${"vec2(index, 0u)" if ports[0].size == 8 else "index"});
}
$end

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let group = group_index(id);
  let line = group / (params.planes * params.tiles);
  if (line >= params.line_count) { return; }
  let step = group % (params.planes * params.tiles);
  let tile = step % params.tiles;
  let first = tile * TILE;
  var before = 0u;
  if (step > 0u) { before = load_ends(group - 1u); }
$if stores == "numbers"
  let count = min(TILE, params.length - first);
$else
  let count = max(min(load_ends(group), params.limit), before) - before;
  if (count == 0u) { return; }
$end
  let both = load_masks((line * params.tiles + tile) * THREADS + thread);
  var mask = select(both >> 16u, both & 0xffffu, step < params.tiles);
  var rank = sum_over_threads(thread, countOneBits(mask)).before;
  workgroupBarrier();
$if stores == "numbers"
  for (var i = 0u; i < RUN; i++) {
    rank += (mask >> i) & 1u;
    scratch[thread * RUN + i] = rank;
  }
$else
  for (; mask != 0u; mask &= mask - 1u) {
    scratch[rank] = thread * RUN + firstTrailingBit(mask);
    rank++;
  }
$end
  workgroupBarrier();
  for (var slot = thread; slot < count; slot += THREADS) {
$if stores == "numbers"
    store_index(load_x(first + slot)${".x" if ports[0].size == 8 else ""}, before + scratch[slot] - 1u);
$elif stores == "values"
    store_out(before + slot, load_x(first + scratch[slot]));
$else
    store_index(line * params.limit + before + slot, first + scratch[slot]);
$end
  }
}

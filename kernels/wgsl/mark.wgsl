// The first step of a compaction. Each thread marks 16 neighbours of a line in one word of `masks`:
// a bit each in the low half, and in the high half for a second plane. A workgroup stores how many
// marks its tile has in `totals[line][plane][tile]`.
$include interface.wgsl

const RUN = 16u;
const PLANES = ${planes}u;

var<workgroup> both: atomic<u32>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let line = group_index(id) / params.tiles;
  if (line >= params.line_count) { return; }
  if (thread == 0u) { atomicStore(&both, 0u); }
  workgroupBarrier();
  let tile = group_index(id) % params.tiles;
  let first = (tile * THREADS + thread) * RUN;
  let start = line * params.length + first;
  let count = min(params.length - min(first, params.length), RUN);
$for i in range(0, 16, ports[2].lanes)
  let raw${i} = load_lanes_x(start + ${i}u, count - min(count, ${i}u));
$end
  var other = ${"load_bounds(line)" if against == "bound" else "raw0[0]"};
  var mask = 0u;
$if against == "previous"
  mask = u32(first == 0u);
  if (first > 0u && count > 0u) { other = load_lanes_x(start - ${ports[2].lanes}u, RUN)[${ports[2].lanes - 1}]; }
$end
$for i, raw in [(i, "raw%d[%d]" % (i - i % ports[2].lanes, i % ports[2].lanes)) for i in range(16)]
  mask |= marks(${raw}, other) << ${i}u;
  $if against == "previous"
  other = ${raw};
  $end
$end
  mask &= ((1u << count) - 1u) * 0x10001u;
  store_masks(group_index(id) * THREADS + thread, mask);

  if (mask != 0u) { atomicAdd(&both, countOneBits(mask & 0xffffu) | (countOneBits(mask >> 16u) << 16u)); }
  workgroupBarrier();
  if (thread < PLANES) {
    let total = (atomicLoad(&both) >> (16u * thread)) & 0xffffu;
    store_totals((line * PLANES + thread) * params.tiles + tile, total);
  }
}

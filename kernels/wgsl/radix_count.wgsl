// Stores in `counts[line][tile][digit]` how often each digit of one pass occurs in each tile.
$include interface.wgsl

const TILE = THREADS * ${run}u;

var<workgroup> counts: array<atomic<u32>, 256>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let group = group_index(id);
  if (group >= params.groups) { return; }
  let first = group % params.tiles * TILE;
  let start = group / params.tiles * params.length + first;
  let count = min(TILE, params.length - first);
$for i in range(run)
  let raw${i} = load_x(start + min(${i * threads}u + thread, count - 1u));
$end
  atomicStore(&counts[thread], 0u);
  workgroupBarrier();
$for i in range(run)
  if (${i * threads}u + thread < count) { atomicAdd(&counts[digit_of(raw${i}, params.shift)], 1u); }
$end
  workgroupBarrier();
  store_counts(group * 256u + thread, atomicLoad(&counts[thread]));
}

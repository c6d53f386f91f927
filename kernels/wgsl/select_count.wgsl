// A step of a radix select. Of a line's keys that start with the bits decided so far, it adds to
// `counts[line][bin]` how often each next digit occurs. A workgroup counts a `span` of the line.
$include interface.wgsl

const LANES = ${ports[1].lanes}u;

var<workgroup> counts: array<atomic<u32>, ${most_bins}>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let line = group_index(id) / params.spans;
  if (line >= params.line_count) { return; }
  for (var bin = thread; bin < params.bins; bin += THREADS) { atomicStore(&counts[bin], 0u); }
  workgroupBarrier();
  let first = group_index(id) % params.spans * params.span;
  let count = min(params.span, params.length - first);
  let start = line * params.length + first;
  let bound = load_bounds(line);
  for (var at = thread * LANES; at < count; at += 4u * THREADS * LANES) {
$for i in range(4)
    let valid${i} = count - min(count, at + ${i}u * THREADS * LANES);
    let raw${i} = load_lanes_x(start + at + ${i}u * THREADS * LANES, valid${i});
$end
$for i in range(4)
  $for lane in range(ports[1].lanes)
    {
      let bin = bin_of(raw${i}[${lane}], bound, params.shift);
      if (bin < params.bins && ${lane}u < valid${i}) { atomicAdd(&counts[bin], 1u); }
    }
  $end
$end
  }
  workgroupBarrier();
  for (var bin = thread; bin < params.bins; bin += THREADS) {
    let counted = atomicLoad(&counts[bin]);
    if (counted > 0u) { atomicAdd(&data_counts[params.counts_word0 + line * params.bins + bin], counted); }
  }
}

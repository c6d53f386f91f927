// Decides the next digit of each line's k-th key, and clears the counts for the next step. A
// workgroup takes one line, and each thread some neighbouring bins.
$include interface.wgsl
$include counting.wgsl

var<workgroup> scratch: array<u32, SUM_WORDS>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let line = group_index(id);
  if (line >= params.line_count) { return; }
  let run = params.bins / THREADS;
  let start = params.counts_word0 + line * params.bins + thread * run;
  let bound = data_bounds[params.bounds_word0 + line];
  storageBarrier();
  var own = 0u;
  for (var i = 0u; i < run; i++) { own += data_counts[start + i]; }
  var below = bound.z + sum_over_threads(thread, own).before;
  for (var i = 0u; i < run; i++) {
    let next = below + data_counts[start + i];
    if (below < params.k && params.k <= next) {
      store_bounds(line, narrowed(bound, thread * run + i, params.shift, below));
    }
    below = next;
    data_counts[start + i] = 0u;
  }
}

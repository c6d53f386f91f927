// Runs the stages `first` to `last` of a recurrence x = b - terms, whose tasks another file defines.
// A stage is its first and last task, log2 of the threads that share a task, and its first term: a
// thread takes at most DEPTH terms, so longer tasks go on in the next stage.
// `chunks` groups serve each column. Where that is one, a barrier parts a stage from the next, and
// many run in one dispatch. The order of every sum is fixed.
const DEPTH = ${depth}u;

var<workgroup> sums: array<Number, THREADS>;

fn known(at: u32) -> Number { return load_x(at); }

fn run(group: u32) {
  let origin = group / params.chunks * params.size;
  for (var stage = load_first(0u); stage < load_last(0u); stage++) {
    let end = load_schedule(4u * stage + 1u);
    let shift = load_schedule(4u * stage + 2u);
    let skipped = load_schedule(4u * stage + 3u);
    let lanes = 1u << shift;
    let lane = thread & (lanes - 1u);
    let teams = THREADS >> shift;
    let start = load_schedule(4u * stage) + group % params.chunks * teams;
    for (var base = start; base < end; base += params.chunks * teams) {
      let task = base + (thread >> shift);
      var sum = lift(0.0);
      var value = lift(0.0);
      var place = 0u;
      if (task < end) {
        place = origin + place_of(task);
        if (skipped == 0u) { value = load_b(place); } else if (lane == 0u) { value = load_x(place); }
        sum = terms(task, origin, skipped + lane, lanes, skipped + lanes * DEPTH);
      }
      for (var half = lanes / 2u; half > 0u; half /= 2u) {
        if (lane >= half && lane < 2u * half) { sums[thread] = sum; }
        workgroupBarrier();
        if (lane < half) { sum += sums[thread + half]; }
      }
      if (task < end && lane == 0u) { store_x(place, value - sum); }
      if (lanes > 1u) { workgroupBarrier(); }
    }
    storageBarrier();
  }
}

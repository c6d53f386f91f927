// Runs a recurrence x = b - terms in one launch, as members of portable.cu's `Invocation`.
// A first launch fills `x` with a NaN that no task stores. Then each task waits for just the values
// that it needs, by reading them until they are there, so a level costs one trip through L2.
// `schedule` gives each warp its first task, how many, and log2 of the threads that share one. A
// warp's tasks are of one level, and groups draw their work in order of level, so whatever a task
// waits for is already running. The order of every sum is fixed.
using Flag = ${"u32" if real == "f32" else "u64"};
static constexpr Flag PENDING = ~Flag(0);
static constexpr u32 PARTS = sizeof(Number) / sizeof(Real), WARPS = THREADS / 32;
struct Flags { Flag part[PARTS]; };

__device__ volatile Flag* cell(u32 at) { return reinterpret_cast<volatile Flag*>(p.x + at); }

__device__ Number known(u32 at) {
  Flags flags;
  bool is_pending;
  do {
    is_pending = false;
    for (u32 i = 0; i < PARTS; ++i) is_pending |= (flags.part[i] = cell(at)[i]) == PENDING;
  } while (is_pending);
  return bit_cast<Number>(flags);
}

__device__ void publish(u32 at, Number value) {
  const Flags flags = bit_cast<Flags>(value);
  for (u32 i = 0; i < PARTS; ++i) cell(at)[i] = min(flags.part[i], PENDING - 1);
}

__device__ void clear(u32 group) {
  if (group == 0 && thread == 0) p.tickets[0] = 0;
  for (u32 at = group * THREADS + thread; at < params.size * params.columns; at += params.groups * THREADS)
    for (u32 i = 0; i < PARTS; ++i) reinterpret_cast<Flag*>(p.x + at)[i] = PENDING;
}

__device__ void run(u32 group) {
  if (load_clears(0)) return clear(group);
  __shared__ u32 tickets[2];  // in turn, so that one barrier a round is enough
  for (u32 round = 0;; round ^= 1) {
    if (thread == 0) tickets[round] = atomicAdd(p.tickets, 1u);
    __syncthreads();
    const u32 ticket = tickets[round], first_warp = ticket / params.columns * WARPS;
    if (first_warp >= params.warps) return;
    const u32 warp = first_warp + thread / 32, origin = ticket % params.columns * params.size;
    if (warp >= params.warps) continue;
    const u32 shape = load_schedule(2 * warp + 1), shift = shape >> 8, lanes = 1u << shift;
    const u32 team = thread % 32 >> shift, lane = thread & (lanes - 1);
    const u32 task = load_schedule(2 * warp) + team;
    const bool has_task = team < (shape & 255);
    Number value = lift(0), sum = lift(0);
    u32 place = 0;
    if (has_task) {
      place = origin + place_of(task);
      value = load_b(place);
      sum = terms(task, origin, lane, lanes, ~0u);
    }
    for (u32 half = lanes / 2; half; half /= 2) {
      Flags other = bit_cast<Flags>(sum);
      for (u32 i = 0; i < PARTS; ++i) other.part[i] = __shfl_xor_sync(~0u, other.part[i], half);
      sum += bit_cast<Number>(other);
    }
    if (has_task && lane == 0) publish(place, value - sum);
  }
}

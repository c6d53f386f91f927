// A ring of stages in shared memory, which some threads fill while others read. Each stage has a
// "full" and an "empty" barrier, named by 32-bit addresses.

__device__ inline void barrier_init(u32 barrier, int arrivals) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" :: "r"(barrier), "r"(arrivals));
}

// Returns once the phase with this parity has completed.
__device__ inline void barrier_wait(u32 barrier, u32 parity) {
  asm volatile(
      "{ .reg .pred done;\n"
      "WAIT: mbarrier.${"try" if generation == 90 else "test"}_wait.parity.shared.b64 done, [%0], %1;\n"
      "@!done bra WAIT; }"
      :: "r"(barrier), "r"(parity) : "memory");
}

// On Hopper, the first BLOCKS of a cluster may fill one another's stages.
template <int STAGES, int BLOCKS = 1>
struct Ring {
  static constexpr int BARRIER_BYTES = 16 * STAGES;
  // The lanes of a warp that release a stage. After cp.async each does so for itself, because
  // compute-sanitizer's racecheck does not follow the order from __syncwarp to one lane's arrival.
  static constexpr int RELEASERS = ${"BLOCKS" if generation == 90 else 32};
  u32 barriers, stage = 0, parity = 0;

  __device__ u32 full() const { return barriers + 16 * stage; }
  __device__ u32 empty(u32 which) const { return barriers + 16 * which + 8; }

  // The block must synchronize afterwards.
  __device__ void set_up(int writers, int releases) const {
    if (threadIdx.x >= STAGES) return;
    barrier_init(barriers + 16 * threadIdx.x, writers);
    barrier_init(empty(threadIdx.x), releases * RELEASERS);
$if generation == 90
    asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;" ::: "memory");
$end
  }

  // A reader may skip stages only by a divisor of STAGES, or it could take an old phase for its own.
  template <int COUNT = 1>
  __device__ void advance() {
    static_assert(STAGES % COUNT == 0);
    if ((stage += COUNT) >= STAGES) stage -= STAGES, parity ^= 1;
  }

  __device__ void await_room() const { barrier_wait(empty(stage), parity ^ 1); }
  __device__ void await() const { barrier_wait(full(), parity); }

$if generation == 90
  // For one thread: waits for room, and holds the stage back until TMA has delivered `bytes`.
  __device__ void claim(u32 bytes) const {
    await_room();
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: "r"(full()), "r"(bytes) : "memory");
  }
$end

  // A whole warp calls it once it has read the stage.
  __device__ void release(u32 which) const {
    const u32 lane = threadIdx.x % 32;
    __syncwarp();
    if (lane >= RELEASERS) return;
    if constexpr (BLOCKS == 1) {
      asm volatile("{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }" :: "r"(empty(which)) : "memory");
    } else {
      asm volatile(
          "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;\n"
          "mbarrier.arrive.shared::cluster.b64 _, [remote]; }"
          :: "r"(empty(which)), "r"(lane) : "memory");
    }
  }
};

// Like __syncthreads, for the block's first COUNT threads.
template <int COUNT>
__device__ inline void sync_first_threads() {
  asm volatile("bar.sync 1, %0;" :: "n"(COUNT) : "memory");
}

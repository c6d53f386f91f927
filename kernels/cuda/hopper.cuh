// Hopper's asynchronous machinery: barriers in shared memory, the tensor memory accelerator (TMA)
// and warpgroup matrix instructions. Shared memory is named by 32-bit addresses.

__device__ inline void barrier_init(u32 barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" :: "r"(barrier), "r"(arrivals));
}

// Returns once the phase with this parity has completed.
__device__ inline void barrier_wait(u32 barrier, u32 parity) {
  asm volatile(
      "{ .reg .pred done;\n"
      "WAIT: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
      "@!done bra WAIT; }"
      :: "r"(barrier), "r"(parity) : "memory");
}

// Arrives, and holds the phase open until TMA has delivered `bytes`.
__device__ inline void barrier_expect(u32 barrier, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
               :: "r"(barrier), "r"(bytes) : "memory");
}

__device__ inline void barrier_arrive(u32 barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" :: "r"(barrier) : "memory");
}

// Arrives at the barrier with this address in another block of the cluster.
__device__ inline void barrier_arrive_in(u32 barrier, u32 rank) {
  asm volatile(
      "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;\n"
      "mbarrier.arrive.shared::cluster.b64 _, [remote]; }"
      :: "r"(barrier), "r"(rank) : "memory");
}

__device__ inline void cluster_sync() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// Orders this thread's ordinary shared-memory writes before what TMA does next.
__device__ inline void fence_for_tma() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ inline void tma_warm(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" :: "l"(&map));
}

// Into L2 alone. That is coherent, so it may be filled while the previous kernel is finishing.
__device__ inline void tma_prefetch(const TensorMap& map, int x, int y, int z) {
  asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];"
               :: "l"(&map), "r"(x), "r"(y), "r"(z));
}

// Whatever lies outside the tensor arrives as zeros.
__device__ inline void tma_load(u32 tile, const TensorMap& map, int x, int y, int z, u32 barrier) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4}], [%5];"
      :: "r"(tile), "l"(&map), "r"(x), "r"(y), "r"(z), "r"(barrier) : "memory");
}

// The same, for data that is read once: L2 evicts it first, and so keeps what other kernels reuse.
__device__ inline void tma_load_once(u32 tile, const TensorMap& map, int x, int y, int z, u32 barrier) {
  u64 policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
      " [%0], [%1, {%2, %3, %4}], [%5], %6;"
      :: "r"(tile), "l"(&map), "r"(x), "r"(y), "r"(z), "r"(barrier), "l"(policy) : "memory");
}

// Like `tma_load`, into each of the first `blocks` blocks of the cluster.
__device__ inline void tma_broadcast(
    u32 tile, const TensorMap& map, int x, int y, int z, u32 barrier, int blocks) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1, {%2, %3, %4}], [%5], %6;"
      :: "r"(tile), "l"(&map), "r"(x), "r"(y), "r"(z), "r"(barrier), "h"((u16)((1 << blocks) - 1))
      : "memory");
}

// Whatever lies outside the tensor is dropped.
__device__ inline void tma_store(const TensorMap& map, int x, int y, int z, u32 tile) {
  asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];\n"
               "cp.async.bulk.commit_group;"
               :: "l"(&map), "r"(x), "r"(y), "r"(z), "r"(tile) : "memory");
}

// Waits until all but the last PENDING stores of this thread have read their tiles.
template <int PENDING>
__device__ inline void tma_await_reads() {
  asm volatile("cp.async.bulk.wait_group.read %0;" :: "n"(PENDING) : "memory");
}

// Describes rows of 128 bytes along K, in TMA's 128-byte swizzle: 8 rows every 1,024 bytes.
__device__ inline u64 matrix_descriptor(u32 tile) {
  return (tile & 0x3ffff) >> 4 | 1ull << 16 | (1024ull >> 4) << 32 | 1ull << 62;
}

// The same swizzle for 16-bit values whose rows of 128 bytes lie across K: boxes of 64 by 64.
__device__ inline u64 transposed_descriptor(u32 tile) {
  return (tile & 0x3ffff) >> 4 | (8192ull >> 4) << 16 | (1024ull >> 4) << 32 | 1ull << 62;
}

__device__ inline void wgmma_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int PENDING>
__device__ inline void wgmma_await() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(PENDING) : "memory");
}

// Keeps the compiler from moving uses of accumulators across the waits above.
template <int COUNT>
__device__ inline void pin(f32 (&registers)[COUNT]) {
  #pragma unroll
  for (int i = 0; i < COUNT; ++i) asm volatile("" : "+f"(registers[i]) :: "memory");
}

// Hopper's asynchronous machinery: the tensor memory accelerator (TMA) and warpgroup matrix
// instructions. Shared memory is named by 32-bit addresses.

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

// For data that is not used again: L2 evicts it first, and so keeps what is.
__device__ inline u64 evict_first() {
  u64 policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
  return policy;
}

// Into each of the first BLOCKS blocks of the cluster. What lies outside the tensor arrives as zeros.
template <bool ONCE = false, int BLOCKS = 1>
__device__ inline void tma_load(u32 tile, const TensorMap& map, int x, int y, int z, u32 barrier) {
$for once, shared in [(0, 0), (0, 1), (1, 0), (1, 1)]
  if constexpr (ONCE == ${once} && (BLOCKS > 1) == ${shared})
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
        "${".multicast::cluster" * shared}${".L2::cache_hint" * once} [%0], [%1, {%2, %3, %4}], [%5]${", %6" * shared}${", %7" * once};"
        :: "r"(tile), "l"(&map), "r"(x), "r"(y), "r"(z), "r"(barrier), "h"((u16)((1 << BLOCKS) - 1)), "l"(evict_first())
        : "memory");
$end
}

// Whatever lies outside the tensor is dropped.
template <bool ONCE>
__device__ inline void tma_store(const TensorMap& map, int x, int y, int z, u32 tile) {
  if (ONCE)
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint [%0, {%1, %2, %3}], [%4], %5;"
                 :: "l"(&map), "r"(x), "r"(y), "r"(z), "r"(tile), "l"(evict_first()) : "memory");
  else
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];"
                 :: "l"(&map), "r"(x), "r"(y), "r"(z), "r"(tile) : "memory");
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

// Waits until all but the last PENDING stores of this thread have read their tiles.
template <int PENDING>
__device__ inline void tma_await_reads() {
  asm volatile("cp.async.bulk.wait_group.read %0;" :: "n"(PENDING) : "memory");
}

// The reverse of `load_fragments`, for four words.
__device__ inline void store_fragments(u32 address, const u32* words) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
               :: "r"(address), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]) : "memory");
}

// Describes rows of 128 bytes along K, in TMA's 128-byte swizzle: 8 rows every 1,024 bytes.
__device__ inline u64 matrix_descriptor(u32 tile) {
  return (tile & 0x3ffff) >> 4 | 1ull << 16 | (1024ull >> 4) << 32 | 1ull << 62;
}

// The same swizzle for 16-bit values whose rows of 128 bytes lie across K: boxes of 64 by 64.
__device__ inline u64 transposed_descriptor(u32 tile) {
  return (tile & 0x3ffff) >> 4 | (8192ull >> 4) << 16 | (1024ull >> 4) << 32 | 1ull << 62;
}

// The same tile, some bytes later. No carry can leave the address, so half of it stays a constant.
__device__ inline u64 advanced(u64 descriptor, u32 bytes) {
  return descriptor >> 32 << 32 | ((u32)descriptor + bytes / 16);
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

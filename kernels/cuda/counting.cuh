// A prefix sum over the first 256 threads of a block. Every thread of the block must call it.
constexpr u32 ALL_LANES = 0xffffffff;

// The sum of the values of the threads before this one. Two calls need a barrier between them.
__device__ inline u32 sum_before(u32 value) {
  __shared__ u32 warp_sums[8];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  u32 sum = value;
  #pragma unroll
  for (int gap = 1; gap < 32; gap *= 2) {
    const u32 earlier = __shfl_up_sync(ALL_LANES, sum, gap);
    if (lane >= gap) sum += earlier;
  }
  if (lane == 31 && warp < 8) warp_sums[warp] = sum;
  __syncthreads();
  #pragma unroll
  for (int each = 0; each < 7; ++each)
    if (each < warp) sum += warp_sums[each];
  return sum - value;
}

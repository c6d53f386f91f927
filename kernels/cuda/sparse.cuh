// What the sparse products share. Every index that is read from memory is clamped before its use.
using State = ${name_of(state)};

template <class Raw>
__device__ inline Index index_of(Raw raw, Index most) {
  return min((Position)bit_cast<${"u64" if long_indices else "u32"}>(raw), (Position)most);
}

__device__ inline auto rounded(State sum) { return finish(sum, {}); }

// For its first member, the sum over a team of threads that lie `spacing` apart.
__device__ inline State team_sum(State sum, int team, int spacing) {
  __shared__ State sums[THREADS];
  const int member = threadIdx.x / spacing % team;
  for (int half = team / 2; half > 0; half /= 2) {
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (member < half) sum = combine(sum, sums[threadIdx.x + half * spacing]);
    __syncthreads();
  }
  return sum;
}

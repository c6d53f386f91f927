// Joins the running softmaxes that the splits of the keys have left, laid out [split][row].
//
// A block takes 128 columns of one row. Each of its 8 warps joins every eighth split, four at a time
// so that their loads overlap, and the first warp then joins the warps.
$include attention_results.cuh

constexpr int WARPS = THREADS / 32;

struct Part { Number sums[4], top, total; };

template <int COUNT>
__device__ inline Part joined(const Part (&parts)[COUNT]) {
  Part joint = {{}, LOWEST, 0};
  #pragma unroll
  for (const Part& part : parts) joint.top = max(joint.top, part.top);
  #pragma unroll
  for (const Part& part : parts) {
    const Number weight = weight_of(part.top - joint.top);
    joint.total = fma(weight, part.total, joint.total);
    #pragma unroll
    for (int i = 0; i < 4; ++i) joint.sums[i] = fma(weight, part.sums[i], joint.sums[i]);
  }
  return joint;
}

KERNEL(__launch_bounds__(THREADS)) {
  __shared__ Part of_warps[32][WARPS + 1];
  allow_next_kernel();
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const Index row = blockIdx.x / (u32)p.column_tiles;
  const Index column = blockIdx.x % (u32)p.column_tiles * 128 + 4 * lane;
  Part own = {{}, LOWEST, 0};
  await_previous_kernel();
  for (Index split = warp; split < p.splits; split += 4 * WARPS) {
    Part parts[5] = {own};
    #pragma unroll
    for (int i = 0; i < 4; ++i) {
      const bool exists = split + i * WARPS < p.splits;
      const Index at = (exists ? split + i * WARPS : split) * p.results + row;
      const auto raw = p.load_lanes_parts(at * p.width + column, exists ? p.width - column : 0);
      const Number top = number_of(p.load_part_statistics(2 * at));
      const Number total = number_of(p.load_part_statistics(2 * at + 1));
      parts[i + 1] = {{${", ".join("number_of(raw[%d])" % i for i in range(4))}}, top, exists ? total : 0};
    }
    own = joined(parts);
  }
  of_warps[lane][warp] = own;
  __syncthreads();
  if (warp > 0) return;
  own = joined(reinterpret_cast<const Part (&)[WARPS]>(of_warps[lane]));
  store_row(p, row, column, own.sums, normalizer(own.total), own.top, own.total);
}

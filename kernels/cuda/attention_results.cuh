// The running softmax that all attention kernels keep for a row: its top score, the total of the
// weights exp(score - top), and the sum of the values under those weights. A hidden key scores -inf.
// The top starts at the lowest finite number, so a row that sees no key has a total of 0.
$include interface.cuh

using Number = ${number};
constexpr Number LOWEST = ${"-0x1.fffffffffffffp1023" if number.bits == 64 else "-0x1.fffffep127f"};
constexpr int OUT_LANES = ${ports[0].lanes};
constexpr u32 WARP = 0xffffffff;

__device__ inline Number weight_of(Number below_top) {
  return ${"double_exp" if number.bits == 64 else "__expf"}(below_top);
}

// What a row's sums are multiplied by. A split of the keys leaves that to `attention_merge`.
__device__ inline Number normalizer(Number total) {
  return ${"total == 0 ? 1 : 1 / total" if normalizes else "1"};
}

__device__ inline void store_row(
    const Params& p, Index row, Index column, const Number* sums, Number factor, Number top, Number total) {
  Params::Lanes_out results;
  #pragma unroll
  for (int i = 0; i < OUT_LANES; ++i) results[i] = encode(sums[i] * factor);
  p.store_lanes_out(row * p.width + column, p.width - column, results);
$if not normalizes
  if (column == 0) p.store_statistics(2 * row, raw_of(top)), p.store_statistics(2 * row + 1, raw_of(total));
$end
}

// One group of a 2:4 matrix as four raw elements, with zeros where nothing is stored.
__device__ inline auto quad_at(const Params& p, Index row, Index group) {
  const u32 code = p.load_metadata(row * p.metadata_along + group / 8) >> (group & 7) * 4;
  const auto kept = p.load_lanes_values(row * p.values_along + 2 * group * p.values_step, 2);
  using Raw = decltype(p.load_values(0));
  Lanes<Raw, 4> quad;
  #pragma unroll
  for (u32 i = 0; i < 4; ++i)
    quad[i] = i < 3 && (code & 3) == i ? kept[0] : i > 0 && (code >> 2 & 3) == i ? kept[1] : Raw{};
  return quad;
}

// What the steps of a sort share. Each stores items, line after line. The last stores, for the first
// `kept` of a line, their positions or the elements there, or both.
using Item = ${name_of(item)};
constexpr int TILE = ${tile};

__device__ inline void store_item(const Params& p, Index line, Index rank, Item item) {
$if "items" in stores
  p.store_items(line * p.length + rank, item);
$else
  if (rank >= p.kept) return;
  const auto at = p.lines(line);
  const Index position = position_of(item), place = at.out + rank * p.out_along;
$end
$if "indices" in stores
  p.store_indices(place, u32x2{(u32)position, 0u});
$end
$if "values" in stores
  p.store_values(place, p.load_source(at.x + position * p.x_along));
$end
}

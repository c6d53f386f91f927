// What the steps of a sort share. Each stores items, line after line, and the last their positions.
using Item = ${name_of(item)};
constexpr int TILE = ${tile};

__device__ inline void store_item(const Params& p, Index line, Index rank, Item item) {
$if ports[0].record
  p.store_out(line * p.length + rank, item);
$else
  p.store_out(p.lines(line).out + rank * p.out_along, u32x2{position_of(item), 0u});
$end
}

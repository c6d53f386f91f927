// What the steps of a sort share. Each stores items, line after line. The last stores, for the first
// `kept` of a line, their positions or the elements there, or both.
alias Item = ${name_of(item)};
const TILE = ${tile}u;

var<workgroup> items: array<Item, TILE>;

fn store_item(line: u32, rank: u32, item: Item) {
$if "items" in stores
  store_items(line * params.length + rank, item);
$else
  if (rank >= params.kept) { return; }
  let at = lines(line);
  let position = position_of(item);
  let place = at.out + rank * params.out_along;
$end
$if "indices" in stores
  store_indices(place, ${"vec2(position, 0u)" if ports[len(stores) - 1].size == 8 else "position"});
$end
$if "values" in stores
  store_values(place, load_source(at.x + position * params.x_along));
$end
}

// What the steps of a sort share. Each stores items, line after line, and the last their positions.
alias Item = ${name_of(item)};
const TILE = ${tile}u;

var<workgroup> items: array<Item, TILE>;

fn store_item(line: u32, rank: u32, item: Item) {
$if ports[0].record
  store_out(line * params.length + rank, item);
$else
  let position = position_of(item);
  store_out(lines(line).out + rank * params.out_along, ${"vec2(position, 0u)" if ports[0].size == 8 else "position"});
$end
}

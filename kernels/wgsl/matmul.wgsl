// A tiled matrix product for any real dtype and any strides, with an optional epilogue:
// activate(sum * scale_a * scale_b + bias) + residual. `tile_product.wgsl` has the tiling; each
// operand is fetched along whichever axis is contiguous.
//
// Sums run in sequence in the working type, over at most 32,768 terms; a longer K is split.
$include interface.wgsl

alias Quad = vec4<${number}>;
struct Tile { at: Offsets_batch, split: u32, row: u32, column: u32, k_end: u32 }

$include tile_product.wgsl

fn remaining(start: u32, end: u32) -> u32 {
  return select(0u, end - start, start < end);
}

$for port, outer, depth, extent, is_along_k in [(ports[1], "a_row", "a_column", "m", along_k[0]), (ports[2], "b_column", "b_row", "n", along_k[1])]
fn fetch_${port.name}(base: u32, first: u32, k: u32, k_end: u32) -> Block {
  let at = base + first * params.${outer} + k * params.${depth};
  let left = vec2(remaining(first, params.${extent}), remaining(k, k_end))${".xy" if is_along_k else ".yx"};  // quads, lanes
  var block = Block();
  $for i, start in [(i, "at + %du * params.%s" % (i, outer if is_along_k else depth)) for i in range(4)]
    $if port.access == "pack"
  if (left.x > ${i}u && left.y > 0u) {
    let raw = load_lanes_${port.name}(${start}, 4u);
    $else
  {
    let raw = load_lanes_${port.name}(${start}, select(0u, left.y, left.x > ${i}u));
    $end
    block[${i}] = Quad(${", ".join("value_%s(raw[%d])" % (port.name, lane) for lane in range(4))});
  }
  $end
  $if is_along_k and port.access != "pack"
  // Elements that are loaded one by one land in their places for nothing.
  block = Block(${", ".join("Quad(%s)" % ", ".join("block[%d][%d]" % (i, lane) for i in range(4)) for lane in range(4))});
  $end
  return block;
}
$end

fn fetch(tile: Tile, is_a: bool, first: u32, k: u32) -> Block {
  if (is_a) { return fetch_a(tile.at.a, tile.row + first, k, tile.k_end); }
  return fetch_b(tile.at.b, tile.column + first, k, tile.k_end);
}

fn finished(total: ${number}, at: Offsets_batch, row: u32, wanted: u32) -> ${name_of(ports[0].type)} {
  var value = total;
  let column = min(wanted, params.n - 1u);
$for x in epilogue
  $if x == "activation"
  value = activate(value);
  $else
  value ${"*=" if "scale" in x else "+="} value_${x}(load_${x}(at.${x} + row * params.${x}_row + column * params.${x}_column));
  $end
  $if number.name == "f32"
  value = bitcast<f32>(bitcast<u32>(value) ^ params.zero);  // keeps these in order, and unfused
  $end
$end
  return encode(value);
}

fn store_quad(tile: Tile, totals: Quad, down: u32, across: u32) {
  let row = tile.row + down;
  let column = tile.column + across;
  if (row < params.m && column < params.n) {
    let start = tile.split * params.batches * params.m * params.n + tile.at.out;
    store_lanes_out(start + row * params.n + column, params.n - column, Lanes_out(
$for lane in range(4)
      finished(totals[${lane}], tile.at, row, column + ${lane}u),
$end
    ));
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let count = params.tiles_m * params.tiles_n;
  let matrix = group_index(id) / count;
  let split = matrix / params.batches;
  if (split >= params.splits) { return; }
  let row = group_index(id) % count / params.tiles_n * ROWS;
  let column = group_index(id) % params.tiles_n * COLUMNS;
  let k_end = min((split + 1u) * params.span, params.k);
  let tile = Tile(batch(matrix % params.batches), split, row, column, k_end);
  multiply_tile(tile, thread, split * params.span, k_end);
}

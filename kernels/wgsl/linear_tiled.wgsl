// x[M, K] @ W[N, K].T + bias for many rows of x and a quantized W of any format and shape.
// `tile_product.wgsl` has the tiling; blocks of both are decoded as they are fetched, along K.
//
// Weights are their exact float32 values, and sums run in sequence in float32.
$include interface.wgsl
$include weights.wgsl

alias Quad = vec4<f32>;
struct Tile { row: u32, column: u32 }

$include tile_product.wgsl

// Four neighbours along K, of which the first exists; any past its end are zeros.
fn x_quad(wanted: u32, k: u32) -> vec4<f32> {
  let row = min(wanted, params.m - 1u);
  let raw = load_lanes_x(row * params.k + k, ${"4u" if lanes == 4 else "params.k - k"});
  let values = vec4(x_value(raw[0]), x_value(raw[1]), x_value(raw[2]), x_value(raw[3]));
  return values${" * bitcast<f32>(load_x_scales(row * params.x_blocks + k / %du))" % x_block if x_block else ""};
}

fn weight_quad(wanted: u32, k: u32) -> vec4<f32> {
  let row = min(wanted, params.n - 1u);
  var values = vec4(0.0);
$for first in range(0, 4, lanes)
  if (${"k + %du < params.k" % first if first else "true"}) {
    let codes = codes_at(row * params.k + k + ${first}u);
    let scale = scale_in_row(row, k + ${first}u);
  $for lane in range(lanes)
    values[${first + lane}] = weight_of(codes, ${lane}u, scale);
  $end
  }
$end
  return values;
}

fn fetch(tile: Tile, is_x: bool, first: u32, k: u32) -> Block {
  var block = Block();
  // One test for the whole block, so that its loads can all be in flight together.
  if (k < params.k) {
    if (is_x) {
      block = Block(${", ".join("x_quad(tile.row + first + %du, k)" % i for i in range(4))});
    } else {
      block = Block(${", ".join("weight_quad(tile.column + first + %du, k)" % i for i in range(4))});
    }
  }
  return block;
}

fn store_quad(tile: Tile, totals: Quad, down: u32, across: u32) {
  let row = tile.row + down;
  let column = tile.column + across;
  if (row < params.m && column < params.n) {
    store_lanes_out(row * params.n + column, params.n - column, Lanes_out(
$for lane in range(4)
      encode(totals[${lane}]${" + bias_value(load_bias(min(column + %du, params.n - 1u)))" % lane if biased else ""}),
$end
    ));
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let tile = Tile(group_index(id) % params.row_groups * ROWS, group_index(id) / params.row_groups * COLUMNS);
  if (tile.column < params.n) { multiply_tile(tile, thread, 0u, params.k); }
}

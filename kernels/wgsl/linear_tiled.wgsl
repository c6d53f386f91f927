// x[M, K] @ W[N, K].T + bias for many rows of x and a quantized W of any format and shape.
//
// A workgroup of 256 makes a square tile of 64 or 128; each invocation keeps one or four 4x4 blocks
// of it in registers. Per step, half of them decode a 4x4 block of x and half one of W, while the
// previous blocks are multiplied from workgroup memory, laid out [k][row or column].
//
// Weights are their exact float32 values, and sums run in sequence in float32.
$include interface.wgsl
$include weights.wgsl

const SIDE = ${64 * quads}u;
const WIDTH = SIDE / 4u;
const DEPTH = ${16 if quads > 1 else 32}u;

var<workgroup> tiles: array<vec4<f32>, 2u * DEPTH * WIDTH>;  // of x, then of W: 16 KiB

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

// Indexed [k][row or column].
fn fetch(is_x: bool, first: u32, k: u32) -> mat4x4<f32> {
  // One test for the whole block, so that its loads can all be in flight together.
  if (k >= params.k) { return mat4x4<f32>(); }
  if (is_x) {
    return transpose(mat4x4(${", ".join("x_quad(first + %du, k)" % i for i in range(4))}));
  }
  return transpose(mat4x4(${", ".join("weight_quad(first + %du, k)" % i for i in range(4))}));
}

fn store_quad(totals: vec4<f32>, row: u32, column: u32) {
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
  let first_row = group_index(id) % params.row_groups * SIDE;
  let first_column = group_index(id) / params.row_groups * SIDE;
  if (first_column >= params.n) { return; }

  let is_x = thread < THREADS / 2u;
  let quad = thread % 128u / (DEPTH / 4u);
  let depth = thread % (DEPTH / 4u) * 4u;
  let first = select(first_column, first_row, is_x) + 4u * quad;
  let slot = (thread / 128u * DEPTH + depth) * WIDTH + quad;
  // Each 32 invocations cover 4 x 8 blocks, the shape that reads least workgroup memory.
  let across = thread / 32u % 2u * 8u + thread % 8u;
  let down = thread / 64u % 4u * 4u + thread / 8u % 4u;
$for row in range(4 * quads)
  $for quad in range(quads)
  var total${row}_${quad} = vec4(0.0);
  $end
$end

  var next = fetch(is_x, first, depth);
  for (var k = 0u; k < params.k; k += DEPTH) {
$for i in range(4)
    tiles[slot + ${i}u * WIDTH] = next[${i}];
$end
    workgroupBarrier();
    next = fetch(is_x, first, k + DEPTH + depth);
$for step in range(32 // quads)
    {
  $for quad in range(quads)
      let x${quad} = tiles[${step}u * WIDTH + ${16 * quad}u + down];
      let w${quad} = tiles[(DEPTH + ${step}u) * WIDTH + ${16 * quad}u + across];
  $end
  $for row in range(4 * quads)
    $for quad in range(quads)
      total${row}_${quad} += x${row // 4}[${row % 4}] * w${quad};
    $end
  $end
    }
$end
    workgroupBarrier();
  }

$for row in range(4 * quads)
  $for quad in range(quads)
  store_quad(total${row}_${quad}, first_row + ${row // 4 * 64 + row % 4}u + 4u * down, first_column + ${64 * quad}u + 4u * across);
  $end
$end
}

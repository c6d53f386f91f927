// A tiled matrix product for any real dtype and any strides, with an optional scale and bias.
//
// A workgroup of 256 makes a square tile of 64 or 128; each invocation keeps one or four 4x4 blocks
// of it in registers. Per step, every invocation fetches one 4x4 block of A or of B, along whichever
// axis is contiguous, while the previous ones are multiplied from workgroup memory. There both are
// laid out [k][row or column], as vectors of four.
//
// Sums run in sequence in the working type, over at most 32,768 terms; a longer K is split.
$include interface.wgsl

alias Quad = vec4<${number}>;
alias Block = array<Quad, 4>;  // [k][row or column]
const SIDE = ${64 * quads}u;
const WIDTH = SIDE / 4u;
const DEPTH = ${32 // quads}u;

var<workgroup> tile_a: array<Quad, DEPTH * WIDTH>;
var<workgroup> tile_b: array<Quad, DEPTH * WIDTH>;

fn remaining(start: u32, end: u32) -> u32 {
  return select(0u, end - start, start < end);
}

$for x, outer, depth, extent, lanes_along_k in [("a", "a_row", "a_column", "m", along_k[0]), ("b", "b_column", "b_row", "n", along_k[1])]
// Which block of the tile an invocation fetches: its quad of rows or columns, and its first k.
fn place_${x}(loader: u32) -> vec2<u32> {
  $if lanes_along_k
  return vec2(loader / (DEPTH / 4u), loader % (DEPTH / 4u) * 4u);
  $else
  return vec2(loader % WIDTH, loader / WIDTH * 4u);
  $end
}

fn fetch_${x}(base: u32, first: u32, k: u32, k_end: u32) -> Block {
  let at = base + first * params.${outer} + k * params.${depth};
  let outers = remaining(first, params.${extent});
  let depths = remaining(k, k_end);
  $for i in range(4)
    $if lanes_along_k
  let raw${i} = load_lanes_${x}(at + ${i}u * params.${outer}, select(0u, depths, outers > ${i}u));
    $else
  let raw${i} = load_lanes_${x}(at + ${i}u * params.${depth}, select(0u, outers, depths > ${i}u));
    $end
  $end
  return Block(
  $for k in range(4)
    Quad(${", ".join("value_%s(raw%d[%d])" % ((x, i, k) if lanes_along_k else (x, k, i)) for i in range(4))}),
  $end
  );
}
$end

fn finished(total: ${number}, at: Offsets_batch, row: u32, wanted: u32) -> ${name_of(ports[0].type)} {
  var value = total;
  let column = min(wanted, params.n - 1u);
$for x in factors
  value ${"+=" if x == "bias" else "*="} value_${x}(load_${x}(at.${x} + row * params.${x}_row + column * params.${x}_column));
  value = bitcast<f32>(bitcast<u32>(value) ^ params.zero);  // keeps these in order, and unfused
$end
  return encode(value);
}

fn store_quad(totals: Quad, at: Offsets_batch, split: u32, row: u32, column: u32) {
  if (row < params.m && column < params.n) {
    let start = split * params.batches * params.m * params.n + at.out;
    store_lanes_out(start + row * params.n + column, params.n - column, Lanes_out(
$for lane in range(4)
      finished(totals[${lane}], at, row, column + ${lane}u),
$end
    ));
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let tiles = params.tiles_m * params.tiles_n;
  let matrix = group_index(id) / tiles;
  let split = matrix / params.batches;
  if (split >= params.splits) { return; }
  let at = batch(matrix % params.batches);
  let first_row = group_index(id) % tiles / params.tiles_n * SIDE;
  let first_column = group_index(id) % params.tiles_n * SIDE;

  let loads_a = thread < THREADS / 2u;
  let place = select(place_b(thread % 128u), place_a(thread), loads_a);
  // Each 32 invocations cover 4 x 8 blocks, the shape that reads least workgroup memory.
  let x = thread / 32u % 2u * 8u + thread % 8u;
  let y = thread / 64u * 4u + thread / 8u % 4u;
$for row in range(4 * quads)
  $for quad in range(quads)
  var total${row}_${quad} = Quad();
  $end
$end

  let k_begin = split * params.span;
  let k_end = min(k_begin + params.span, params.k);
  var next = Block();
  if (loads_a) {
    next = fetch_a(at.a, first_row + 4u * place.x, k_begin + place.y, k_end);
  } else {
    next = fetch_b(at.b, first_column + 4u * place.x, k_begin + place.y, k_end);
  }
  for (var k = k_begin; k < k_end; k += DEPTH) {
    let slot = (place.y * WIDTH + place.x) % (DEPTH * WIDTH);
    if (loads_a) {
$for i in range(4)
      tile_a[slot + ${i}u * WIDTH] = next[${i}];
$end
    } else {
$for i in range(4)
      tile_b[slot + ${i}u * WIDTH] = next[${i}];
$end
    }
    workgroupBarrier();
    if (loads_a) {
      next = fetch_a(at.a, first_row + 4u * place.x, k + DEPTH + place.y, k_end);
    } else {
      next = fetch_b(at.b, first_column + 4u * place.x, k + DEPTH + place.y, k_end);
    }
$for step in range(32 // quads)
    {
  $for quad in range(quads)
      let a${quad} = tile_a[${step}u * WIDTH + ${16 * quad}u + y % 16u];
      let b${quad} = tile_b[${step}u * WIDTH + ${16 * quad}u + x % 16u];
  $end
  $for row in range(4 * quads)
    $for quad in range(quads)
      total${row}_${quad} += a${row // 4}[${row % 4}] * b${quad};
    $end
  $end
    }
$end
    workgroupBarrier();
  }

$for row in range(4 * quads)
  $for quad in range(quads)
  store_quad(total${row}_${quad}, at, split, first_row + ${row // 4 * 64 + row % 4}u + 4u * y, first_column + ${64 * quad}u + 4u * x);
  $end
$end
}

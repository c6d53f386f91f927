// A folded product (numrpy/ops/folded_product.py) for any strides.
//
// A workgroup of 256 makes a square tile of 64 or 128; each invocation keeps one or four 4x4 blocks
// of states in registers. Per round, every invocation fetches four rows of A and four columns of B
// at one k, while the previous ones are folded from workgroup memory, laid out [k][row or column].
// Terms are taken in sequence, at most 32,768 of them, so a sum of n is within n/2 ulp.
$include interface.wgsl
$include fold.wgsl

alias Quad = vec4<${name_of(number)}>;
alias States = vec4<${name_of(state)}>;
const SIDE = ${64 * quads}u;
const WIDTH = SIDE / 4u;
const DEPTH = THREADS / WIDTH;
const PITCH = WIDTH + ${int(number.bits == 32)}u;

var<workgroup> tile_a: array<Quad, DEPTH * PITCH>;
var<workgroup> tile_b: array<Quad, DEPTH * PITCH>;

// A quad and a k. Neighbours fetch along whichever axis is nearer in memory.
fn share_of(thread: u32, along_k: u32) -> vec2<u32> {
  return select(vec2(thread % WIDTH, thread / WIDTH), vec2(thread / DEPTH, thread % DEPTH), along_k != 0u);
}

// Past an edge, these repeat it.
$for x, outer, depth, extent in [("a", "a_row", "a_column", "m"), ("b", "b_column", "b_row", "n")]
fn fetch_${x}(base: u32, first: u32, k: u32) -> Quad {
  let outers = min(first + vec4(0u, 1u, 2u, 3u), vec4(params.${extent} - 1u));
  let at = base + min(k, params.k - 1u) * params.${depth} + outers * params.${outer};
  return Quad(${", ".join("value_of(load_%s(at.%s))" % (x, lane) for lane in "xyzw")});
}
$end

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let tiles = params.tiles_m * params.tiles_n;
  let matrix = group_index(id) / tiles;
  let first_row = group_index(id) % tiles / params.tiles_n * SIDE;
  let first_column = group_index(id) % params.tiles_n * SIDE;
  if (matrix >= params.matrices || (params.condensed != 0u && first_column < first_row)) { return; }
  let at = batch(matrix % params.batches);
  let k_begin = matrix / params.batches * params.span;
  let k_end = min(k_begin + params.span, params.k);
  let of_a = share_of(thread, params.a_along_k);
  let of_b = share_of(thread, params.b_along_k);
  // Each 32 invocations cover 4 x 8 blocks, the shape that reads least workgroup memory.
  let x = thread / 32u % 2u * 8u + thread % 8u;
  let y = thread / 64u * 4u + thread / 8u % 4u;
  let power = weight_of(load_power(0u));

$for row in range(4 * quads)
  $for quad in range(quads)
  var states${row}_${quad} = States(start());
  $end
$end
  var next_a = fetch_a(at.a, first_row + 4u * of_a.x, k_begin + of_a.y);
  var next_b = fetch_b(at.b, first_column + 4u * of_b.x, k_begin + of_b.y);
  for (var k = k_begin; k < k_end; k += DEPTH) {
    tile_a[of_a.y * PITCH + of_a.x] = next_a;
    tile_b[of_b.y * PITCH + of_b.x] = next_b;
    workgroupBarrier();
    next_a = fetch_a(at.a, first_row + 4u * of_a.x, k + DEPTH + of_a.y);
    next_b = fetch_b(at.b, first_column + 4u * of_b.x, k + DEPTH + of_b.y);
    let steps = min(DEPTH, k_end - k);
    for (var step = 0u; step < steps; step++) {
      let weight = weight_at(k + step);
$for quad in range(quads)
      let a${quad} = tile_a[step * PITCH + ${16 * quad}u + y];
      let b${quad} = tile_b[step * PITCH + ${16 * quad}u + x];
$end
$for row in range(4 * quads)
  $for quad in range(quads)
      states${row}_${quad} = States(
    $for lane in "xyzw"
        advance(states${row}_${quad}.${lane}, a${row // 4}[${row % 4}], b${quad}.${lane}, weight, power),
    $end
      );
  $end
$end
    }
    workgroupBarrier();
  }

  // A loop over the blocks' rows, so that `finish` is compiled four times and not 64.
  var all = array(${", ".join("states%d_%d" % (i, j) for i in range(4 * quads) for j in range(quads))});
  for (var i = 0u; i < ${4 * quads * quads}u; i++) {
    let row = first_row + i / ${4 * quads}u * 64u + 4u * y + i / ${quads}u % 4u;
    let column = first_column + i % ${quads}u * 64u + 4u * x;
    let place = place_of(matrix, row, column);
    let states = all[i];
$for lane in range(4)
    if (is_kept(row, column + ${lane}u)) { store_out(place + ${lane}u, finish(states[${lane}], power)); }
$end
  }
}

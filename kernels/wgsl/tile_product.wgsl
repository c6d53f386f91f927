// A square tile of a product, of 64 or 128, made by a workgroup of 256. Each invocation keeps one
// or four 4x4 blocks of it in registers. Per step, half of them fetch a 4x4 block of A and half one
// of B, while the previous ones are multiplied from workgroup memory. There both are laid out
// [k][row or column], as vectors of four. Sums run in sequence.
//
// The includer defines `Quad`; `Tile`, with the first `row` and `column` of the result; and
//   fetch(tile, is_a, first, k) -> Block: from a row or column of the tile, with zeros past the end
//   store_quad(tile, totals, row, column): four neighbours in a row of the tile

alias Block = array<Quad, 4>;  // [k][row or column]
const SIDE = ${64 * quads}u;
const WIDTH = SIDE / 4u;
const DEPTH = ${32 // quads}u;

var<workgroup> tiles: array<Quad, 2u * DEPTH * WIDTH>;  // of A, then of B

// Which block an invocation fetches: its quad of rows or columns, and its first k.
fn place_of(loader: u32, along_k: bool) -> vec2<u32> {
  let down = vec2(loader / (DEPTH / 4u), loader % (DEPTH / 4u) * 4u);
  return select(vec2(loader % WIDTH, loader / WIDTH * 4u), down, along_k);
}

fn multiply_tile(tile: Tile, thread: u32, k_begin: u32, k_end: u32) {
  let is_a = thread < THREADS / 2u;
  let place = place_of(thread % 128u, select(${str(along_k[1]).lower()}, ${str(along_k[0]).lower()}, is_a));
  let slot = (thread / 128u % 2u * DEPTH + place.y) * WIDTH + place.x;
  // Each 32 invocations cover 4 x 8 blocks, the shape that reads least workgroup memory.
  let across = thread / 32u % 2u * 8u + thread % 8u;
  let down = thread / 64u % 4u * 4u + thread / 8u % 4u;
  // At the edge of a thin product, whole groups of 32 have nothing to sum, and only fetch.
  let is_inside = tile.row + 4u * down < params.m && tile.column + 4u * across < params.n;
$for row in range(4 * quads)
  $for quad in range(quads)
  var total${row}_${quad} = Quad();
  $end
$end

  var next = fetch(tile, is_a, 4u * place.x, k_begin + place.y);
  for (var k = k_begin; k < k_end; k += DEPTH) {
$for i in range(4)
    tiles[slot + ${i}u * WIDTH] = next[${i}];
$end
    workgroupBarrier();
    next = fetch(tile, is_a, 4u * place.x, k + DEPTH + place.y);
    if (${"is_inside" if quads == 1 else "true"}) {
$for step in range(32 // quads)
    {
  $for quad in range(quads)
      let a${quad} = tiles[${step}u * WIDTH + ${16 * quad}u + down];
      let b${quad} = tiles[(DEPTH + ${step}u) * WIDTH + ${16 * quad}u + across];
  $end
  $for row in range(4 * quads)
    $for quad in range(quads)
      total${row}_${quad} += a${row // 4}[${row % 4}] * b${quad};
    $end
  $end
    }
$end
    }
    workgroupBarrier();
  }

$for row in range(4 * quads)
  $for quad in range(quads)
  store_quad(tile, total${row}_${quad}, ${row // 4 * 64 + row % 4}u + 4u * down, ${64 * quad}u + 4u * across);
  $end
$end
}

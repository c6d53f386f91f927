// A tile of a product, made by a workgroup of 256; numrpy/backends/gpu/tiles.py has the shapes. Each
// invocation keeps one or four 4x4 blocks of it in registers. Per step, each fetches a 4x4 block of A
// or of B, while the previous ones are multiplied from workgroup memory. There both are laid out
// [k][row or column], as vectors of four. A small tile is covered by several layers of invocations,
// which share out each step's terms, sum theirs in sequence, and are added at the end.
//
// The includer defines `Quad`; `Tile`, with the first `row` and `column` of the result; and
//   fetch(tile, is_a, first, k) -> Block: from a row or column of the tile. A quad that starts past
//     the end is zeros, and the rest of one that crosses the end may hold anything.
//   store_quad(tile, totals, row, column): four neighbours in a row of the tile

alias Block = array<Quad, 4>;  // [k][row or column], or the reverse for an operand that `turns`
const ROWS = ${tile.rows}u;
const COLUMNS = ${tile.columns}u;
const DEPTH = ${tile.depth}u;
const LAYERS = ${tile.layers}u;
const DOWN = ROWS / ${4 * tile.quads}u;  // invocations of a layer
const ACROSS = COLUMNS / ${4 * tile.quads}u;
const A_BLOCKS = ROWS * DEPTH / 16u;
const BLOCKS = A_BLOCKS + COLUMNS * DEPTH / 16u;

var<workgroup> tiles: array<Quad, 4u * THREADS>;  // of A, then of B

$for x, start, width, span, is_along_k in [("a", "0u", "(ROWS / 4u)", "DOWN", along_k[0]), ("b", "4u * A_BLOCKS", "(COLUMNS / 4u)", "ACROSS", along_k[1])]
// Which block an invocation fetches: its quad of rows or columns, and its first k.
fn place_${x}(loader: u32) -> vec2<u32> {
  $if is_along_k
  return vec2(loader / (DEPTH / 4u), loader % (DEPTH / 4u) * 4u);
  $else
  return vec2(loader % ${width}, loader / ${width} * 4u);
  $end
}

fn slot_${x}(quad: u32, k: u32) -> u32 {
  $if is_along_k
  // Neighbours that store the same quad of different k would otherwise meet in one bank.
  return ${start} + k * ${width} + (quad ^ (k / 4u * max(32u / DEPTH, 1u) % min(${span}, 8u)));
  $else
  return ${start} + k * ${width} + quad;
  $end
}
$end

fn multiply_tile(tile: Tile, thread: u32, k_begin: u32, k_end: u32) {
  let is_a = thread < A_BLOCKS;
  let is_fetching = BLOCKS == THREADS || thread < BLOCKS;
  let place = select(place_b(thread - A_BLOCKS), place_a(thread), is_a);
  let slot = select(slot_b(place.x, place.y), slot_a(place.x, place.y), is_a);
  let turns = select(${str(turns[1]).lower()}, ${str(turns[0]).lower()}, is_a);
  let pitch = select(COLUMNS, ROWS, is_a) / 4u;
  // Each 32 invocations cover 4 x 8 blocks, the shape that reads least workgroup memory.
  const STRIP = min(ACROSS, 8u);
  let seat = thread % (DOWN * ACROSS);
  let layer = thread / (DOWN * ACROSS) % LAYERS;
  let across = seat / (STRIP * DOWN) * STRIP + seat % STRIP;
  let down = seat / STRIP % DOWN;
$for row in range(4 * tile.quads)
  $for quad in range(tile.quads)
  var total${row}_${quad} = Quad();
  $end
$end

  var next = Block();
  if (is_fetching) { next = fetch(tile, is_a, 4u * place.x, k_begin + place.y); }
  for (var k = k_begin; k < k_end; k += DEPTH) {
    if (is_fetching) {
      // Turned only now: to touch a block sooner would be to wait for its loads.
$for i in range(4)
      let turned${i} = Quad(next[0][${i}], next[1][${i}], next[2][${i}], next[3][${i}]);
      tiles[slot + ${i}u * pitch] = select(next[${i}], select(Quad(), turned${i}, k + place.y + ${i}u < k_end), turns);
$end
    }
    workgroupBarrier();
    if (is_fetching) { next = fetch(tile, is_a, 4u * place.x, k + DEPTH + place.y); }
$for first in range(0, tile.depth // tile.layers, 4)
    {
      let a_slot = slot_a(down, layer * (DEPTH / LAYERS) + ${first}u);
      let b_slot = slot_b(across, layer * (DEPTH / LAYERS) + ${first}u);
  $for step in range(min(tile.depth // tile.layers, 4))
      {
    $for quad in range(tile.quads)
        let a${quad} = tiles[a_slot + ${step}u * ROWS / 4u + ${quad}u * DOWN];
    $end
    $for quad in range(tile.quads)
        let b${quad} = tiles[b_slot + ${step}u * COLUMNS / 4u + ${quad}u * ACROSS];
    $end
    $for row in range(4 * tile.quads)
      $for quad in range(tile.quads)
        total${row}_${quad} += a${row // 4}[${row % 4}] * b${quad};
      $end
    $end
      }
  $end
    }
$end
    workgroupBarrier();
  }

$for first in range(0, 4 * tile.quads, 4)
  $for quad in range(tile.quads)
  {
    let row = ${first}u * DOWN + 4u * down;
    let column = ${4 * quad}u * ACROSS + 4u * across;
    $if tile.layers == 1
      $for i in range(4)
    store_quad(tile, total${first + i}_${quad}, row + ${i}u, column);
      $end
    $else
      $for i in range(4)
    tiles[${i}u * THREADS + thread] = total${first + i}_${quad};
      $end
    workgroupBarrier();
    for (var i = layer; i < 4u; i += LAYERS) {
      let at = i * THREADS + seat;
      store_quad(tile, ${" + ".join("tiles[at + %du * DOWN * ACROSS]" % each for each in range(tile.layers))}, row + i, column);
    }
    workgroupBarrier();
    $end
  }
  $end
$end
}

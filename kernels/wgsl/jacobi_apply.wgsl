// Applies the rotations of one round of `jacobi_solve` to the rest of the matrix and to the vectors.
//
// A workgroup of 8 x 8 takes the tile where two pairs of blocks cross, in `a` or in one layer of
// `vectors`. With R and L stored less the identity, X becomes X + X R, and in `a` then X + Lᴴ X.
// An invocation sums the entries that lie 8 apart in registers, from workgroup memory.
$include numbers.wgsl
$include jacobi_order.wgsl

const WIDTH = ${width}u;
const HALF = WIDTH / 2u;
const PITCH = WIDTH + 1u;
var<workgroup> tile: array<Number, WIDTH * PITCH>;
var<workgroup> factor: array<Number, WIDTH * WIDTH>;

fn run(group: u32) {
  let n = params.n;
  let across = group % params.pairs;
  let down = group / params.pairs % params.pairs;
  let matrix = group / (params.pairs * params.pairs) % params.count;
  let layer = group / (params.pairs * params.pairs) / params.count;  // `a`, then right and left vectors
  let stage = load_turn(0u) % (2u * params.pairs - 1u);
  let rows = meeting(down, stage, params.pairs);
  let columns = meeting(across, stage, params.pairs);
  let of_rows = matrix * params.pairs + down;
  let of_columns = matrix * params.pairs + across;
  let rows_moved = layer == 0u && load_moved(of_rows) != 0u;
  if ((layer == 0u && down == across) || !(rows_moved || load_moved(of_columns) != 0u)) { return; }
  let start = (select(layer - 1u, 0u, layer == 0u) * params.count + matrix) * n * n;

  let own_column = index_in(columns, thread % WIDTH, HALF);
  for (var chunk = 0u; chunk < WIDTH * WIDTH; chunk += 4u * THREADS) {
$for k in range(4)
    let at${k} = chunk + ${k}u * THREADS + thread;
    let row${k} = index_in(rows, at${k} / WIDTH, HALF);
    let place${k} = start + min(row${k}, n - 1u) * n + min(own_column, n - 1u);
$end
$for condition, source, turns in [("layer == 0u", "a", "right"), ("layer == 1u", "vectors", "right"), ("layer == 2u", "vectors", "left")][:1 + len(sides)]
    if (${condition}) {
  $for k in range(4)
      tile[at${k} + at${k} / WIDTH] = select(Number(), load_${source}(place${k}), max(row${k}, own_column) < n);
      factor[at${k}] = load_${turns}(of_columns * WIDTH * WIDTH + at${k});
  $end
    }
$end
  }
  workgroupBarrier();

  let x = thread % 8u;
  let y = thread / 8u;
$for r, c in entries
  var sum${r}_${c} = Number();
$end
  for (var k = 0u; k < WIDTH; k++) {
$for r, c in entries
    sum${r}_${c} = plus_product(sum${r}_${c}, tile[(y + ${r}u) * PITCH + k], factor[k * WIDTH + x + ${c}u]);
$end
  }
$for r, c in entries
  var value${r}_${c} = sum${r}_${c} + tile[(y + ${r}u) * PITCH + x + ${c}u];
$end

  if (rows_moved) {
    workgroupBarrier();
$for r, c in entries
    tile[(y + ${r}u) * PITCH + x + ${c}u] = value${r}_${c};
    factor[(y + ${r}u) * WIDTH + x + ${c}u] = conjugate(load_${sides[-1]}((of_rows * WIDTH + y + ${r}u) * WIDTH + x + ${c}u));
    sum${r}_${c} = Number();
$end
    workgroupBarrier();
    for (var k = 0u; k < WIDTH; k++) {
$for r, c in entries
      sum${r}_${c} = plus_product(sum${r}_${c}, factor[k * WIDTH + y + ${r}u], tile[k * PITCH + x + ${c}u]);
$end
    }
$for r, c in entries
    value${r}_${c} += sum${r}_${c};
$end
  }

$for r, c in entries
  put(layer, start, index_in(rows, y + ${r}u, HALF), index_in(columns, x + ${c}u, HALF), value${r}_${c});
$end
}

fn put(layer: u32, start: u32, row: u32, column: u32, value: Number) {
  if (max(row, column) >= params.n) { return; }
  let at = start + row * params.n + column;
  if (layer == 0u) { store_a(at, value); } else { store_vectors(at, value); }
}

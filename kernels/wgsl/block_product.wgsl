// `out -= a @ b`, or `out = a @ b` with the sum cut into `splits` parts, which are stacked.
//
// A workgroup makes a tile of 64 x 64. Each invocation keeps 4 x 4 elements, 16 apart, so that
// neighbours touch neighbours in a row of `out`. Workgroup memory holds DEPTH steps of each
// operand as [step][quad], skewed so that it can be filled along either axis without conflicts.
// Sums run in sequence, in the dtype itself.
$include blocks.wgsl

const DEPTH = CAPACITY / 128u;
const SUBTRACTS = 1u;
const LOWER_ONLY = 2u;
const CONJUGATES_a = 4u;
const CONJUGATES_b = 8u;

var<workgroup> tile_a: array<Quad, DEPTH * 16u>;
var<workgroup> tile_b: array<Quad, DEPTH * 16u>;

fn has(option: u32) -> bool { return (options() & option) != 0u; }
fn slot_of(step: u32, position: u32) -> u32 { return step * 16u + (position ^ (step % 8u)); }

$for x, extent, indices, along_depth in [("a", "rows", "line, step", "has_dense_rows_a()"), ("b", "columns", "step, line", "!has_dense_rows_b()")]
fn element_${x}(matrix: u32, line: u32, step: u32, end: u32) -> Number {
  var value = Number();
  if (line < ${extent}() && step < end) { value = read_${x}(matrix, ${indices}); }
  $if x == "a"
  value = select(value, -value, has(SUBTRACTS));
  $end
  return conjugate_if(has(CONJUGATES_${x}), value);
}

fn fill_${x}(matrix: u32, first: u32, begin: u32, end: u32) {
  $for turn in range(max(capacity // 2048, 1))
  if (thread < DEPTH * 16u) {
    let item = thread + ${turn}u * THREADS;
    let step = select(item / 16u, item % DEPTH, ${along_depth});
    let position = select(item % 16u, item / DEPTH, ${along_depth});
    tile_${x}[slot_of(step, position)] = quad(
    $for i in range(4)
      element_${x}(matrix, first + position + ${16 * i}u, begin + step, end)${"," * (i < 3)}
    $end
    );
  }
  $end
}
$end

fn is_wanted(row: u32, column: u32) -> bool {
  return row < rows() && column < columns() && (column <= row || !has(LOWER_ONLY));
}

fn initial(matrix: u32, row: u32, column: u32) -> Number {
  if (has(SUBTRACTS) && is_wanted(row, column)) { return read_out(matrix, row, column); }
  return Number();
}

fn run(group: u32) {
  let across = (columns() + 63u) / 64u;
  let tiles = (rows() + 63u) / 64u * across;
  let part = group / tiles;
  let matrix = part % count();
  let top = group % tiles / across * 64u;
  let left = group % across * 64u;
  if (has(LOWER_ONLY) && left > top) { return; }
  let x = thread % 16u;
  let y = thread / 16u;
$for i in range(4)
  $for j in range(4)
  var total${i}${j} = initial(part, top + y + ${16 * i}u, left + x + ${16 * j}u);
  $end
$end

  let span = ((depth() + splits() - 1u) / splits() + DEPTH - 1u) / DEPTH * DEPTH;
  let end = min((part / count() + 1u) * span, depth());
  for (var begin = part / count() * span; begin < end; begin += DEPTH) {
    fill_a(matrix, top, begin, end);
    fill_b(matrix, left, begin, end);
    workgroupBarrier();
    for (var eight = 0u; eight < DEPTH * 16u; eight += 128u) {
$for step in range(8)
      {
        let a = tile_a[eight + slot_of(${step}u, y)];
        let b = tile_b[eight + slot_of(${step}u, x)];
  $for i in range(4)
    $for j in range(4)
        total${i}${j} = plus_times(total${i}${j}, lane(a, ${i}u), lane(b, ${j}u));
    $end
  $end
      }
$end
    }
    workgroupBarrier();
  }

$for i in range(4)
  $for j in range(4)
  if (is_wanted(top + y + ${16 * i}u, left + x + ${16 * j}u)) {
    write_out(part, top + y + ${16 * i}u, left + x + ${16 * j}u, total${i}${j});
  }
  $end
$end
}

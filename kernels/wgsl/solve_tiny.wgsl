// Solves systems of at most SIZE rows with one right-hand side, by elimination in registers.
//
// Each invocation keeps one row of a matrix padded with the identity, and no row moves: the pivot's
// owner publishes its row as the next one of U, and retires. The low bits of a key hold the row's
// number, so a pivot is the largest of its column to within SIZE ulps. All loops are unrolled.
$include blocks.wgsl

const SIZE = ${order}u;
const AREA = SIZE * (SIZE + 1u) / 2u + SIZE + 1u;  // U and the side, packed by rows

var<workgroup> keys: array<Key, THREADS>;
var<workgroup> upper: array<Number, THREADS / SIZE * AREA>;

fn run(group: u32) {
  let matrix = group * (THREADS / SIZE) + thread / SIZE;
  let row = thread % SIZE;
  let team = thread % THREADS / SIZE;
  let top = team * AREA;
  let is_given = matrix < count() && row < rows();
$for k in range(order)
  var a${k} = number(Real(row == ${k}u));
  if (is_given && ${k}u < rows()) { a${k} = read_a(matrix, row, ${k}u); }
$end
  var a${order} = Number();
  if (is_given) { a${order} = read_b(matrix, row, 0u); }

  var is_left = true;
  var singular = false;
$for j, start in [(j, j * (order + 1) - j * (j + 1) // 2) for j in range(order)]
  {
    // A row that is left beats a retired one, even with a zero; a padding row waits for its turn.
    let rank = (size_key(a${j}) & ~Key(SIZE - 1u)) | Key(SIZE - 1u - row);
    let key = select(Key(), rank + Key(1u), is_left && (row < rows() || row == ${j}u));
    keys[thread] = key;
    workgroupBarrier();
    var best = keys[team * SIZE];
  $for i in range(1, order)
    best = max(best, keys[team * SIZE + ${i}u]);
  $end
    if (key == best) {
      is_left = false;
  $for k in range(j, order + 1)
      upper[top + ${start + k}u] = a${k};
  $end
    }
    workgroupBarrier();
    let pivot = upper[top + ${start + j}u];
    singular = singular || is_zero(pivot);
    let factor = select(-over(a${j}, pivot), Number(), is_zero(pivot) || row >= rows());
  $for k in range(j + 1, order + 1)
    a${k} = plus_times(a${k}, factor, upper[top + ${start + k}u]);
  $end
  }
$end

  // From here each invocation takes the row of U that has its number.
  let own = top + row * (SIZE + 1u) - row * (row + 1u) / 2u;
  var value = upper[own + SIZE];
$for j, start in [(j, j * (order + 1) - j * (j + 1) // 2) for j in reversed(range(order))]
  if (row == ${j}u) {
    value = over(value, upper[own + ${j}u]);
    upper[own + SIZE] = value;
  }
  workgroupBarrier();
  if (row < ${j}u && ${j}u < rows()) { value = plus_times(value, -upper[own + ${j}u], upper[top + ${start + order}u]); }
$end

  if (is_given) {
    write_out(matrix, row, 0u, value);
    if (row == 0u) { write_status(matrix, 0u, 0u, u32(singular)); }
    if (singular) { write_alarm(0u, 0u, 0u, token()); }
  }
}

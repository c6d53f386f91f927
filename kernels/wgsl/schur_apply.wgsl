// Applies a window's Z and Q to the rows above it, the columns right of it, and the whole Z and Q.
//
// A workgroup of 256 takes 32 lines of one of those parts. It multiplies them in workgroup memory,
// and an invocation makes a few entries. Columns are handled as transposed rows.
$include numbers.wgsl
$include schur_state.wgsl

const PITCH = 33u;
var<workgroup> lines: array<Number, WIDTH * PITCH>;  // [position in the window][line]
var<workgroup> factor: array<Number, WIDTH * WIDTH>;

fn run(group: u32) {
  let parts = ${6 if pencil else 3}u;  // above, right and vectors, of H and then of T
  let matrix = group / (parts * params.strips);
  let part = group / params.strips % parts;
  let start = load_state(matrix * STATE_WORDS + WINDOW_START);
  let size = load_state(matrix * STATE_WORDS + WINDOW_SIZE);
  let on_columns = part % 3u == 1u;
  let layer = part / 3u * 2u + part % 3u / 2u;
  let first = group % params.strips * 32u + select(0u, start + size, on_columns);
  let end = select(params.n, start, part % 3u == 0u);
  if (size < 2u || first >= end) { return; }
  let side = ${"select(Z, Q, on_columns || layer == Q)" if pencil else "Z"};
  let corner = select(place_of(layer, matrix, first, start), place_of(layer, matrix, start, first), on_columns);

$for r in range(lines // 8)
  let across${r} = thread % 32u + select(${r // 4 * 32}u, 0u, on_columns);
  let down${r} = thread / 32u + select(${r % 4 * 8}u, ${r * 8}u, on_columns);
  let line${r} = select(down${r}, across${r}, on_columns);
  let position${r} = select(across${r}, down${r}, on_columns);
  let present${r} = position${r} < size && first + line${r} < end;
  var sum${r} = Number();
  if (present${r}) { lines[position${r} * PITCH + line${r}] = load_forms(corner + down${r} * params.n + across${r}); }
$end
$for r in range(-(-width * width // 256))
  let at${r} = min(thread + ${r}u * THREADS, WIDTH * WIDTH - 1u);
  let turn${r} = load_turns(turn_of(side, matrix, at${r} / WIDTH, at${r} % WIDTH));
$end
$for r in range(-(-width * width // 256))
  factor[at${r}] = select(turn${r}, conjugate(turn${r}), on_columns);
$end
  workgroupBarrier();
  for (var k = 0u; k < size; k++) {
$for r in range(lines // 8)
    sum${r} = plus_product(sum${r}, lines[k * PITCH + line${r}], factor[k * WIDTH + min(position${r}, WIDTH - 1u)]);
$end
  }
$for r in range(lines // 8)
  if (present${r}) { store_forms(corner + down${r} * params.n + across${r}, sum${r}); }
$end
}

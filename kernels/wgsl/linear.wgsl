// x[M, K] @ W[N, K].T + bias for a quantized W of any format, shape and alignment. A team of
// invocations decodes one row of W, a chunk to each in turn, and multiplies it by ROWS rows of x.
// Weights are their exact float32 values, and sums are float32.
$include interface.wgsl
$include weights.wgsl

const ROWS = ${rows}u;
const TEAM = ${team}u;

var<workgroup> partial: array<array<f32, THREADS>, ROWS>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let lane = thread % TEAM;
  let first_row = group_index(id) % params.row_groups * ROWS;
  let column = group_index(id) / params.row_groups * (THREADS / TEAM) + thread / TEAM;
  let end = select(0u, params.k, column < params.n);

  var sums = array<f32, ROWS>();
  for (var k = lane * LANES; k < end; k += TEAM * LANES) {
    let codes = codes_at(column * params.k + k);
    let scale = scale_in_row(column, k);
$for i in range(lanes)
    let w${i} = weight_of(codes, ${i}u, scale);
$end
$for r in range(rows)
    {
      let row = min(first_row + ${r}u, params.m - 1u);
      let x = load_lanes_x(row * params.k + k, LANES);
  $if x_block
      let x_scale = bitcast<f32>(load_x_scales(row * params.x_blocks + k / ${x_block}u));
  $end
  $for i in range(lanes)
      sums[${r}] += ${("scaled(x_value(x[%d]), x_scale)" if x_block else "x_value(x[%d])") % i} * w${i};
  $end
    }
$end
  }

$for r in range(rows)
  partial[${r}][thread] = sums[${r}];
$end
  workgroupBarrier();
  if (lane >= ROWS || first_row + lane >= params.m || column >= params.n) { return; }
  var sum = 0.0;
  for (var i = 0u; i < TEAM; i++) { sum += partial[lane][thread - lane + i]; }
$if biased
  sum += bias_value(load_bias(column));
$end
  store_out((first_row + lane) * params.n + column, encode(sum));
}

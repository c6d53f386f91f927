// x[M, K] @ W[N, K].T + bias for few rows of x, where the time is that of reading W once.
//
// A team of invocations takes COLUMNS rows of W and ROWS rows of x. Each invocation loads 16 bytes
// of each row of W at a time, so that the team reads whole cache lines, and looks the codes up in
// workgroup memory. One decoded value of x serves all its rows of W. The products under one scale
// are summed before it multiplies them; everything is float32.
$include interface.wgsl
$include weight_values.wgsl

const ROWS = ${rows}u;
const COLUMNS = ${columns}u;
const TEAM = ${team}u;
const CHUNK = ${128 // code_bits}u;  // weights in 16 bytes
const RESULTS = ROWS * COLUMNS * (THREADS / TEAM);

var<workgroup> code_values: array<f32, ${2**code_bits}>;
var<workgroup> partial: array<f32, RESULTS * (TEAM + 1u)>;  // padded against bank conflicts

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  for (var code = thread; code < ${2**code_bits}u; code += THREADS) {
    code_values[code] = code_value(code);
  }
  workgroupBarrier();

  let lane = thread % TEAM;
  let first_row = group_index(id) % params.row_groups * ROWS;
  let first_column = group_index(id) / params.row_groups * (COLUMNS * THREADS / TEAM);
  let chunks = params.k / CHUNK;
  // Rows past the end repeat the last one, and are not stored.
$for c in range(columns)
  let column${c} = min(first_column + thread / TEAM * COLUMNS + ${c}u, params.n - 1u);
$end
$for r in range(rows)
  let row${r} = min(first_row + ${r}u, params.m - 1u);
  $for c in range(columns)
  var total${r}_${c} = 0.0;
  $end
$end

  for (var chunk = lane; chunk < chunks; chunk += TEAM) {
$for c in range(columns)
    let codes${c} = load_packed(column${c} * chunks + chunk);
$end
$for c in range(columns)
    let scale${c} = scale_in_row(column${c}, chunk * CHUNK);
$end
$for r in range(rows)
  $for c in range(columns)
    var sum${r}_${c} = 0.0;
  $end
$end
$for per_load, loads in [(128 // x_bits, x_bits // code_bits)]
  $for load in range(loads)
    {
    $for r in range(rows)
      let x${r} = load_x((row${r} * chunks + chunk) * ${loads}u + ${load}u);
    $end
    $for i, place in [(i, (load * per_load + i) ^ (format == "nf4")) for i in range(per_load)]
      $for c in range(columns)
      let w${i}_${c} = code_values[(codes${c}[${place * code_bits // 32}] >> ${place * code_bits % 32}u) & ${2**code_bits - 1}u];
      $end
      $for r in range(rows)
      let x${i}_${r} = x_value((x${r}[${i * x_bits // 32}] >> ${i * x_bits % 32}u) & ${2**x_bits - 1}u);
        $for c in range(columns)
      sum${r}_${c} = fma(x${i}_${r}, w${i}_${c}, sum${r}_${c});
        $end
      $end
    $end
    }
  $end
$end
$for r in range(rows)
  $if x_block
    let x_scale${r} = bitcast<f32>(load_x_scales(row${r} * params.x_blocks + chunk * CHUNK / ${x_block}u));
  $end
  $for c in range(columns)
    total${r}_${c} += scaled(sum${r}_${c}, scale${c})${" * x_scale%d" % r if x_block else ""};
  $end
$end
  }

$for r in range(rows)
  $for c in range(columns)
  partial[((thread / TEAM * COLUMNS + ${c}u) * ROWS + ${r}u) * (TEAM + 1u) + lane] = total${r}_${c};
  $end
$end
  workgroupBarrier();
  let row = first_row + thread % ROWS;
  let column = first_column + thread / ROWS;
  if (thread >= RESULTS || row >= params.m || column >= params.n) { return; }
  var sum = 0.0;
$for i in range(team)
  sum += partial[thread * (TEAM + 1u) + ${i}u];
$end
$if biased
  sum += bias_value(load_bias(column));
$end
  store_out(row * params.n + column, encode(sum));
}

// One Stockham pass of a Fourier transform. A column is LENGTH terms of a line, `x_step` apart, and
// a group transforms COLUMNS columns. Each stage does butterflies of one radix in registers, and
// hands the terms on through workgroup memory: first the real parts and then the imaginary ones,
// which doubles what fits. Where a stage is `across`, neighbouring invocations take neighbouring
// columns, since those are nearer in memory.
//
// Twiddles between stages come from a table. Those between passes are products of at most five
// pairs of table entries. The relative error of a whole transform is about eps * sqrt(log2 n).
$include interface.wgsl
$include butterflies.wgsl

const LENGTH = ${length}u;
const COLUMNS = ${columns}u;

$if real.bits == 32
fn decode(raw: vec2<u32>) -> Complex { return bitcast<Complex>(raw); }
fn encode(z: Complex) -> vec2<u32> { return bitcast<vec2<u32>>(z); }
$else
fn decode(raw: vec4<u32>) -> Complex {
  return Complex(bitcast<f64>(u64(raw.x) | (u64(raw.y) << 32u)), bitcast<f64>(u64(raw.z) | (u64(raw.w) << 32u)));
}
fn encode(z: Complex) -> vec4<u32> {
  let re = bitcast<u64>(z.x);
  let im = bitcast<u64>(z.y);
  return vec4(u32(re), u32(re >> 32u), u32(im), u32(im >> 32u));
}
$end

// Term `q` of a column. Chirps pad a line with zeros, and a half spectrum is `mirrored` into a whole.
fn read_term(at: Offsets_column_at, q: u32) -> Complex {
  let position = at.source + q * params.source_step;
$if chirped
  if (position >= params.source_length) { return Complex(); }
$end
$if mirrored
  let image = params.source_length - position;
  var z = decode(load_x(at.x + min(position, image) * params.x_step));
  z.y = select(select(z.y, -z.y, image < position), Real(0), position == 0u || image == position);
$elif ports[1].dtype.kind == "c"
  var z = decode(load_x(at.x + position * params.x_step));
$else
  let raw = load_x(at.x + position * params.x_step);
  var z = decode(${"vec2(raw, 0u)" if real.bits == 32 else "vec4(raw, 0u, 0u)"});
$end
  z.y = select(z.y, -z.y, params.conjugates != 0u);
  return ${"times(z, decode(load_chirp(position)))" if chirped else "z"};
}

fn write_term(at: Offsets_column_at, q: u32, term: Complex) {
  let position = at.goal + q * params.goal_step;
$if cropped
  if (position >= params.goal_length) { return; }
$end
  var z = ${"times(term, conjugate(decode(load_weights(position))))" if filtered else "term"} * decode(load_scale(0u));
$if halved
  if (position == 0u || position == params.middle) { z.y = Real(0); }
$end
  store_out(at.out + position * params.out_step, encode(z)${"" if ports[0].dtype.kind == "c" else ".x" if real.bits == 32 else ".xy"});
}

$if continues
// The whole transform's root of unity, to this power.
fn root(power: u32) -> Complex {
  let low = load_roots(power & (params.fine_roots - 1u));
  return times(decode(low), decode(load_roots(params.fine_roots + (power >> params.fine_bits))));
}
$end

$if len(stages) > 1
var<workgroup> exchange: array<Real, ${-(-length * columns // 32) * 32}>;

// Mixing higher bits into the lowest five spreads strided accesses over the banks.
fn cell(column: u32, position: u32) -> u32 {
  let plain = ${"position * COLUMNS + column" if stages[0].across else "column * LENGTH + position"};
  return plain ^ ((plain >> 5u) & 31u);
}
$end

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let first = group_index(id) * COLUMNS;
  if (first >= params.count) { return; }
  let used = min(params.count - first, COLUMNS);

$for s, stage, radix, count in [(s, stage, stage.radix, length // stage.radix) for s, stage in enumerate(stages)]
  // Butterfly `j` of a column takes its terms j, j + ${count}, ...
  $for r, b in [(r, "%d_%d" % (s, r)) for r in range(stage.rounds)]
  let butterfly${b} = thread + ${r}u * THREADS;
  let column${b} = butterfly${b} ${"% COLUMNS" if stage.across else "/ %du" % count};
  let j${b} = butterfly${b} ${"/ COLUMNS" if stage.across else "%% %du" % count};
  let busy${b} = ${"true" if (r + 1) * threads <= count * columns else "butterfly%s < %du" % (b, count * columns)};
  let k${b} = j${b} % ${stage.span}u;
  let start${b} = (j${b} - k${b}) * ${radix}u + k${b};
  var v${b}: array<Complex, ${radix}>;
  $end

  $for part in "xy" if s else ""
    $if s > 1 or part == "y"
  workgroupBarrier();
    $end
    $for b in ["%d_%d" % (s - 1, r) for r in range(stages[s - 1].rounds)]
  if (busy${b}) {
      $for q in range(stages[s - 1].radix)
    exchange[cell(column${b}, start${b} + ${q * stages[s - 1].span}u)] = v${b}[${q}].${part};
      $end
  }
    $end
  workgroupBarrier();
    $for b in ["%d_%d" % (s, r) for r in range(stage.rounds)]
  if (busy${b}) {
      $for q in range(radix)
    v${b}[${q}].${part} = exchange[cell(column${b}, j${b} + ${q * count}u)];
      $end
  }
    $end
  $end

  $for b in ["%d_%d" % (s, r) for r in range(stage.rounds)]
  if (busy${b}) {
    $if s in (0, len(stages) - 1)
    let at = column_at(first + min(column${b}, used - 1u));
    $end
    $for q in range(radix)
      $if s == 0
    v${b}[${q}] = read_term(at, j${b} + ${q * count}u);
      $elif q
    v${b}[${q}] = times(v${b}[${q}], decode(load_twiddles(${stage.span * q - stages[0].radix}u + k${b})));
      $end
    $end
    $if s == 0 and continues
    let turn0 = root(j${b} * at.power);
      $for q, lowest in [(q, q & -q) for q in range(1, radix)]
        $if q == lowest
    let step${q} = root(${q * count}u * at.power);
        $end
    let turn${q} = times(turn${q - lowest}, step${lowest});
      $end
      $for q in range(radix)
    v${b}[${q}] = times(v${b}[${q}], turn${q});
      $end
    $end
    v${b} = dft${radix}(v${b});
    $if s == len(stages) - 1
    if (column${b} < used) {
      $for q in range(radix)
      write_term(at, start${b} + ${q * stage.span}u, v${b}[${q}]);
      $end
    }
    $end
  }
  $end
$end
}

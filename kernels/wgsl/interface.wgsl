// A kernel's parameters, bindings and accessors, generated from its description
// (numrpy/backends/gpu/kernel.py). Offsets are u32 and wrap, so negative strides work.
//
// Elements of 8 and 16 bits share a word. A pack of four belongs to one invocation, which stores
// whole words; a single element is stored with atomics, so that its neighbours survive.

struct Params {
  zero: u32,  // always 0, which the compiler cannot know
$for port in ports
  $for word in range(parameter_words(port))
  ${port.name}_word${word}: u32,
  $end
$end
$for field in fields
  ${field}: u32,
$end
}
@group(0) @binding(0) var<uniform> params: Params;

const THREADS = ${threads}u;

fn group_index(id: vec3<u32>) -> u32 {
  return id.y * ${grid_width}u + id.x;
}

${functions}

$for binding, port in enumerate([port for port in ports if port.access != "immediate"], 1)
  $if port.access == "pack"
alias Stored_${port.name} = ${"u32" if port.size == 1 else "vec%d<u32>" % port.size};
  $elif port.access == "atomic" or (port.writes and port.size in (1, 2))
alias Stored_${port.name} = atomic<u32>;
  $else
alias Stored_${port.name} = ${name_of(port.type)};
  $end
@group(0) @binding(${binding})
var<storage, ${"read_write" if port.writes or aliased else "read"}> data_${port.name}: array<Stored_${port.name}>;
$end

$for port, x, raw, bits in [(port, port.name, name_of(port.type), 8 * port.size) for port in ports if port.access != "atomic"]
alias Lanes_${x} = array<${raw}, ${port.lanes}>;

  $if port.access == "immediate"
fn load_${x}(at: u32) -> ${raw} {
  return ${raw}(${", ".join("params.%s_word%d" % (x, i) for i in range(parameter_words(port)))});
}
  $elif port.access == "pack" and not port.writes
fn load_lanes_${x}(at: u32, valid: u32) -> Lanes_${x} {
  var pack = Stored_${x}();
  if (valid > 0u) { pack = data_${x}[(params.${x}_word0 + at) / 4u]; }
    $if bits == 8
  let all = (vec4(pack) >> vec4(0u, 8u, 16u, 24u)) & vec4(0xffu);
    $elif bits == 16
  let all = (pack.xxyy >> vec4(0u, 16u, 0u, 16u)) & vec4(0xffffu);
    $else
  let all = pack;
    $end
  let lanes = select(vec4(0u), all, vec4(0u, 1u, 2u, 3u) < vec4(valid));
  return Lanes_${x}(lanes.x, lanes.y, lanes.z, lanes.w);
}
  $elif port.access == "pack"
fn pack_${x}(lanes: vec4<u32>) -> Stored_${x} {
    $if bits == 8
  return lanes.x | (lanes.y << 8u) | (lanes.z << 16u) | (lanes.w << 24u);
    $elif bits == 16
  return lanes.xz | (lanes.yw << vec2(16u));
    $else
  return lanes;
    $end
}

fn store_lanes_${x}(at: u32, valid: u32, lanes: Lanes_${x}) {
  let index = (params.${x}_word0 + at) / 4u;
  let pack = pack_${x}(vec4(lanes[0], lanes[1], lanes[2], lanes[3]));
  if (valid >= 4u) {
    data_${x}[index] = pack;
  } else if (valid > 0u) {
    let own = pack_${x}(select(vec4(0u), vec4(${2**bits - 1}u), vec4(0u, 1u, 2u, 3u) < vec4(valid)));
    data_${x}[index] = (data_${x}[index] & ~own) | (pack & own);
  }
}
  $elif not port.writes
fn load_${x}(at: u32) -> ${raw} {
  let index = params.${x}_word0 + at;
    $if bits in (8, 16)
  return (data_${x}[index / ${32 // bits}u] >> (index % ${32 // bits}u * ${bits}u)) & ${2**bits - 1}u;
    $else
  return data_${x}[index];
    $end
}
  $else
fn store_${x}(at: u32, value: ${raw}) {
  let index = params.${x}_word0 + at;
    $if bits in (8, 16)
  let shift = index % ${32 // bits}u * ${bits}u;
  atomicAnd(&data_${x}[index / ${32 // bits}u], ~(${2**bits - 1}u << shift));
  atomicOr(&data_${x}[index / ${32 // bits}u], value << shift);
    $else
  data_${x}[index] = value;
    $end
}
  $end

  $if port.access != "pack"
    $for step in ["params.%s_step" % x if port.access == "element" and port.lanes > 1 else "0u"]
      $if port.writes
fn store_lanes_${x}(at: u32, valid: u32, lanes: Lanes_${x}) {
        $for lane in range(port.lanes)
  if (valid > ${lane}u) { store_${x}(at + ${lane}u * ${step}, lanes[${lane}]); }
        $end
}
      $else
fn load_lanes_${x}(at: u32, valid: u32) -> Lanes_${x} {
  var lanes = Lanes_${x}();
        $for lane in range(port.lanes)
  if (valid > ${lane}u) { lanes[${lane}] = load_${x}(at + ${lane}u * ${step}); }
        $end
  return lanes;
}
      $end
    $end
  $end
$end

$for name, rank, operands in walks
struct Offsets_${name} { ${"".join(operand + ": u32, " for operand in operands)}last: u32 }

fn ${name}(position: u32) -> Offsets_${name} {
  var at = Offsets_${name}();
  var rest = position;
  $for axis in reversed(range(rank))
  {
    $if axis
    let outer = rest / params.${name}_size${axis};
    let coordinate = rest - outer * params.${name}_size${axis};
    rest = outer;
    $else
    let coordinate = rest;
    $end
    $for operand in operands
    at.${operand} += coordinate * params.${name}_${operand}_${axis};
    $end
    $if axis == rank - 1
    at.last = coordinate;
    $end
  }
  $end
  return at;
}
$end

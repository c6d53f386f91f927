// A kernel's one parameter and its accessors, generated from its description
// (numrpy/backends/gpu/kernel.py). The layout is the one that `parameter_layout` packs.
$include prelude.cuh

using Index = ${"i64" if wide else "i32"};
using Position = ${"u64" if wide else "u32"};
constexpr int THREADS = ${threads};

struct alignas(64) TensorMap { u64 opaque[16]; };

${functions}

$for name, rank, operands in walks
struct Offsets_${name} { Index ${", ".join(operands)}, last; };
$end

struct Params {
$for port, x, raw in [(port, port.name, name_of(port.type)) for port in ports]
  $if port.access == "tiles"
  TensorMap ${x};
  $elif port.access == "immediate"
  alignas(16) ${raw} ${x};
  $else
  using Stored_${x} = ${"u%d" % (8 * port.size) if port.size in (1, 2) else raw};
  alignas(16) ${"" if port.writes else "const "}Stored_${x}* ${x};
  $end
$end
  alignas(16) Index ${fields[0]};
$for field in fields[1:]
  Index ${field};
$end

$for port, x, raw, count in [(port, port.name, name_of(port.type), port.lanes) for port in ports if port.access != "tiles"]
  $if port.access == "pack" and port.size < 4 and not port.writes
  using Lanes_${x} = PackedLanes<${port.size}, ${count}>;
  $else
  using Lanes_${x} = Lanes<${raw}, ${count}>;
  $end
  $for step in ["%s_step" % x if port.access == "element" and count > 1 else int(port.access == "pack")]
    $if port.writes
  __device__ void store_${x}(Index at, ${raw} value) const { ${x}[at] = value; }

  __device__ void store_lanes_${x}(Index at, Index valid, const Lanes_${x}& lanes) const {
      $if port.access == "pack"
    if (valid >= ${count}) {
      using Pack = Bits<${count * port.size}>::type;
      Lanes<Stored_${x}, ${count}> stored;
      #pragma unroll
      for (int i = 0; i < ${count}; ++i) stored[i] = lanes[i];
      *reinterpret_cast<Pack*>(${x} + at) = bit_cast<Pack>(stored);
      return;
    }
      $end
    #pragma unroll
    for (int i = 0; i < ${count}; ++i)
      if (i < valid) store_${x}(at + i * ${step}, lanes[i]);
  }
    $else
  __device__ ${raw} load_${x}(Index at) const { return ${x}${"" if port.access == "immediate" else "[at]"}; }

  __device__ Lanes_${x} load_lanes_${x}(Index at, Index valid) const {
    Lanes_${x} lanes = {};
      $if port.access == "pack"
    if (valid >= ${count}) {
      using Pack = Bits<${count * port.size}>::type;
      const Pack pack = *reinterpret_cast<const Pack*>(${x} + at);
      memcpy(&lanes, &pack, sizeof(pack));
      return lanes;
    }
      $end
    #pragma unroll
    for (int i = 0; i < ${count}; ++i)
      if (i < valid) lanes.fill(i, load_${x}(at + i * ${step}));
    return lanes;
  }
    $end
  $end
$end

$for name, rank, operands in walks
  __device__ Offsets_${name} ${name}(Position position) const {
    Offsets_${name} at = {};
    Index coordinate;
  $for axis in reversed(range(rank))
    $if axis
    coordinate = position % (Position)${name}_size${axis};
    position /= (Position)${name}_size${axis};
    $else
    coordinate = position;
    $end
    $for operand in operands
    at.${operand} += coordinate * ${name}_${operand}_${axis};
    $end
    $if axis == rank - 1
    at.last = coordinate;
    $end
  $end
    return at;
  }
$end
};

#define KERNEL(...) \
  extern "C" __global__ void __VA_ARGS__ ${file}(const __grid_constant__ Params p)

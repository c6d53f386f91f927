// The frame around a step of a blocked algorithm (numrpy/backends/gpu/steps.py), as `step.wgsl`
// is on WebGPU. The step's functions become the members of one class.
$include wgsl_terms.cuh

using Key = ${"u64" if double else "u32"};
struct alignas(16) Quad { Number lanes[4]; };

__device__ inline Key bits_of(Real x) { return bit_cast<Key>(x); }
__device__ inline Real divide(Real a, Real b) { return a / b; }
__device__ inline Real square_root(Real x) { return sqrt(x); }
__device__ inline Quad quad(Number a, Number b, Number c, Number d) { return {{a, b, c, d}}; }
__device__ inline Number lane(const Quad& q, u32 i) { return q.lanes[i]; }

${declarations}

struct Invocation {
  static constexpr u32 THREADS = ::THREADS;
  const Params& p;
  const u32 thread;

$for x, writes, element in blocks
  __device__ i64 place_${x}(u32 matrix, u32 row, u32 column) {
    const u32x4 at = p.${x}_at;
    return (i64)matrix * (i32)at.y + (i32)(at.x + row * at.z + column * at.w);
  }
  __device__ bool has_dense_rows_${x}() { return abs((i32)p.${x}_at.w) == 1; }
  __device__ ${element} read_${x}(u32 matrix, u32 row, u32 column) {
    return bit_cast<${element}>(p.${x}[place_${x}(matrix, row, column)]);
  }
  $if writes
  __device__ void write_${x}(u32 matrix, u32 row, u32 column, ${element} value) {
    p.${x}[place_${x}(matrix, row, column)] = bit_cast<Params::Stored_${x}>(value);
  }
  $end
$end

$for position, size in enumerate(sizes)
  __device__ u32 ${size}() { return p.sizes${position // 4}.${"xyzw"[position % 4]}; }
$end

${body}
};

KERNEL(__launch_bounds__(THREADS)) { Invocation{p, threadIdx.x}.run(blockIdx.x); }

// The frame around a kernel that both GPUs share (numrpy/backends/gpu/portable.py): the few
// built-ins of WGSL that it uses, and a class whose members are its functions and private variables.
using Real = ${"float" if real == "f32" else "double"};
$if is_complex
struct alignas(2 * sizeof(Real)) Number {
  Real x, y;
  Number() = default;
  __device__ Number(Real x, Real y) : x(x), y(y) {}
  __device__ Number operator+(Number b) const { return {x + b.x, y + b.y}; }
  __device__ Number operator-(Number b) const { return {x - b.x, y - b.y}; }
  __device__ Number operator-() const { return {-x, -y}; }
  __device__ Number operator*(Real b) const { return {x * b, y * b}; }
  __device__ Number operator/(Real b) const { return {x / b, y / b}; }
  __device__ void operator+=(Number b) { *this = *this + b; }
};
$else
using Number = Real;
$end
$include interface.cuh

template <class T>
__device__ inline T select(T if_false, T if_true, bool condition) {
  return condition ? if_true : if_false;
}
__device__ inline void workgroupBarrier() { __syncthreads(); }
__device__ inline void storageBarrier() { __syncthreads(); }
__device__ inline u32 atomicLoad(const u32* cell) { return *cell; }
__device__ inline void atomicStore(u32* cell, u32 value) { *cell = value; }

${declarations}

struct Invocation {
  static constexpr u32 THREADS = ::THREADS;
  const Params& p;
  const struct { u32 ${", ".join(fields)}; } params;
  const u32 thread;

$for x, writes in [(port.name, port.writes) for port in ports]
  __device__ auto load_${x}(u32 at) { return p.${"%s[at]" % x if writes else "load_%s(at)" % x}; }
  $if writes
  __device__ void store_${x}(u32 at, Params::Stored_${x} value) { p.${x}[at] = value; }
  $end
$end

${body}
};

KERNEL(__launch_bounds__(THREADS)) {
  Invocation{p, {${", ".join("(u32)p." + field for field in fields)}}, threadIdx.x}.run(blockIdx.x);
}

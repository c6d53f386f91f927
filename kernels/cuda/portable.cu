// The frame around a kernel that both GPUs share (numrpy/backends/gpu/portable.py): a class whose
// members are its functions and private variables.
$include wgsl_terms.cuh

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

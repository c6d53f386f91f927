// Checks indices of `index_dtype` against an axis, and logs the first bad one for the host
// (numrpy/backends/gpu/index_log.py).

struct IndexLog {
  u32 claimed, check;
  i64 index;
  u64 size;
  volatile u32* host_flag;
};

__device__ __noinline__ void report(IndexLog* log, u32 check, i64 index, u64 size) {
  if (*(volatile u32*)&log->claimed || atomicExch(&log->claimed, 1)) return;
  log->check = check;
  log->index = index;
  log->size = size;
  __threadfence_system();
  *log->host_flag = 1;
}

// The position that a raw index names, or -1 if it is out of bounds.
template <class Raw>
__device__ inline Index locate(const Params& p, Raw raw) {
$if index_dtype.itemsize == 8
  const i64 index = bit_cast<i64>(raw);
$elif index_dtype.kind == "i"
  const i64 index = (i32)(raw << ${32 - 8 * index_dtype.itemsize}) >> ${32 - 8 * index_dtype.itemsize};
$else
  const i64 index = raw;
$end
  const u64 position = index < 0 && p.wraps ? index + p.bound : index;
  if (position < (u64)p.bound) return position;
  report(bit_cast<IndexLog*>(p.log), p.check, index, p.bound);
  return -1;
}

// Checks indices of `index_dtype` against an axis, and logs the first bad one for the host
// (numrpy/backends/gpu/index_log.py). It needs no 64-bit type.

const NOWHERE = 0xffffffffu;

// The position that a raw index names, or NOWHERE if it is out of bounds.
$if index_dtype.itemsize == 8
fn locate(index: vec2<u32>) -> u32 {
$else
fn locate(raw: u32) -> u32 {
  $if index_dtype.kind == "i"
  let low = bitcast<i32>(raw << ${32 - 8 * index_dtype.itemsize}u) >> ${32 - 8 * index_dtype.itemsize}u;
  let index = bitcast<vec2<u32>>(vec2(low, low >> 31u));
  $else
  let index = vec2(raw, 0u);
  $end
$end
  // From the end, the sum is below the bound only if it carries, which is when it is not negative.
  let from_end = params.wraps != 0u && index.y == 0xffffffffu;
  let position = index.x + select(0u, params.bound, from_end);
  if (position < params.bound && (from_end || index.y == 0u)) { return position; }
  if (atomicExchange(&data_log[0], 1u) == 0u) {
    atomicStore(&data_log[1], params.check);
    atomicStore(&data_log[2], index.x);
    atomicStore(&data_log[3], index.y);
    atomicStore(&data_log[4], params.bound);
  }
  return NOWHERE;
}

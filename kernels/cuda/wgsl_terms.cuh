// The types and built-ins that every kernel translated from WGSL may use.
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

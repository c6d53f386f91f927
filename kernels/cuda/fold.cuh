// What both kernels of a folded product share. K may be split, and each part has its own result.
using Number = ${name_of(number)};
using State = ${name_of(state)};

__device__ inline auto weight_at(const Params& p, Index k) {
  return weight_of(${"p.load_weights(k * p.weights_along)" if weighted else "p.load_power(0)"});
}

// `matrix` counts the batches of one split, and then those of the next.
__device__ inline i64 place_of(const Params& p, i64 matrix, i64 row, i64 column) {
  const i64 start = p.condensed ? row * (2 * (i64)p.n - 3 - row) / 2 - 1 : row * p.n;
  return matrix * p.results + start + column;
}

__device__ inline bool is_kept(const Params& p, Index row, Index column) {
  return row < p.m && column < p.n && (row < column || !p.condensed);
}

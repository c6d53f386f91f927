// A folded product with one thread for each result: for thin or small matrices and costly terms.
// With `repairs`, it replaces only those results that `is_doubtful` picks.
$include interface.cuh
$include fold.cuh

KERNEL(__launch_bounds__(THREADS)) {
  const Position pair = (Position)blockIdx.x * THREADS + threadIdx.x, line = pair / (Position)p.n;
  const Position matrix = line / (Position)p.m;
  const Index row = line % (Position)p.m, column = pair % (Position)p.n;
  if (matrix >= p.matrices || !is_kept(p, row, column)) return;
  auto& result = p.out[place_of(p, matrix, row, column)];
$if repairs
  if (!is_doubtful(result)) return;
$end
  const auto at = p.batch(matrix % (Position)p.batches);
  const Index k_begin = matrix / (Position)p.batches * p.span, k_end = min(k_begin + p.span, p.k);
  const auto power = weight_of(p.load_power(0));
  State state = start();
  for (Index k = k_begin; k < k_end; ++k) {
    const Number a = value_of(p.load_a(at.a + row * p.a_row + k * p.a_column));
    const Number b = value_of(p.load_b(at.b + k * p.b_row + column * p.b_column));
    state = advance(state, a, b, weight_at(p, k), power);
  }
  result = finish(state, power);
}

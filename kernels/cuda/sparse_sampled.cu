// For each entry, the dot product of a row of `left` and one of `right`. A team of neighbouring
// threads shares the columns, LANES at a time, and then combines as a tree.
$include interface.cuh
$include sparse.cuh

constexpr int LANES = ${lanes};

KERNEL(__launch_bounds__(THREADS)) {
  const int thread = threadIdx.x, team = p.team, member = thread % team;
  const Index entry = (Index)blockIdx.x * (THREADS / team) + thread / team;
  State sum = identity();
  if (entry < p.nnz) {
    const Index left = index_of(p.rows_of[entry], p.rows - 1) * p.left_along;
    const Index right = index_of(p.indices[entry], p.columns - 1) * p.right_along;
    for (Index column = member * LANES; column < p.width; column += team * LANES) {
      const auto a = p.load_lanes_left(left + column * p.left_step, p.width - column);
      const auto b = p.load_lanes_right(right + column * p.right_step, p.width - column);
      #pragma unroll
      for (int i = 0; i < LANES; ++i) sum = combine(sum, lift(0u, a[i], b[i]));
    }
  }
  sum = team_sum(sum, team, 1);
  if (member == 0 && entry < p.nnz) p.store_out(entry, rounded(sum));
}

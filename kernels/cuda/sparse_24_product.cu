// A few rows of x times the transpose of a 2:4 matrix, which is expanded only in registers. A team
// shares the groups of one result, and then combines as a tree.
$include interface.cuh
$include sparse.cuh
$include sparse_24.cuh

constexpr int TEAM = ${team};

KERNEL(__launch_bounds__(THREADS)) {
  const Position pair = (Position)blockIdx.x * (THREADS / TEAM) + threadIdx.x / TEAM;
  const Index row = pair / (Position)p.batch, example = pair % (Position)p.batch;
  State sum = identity();
  if (row < p.rows) {
    #pragma unroll 4
    for (Position group = threadIdx.x % TEAM; group < p.groups; group += TEAM) {
      const auto weights = quad_at(p, row, group);
      const auto x = p.load_lanes_x(example * p.x_along + 4 * (Index)group * p.x_step, 4);
      #pragma unroll
      for (int i = 0; i < 4; ++i) sum = combine(sum, lift(0u, weights[i], x[i]));
    }
  }
  sum = team_sum(sum, TEAM, 1);
  if (threadIdx.x % TEAM == 0 && row < p.rows) p.store_out(example * p.rows + row, rounded(sum));
}

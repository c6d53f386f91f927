// Finishes the rows that were cut between tiles. A group takes `side` columns of one row. Its
// threads share the row's tiles, and then combine as a tree.
$include interface.cuh
$include sparse.cuh

KERNEL(__launch_bounds__(THREADS)) {
  const Index row = index_of(p.cut_rows[blockIdx.x / p.blocks], p.rows - 1);
  const int thread = threadIdx.x, side = p.side, member = thread / side, team = THREADS / side;
  const Index column = blockIdx.x % p.blocks * side + thread % side;
  const Index first = (index_of(p.indptr[row], p.nnz) + row) / p.stride;
  const Index last = (index_of(p.indptr[row + 1], p.nnz) + row) / p.stride;
  State sum = identity();
  if (column < p.width) {
    for (Index tile = first + member; tile <= last; tile += team)
      sum = combine(sum, p.parts[(2 * tile + (tile < last)) * p.width + column]);
  }
  sum = team_sum(sum, team, side);
  if (member == 0 && column < p.width) p.store_out(row * p.width + column, rounded(sum));
}

// Compressed rows times a matrix. A thread walks one tile of the path (backends/gpu/sparse.py) for
// LANES neighbouring columns, and adds each row's terms in order. Its neighbours take the next
// columns, so together they read whole rows of x.
//
// With `long_rows`, `parts` gets two rows for each tile: its first, and its unfinished last.
$include interface.cuh
$include sparse.cuh

constexpr int LANES = ${lanes}, UNROLL = 4;

KERNEL(__launch_bounds__(THREADS)) {
  const Position position = (Position)blockIdx.x * THREADS + threadIdx.x;
  const Index tile = position / (Position)p.chunks, column = position % (Position)p.chunks * LANES;
  if (tile >= p.tiles) return;
  const Index first_row = index_of(p.starts[2 * tile], p.rows), valid = p.width - column;
  const Index last_row = index_of(p.starts[2 * tile + 2], p.rows);
  const Index last = index_of(p.starts[2 * tile + 3], p.nnz);
  Index entry = index_of(p.starts[2 * tile + 1], last);

  for (Index row = first_row; row <= last_row; ++row) {
    const Index end = row < last_row ? index_of(p.indptr[row + 1], last) : last;
    State sums[LANES];
    #pragma unroll
    for (int i = 0; i < LANES; ++i) sums[i] = identity();
    for (; entry < end; entry = min(entry + UNROLL, end)) {
      decltype(p.load_data(0)) values[UNROLL];
      Params::Lanes_x factors[UNROLL];
      #pragma unroll
      for (int k = 0; k < UNROLL; ++k) {
        const Index at = min(entry + k, end - 1), source = index_of(p.indices[at], p.columns - 1);
        values[k] = p.load_data(at * p.data_along);
        factors[k] = p.load_lanes_x(source * p.x_along + column * p.x_step, valid);
      }
      #pragma unroll
      for (int k = 0; k < UNROLL; ++k) {
        #pragma unroll
        for (int i = 0; i < LANES; ++i)
          if (entry + k < end) sums[i] = combine(sums[i], lift(0u, values[k], factors[k][i]));
      }
    }
    Params::Lanes_out results;
    #pragma unroll
    for (int i = 0; i < LANES; ++i) {
      results[i] = rounded(sums[i]);
$if long_rows
      if ((row == first_row || row == last_row) && i < valid)
        p.parts[(2 * tile + (row == last_row)) * p.width + column + i] = sums[i];
$end
    }
    if (row < last_row) p.store_lanes_out(row * p.width + column, valid, results);
  }
}

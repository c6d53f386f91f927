// Compressed rows times a matrix. An invocation walks one tile of the path (backends/gpu/sparse.py)
// for LANES neighbouring columns, and adds each row's terms in order. Its neighbours take the next
// columns, so together they read whole rows of x.
//
// With `long_rows`, `parts` gets two rows for each tile: its first, and its unfinished last.
$include interface.wgsl
$include sparse.wgsl

const LANES = ${lanes}u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let position = group_index(id) * THREADS + thread;
  let tile = position / params.chunks;
  if (tile >= params.tiles) { return; }
  let column = position % params.chunks * LANES;
  let valid = params.width - column;
  let first_row = index_of(load_starts(2u * tile), params.rows);
  let last_row = index_of(load_starts(2u * tile + 2u), params.rows);
  let last = index_of(load_starts(2u * tile + 3u), params.nnz);
  var entry = index_of(load_starts(2u * tile + 1u), last);

  for (var row = first_row; row <= last_row; row++) {
    var end = last;
    if (row < last_row) { end = index_of(load_indptr(row + 1u), last); }
$for i in range(lanes)
    var sum${i} = identity();
$end
    for (; entry < end; entry = min(entry + 4u, end)) {
$for k in range(4)
      let at${k} = min(entry + ${k}u, end - 1u);
      let source${k} = index_of(load_indices(at${k}), params.columns - 1u);
      let value${k} = load_data(at${k} * params.data_along);
$end
$for k in range(4)
      let factors${k} = load_lanes_x(source${k} * params.x_along + column * params.x_step, valid);
$end
$for k in range(4)
      if (entry + ${k}u < end) {
  $for i in range(lanes)
        sum${i} = combine(sum${i}, lift(0u, value${k}, factors${k}[${i}]));
  $end
      }
$end
    }
$if long_rows
    if (row == first_row || row == last_row) {
      let part = (2u * tile + u32(row == last_row)) * params.width + column;
  $for i in range(lanes)
      if (valid > ${i}u) { store_parts(part + ${i}u, sum${i}); }
  $end
    }
$end
    if (row < last_row) {
      let results = Lanes_out(${", ".join("rounded(sum%d)" % i for i in range(lanes))});
      store_lanes_out(row * params.width + column, valid, results);
    }
  }
}

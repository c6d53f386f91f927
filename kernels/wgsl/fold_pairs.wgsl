// A folded product with one invocation for each result: for thin or small matrices and costly terms.
// With `repairs`, it replaces only those results that `is_doubtful` picks.
$include interface.wgsl
$include fold.wgsl

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let pair = group_index(id) * THREADS + thread;
  let matrix = pair / params.n / params.m;
  let row = pair / params.n % params.m;
  let column = pair % params.n;
  if (matrix >= params.matrices || !is_kept(row, column)) { return; }
  let place = place_of(matrix, row, column);
$if repairs
  if (!is_doubtful(data_out[params.out_word0 + place])) { return; }
$end
  let at = batch(matrix % params.batches);
  let k_begin = matrix / params.batches * params.span;
  let k_end = min(k_begin + params.span, params.k);
  let power = weight_of(load_power(0u));
  var state = start();
  for (var k = k_begin; k < k_end; k++) {
    let a = value_of(load_a(at.a + row * params.a_row + k * params.a_column));
    let b = value_of(load_b(at.b + k * params.b_row + column * params.b_column));
    state = advance(state, a, b, weight_at(k), power);
  }
  store_out(place, finish(state, power));
}

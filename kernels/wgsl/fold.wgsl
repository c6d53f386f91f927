// What both kernels of a folded product share. K may be split, and each part has its own result.
fn weight_at(k: u32) -> ${name_of(weight)} {
  return weight_of(${"load_weights(k * params.weights_along)" if weighted else "load_power(0u)"});
}

// `matrix` counts the batches of one split, and then those of the next.
fn place_of(matrix: u32, row: u32, column: u32) -> u32 {
  let start = select(row * params.n, row * (2u * params.n - 3u - row) / 2u - 1u, params.condensed != 0u);
  return matrix * params.results + start + column;
}

fn is_kept(row: u32, column: u32) -> bool {
  return row < params.m && column < params.n && (row < column || params.condensed == 0u);
}

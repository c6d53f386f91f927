// What `schur_window` and `schur_apply` share. `forms` holds all matrices of each layer in turn.
const H = 0u;
const Z = 1u;
const T = 2u;
const Q = 3u;
const WIDTH = ${width}u;  // of a window
const ORDER = ${2 if is_complex else 3}u;  // of a sweep's reflectors

// Each matrix's words in `state`, which start as zeros.
const CONVERGED = 0u;  // rows, from the bottom
const BULGE = 1u;  // the row where a sweep goes on, or 0
const STALLS = 2u;  // sweeps since the last deflation
const WINDOW_START = 3u;
const WINDOW_SIZE = 4u;
const STATE_WORDS = ${state_words}u;

const FAILED = 1u;
const RUNNING = ${running}u;

fn place_of(layer: u32, which: u32, row: u32, column: u32) -> u32 {
  return ((layer * params.count + which) * params.n + row) * params.n + column;
}

// In `turns`, which holds each window's Z and then each window's Q, none larger than the matrix.
// Places past that repeat the last.
fn turn_of(layer: u32, which: u32, row: u32, column: u32) -> u32 {
  let side = min(params.n, WIDTH);
  return ((layer / 2u * params.count + which) * side + min(row, side - 1u)) * side + min(column, side - 1u);
}

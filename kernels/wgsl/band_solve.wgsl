// Substitution in place with the factors of `band_factor.wgsl`, for `steps` steps from `first`.
//
// Steps 0 to n - 1 go down through L and its exchanges, and the next n go up through U. A team of
// invocations shares one column of the row-major `x`, and neighbours take neighbouring columns.
$include band.wgsl

fn run(group: u32) {
  let share = THREADS / params.team;
  let system = group * share + thread % share;
  let matrix = system / params.sides;
  let member = thread / share;
  let end = min(load_first(0u) + params.steps, 2u * params.n);
  for (var turn = load_first(0u); turn < end; turn++) {
    let is_forward = turn < params.n;
    let j = select(2u * params.n - 1u - turn, turn, is_forward);
    let direction = select(0xffffffffu, 1u, is_forward);
    let diagonal = place(matrix, j);
    let own = (matrix * params.n + j) * params.sides + system % params.sides;
    var rows = 0u;
    var other = 0u;
    var head = lift(0.0);
    var solved = head;
    if (matrix < params.count) {
      head = load_x(own);
      if (is_forward) {
        rows = min(params.below, params.n - 1u - j) + 1u;
        other = load_pivots(matrix * params.n + j);
        solved = load_x(own + other * params.sides);
      } else {
        rows = min(params.reach, j) + 1u;
        solved = quotient(head, load_band(diagonal));
      }
    }
    storageBarrier();
    for (var i = member; i < rows; i += params.team) {
      let at = own + i * direction * params.sides;
      let value = select(load_x(at), head, i == other);
      let rest = plus_product(value, -load_band(diagonal + i * direction), solved);
      store_x(at, select(rest, solved, i == 0u));
    }
    storageBarrier();
  }
}

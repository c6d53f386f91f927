// Half a step of Householder's reduction to Hessenberg form. `forms` holds all matrices, then all Z.
//
// Turn 2k reflects the columns right of column k, and turn 2k + 1 the rows of the matrix and of Z.
// A team takes one such line. Neither turn changes column k, so every team works out the reflector
// from it; turn 2k + 2 clears it. Neighbouring invocations read neighbouring entries.
$include numbers.wgsl
$include teams.wgsl

const BOOST = ${"1099511627776.0" if real == "f32" else "2.5822498780869086e120"};  // 2^40 or 2^400: small entries' squares survive

fn run(group: u32) {
  let n = params.n;
  let k = load_turn(0u) / 2u;
  let on_rows = load_turn(0u) % 2u == 1u;
  let matrix = group / params.strips;
  let teams = THREADS / params.lanes;
  let team = select(thread % teams, thread / params.lanes, on_rows);
  let lane = select(thread / teams, thread % params.lanes, on_rows);
  let leader = select(team, team * params.lanes, on_rows);
  let stride = select(teams, 1u, on_rows);
  let column = matrix * n * n + k;
  let first_line = group % params.strips * teams + select(k + 1u, 0u, on_rows);
  let lines = select(n, 2u * n, on_rows);
  if (first_line >= lines) { return; }

  if (!on_rows && k > 0u && first_line == k + 1u) {
    for (var i = k + thread; i < n; i += THREADS) {
      store_forms(column + i * n - 1u, select(Number(), load_subdiagonal(matrix), i == k));
    }
  }

  let line = min(first_line + team, lines - 1u);
  let start = select(matrix * n * n + line, ((line / n * params.count + matrix) * n + line % n) * n, on_rows);
  let pitch = select(n, 1u, on_rows);
  var squares = 0.0;
  var products = Number();
  for (var i = k + 2u + lane; i < n; i += params.lanes) {
    let x = load_forms(column + i * n) * BOOST;
    squares += squared(x);
    products = plus_product(products, select(conjugate(x), x, on_rows), load_forms(start + i * pitch));
  }
  let head = load_forms(column + (k + 1u) * n) * BOOST;
  let leading = load_forms(start + (k + 1u) * pitch);
  let tail = real_part(team_sum(lift(squares), leader, stride));
  let product = team_sum(products, leader, stride);

  let radius = sqrt(tail + squared(head));
  let is_clear = tail < TINY;
  if (on_rows && first_line + thread == 0u) {
    store_subdiagonal(matrix, select(-phase(head) * radius, head, is_clear) / BOOST);
  }
  if (is_clear || first_line + team >= lines) { return; }

  // The reflector's vector is 1, and then the column's tail times `scale`.
  let reach = modulus(head) + radius;
  let scale = conjugate(phase(head)) / reach;
  let back = -plus_product(leading, select(conjugate(scale), scale, on_rows), product) * (reach / radius);
  if (lane == 0u) { store_forms(start + (k + 1u) * pitch, leading + back); }
  for (var i = k + 2u + lane; i < n; i += params.lanes) {
    let v = times(load_forms(column + i * n) * BOOST, scale);
    let at = start + i * pitch;
    store_forms(at, plus_product(load_forms(at), select(v, conjugate(v), on_rows), back));
  }
}

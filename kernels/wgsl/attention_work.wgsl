// Which rows, keys and columns a workgroup takes, and how it reads the operands and the mask.
$include attention_results.wgsl

const ROWS = ${tile[0]}u;
const KEYS = ${tile[1]}u;
const COLUMNS = ${tile[2]}u;

struct Work { at: Offsets_batch, row: u32, column: u32, split: u32, begin: u32, end: u32 }

// Late rows go first, since under a causal mask they take longest.
fn work_of(group: u32) -> Work {
  let row = (params.row_tiles - 1u - group % params.row_tiles) * ROWS;
  let problem = group / params.row_tiles / params.column_tiles;
  let split = problem / params.batches;
  var end = min((split + 1u) * params.span, params.keys);
  if (params.is_causal != 0u) { end = min(end, line_at(row + ROWS - 1u).position + 1u); }
  let column = group / params.row_tiles % params.column_tiles * COLUMNS;
  return Work(batch(problem % params.batches), row, column, split, split * params.span, end);
}

// Rows past the end repeat the last one, and are not stored.
fn line_at(row: u32) -> Offsets_line {
  return line(min(row, params.rows - 1u));
}

fn hidden() -> Number {
  return Number(bitcast<f32>(0xff800000u ^ params.zero));
}

fn bias_at(work: Work, row: Offsets_line, key: u32) -> Number {
  if (key >= work.end || (params.is_causal != 0u && key > row.position)) { return hidden(); }
  return ${"bias_of(load_mask(work.at.mask + row.mask + key * params.mask_step))" if has_mask else "Number(0)"};
}

fn masked(products: Quad, bias: Quad) -> Quad {
  return select(products * number_of(load_scale(0u)) + bias, bias, bias == Quad(hidden()));
}

// Four elements from `column` on, with zeros past the operand's edges.
fn query_quad(work: Work, row: Offsets_line, column: u32) -> Quad {
  let at = work.at.query + row.query + column * params.query_step;
  let raw = load_lanes_query(at, remaining(column, params.depth));
  return Quad(${", ".join("element_of(raw[%d])" % i for i in range(4))});
}

$for x, extent in (("key", "depth"), ("value", "width"))
fn ${x}_quad(work: Work, key: u32, column: u32) -> Quad {
  let at = work.at.${x} + key * params.${x}_row + column * params.${x}_step;
  let raw = load_lanes_${x}(at, select(0u, remaining(column, params.${extent}), key < work.end));
  return Quad(${", ".join("element_of(raw[%d])" % i for i in range(4))});
}
$end

fn store_work(work: Work, row: u32, column: u32, sums: Quad, top: Number, total: Number) {
  if (row < params.rows) {
    store_row(work.split * params.results + work.at.out + line(row).out, column, sums, top, total);
  }
}

$if has_mask
var<workgroup> last_seen: u32;

// Whether any invocation sees a key of the tile that starts at `key`. The first call must follow a
// barrier after `last_seen = 0`.
fn anyone_sees(key: u32, bias: Quad) -> bool {
  if (!all(bias == Quad(hidden()))) { last_seen = key + 1u; }
  return workgroupUniformLoad(&last_seen) == key + 1u;
}
$end

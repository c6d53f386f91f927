// Joins the running softmaxes that the splits of the keys have left, laid out [split][row].
//
// A workgroup takes 128 columns of one row. Each of its 8 teams joins every eighth split, four at a
// time so that their loads overlap, and the first team then joins the teams.
$include attention_results.wgsl

const TEAMS = THREADS / 32u;

struct Part { sums: Quad, top: Number, total: Number }

var<workgroup> of_teams: array<Part, THREADS>;

fn part_at(split: u32, row: u32, column: u32) -> Part {
  if (split >= params.splits) { return Part(Quad(), LOWEST, 0); }
  let at = split * params.results + row;
  let raw = load_lanes_parts(at * params.width + column, remaining(column, params.width));
  return Part(Quad(${", ".join("number_of(raw[%d])" % i for i in range(4))}),
              number_of(load_part_statistics(2u * at)), number_of(load_part_statistics(2u * at + 1u)));
}

fn joined(own: Part, a: Part, b: Part, c: Part, d: Part) -> Part {
  let top = max(own.top, max(max(a.top, b.top), max(c.top, d.top)));
  let fading = weights_of(Quad(own.top - top)).x;
  let w = weights_of(Quad(a.top, b.top, c.top, d.top) - top);
  return Part(own.sums * fading + a.sums * w.x + b.sums * w.y + c.sums * w.z + d.sums * w.w, top,
              own.total * fading + a.total * w.x + b.total * w.y + c.total * w.z + d.total * w.w);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let row = group_index(id) / params.column_tiles;
  if (row >= params.results) { return; }
  let column = group_index(id) % params.column_tiles * 128u + thread % 32u * 4u;
  var own = Part(Quad(), LOWEST, 0);
  for (var split = thread / 32u; split < params.splits; split += 4u * TEAMS) {
    own = joined(own, ${", ".join("part_at(split + %du * TEAMS, row, column)" % i for i in range(4))});
  }
  of_teams[thread] = own;
  workgroupBarrier();
  if (thread >= 32u) { return; }
  own = Part(Quad(), LOWEST, 0);
  for (var first = thread; first < THREADS; first += 128u) {
    own = joined(own, ${", ".join("of_teams[first + %du]" % (32 * i) for i in range(4))});
  }
  store_row(row, column, own.sums, own.top, own.total);
}

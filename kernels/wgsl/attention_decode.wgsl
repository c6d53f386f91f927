// Attention for a few queries, where the time is that of reading the keys and values once.
//
// A workgroup takes 4 rows, as the lanes of a vector, and tiles of 64 keys; it skips a tile that
// the mask hides. Four invocations share a key, and the first 64 turn the keys' scores into weights.
// For the values, the invocations form teams that each cover all the columns of a few keys. Every
// load of a tile is issued before any is used.
//
// Everything is summed in the working type, in sequence over at most 8,192 keys.
$include attention_work.wgsl

const QUADS = COLUMNS / 4u;  // in a query, key or value, with its padding
const TEAMS = THREADS / QUADS;

var<workgroup> queries: array<Quad, COLUMNS>;  // [lane of the quad][quad]
var<workgroup> partial: array<Quad, THREADS>;
var<workgroup> scores: array<Quad, KEYS>;
var<workgroup> weights: array<Quad, KEYS>;
var<workgroup> tile_top: Quad;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let work = work_of(group_index(id));
  if (work.split >= params.splits) { return; }
  let team = thread / QUADS;
  let column = thread % QUADS * 4u;
$for i in range(4)
  let row${i} = line_at(work.row + ${i}u);
  var sums${i} = Quad();
$end
  var top = Quad(LOWEST);
  var total = Quad();
  if (team == TEAMS - 1u) {
$for i in range(4)
    let q${i} = query_quad(work, row${i}, column);
$end
$for i, lane in enumerate("xyzw")
    queries[${i}u * QUADS + thread % QUADS] = Quad(q0.${lane}, q1.${lane}, q2.${lane}, q3.${lane});
$end
  }
$if has_mask
  last_seen = 0u;
$end
  workgroupBarrier();

  for (var key = work.begin; key < work.end; key += KEYS) {
    var bias = Quad(hidden());
    if (thread < KEYS) {
      bias = Quad(${", ".join("bias_at(work, row%d, key + thread)" % i for i in range(4))});
    }
$if has_mask
    if (!anyone_sees(key, bias)) { continue; }
$end
$for i in range(tile[2] // 16)
    let k${i} = key_quad(work, key + thread / 4u, ${16 * i}u + thread % 4u * 4u);
$end
$for i in range(tile[2] // 16)
    let v${i} = value_quad(work, key + ${i}u * TEAMS + team, column);
$end
    var products = Quad();
$for i, lane in [(i, lane) for i in range(tile[2] // 16) for lane in range(4)]
    products += queries[${lane}u * QUADS + ${4 * i}u + thread % 4u] * k${i}[${lane}];
$end
    partial[thread] = products;
    workgroupBarrier();
    if (thread < KEYS) {
      scores[thread] = masked(${" + ".join("partial[4u * thread + %du]" % i for i in range(4))}, bias);
    }
    workgroupBarrier();
    if (thread < KEYS) {
      var highest = top;
      for (var i = 0u; i < KEYS; i += 4u) {
        highest = max(highest, max(max(scores[i], scores[i + 1u]), max(scores[i + 2u], scores[i + 3u])));
      }
      weights[thread] = weights_of(scores[thread] - highest);
      if (thread == 0u) { tile_top = highest; }
    }
    workgroupBarrier();
    let fading = weights_of(top - tile_top);
    top = tile_top;
    total *= fading;
$for i in range(4)
    sums${i} *= fading[${i}];
$end
$for j in range(tile[2] // 16)
    let w${j} = weights[${j}u * TEAMS + team];
    total += w${j};
  $for i in range(4)
    sums${i} += w${j}[${i}] * v${j};
  $end
$end
  }

  // Team i adds up row i.
  if (column == 0u) { scores[team] = total; }
  var sums = Quad();
  total = Quad();
  for (var row = 0u; row < ROWS; row++) {
    partial[thread] = sums0;
    sums0 = sums1;
    sums1 = sums2;
    sums2 = sums3;
    workgroupBarrier();
    if (team == row) {
      for (var i = 0u; i < TEAMS; i += 2u) {
        sums += partial[i * QUADS + column / 4u] + partial[(i + 1u) * QUADS + column / 4u];
        total += scores[i] + scores[i + 1u];
      }
    }
    workgroupBarrier();
  }
  if (team < ROWS) { store_work(work, work.row + team, column, sums, top[team], total[team]); }
}

// Attention for any head size and strides, with a running softmax over tiles of 64 keys.
//
// A workgroup takes 64 rows. Invocation (x, y) of 16 x 16 keeps the scores of rows 4y to 4y + 3 for
// the keys x + 16j, and those rows' sums for 4 or 8 columns. Queries and keys pass through
// workgroup memory 16 elements deep, laid out [quad][row or key]; then weights and values do, 16
// keys at a time. A tile that the mask hides is skipped.
//
// Everything is summed in sequence in the working type, over at most 32,768 keys.
$include attention_work.wgsl

const PITCH = 66u;  // padded against bank conflicts
var<workgroup> left: array<Quad, 4u * PITCH>;
var<workgroup> right: array<Quad, ${max(4 * 66, 4 * tile[2])}>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let work = work_of(group_index(id));
  if (work.split >= params.splits) { return; }
  // Each 32 invocations cover 8 x 4, the shape that reads least workgroup memory.
  let x = thread / 32u % 2u * 8u + thread % 8u;
  let y = thread / 64u * 4u + thread / 8u % 4u;
  let fetched_row = line_at(work.row + thread / 4u);
$for i in range(4)
  let row${i} = line_at(work.row + 4u * y + ${i}u);
  $for quad in range(tile[2] // 64)
  var sums${i}_${quad} = Quad();
  $end
$end
  var top = Quad(LOWEST);
  var total = Quad();
$if has_mask
  last_seen = 0u;
  workgroupBarrier();
$end

  for (var key = work.begin; key < work.end; key += KEYS) {
$for j in range(4)
    let bias${j} = Quad(${", ".join("bias_at(work, row%d, key + x + %du)" % (i, 16 * j) for i in range(4))});
    var scores${j} = Quad();
$end
$if has_mask
    let flags = select(Quad(), bias0, ${" & ".join("(bias0 == bias%d)" % j for j in range(1, 4))});
    if (!anyone_sees(key, flags)) { continue; }
$end

    var next_query = query_quad(work, fetched_row, thread % 4u * 4u);
    var next_key = key_quad(work, key + thread / 4u, thread % 4u * 4u);
    for (var depth = 0u; depth < params.depth; depth += 16u) {
      left[thread % 4u * PITCH + thread / 4u] = next_query;
      right[thread % 4u * PITCH + thread / 4u] = next_key;
      workgroupBarrier();
      next_query = query_quad(work, fetched_row, depth + 16u + thread % 4u * 4u);
      next_key = key_quad(work, key + thread / 4u, depth + 16u + thread % 4u * 4u);
$for quad in range(4)
      {
  $for i in range(4)
        let q${i} = left[${quad}u * PITCH + 4u * y + ${i}u];
        let k${i} = right[${quad}u * PITCH + x + ${16 * i}u];
  $end
  $for j, lane in [(j, lane) for lane in "xyzw" for j in range(4)]
        scores${j} += Quad(q0.${lane}, q1.${lane}, q2.${lane}, q3.${lane}) * k${j}.${lane};
  $end
      }
$end
      workgroupBarrier();
    }

$for quad in range(tile[2] // 64)
    var next_value${quad} = value_quad(work, key + thread / 16u, work.column + ${64 * quad}u + thread % 16u * 4u);
$end
$for j in range(4)
    scores${j} = masked(scores${j}, bias${j});
$end
    let own = (x * 16u + (y ^ x)) % 256u;
    left[own] = max(max(scores0, scores1), max(scores2, scores3));
    workgroupBarrier();
    let old_top = top;
$for i in range(16)
    top = max(top, left[${16 * i}u + (y ^ ${i}u) % 16u]);
$end
    let fading = weights_of(old_top - top);
    total *= fading;
$for i, quad in [(i, quad) for i in range(4) for quad in range(tile[2] // 64)]
    sums${i}_${quad} *= fading[${i}];
$end
    workgroupBarrier();

    for (var first = key; first < min(key + KEYS, work.end); first += 16u) {
      left[own] = weights_of(scores0 - top);
      scores0 = scores1;
      scores1 = scores2;
      scores2 = scores3;
$for quad in range(tile[2] // 64)
      right[${256 * quad}u + thread] = next_value${quad};
$end
      workgroupBarrier();
      if (first + 16u < key + KEYS) {
$for quad in range(tile[2] // 64)
        next_value${quad} = value_quad(work, first + 16u + thread / 16u, work.column + ${64 * quad}u + thread % 16u * 4u);
$end
      }
$for j in range(16)
      {
        let weights = left[${16 * j}u + (y ^ ${j}u) % 16u];
        total += weights;
  $for quad in range(tile[2] // 64)
        let values${quad} = right[${256 * quad + 16 * j}u + x % 16u];
    $for i in range(4)
        sums${i}_${quad} += weights[${i}] * values${quad};
    $end
  $end
      }
$end
      workgroupBarrier();
    }
  }

$for i, quad in [(i, quad) for i in range(4) for quad in range(tile[2] // 64)]
  store_work(work, work.row + 4u * y + ${i}u, work.column + ${64 * quad}u + 4u * x, sums${i}_${quad}, top[${i}], total[${i}]);
$end
}

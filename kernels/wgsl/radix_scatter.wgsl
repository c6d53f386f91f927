// One pass of a stable radix sort, by one byte of the keys. `ends[line][tile][digit]` counts each
// digit up to the end of each tile. A workgroup orders one tile, and then stores each digit's
// elements side by side.
//
// What it orders are items, `rank << 20 | digit << 12 | slot`, by one half of the digit and then the
// other. Each thread counts its RUN neighbours in the nibbles of two words, and a prefix sum over
// all counts, two to a word, makes ranks of them. So it needs neither subgroups nor atomics.
$include interface.wgsl
$include counting.wgsl

const RUN = ${run}u;  // at most 15, and odd, which keeps the threads' runs in different banks
const TILE = THREADS * RUN;
const ROW = THREADS + THREADS / 32u;  // of counts, padded

var<workgroup> scratch: array<u32, ${max(threads * run, 2400)}>;  // items, or counts after the sum's words
var<workgroup> shifts: array<u32, 256>;  // from a rank in the tile to a place in the line

// Row r holds each thread's count of r in its low half, and of r + 8 in its high half.
fn counts_to_ranks(thread: u32) {
  let at = SUM_WORDS + thread * 8u + thread / 4u;
$for i in range(8)
  let count${i} = scratch[at + ${i}u];
$end
  let sums = sum_over_threads(thread, ${" + ".join("count%d" % i for i in range(8))});
  var rank = sums.before + (sums.total << 16u);
$for i in range(8)
  scratch[at + ${i}u] = rank;
  rank += count${i};
$end
}

fn order_items(thread: u32, shift: u32) {
  var low = 0u;
  var high = 0u;
$for i in range(run)
  var item${i} = scratch[thread * RUN + ${i}u] & 0xfffffu;
  {
    let nibble = (item${i} >> (shift - 2u)) & 28u;
    let is_high = (item${i} & (8u << shift)) != 0u;
    let counts = select(low, high, is_high);
    item${i} |= ((counts >> nibble) & 15u) << 20u;
    if (is_high) { high = counts + (1u << nibble); } else { low = counts + (1u << nibble); }
  }
$end
  workgroupBarrier();
  let column = SUM_WORDS + thread + thread / 32u;
$for i in range(8)
  scratch[column + ${i}u * ROW] = ((low >> ${4 * i}u) & 15u) | (((high >> ${4 * i}u) & 15u) << 16u);
$end
  workgroupBarrier();
  counts_to_ranks(thread);
  workgroupBarrier();
$for i in range(run)
  item${i} += (scratch[column + ((item${i} >> shift) & 7u) * ROW] >> ((item${i} >> (shift - 1u)) & 16u)) << 20u;
$end
  workgroupBarrier();
$for i in range(run)
  scratch[item${i} >> 20u] = item${i};
$end
  workgroupBarrier();
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let group = group_index(id);
  if (group >= params.groups) { return; }
  let tile = group % params.tiles;
  let start = group / params.tiles * params.length;
  let first = tile * TILE;
  let count = min(TILE, params.length - first);
$for i in range(run)
  let slot${i} = ${i * threads}u + thread;
  var raw${i} = load_x(start + first + min(slot${i}, count - 1u));
$end

  var earlier = 0u;
  if (tile > 0u) { earlier = load_ends((group - 1u) * 256u + thread); }
  let own = load_ends(group * 256u + thread) - earlier;
  let line_ends = (group - tile + params.tiles - 1u) * 256u;
  let in_line = load_ends(line_ends + thread);
  // A line with one digit, as in small integers' high bytes, is in order already.
  let is_mixed = load_ends(line_ends + digit_of(load_x(start), params.shift)) != params.length;
  shifts[thread] = start + earlier + sum_over_threads(thread, in_line - own).before;
  workgroupBarrier();

  // Padding has the highest digit, and so ranks last.
$for i in range(run)
  scratch[slot${i}] = (select(255u, digit_of(raw${i}, params.shift), slot${i} < count) << 12u) | slot${i};
$end
  workgroupBarrier();
  for (var shift = 12u; is_mixed && shift < 20u; shift += 4u) { order_items(thread, shift); }
$for i in range(run)
  let item${i} = scratch[slot${i}];
$end

$if indexed
  workgroupBarrier();
  if (params.shift > 0u) {
  $for i in range(run)
    scratch[slot${i}] = load_positions(start + first + min(slot${i}, count - 1u));
  $end
  }
  workgroupBarrier();
  $for i in range(run)
  if (slot${i} < count) {
    let slot = item${i} & 0xfffu;
    let position = select(first + slot, scratch[slot], params.shift > 0u);
    store_order(shifts[(item${i} >> 12u) & 255u] + slot${i}, ${"vec2(position, 0u)" if ports[-1].size == 8 else "position"});
  }
  $end
  if (params.keeps_values == 0u) { return; }
$end
$for word in [".x", ".y"] if ports[0].size == 8 else [""]
  workgroupBarrier();
  $for i in range(run)
  scratch[slot${i}] = raw${i}${word};
  $end
  workgroupBarrier();
  $for i in range(run)
  raw${i}${word} = scratch[item${i} & 0xfffu];
  $end
$end
$for i in range(run)
  if (slot${i} < count) { store_out(shifts[(item${i} >> 12u) & 255u] + slot${i}, raw${i}); }
$end
}

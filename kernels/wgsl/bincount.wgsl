// One pass of bincount over the bins from `first_bin`, into zeroed totals of WORDS words each. By
// `stage`, a total is a "count", the "scale" of a bin's weights, or their "sum" in fixed point. All
// are integers, so the order of the atomics does not change the result.
//
// Atomics on one address take turns, so an invocation holds the bin that leads a running majority
// vote to itself, and a group keeps the first LOCAL_BINS bins in its own memory.
$include interface.wgsl
$if stage != "count"
$include fixed_point.wgsl
$end

const WORDS = ${words if stage == "sum" else 1}u;
const LOCAL_BINS = 2048u / WORDS;

var<workgroup> data_local: array<atomic<u32>, LOCAL_BINS * WORDS>;

$for table in ("local", "totals")
fn merge_into_${table}(bin: u32, amount: vec4<u32>) {
  $if stage == "sum"
  var carry = 0u;
    $for word in range(words)
  {
    let part = amount[${word}] + carry;
    carry = u32(part < carry);
    if (part != 0u) { carry = u32(atomicAdd(&data_${table}[bin * WORDS + ${word}u], part) > ~part); }
  }
    $end
  $else
  if (amount.x != 0u) { ${"atomicAdd" if stage == "count" else "atomicMax"}(&data_${table}[bin], amount.x); }
  $end
}
$end

fn deposit(bin: u32, amount: vec4<u32>) {
  if (bin < LOCAL_BINS) { merge_into_local(bin, amount); } else { merge_into_totals(bin, amount); }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  // WGSL promises zeroed group memory, but wgpu-native leaves it as it was.
  for (var word = thread; word < LOCAL_BINS * WORDS; word += THREADS) {
    atomicStore(&data_local[word], 0u);
  }
  workgroupBarrier();

  var leader = 0u;
  var held = vec4(0u);
  var lead = 0u;
  let start = min(group_index(id) * params.span, params.count);
  let end = start + min(params.span, params.count - start);
  for (var at = start + thread; at < end; at += THREADS) {
    let bin = load_x(at * params.x_step)${".x" if ports[1].size == 8 else ""} - params.first_bin;
    if (bin >= params.bins) { continue; }
$if stage == "count"
    let amount = vec4(1u);
$else
    let term = weight(load_weights(at * params.weights_step));
    let amount = ${"to_fixed(term, load_scales(bin))" if stage == "sum" else "vec4(scale_of(term))"};
$end
    if (bin == leader) {
      held = ${dict(count="held + amount", scale="max(held, amount)", sum="add(held, amount)")[stage]};
      lead = min(lead + 1u, 8u);  // a low cap lets a new leader take over soon
    } else if (lead == 0u) {
      deposit(leader, held);
      leader = bin;
      held = amount;
    } else {
      deposit(bin, amount);
      lead--;
    }
  }
  deposit(leader, held);
  workgroupBarrier();

  for (var bin = thread; bin < min(LOCAL_BINS, params.bins); bin += THREADS) {
    var total = vec4(0u);
$for word in range(words if stage == "sum" else 1)
    total[${word}] = atomicLoad(&data_local[bin * WORDS + ${word}u]);
$end
    merge_into_totals(bin, total);
  }
}

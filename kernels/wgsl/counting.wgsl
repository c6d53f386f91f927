// A prefix sum over a workgroup of 256, in 16 rows of 16. It works in the first SUM_WORDS of the
// kernel's `scratch`, so a barrier must part it from any other use of those.
const SUM_WORDS = 16u * 17u;

struct Sums { before: u32, total: u32 }

fn sum_over_threads(thread: u32, value: u32) -> Sums {
  let row = thread / 16u;
  scratch[thread + row] = value;
  workgroupBarrier();
  if (thread < 16u) {
$for i in range(16)
    let value${i} = scratch[thread * 17u + ${i}u];
$end
    var sum = 0u;
$for i in range(16)
    scratch[thread * 17u + ${i}u] = sum;
    sum += value${i};
$end
    scratch[thread * 17u + 16u] = sum;
  }
  workgroupBarrier();
  var sums = Sums(0u, 0u);
$for i in range(16)
  sums.before = select(sums.before, sums.total, row == ${i}u);
  sums.total += scratch[${17 * i + 16}u];
$end
  sums.before += scratch[thread + row];
  return sums;
}

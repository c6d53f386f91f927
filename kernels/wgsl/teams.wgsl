// Sums within teams of `params.lanes` invocations, whose members lie `stride` apart from `leader`.
var<workgroup> shares: array<Number, THREADS>;

fn team_sum(share: Number, leader: u32, stride: u32) -> Number {
  workgroupBarrier();
  shares[thread] = share;
  workgroupBarrier();
  var total = Number();
  for (var lane = 0u; lane < params.lanes; lane++) { total += shares[leader + lane * stride]; }
  return total;
}

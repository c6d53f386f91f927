// The end of a scatter of single elements: each thread takes ROUNDS places of the target, THREADS
// apart, and fetches the value of the entry that won each, if any did. The target and the values
// may have any strides.
$include interface.cuh

constexpr int ROUNDS = ${rounds};

KERNEL(__launch_bounds__(THREADS)) {
  const Index first = (Index)blockIdx.x * (THREADS * ROUNDS) + threadIdx.x;
  Position tickets[ROUNDS];
  decltype(p.load_values(0)) values[ROUNDS];

  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round) {
    const Index place = first + round * THREADS;
    tickets[round] = place < p.count ? bit_cast<Position>(p.load_winners(place)) : 0;
  }
  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round)
    if (tickets[round]) values[round] = p.load_values(p.entries(tickets[round] - 1).values);
  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round)
    if (tickets[round]) p.store_out((first + round * THREADS) * p.step, values[round]);
}

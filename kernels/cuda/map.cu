// Elementwise: each thread applies `element` to ROUNDS chunks of LANES neighbouring results, and
// issues all its loads before the first use. Inputs may have any strides. The error is that of
// `element`.
$include interface.cuh

constexpr int LANES = ${lanes};
constexpr int ROUNDS = ${rounds};

KERNEL(__launch_bounds__(THREADS)) {
  allow_next_kernel();
  await_previous_kernel();
  const Index first = (Index)blockIdx.x * (THREADS * ROUNDS) + threadIdx.x;
  Index target[ROUNDS], valid[ROUNDS];
$for port in ports[1:]
  Params::Lanes_${port.name} ${port.name}[ROUNDS];
$end

  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round) {
    const Index chunk = first + round * THREADS;
    const auto at = p.walk(min(chunk, p.count - 1));
    target[round] = at.out;
    valid[round] = chunk < p.count ? p.inner - at.last * LANES : 0;
$for port in ports[1:]
    ${port.name}[round] = p.load_lanes_${port.name}(at.${port.name}, valid[round]);
$end
  }

  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round) {
    Params::Lanes_out results;
    #pragma unroll
    for (int i = 0; i < LANES; ++i)
      results[i] = element(${", ".join([port.name + "[round][i]" for port in ports[1:]] + ["(first + round * THREADS) * LANES + i"] * indexed)});
    p.store_lanes_out(target[round], valid[round], results);
  }
}

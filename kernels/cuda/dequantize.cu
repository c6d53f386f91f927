// Unpacks a quantized tensor, or the rows of it that `indices` names. Each thread takes ROUNDS
// chunks, issues all their loads first, and stores each chunk with one instruction. A value is the
// float32 product of its code and scale, rounded once to the result's dtype.
$include interface.cuh
$include weights.cuh

constexpr int ROUNDS = ${rounds};

KERNEL(__launch_bounds__(THREADS)) {
  const Index first = (Index)blockIdx.x * (THREADS * ROUNDS) + threadIdx.x;
  u32 codes[ROUNDS];
  f32 scales[ROUNDS];
  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round) {
    Position at = min(first + round * THREADS, p.chunks - 1) * LANES;
$if gathers
    const Position place = at / (Position)p.k;
    at += (clamped_row(p.load_indices(place), p.n - 1) - place) * p.k;
$end
    codes[round] = codes_at(p, at);
    scales[round] = scale_at(p, at);
  }
  stage_table(p);

  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round) {
    const Index chunk = first + round * THREADS;
    Params::Lanes_out values;
    #pragma unroll
    for (int i = 0; i < LANES; ++i) values[i] = encode(weight_of(p, codes[round], i, scales[round]));
    if (chunk < p.chunks) p.store_lanes_out(chunk * LANES, LANES, values);
  }
}

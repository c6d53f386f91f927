// A correlation with few channels in a group, such as a depthwise one, straight from memory.
//
// A thread makes four neighbouring pixels of one channel. Where the terms are split, neighbours take
// them in turn, so that they read together. Sums run in sequence in the working type, over at most
// 16,384 terms.
$include convolution_terms.cuh

KERNEL(__launch_bounds__(THREADS)) {
  allow_next_kernel();
  const Position index = (Position)blockIdx.x * THREADS + threadIdx.x, quad = index / (Position)p.splits;
  const Position split = index % (Position)p.splits, plane = quad / (Position)p.pixels;
  const Index group = plane / (Position)p.channels;
  await_previous_kernel();
  if (group >= p.groups) return;
  const auto own = channel_of(p, group, split, plane % (Position)p.channels);
  const auto first = pixel_of(p, group, quad % (Position)p.pixels);
  Number totals[4] = {};
  #pragma unroll 3
  for (Index position = split; position < p.terms; position += p.splits) {
    const auto by = p.term(position);
    const Number tap = element_of(p.load_taps(own.taps + by.taps));
    auto at = first;
    #pragma unroll
    for (int i = 0; i < 4; ++i, at.image += p.image_step, at.x += p.x_step)
      totals[i] = fma(tap, element_of(image_at(p, at, by, true)), totals[i]);
  }
  const Number bias = first_term(p, own, split);
  Params::Lanes_out results;
  #pragma unroll
  for (int i = 0; i < 4; ++i) results[i] = encode(totals[i] + bias);
  p.store_lanes_out(own.out + first.out, p.row_length - 4 * first.last, results);
}

// A correlation with few channels in a group, such as a depthwise one, straight from memory.
//
// A thread makes four neighbouring pixels of one channel. Where taps lie as far apart as pixels, a
// term is a run of four taps, which slide over seven elements of the image. Where the terms are split,
// neighbours take them in turn, so that they read together.
//
// Sums run in sequence in the working type, over at most 16,384 terms.
$include convolution_terms.cuh

constexpr int RUN = ${run}, SLIDE = ${slide}, BEHIND = SLIDE > 0 ? 0 : RUN - 1;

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
    Number window[RUN + 3];
    #pragma unroll
    for (int i = 0; i < RUN + 3; ++i) {
      auto at = first;
      at.image += (i - BEHIND) * p.image_step, at.x += (i - BEHIND) * p.x_step;
      window[i] = element_of(image_at(p, at, by, true));
    }
    #pragma unroll
    for (int k = 0; k < RUN; ++k) {
      if (k > 0 && RUN * by.last + k >= p.taps_length) continue;
      const Number tap = element_of(p.load_taps(own.taps + by.taps + k * p.taps_step));
      #pragma unroll
      for (int i = 0; i < 4; ++i) totals[i] = fma(tap, window[BEHIND + i + SLIDE * k], totals[i]);
    }
  }
  const Number bias = first_term(p, own, split);
  Params::Lanes_out results;
  #pragma unroll
  for (int i = 0; i < 4; ++i) results[i] = encode(totals[i] + bias);
  p.store_lanes_out(own.out + first.out, p.row_length - 4 * first.last, results);
}

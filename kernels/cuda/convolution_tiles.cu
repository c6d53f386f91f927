// A correlation as a tiled product of taps[channel, term] and windows[term, pixel], which are
// gathered as they are needed. Any float dtype and any strides.
//
// A block makes a tile of 64 or 128 each way. Thread (x, y) of 16 x 16 keeps the pixels x + 16i of
// the channels y + 16j. Per step of 16 terms, it fetches one term of each factor while the previous
// ones are multiplied from shared memory, laid out [term][thread][i or j].
//
// Sums run in sequence in the working type, over at most 16,384 terms; longer ones are split.
$include convolution_terms.cuh

constexpr int OWN_CHANNELS = CHANNELS / 16, OWN_PIXELS = PIXELS / 16;

// Where a thread's element lies in a row of a tile: each four are one load.
__device__ inline int slot(int thread, int i) { return i / 4 * 64 + 4 * thread + i % 4; }

KERNEL(__launch_bounds__(THREADS)) {
  __shared__ alignas(16) Number tile_taps[16][CHANNELS + 4];  // padded against bank conflicts
  __shared__ alignas(16) Number tile_image[16][PIXELS];
  allow_next_kernel();
  const Work work(p);
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  Offsets_pixel pixels[OWN_PIXELS];
  Index taps[OWN_CHANNELS];
  #pragma unroll
  for (int i = 0; i < OWN_PIXELS; ++i) pixels[i] = pixel_of(p, work.group, work.pixel + x + 16 * i);
  #pragma unroll
  for (int j = 0; j < OWN_CHANNELS; ++j) taps[j] = channel_of(p, work.group, 0, work.channel + y + 16 * j).taps;
  Number totals[OWN_CHANNELS][OWN_PIXELS] = {};
  await_previous_kernel();

  for (Index next = work.begin; next < work.end + 16; next += 16) {  // the first pass only fetches
    const auto of_image = p.term(next + y), of_taps = p.term(next + x);
    decltype(p.load_image(0)) image[OWN_PIXELS], weights[OWN_CHANNELS] = {};
    #pragma unroll
    for (int i = 0; i < OWN_PIXELS; ++i) image[i] = image_at(p, pixels[i], of_image, next + y < work.end);
    #pragma unroll
    for (int j = 0; j < OWN_CHANNELS; ++j)
      if (next + x < work.end) weights[j] = p.load_taps(taps[j] + of_taps.taps);
    if (next > work.begin) {
      #pragma unroll 8
      for (int k = 0; k < 16; ++k) {
        #pragma unroll
        for (int j = 0; j < OWN_CHANNELS; ++j) {
          #pragma unroll
          for (int i = 0; i < OWN_PIXELS; ++i)
            totals[j][i] = fma(tile_taps[k][slot(y, j)], tile_image[k][slot(x, i)], totals[j][i]);
        }
      }
    }
    __syncthreads();
    #pragma unroll
    for (int i = 0; i < OWN_PIXELS; ++i) tile_image[y][slot(x, i)] = element_of(image[i]);
    #pragma unroll
    for (int j = 0; j < OWN_CHANNELS; ++j) tile_taps[x][slot(y, j)] = element_of(weights[j]);
    __syncthreads();
  }

  #pragma unroll
  for (int j = 0; j < OWN_CHANNELS; ++j) {
    if (work.channel + y + 16 * j >= p.channels) return;
    const auto at = channel_of(p, work.group, work.split, work.channel + y + 16 * j);
    const Number bias = first_term(p, at, work.split);
    #pragma unroll
    for (int i = 0; i < OWN_PIXELS; ++i)
      if (work.pixel + x + 16 * i < p.pixels) p.store_out(at.out + pixels[i].out, encode(totals[j][i] + bias));
  }
}

// A correlation of 16-bit floats on the tensor cores: taps[channel, term] times windows[pixel, term].
//
// Both factors have the summed channels contiguous, so a term here is a chunk of 8 of them: one
// asynchronous copy, which gives zeros in the padding. A ring of stages in shared memory holds 8
// terms each. A warpgroup keeps 64 channels of the tile. The results pass through shared
// memory, so that they leave in runs of pixels.
//
// Sums are float32, over at most 16,384 products before they are split.
$include convolution_terms.cuh
$include half_products.cuh

constexpr int STAGES = ${stages}, LANES = ${ports[0].lanes};
constexpr int PASS = THREADS / 8;  // rows of a panel that the block copies at once
constexpr int TAPS_BYTES = CHANNELS * PANEL_ROW_BYTES, STAGE_BYTES = TAPS_BYTES + PIXELS * PANEL_ROW_BYTES;

using Stored = Params::Stored_out;
using Run = Bits<LANES * sizeof(Stored)>::type;

__device__ inline void store_tile(const Params& p, const Work& work, const f32 (&sums)[PIXELS / 2], u32 memory) {
  constexpr int PITCH = PIXELS + 8, RUNS = PIXELS / LANES;  // padded against bank conflicts
  __shared__ Index offsets[CHANNELS];
  Stored* const tile = static_cast<Stored*>(__cvta_shared_to_generic(memory));
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  #pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int channel = warp * 16 + 8 * half + lane / 4;
    const auto at = channel_of(p, work.group, work.split, work.channel + channel);
    const f32 bias = first_term(p, at, work.split);
    offsets[channel] = at.out;
    Stored* const row = tile + channel * PITCH + lane % 4 * 2;
    #pragma unroll
    for (int i = 0; i < PIXELS / 8; ++i) {
      const f32 low = sums[4 * i + 2 * half] + bias, high = sums[4 * i + 2 * half + 1] + bias;
      if (sizeof(Stored) == 2) *reinterpret_cast<u32*>(row + 8 * i) = pair_of(low, high);
      else *reinterpret_cast<float2*>(row + 8 * i) = {low, high};
    }
  }
  __syncthreads();
  const int pixel = threadIdx.x % RUNS * LANES;
  if (work.pixel + pixel >= p.pixels) return;
  Stored* const out = p.out + p.pixel(work.pixel + pixel).out;
  #pragma unroll 8
  for (int channel = threadIdx.x / RUNS; channel < CHANNELS; channel += THREADS / RUNS)
    if (work.channel + channel < p.channels)
      *reinterpret_cast<Run*>(out + offsets[channel]) = *reinterpret_cast<const Run*>(tile + channel * PITCH + pixel);
}

KERNEL(__launch_bounds__(THREADS, ${resident})) {
  extern __shared__ u8 shared[];
  const u32 memory = (shared_address(shared) + 1023) & ~1023u;  // the swizzle repeats at 1,024
  // The shuffle tells the compiler that this is uniform, which keeps descriptors out of registers.
  const u32 own_taps = memory + __shfl_sync(0xffffffff, threadIdx.x / 128, 0) * 64 * PANEL_ROW_BYTES;
  allow_next_kernel();
  const Work work(p);
  const int row = threadIdx.x / 8, chunk = threadIdx.x % 8;
  Index taps[CHANNELS / PASS];
  Offsets_pixel pixels[PIXELS / PASS];
  #pragma unroll
  for (int i = 0; i < CHANNELS / PASS; ++i) taps[i] = channel_of(p, work.group, 0, work.channel + row + i * PASS).taps;
  #pragma unroll
  for (int i = 0; i < PIXELS / PASS; ++i) pixels[i] = pixel_of(p, work.group, work.pixel + row + i * PASS);

  const auto fetch = [&](Index first, u32 stage) {
    if (first < work.end) {
      const auto by = p.term(first + chunk);
      const int bytes = first + chunk < work.end ? 2 * min(p.depth - 8 * by.last, (Index)8) : 0;
      const u32 target = chunk_at(memory + stage * STAGE_BYTES, row, chunk);
      #pragma unroll
      for (int i = 0; i < PIXELS / PASS; ++i)
        copy_async(target + TAPS_BYTES + i * PASS * PANEL_ROW_BYTES, p.image + (pixels[i].image + by.image),
                   is_inside(p, pixels[i], by) ? bytes : 0);
      #pragma unroll
      for (int i = 0; i < CHANNELS / PASS; ++i)
        copy_async(target + i * PASS * PANEL_ROW_BYTES, p.taps + (taps[i] + by.taps), bytes);
    }
    commit_copies();
  };

  f32 sums[PIXELS / 2] = {};
  await_previous_kernel();
  #pragma unroll
  for (int stage = 0; stage < STAGES - 1; ++stage) fetch(work.begin + 8 * stage, stage);
  u32 stage = 0, refilled = STAGES - 1;
  #pragma unroll 1
  for (Index first = work.begin; first < work.end; first += 8) {
    await_copies<STAGES - 2>();
    share_copies();
    pin(sums);
    begin_products();
    multiply_panels(sums, own_taps + stage * STAGE_BYTES, memory + TAPS_BYTES + stage * STAGE_BYTES, true);
    commit_products();
    fetch(first + 8 * (STAGES - 1), refilled);
    await_products(sums);
    refilled = stage;
    stage = stage + 1 == STAGES ? 0 : stage + 1;
  }
  __syncthreads();
  store_tile(p, work, sums, memory);
}

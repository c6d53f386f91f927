// Fills a dense result from a stream of 32-bit halves, WIDTH for each element.
//
// For a tile, each thread makes one block of eight halves. The stream may stand anywhere in its
// first block, so the halves pass through shared memory, and every store is an aligned pack
// whatever was drawn before. A tile yields all its blocks but one. The error is that of `element`.
$include interface.cuh

constexpr int WIDTH = ${width};
constexpr int LANES = ${lanes};
constexpr int ELEMENTS = (THREADS - 1) * 8 / WIDTH;  // of a tile

__shared__ u32 halves[8][THREADS + 4];  // padded, so that rows 4 apart use other banks

__device__ __forceinline__ void fill(const Params& p, const u32x4 s0) {
  const u32x4 place = p.load_state(4);  // USED, HAS_HALF, HALF
  const u32 pending = WIDTH == 1 ? place.y : 0, skipped = 2 * place.x - pending;
$if counting
  const u32x4 s1 = p.load_state(1), s2 = p.load_state(2), s3 = p.load_state(3);
$end
  const Index first = blockIdx.x * p.share, end = min(first + p.share, p.tiles);
  #pragma unroll 1
  for (Index tile = first; tile < end; ++tile) {
    const Index number = tile * (THREADS - 1) + threadIdx.x;
$if counting
    const auto [low, high] = block((u32)number, (u64)(Position)number >> 32, s0, s1, s2, s3);
$else
    const u32x4 low = p.load_words(2 * number), high = p.load_words(2 * number + 1);
$end
    __syncthreads();
$for row, half in enumerate(vector + "." + part for vector in ("low", "high") for part in "xyzw")
    halves[${row}][threadIdx.x] = ${half};
$end
    if (number == 0 && pending) halves[skipped][0] = place.z;
    __syncthreads();

    const int count = min(p.count - tile * ELEMENTS, (Index)ELEMENTS);
    #pragma unroll ${2 if lanes > 1 else 1}
    for (int round = 0; round * THREADS * LANES < ELEMENTS; ++round) {
      const int start = (round * THREADS + threadIdx.x) * LANES;
      if (start >= count) break;
      Params::Lanes_out results;
      #pragma unroll
      for (int i = 0; i < LANES; ++i) {
        const u32 at = (threadIdx.x * LANES + i) * WIDTH + skipped;
        const u32* half = &halves[at % 8][at / 8 + round * (THREADS * LANES * WIDTH / 8)];
        results[i] = element(*half, WIDTH == 2 ? half[THREADS + 4] : 0, p.loc, p.scale);
      }
      p.store_lanes_out(tile * ELEMENTS + start, count - start, results);
    }
  }
}

KERNEL(__launch_bounds__(THREADS)) {
  u32x4 s0 = p.load_state(0);
$if counting
  // Told that the counter's low word cannot carry, the compiler moves what depends on the other
  // words alone out of the loop: a tenth of Philox.
  if (s0.y >> 31) return fill(p, s0);
  s0.y &= 0x7fffffff;
$end
  fill(p, s0);
}

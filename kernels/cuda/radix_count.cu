// Adds to `counts[line][pass][digit]` how often each byte of the keys occurs, for all passes of a
// radix sort at once.
$include interface.cuh
$include histogram.cuh

constexpr int PASSES = ${ports[1].size};

KERNEL(__launch_bounds__(THREADS)) {
  count_span<PASSES * 256>(p, PASSES * 256, [](u32* counts, Raw raw, bool is_valid) {
    if (!is_valid) return;
    #pragma unroll
    for (int pass = 0; pass < PASSES; ++pass)
      atomicAdd(&counts[pass * 256 + digit_of(raw, 8 * pass)], 1);
  });
}

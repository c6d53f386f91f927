// A step of a radix select. Of a line's keys that start with the bits decided so far, it adds to
// `counts[line][bin]` how often each next digit occurs.
$include interface.cuh
$include histogram.cuh

KERNEL(__launch_bounds__(THREADS)) {
  const u32x4 bound = p.load_bounds(own_line(p));
  count_span<${most_bins}>(p, p.bins, [&](u32* counts, Raw raw, bool is_valid) {
    const u32 bin = bin_of(raw, bound, p.shift);
    if (bin < (u32)p.bins && is_valid) atomicAdd(&counts[bin], 1);
  });
}

// A scaled row-major copy of half spectra of [planes, rows, columns], of any strides. Column 0 and
// the `middle` one hold both a frequency and its negative, so there each term becomes the mean of
// itself and the conjugate of its mirror image. That drops what would make the inverse complex.
// A thread takes ROUNDS terms, THREADS apart. The error is at most two roundings.
$include interface.cuh

using Real = ${name_of(real)};
struct Complex { Real re, im; };
constexpr int ROUNDS = ${rounds};

__device__ inline Complex term(const Params& p, Position position) {
  return bit_cast<Complex>(p.load_x(p.walk(position).x));
}

KERNEL(__launch_bounds__(THREADS)) {
  const Index first = (Index)blockIdx.x * (THREADS * ROUNDS) + threadIdx.x;
  const Position columns = p.columns, rows = p.rows, planes = p.planes;
  const Real scale = bit_cast<Real>(p.scale);
  Complex terms[ROUNDS];
  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round)
    terms[round] = term(p, min(first + round * THREADS, p.count - 1));

  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round) {
    const Position position = first + round * THREADS, column = position % columns;
    if (position >= (Position)p.count) return;
    Complex z = terms[round];
    if (column == 0 || column == (Position)p.middle) {
      const Position line = position / columns, row = line % rows, plane = line / rows % planes;
      const Position mirror = line - (plane * rows + row) + (planes - plane) % planes * rows + (rows - row) % rows;
      const Complex other = term(p, mirror * columns + column);
      z = mirror == line ? Complex{z.re, 0} : Complex{z.re / 2 + other.re / 2, z.im / 2 - other.im / 2};
    }
    p.store_out(position, bit_cast<decltype(p.load_x(0))>(Complex{z.re * scale, z.im * scale}));
  }
}

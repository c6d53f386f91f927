// The end of every low-precision product, in float32 and rounded once:
// activate((sum * scale_a) * scale_b + bias) + residual.
//
// Kernels multiply `lhs` (p.rows x K) by `rhs` (p.columns x K), both with K contiguous. They are A
// and B, or if SWAPPED B and A, so that the short side of a thin product is always `rhs`.
// A kernel that covers only part of K has no factors, and stores float32 sums for sum_splits.cu.

constexpr bool SWAPPED = ${int(swapped)};
constexpr int OUT_BYTES = sizeof(Params::Stored_out);

struct Epilogue {
  const Params& p;
  Offsets_batch at;
  Index split;
$for x, by_row, by_column in factors
  $if not (by_row or by_column)
  f32 ${x} = value_${x}(p.load_${x}(at.${x}));  // one value for the whole matrix
  $end
$end

  // Positions past the edge get the edge's factors; their results are never stored.
  __device__ f32 scaled(f32 sum, int row, int column) const {
    row = min(row, (int)p.rows - 1), column = min(column, (int)p.columns - 1);
    const Index m = SWAPPED ? column : row, n = SWAPPED ? row : column;
$for x, by_row, by_column in factors
  $if by_row or by_column
    const f32 ${x} = value_${x}(p.load_${x}(at.${x}${" + m * p.%s_row" % x if by_row else ""}${["", " + n", " + n * p.%s_column" % x][by_column]}));
  $end
$end
$for x in epilogue
    ${"sum = activate(sum)" if x == "activation" else "sum %s= %s" % ("*" if "scale" in x else "+", x)};
$end
    return sum;
  }

  __device__ Index offset(int row, int column) const {
    const Index m = SWAPPED ? column : row, n = SWAPPED ? row : column;
    return split * p.batches * p.m * p.n + at.out + m * p.n + n;
  }

  __device__ void store(f32 sum, int row, int column) const {
    if (row < p.rows && column < p.columns)
      p.store_out(offset(row, column), encode(scaled(sum, row, column)));
  }

  using Pair = Bits<2 * OUT_BYTES>::type;

  // The result at a place, and the one after it in memory.
  __device__ Pair pair(f32 left, f32 right, int row, int column) const {
    left = scaled(left, row, column), right = scaled(right, row + SWAPPED, column + !SWAPPED);
$if ports[0].size == 4
    return {bit_cast<u32>(left), bit_cast<u32>(right)};
$else
    u32 both;
    asm("cvt.rn.${"bf16x2" if ports[0].dtype.name == "bfloat16" else "f16x2"}.f32 %0, %1, %2;" : "=r"(both) : "f"(right), "f"(left));
    return both;
$end
  }

  // The same two, of which the first is at an even place in its row of the result.
  __device__ void store_neighbours(f32 left, f32 right, int row, int column) const {
$if even_n
    if (row < p.rows && column < p.columns)
      *reinterpret_cast<Pair*>(p.out + offset(row, column)) = pair(left, right, row, column);
$else
    store(left, row, column);
    store(right, row + SWAPPED, column + !SWAPPED);
$end
  }

  // Two neighbouring columns, of which the first is even.
  __device__ void store_pair(f32 left, f32 right, int row, int column) const {
    if (!SWAPPED) return store_neighbours(left, right, row, column);
    store(left, row, column);
    store(right, row, column + 1);
  }
};

// One unit of work: a tile of one matrix, over one part of K.
struct Work {
  u32 matrix, split, row_tile, column_tile;
  int k_begin, k_end;

  // Tiles go down bands of BAND row tiles, so that those in flight share operands in L2.
  __device__ Work(const Params& p, u32 item) {
    constexpr u32 BAND = 8;
    const u32 tiles = p.row_tiles * p.column_tiles, per_band = BAND * (u32)p.column_tiles;
    const u32 tile = item % tiles, first = tile / per_band * BAND;
    const u32 height = min(BAND, (u32)p.row_tiles - first);
    row_tile = first + tile % per_band % height;
    column_tile = tile % per_band / height;
    matrix = item / tiles % (u32)p.batches;
    split = item / tiles / (u32)p.batches;
    k_begin = split * p.span;
    k_end = min(k_begin + p.span, p.k);
  }
};

// Which rows, keys and columns a block takes, and how it reads the operands and the mask.
$include attention_results.cuh

constexpr int ROWS = ${tile[0]}, KEYS = ${tile[1]}, COLUMNS = ${tile[2]};
constexpr bool HAS_MASK = ${int(has_mask)};
#define HIDDEN ((Number)bit_cast<f32>(0xff800000u))

struct alignas(16) Quad : Lanes<Number, 4> {};

struct Work {
  const Params& p;
  Offsets_batch at;
  Index row, column, split, begin, end;

  // Late rows go first, since under a causal mask they take longest.
  __device__ Work(const Params& p) : p(p) {
    const u32 rest = blockIdx.x / (u32)p.row_tiles, problem = rest / (u32)p.column_tiles;
    row = (p.row_tiles - 1 - blockIdx.x % (u32)p.row_tiles) * ROWS;
    column = rest % (u32)p.column_tiles * COLUMNS;
    at = p.batch(problem % (u32)p.batches);
    split = problem / (u32)p.batches;
    begin = split * p.span;
    end = min(begin + p.span, p.keys);
    if (p.is_causal) end = min(end, line(ROWS - 1).position + 1);
  }

  // Rows past the end repeat the last one, and are not stored.
  __device__ Offsets_line line(int index) const { return p.line(min(row + index, p.rows - 1)); }

  // The first key that a row does not see, whatever the mask says.
  __device__ Index limit(const Offsets_line& line) const {
    return p.is_causal ? min(end, line.position + 1) : end;
  }

  __device__ Number bias(const Offsets_line& line, Index key) const {
    if (key >= limit(line)) return HIDDEN;
    return ${"bias_of(p.load_mask(at.mask + line.mask + key * p.mask_step))" if has_mask else "0"};
  }

  __device__ Number masked(Number product, Number bias) const {
    return bias == HIDDEN ? HIDDEN : product * number_of(p.scale) + bias;
  }

  // Four raw elements from `first` on, with zeros past the operand's edges.
  __device__ auto query_quad(const Offsets_line& line, Index first) const {
    return p.load_lanes_query(at.query + line.query + first * p.query_step, p.depth - first);
  }

$for x, extent in (("key", "depth"), ("value", "width"))
  __device__ auto ${x}_quad(Index key, Index first) const {
    return p.load_lanes_${x}(at.${x} + key * p.${x}_row + first * p.${x}_step, key < end ? p.${extent} - first : 0);
  }
$end

  __device__ Index result_row(const Offsets_line& line) const {
    return split * p.results + at.out + line.out;
  }
};

template <class Raw>
__device__ inline Quad decoded(const Raw& raw) {
  Quad quad;
  #pragma unroll
  for (int i = 0; i < 4; ++i) quad[i] = element_of(raw[i]);
  return quad;
}

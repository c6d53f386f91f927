// Blockwise FP8: both operands have a float32 scale for each 128 values of k, which multiplies the
// tensor cores' sum over them. The input has one for each row, and the weight one for each
// `block_lines` rows, a multiple of 128.
//
// A thread needs the scales of its ROWS rows, which lie 8 apart, and of its COLUMNS columns. Where
// `rhs` is the weight, a column here stands for 128; otherwise they are pairs that lie 8 apart.
// Four lanes that share a row or a column each load one of four stages, four stages ahead: loads
// take cycles of shared memory from the tensor cores.

template <int ROWS, int COLUMNS>
struct BlockScales {
$if blockwise
  struct Loaded { f32 row[ROWS], column[COLUMNS]; };
  struct Factors {
    f32 of[ROWS][COLUMNS];
    __device__ void add(f32& total, f32 sum, int i, int j) const { total = fmaf(sum, of[i][j], total); }
  };

  u32 row_start[ROWS], column_start[COLUMNS], block;
  Loaded current, next;
  Factors products;  // of `current`, unless SWAPPED: then a lane's row and column are of different stages

  __device__ BlockScales(const Params& p, int first_row, int first_column, int k) : block((u32)k / 128) {
    const u32 pitch = (p.k + 127) / 128;
    #pragma unroll
    for (int i = 0; i < ROWS; ++i)
      row_start[i] = min(first_row + 8 * i, (int)p.rows - 1) / (SWAPPED ? (u32)p.block_lines : 1) * pitch;
    #pragma unroll
    for (int i = 0; i < COLUMNS; ++i) {
      const int at = min(first_column + (SWAPPED ? i / 2 * 8 + i % 2 : 128 * i), (int)p.columns - 1);
      column_start[i] = at / (SWAPPED ? 1 : (u32)p.block_lines) * pitch;
    }
    if (SWAPPED) warm(p);
    load(p, block);
  }

  __device__ static u32 last_block(const Params& p) { return ((u32)p.k - 1) / 128; }

  // A thin product cannot afford a miss in mid-stream, behind all of its weights. So the lanes that
  // share a row or a column bring its next scales into L1 at the start, a sector each.
  __device__ void warm(const Params& p) {
    const u32 lane = threadIdx.x % 32, zero = p.k >> 62;
    #pragma unroll
    for (int i = 0; i < ROWS; ++i)
      row_start[i] += zero & p.load_lhs_scales(row_start[i] + min(block + lane % 4 * 8, last_block(p)));
    #pragma unroll
    for (int i = 0; i < COLUMNS; ++i)
      column_start[i] += zero & p.load_rhs_scales(column_start[i] + min(block + lane / 4 * 8, last_block(p)));
  }

  __device__ void load(const Params& p, u32 first) {
    const u32 of_rows = min(first + threadIdx.x % 4, last_block(p));
    const u32 of_columns = SWAPPED ? min(first + threadIdx.x / 4 % 4, last_block(p)) : of_rows;
    #pragma unroll
    for (int i = 0; i < ROWS; ++i) next.row[i] = bit_cast<f32>(p.load_lhs_scales(row_start[i] + of_rows));
    #pragma unroll
    for (int i = 0; i < COLUMNS; ++i) next.column[i] = bit_cast<f32>(p.load_rhs_scales(column_start[i] + of_columns));
  }

  // Those of the next stage, which is the `turn`th of its four.
  __device__ Factors advance(const Params& p, int turn) {
    if (turn == 0) {
      current = next;
      #pragma unroll
      for (int i = 0; i < ROWS * COLUMNS; ++i)
        products.of[i / COLUMNS][i % COLUMNS] = next.row[i / COLUMNS] * next.column[i % COLUMNS];
      load(p, block += 4);
    }
    Factors factors;
    Loaded shared;
    #pragma unroll
    for (int i = 0; i < ROWS * SWAPPED; ++i) shared.row[i] = __shfl_sync(0xffffffff, current.row[i], turn, 4);
    #pragma unroll
    for (int j = 0; j < COLUMNS * SWAPPED; ++j)
      shared.column[j] = __shfl_sync(0xffffffff, current.column[j], 4 * turn + threadIdx.x % 4);
    #pragma unroll
    for (int at = 0; at < ROWS * COLUMNS; ++at) {
      const int i = at / COLUMNS, j = at % COLUMNS;
      factors.of[i][j] = SWAPPED ? shared.row[i] * shared.column[j] : __shfl_sync(0xffffffff, products.of[i][j], turn, 4);
    }
    return factors;
  }
$else
  struct Factors { __device__ void add(f32& total, f32 sum, int, int) const { total += sum; } };
  __device__ BlockScales(const Params&, int, int, int) {}
  __device__ Factors advance(const Params&, int) { return {}; }
$end
};

// Elementwise, where the inputs are contiguous along one axis ("columns") and the result along
// another ("rows"). A thread computes LANES x LANES blocks and turns each in registers; a tile of
// SIDE x SIDE blocks is then turned in shared memory, so that loads and stores both coalesce.
$include interface.cuh

constexpr int LANES = ${lanes};
constexpr int SIDE = ${side};
constexpr int ROUNDS = SIDE * SIDE / THREADS;

struct alignas(sizeof(Params::Stored_out) * LANES) Run { Params::Stored_out lane[LANES]; };

KERNEL(__launch_bounds__(THREADS)) {
  __shared__ Run tile[LANES][SIDE][SIDE + 1];
  const Position tiles = p.row_tiles * p.column_tiles, position = blockIdx.x % tiles;
  const auto at = p.batch(blockIdx.x / tiles);
  const Index first_row = position / (Position)p.column_tiles * (SIDE * LANES);
  const Index first_column = position % (Position)p.column_tiles * (SIDE * LANES);
  const int x = threadIdx.x % SIDE;
  allow_next_kernel();
  await_previous_kernel();

$for port in ports[1:]
  Params::Lanes_${port.name} ${port.name}[ROUNDS][LANES];
$end
  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round) {
    const int y = threadIdx.x / SIDE + round * (THREADS / SIDE);
    #pragma unroll
    for (int i = 0; i < LANES; ++i) {
      const Index row = first_row + y * LANES + i, column = first_column + x * LANES;
      const Index valid = row < p.rows ? p.columns - column : 0;
$for x in [port.name for port in ports[1:]]
      ${x}[round][i] = p.load_lanes_${x}(at.${x} + row * p.${x}_row + column * p.${x}_step, valid);
$end
    }
  }

  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round) {
    #pragma unroll
    for (int j = 0; j < LANES; ++j) {
      Run run;
      #pragma unroll
      for (int i = 0; i < LANES; ++i)
        run.lane[i] = element(${", ".join(port.name + "[round][i][j]" for port in ports[1:])});
      tile[j][x][threadIdx.x / SIDE + round * (THREADS / SIDE)] = run;
    }
  }
  __syncthreads();

  #pragma unroll
  for (int round = 0; round < ROUNDS; ++round) {
    const int y = threadIdx.x / SIDE + round * (THREADS / SIDE);
    #pragma unroll
    for (int j = 0; j < LANES; ++j) {
      const Index row = first_row + x * LANES, column = first_column + y * LANES + j;
      const Run run = tile[j][y][x];
      Params::Lanes_out results;
      #pragma unroll
      for (int i = 0; i < LANES; ++i) results[i] = run.lane[i];
      const Index valid = column < p.columns ? p.rows - row : 0;
      p.store_lanes_out(at.out + column * p.out_column + row * p.out_step, valid, results);
    }
  }
}

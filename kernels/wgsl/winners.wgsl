// The table of the last entry that names each position. A cell holds that entry plus 1, or 0.
// Either each position has its own cell, or the table is `hashed`, at most half full, and probed
// linearly. It starts where its buffer does.

$if hashed
fn first_cell(position: u32) -> u32 {
  var mixed = position * 0x9e3779b1u;
  mixed = (mixed ^ (mixed >> 16u)) * 0x9e3779b1u;
  return (mixed ^ (mixed >> 16u)) & params.last_cell;
}

fn claim(position: u32, ticket: u32) {
  var cell = first_cell(position);
  loop {
    let attempt = atomicCompareExchangeWeak(&data_winners[cell], 0u, ticket);
    if (attempt.exchanged) { break; }
    if (attempt.old_value != 0u) {  // a weak exchange may also fail for no reason
      if (load_positions(attempt.old_value - 1u) == position) {
        atomicMax(&data_winners[cell], ticket);
        break;
      }
      cell = (cell + 1u) & params.last_cell;
    }
  }
}

fn winner(position: u32) -> u32 {
  var cell = first_cell(position);
  var holder = atomicLoad(&data_winners[cell]);
  while (holder != 0u && load_positions(holder - 1u) != position) {
    cell = (cell + 1u) & params.last_cell;
    holder = atomicLoad(&data_winners[cell]);
  }
  return holder;
}
$else
fn claim(position: u32, ticket: u32) {
  atomicMax(&data_winners[position], ticket);
}

fn winner(position: u32) -> u32 {
  return atomicLoad(&data_winners[position]);
}
$end

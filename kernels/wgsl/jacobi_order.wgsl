// The round-robin tournament by which Jacobi's method visits all pairs, of indices or of blocks.
struct Meeting { low: u32, high: u32 }

// Who meets at a table, in one of the `2 tables - 1` stages.
fn meeting(table: u32, stage: u32, tables: u32) -> Meeting {
  let last = 2u * tables - 1u;
  let ahead = stage + table;
  let behind = stage + last - table;
  let a = select(ahead, ahead - last, ahead >= last);
  let b = select(select(behind, behind - last, behind >= last), last, table == 0u);
  return Meeting(min(a, b), max(a, b));
}

// The matrix's index for a position in the tile of two blocks.
fn index_in(blocks: Meeting, position: u32, half: u32) -> u32 {
  return select(blocks.high * half - half, blocks.low * half, position < half) + position;
}

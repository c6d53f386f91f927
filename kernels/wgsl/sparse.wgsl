// What the sparse products share. Every index that is read from memory is clamped before its use.
alias State = ${name_of(state)};

fn index_of(raw: ${"vec2<u32>" if long_indices else "u32"}, most: u32) -> u32 {
  return min(raw${".x" if long_indices else ""}, most);
}

fn rounded(sum: State) -> ${name_of(ports[0].type)} {
  return finish(sum, ${"vec2(0u)" if long_sums else "0u"});
}

var<workgroup> sums: array<State, THREADS>;

// For its first member, the sum over a team of invocations that lie `spacing` apart.
fn team_sum(own: State, thread: u32, team: u32, spacing: u32) -> State {
  var sum = own;
  for (var half = team / 2u; half > 0u; half /= 2u) {
    sums[thread] = sum;
    workgroupBarrier();
    if (thread / spacing % team < half) { sum = combine(sum, sums[thread + half * spacing]); }
    workgroupBarrier();
  }
  return sum;
}

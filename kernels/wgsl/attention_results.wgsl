// The running softmax that all attention kernels keep for a row: its top score, the total of the
// weights exp(score - top), and the sum of the values under those weights. A hidden key scores -inf.
// The top starts at the lowest finite number, so a row that sees no key has a total of 0.
$include interface.wgsl

alias Number = ${number};
alias Quad = vec4<Number>;
const LOWEST = ${"-1.7976931348623157e308lf" if number.bits == 64 else "-3.4028234e38f"};

fn weights_of(below_top: Quad) -> Quad {
$if number.bits == 64
  return Quad(${", ".join("double_exp(below_top[%d])" % i for i in range(4))});
$else
  return exp(below_top);
$end
}

fn remaining(start: u32, end: u32) -> u32 {
  return select(0u, end - start, start < end);
}

// Four columns of a row: the result, or for a split of the keys what `attention_merge` needs.
fn store_row(row: u32, column: u32, sums: Quad, top: Number, total: Number) {
  let values = sums${" / select(total, Number(1), total == 0)" if normalizes else ""};
  store_lanes_out(row * params.width + column, remaining(column, params.width),
                  Lanes_out(${", ".join("encode(values[%d])" % i for i in range(4))}));
$if not normalizes
  if (column == 0u) {
    store_statistics(2u * row, raw_of(top));
    store_statistics(2u * row + 1u, raw_of(total));
  }
$end
}

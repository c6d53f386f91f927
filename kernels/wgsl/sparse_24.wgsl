// One group of a 2:4 matrix as four raw elements, with zeros where nothing is stored.
alias Raw = ${name_of(ports[1].type)};
alias Quad = array<Raw, 4>;

fn quad_at(row: u32, group: u32) -> Quad {
  let code = load_metadata(row * params.metadata_along + group / 8u) >> (group % 8u * 4u);
  let kept = load_lanes_values(row * params.values_along + 2u * group * params.values_step, 2u);
$for i in range(4)
  let element${i} = select(select(Raw(), kept[1], ((code >> 2u) & 3u) == ${i}u), kept[0], (code & 3u) == ${i}u);
$end
  return Quad(element0, element1, element2, element3);
}

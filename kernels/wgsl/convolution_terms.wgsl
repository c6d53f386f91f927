// Reading the factors of a correlation (numrpy/nn/correlation.py). An element of the image lies at
// the sum of a pixel's offsets and a term's, and one of the taps at a channel's and a term's.
$include interface.wgsl

alias Number = ${number};
alias Quad = vec4<Number>;

// These two take a group's offsets in. Positions past the end repeat the last, and are not stored.
fn pixel_of(group: u32, position: u32) -> Offsets_pixel {
  var at = pixel(min(position, params.pixels - 1u));
  at.image += params.image_start + group * params.image_group;
  at.y += params.origin_y;
  at.x += params.origin_x;
  return at;
}

fn channel_of(group: u32, split: u32, position: u32) -> Offsets_channel {
  var at = channel(min(position, params.channels - 1u));
  at.taps += params.taps_start + group * params.taps_group;
  at.out += params.out_start + group * params.out_group + split * params.out_split;
  at.bias += group * params.bias_group;
  return at;
}

// A coordinate below 0 has wrapped, and fails the same test.
fn image_at(at: Offsets_pixel, by: Offsets_term, exists: bool) -> Number {
  var raw = ${name_of(ports[1].type)}();
  if (exists & (at.y + by.y < params.height) & (at.x + by.x < params.width)) {
    raw = load_image(at.image + by.image);
  }
  return element_of(raw);
}

fn first_term(at: Offsets_channel, split: u32) -> Number {
  return ${"select(Number(0), bias_of(load_bias(at.bias)), split == 0u)" if has_bias else "Number(0)"};
}

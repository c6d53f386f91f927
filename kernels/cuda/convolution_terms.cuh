// Reading the factors of a correlation (numrpy/nn/correlation.py). An element of the image lies at
// the sum of a pixel's offsets and a term's, and one of the taps at a channel's and a term's.
$include interface.cuh

using Number = ${number};

// These two take a group's offsets in. Positions past the end repeat the last, and are not stored.
__device__ inline Offsets_pixel pixel_of(const Params& p, Index group, Index position) {
  auto at = p.pixel(min(position, p.pixels - 1));
  at.image += p.image_start + group * p.image_group;
  at.y += p.origin_y, at.x += p.origin_x;
  return at;
}

__device__ inline Offsets_channel channel_of(const Params& p, Index group, Index split, Index position) {
  auto at = p.channel(min(position, p.channels - 1));
  at.taps += p.taps_start + group * p.taps_group;
  at.out += p.out_start + group * p.out_group + split * p.out_split;
  at.bias += group * p.bias_group;
  return at;
}

__device__ inline bool is_inside(const Params& p, const Offsets_pixel& at, const Offsets_term& by) {
  return ((u32)(at.y + by.y) < (u32)p.height) & ((u32)(at.x + by.x) < (u32)p.width);
}

__device__ inline auto image_at(const Params& p, const Offsets_pixel& at, const Offsets_term& by, bool exists) {
  return exists & is_inside(p, at, by) ? p.load_image(at.image + by.image) : decltype(p.load_image(0)){};
}

__device__ inline Number first_term(const Params& p, const Offsets_channel& at, Index split) {
  return ${"split ? 0 : bias_of(p.load_bias(at.bias))" if has_bias else "0"};
}

$if "channel_tiles" in fields
constexpr int CHANNELS = ${tile[0]}, PIXELS = ${tile[1]};

// A block's tile and its span of terms. Neighbouring blocks read the same windows.
struct Work {
  Index channel, pixel, group, split, begin, end;

  __device__ Work(const Params& p) {
    const u32 rest = blockIdx.x / (u32)p.channel_tiles, problem = rest / (u32)p.pixel_tiles;
    channel = (Index)(blockIdx.x % (u32)p.channel_tiles) * CHANNELS;
    pixel = (Index)(rest % (u32)p.pixel_tiles) * PIXELS;
    group = problem % (u32)p.groups, split = problem / (u32)p.groups;
    begin = split * p.span, end = min(begin + p.span, p.terms);
  }
};
$end

// A correlation as a tiled product of taps[channel, term] and windows[term, pixel], which are
// gathered as they are needed. Any float dtype and any strides.
//
// A workgroup makes a tile of 64 or 128 each way. Invocation (x, y) of 16 x 16 keeps the pixels
// x + 16i of the channels y + 16j. Per step of 16 terms, it fetches one term of each factor while
// the previous ones are multiplied from workgroup memory, laid out [term][quad].
//
// Sums run in sequence in the working type, over at most 16,384 terms; longer ones are split.
$include convolution_terms.wgsl

const CHANNEL_QUADS = ${tile[0] // 4}u;
const PIXEL_QUADS = ${tile[1] // 4}u;

var<workgroup> tile_taps: array<Quad, 16u * CHANNEL_QUADS>;  // swizzled against bank conflicts
var<workgroup> tile_image: array<Quad, 16u * PIXEL_QUADS>;

fn tap_at(at: u32, exists: bool) -> Number {
  var raw = ${name_of(ports[2].type)}();
  if (exists) { raw = load_taps(at); }
  return element_of(raw);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let first_channel = group_index(id) % params.channel_tiles * 4u * CHANNEL_QUADS;
  let rest = group_index(id) / params.channel_tiles;
  let first_pixel = rest % params.pixel_tiles * 4u * PIXEL_QUADS;
  let group = rest / params.pixel_tiles % params.groups;
  let split = rest / params.pixel_tiles / params.groups;
  if (split >= params.splits) { return; }
  let x = thread % 16u;
  let y = thread / 16u % 16u;
$for i in range(tile[1] // 16)
  let pixel${i} = pixel_of(group, first_pixel + x + ${16 * i}u);
$end
$for j in range(tile[0] // 16)
  let taps${j} = channel_of(group, split, first_channel + y + ${16 * j}u).taps;
  $for quad in range(tile[1] // 64)
  var total${j}_${quad} = Quad();
  $end
$end

  // The first pass only fetches.
  let begin = split * params.span;
  let end = min(begin + params.span, params.terms);
  for (var next = begin; next < end + 16u; next += 16u) {
    let of_image = term(next + y);
    let of_taps = term(next + x).taps;
$for quad in range(tile[1] // 64)
    let image${quad} = Quad(${", ".join("image_at(pixel%d, of_image, next + y < end)" % (4 * quad + i) for i in range(4))});
$end
$for quad in range(tile[0] // 64)
    let weights${quad} = Quad(${", ".join("tap_at(taps%d + of_taps, next + x < end)" % (4 * quad + j) for j in range(4))});
$end
    if (next > begin) {
$for k in range(16)
      {
  $for quad in range(tile[1] // 64)
        let b${quad} = tile_image[${k}u * PIXEL_QUADS + ${16 * quad}u + x];
  $end
  $for quad in range(tile[0] // 64)
        let a${quad} = tile_taps[${k}u * CHANNEL_QUADS + ${16 * quad}u + (y ^ ${k % 8}u)];
  $end
  $for j, quad in [(j, quad) for j in range(tile[0] // 16) for quad in range(tile[1] // 64)]
        total${j}_${quad} += a${j // 4}[${j % 4}] * b${quad};
  $end
      }
$end
    }
    workgroupBarrier();
$for quad in range(tile[1] // 64)
    tile_image[y * PIXEL_QUADS + ${16 * quad}u + x] = image${quad};
$end
$for quad in range(tile[0] // 64)
    tile_taps[x * CHANNEL_QUADS + ${16 * quad}u + (y ^ (x % 8u))] = weights${quad};
$end
    workgroupBarrier();
  }

$for j in range(tile[0] // 16)
  if (first_channel + y + ${16 * j}u < params.channels) {
    let at = channel_of(group, split, first_channel + y + ${16 * j}u);
    let bias = first_term(at, split);
  $for i in range(tile[1] // 16)
    if (first_pixel + x + ${16 * i}u < params.pixels) {
      store_out(at.out + pixel${i}.out, encode(total${j}_${i // 4}[${i % 4}] + bias));
    }
  $end
  }
$end
}

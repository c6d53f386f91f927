// Fills a dense result from a stream of 32-bit halves, WIDTH for each element.
//
// For a tile, each invocation makes one block of eight halves. The stream may stand anywhere in its
// first block, so the halves pass through workgroup memory, and every store is an aligned pack
// whatever was drawn before. A tile yields all its blocks but one. The error is that of `element`.
$include interface.wgsl

const WIDTH = ${width}u;
const LANES = ${lanes}u;
const ELEMENTS = (THREADS - 1u) * 8u / WIDTH;  // of a tile
const PITCH = THREADS + 4u;  // so that rows 4 apart use other banks

var<workgroup> halves: array<u32, 8u * PITCH>;

fn element_at(position: u32) -> ${name_of(ports[0].type)} {
  let at = position % 8u * PITCH + position / 8u;
  return element(halves[at], ${"halves[at + PITCH]" if width == 2 else "0u"}, load_loc(0u), load_scale(0u));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let place = load_state(4u);  // USED, HAS_HALF, HALF
  let pending = ${"place.y" if width == 1 else "0u"};
  let skipped = 2u * place.x - pending;
$if counting
  $for vector in range(4)
  let s${vector} = load_state(${vector}u);
  $end
$end
  let first = group_index(id) * params.share;
  for (var tile = first; tile < min(first + params.share, params.tiles); tile++) {
    let number = tile * (THREADS - 1u) + thread;
$if counting
    let made = block(number, 0u, s0, s1, s2, s3);
    let low = made.f0;
    let high = made.f1;
$else
    let low = load_words(2u * number);
    let high = load_words(2u * number + 1u);
$end
    workgroupBarrier();
$for row, half in enumerate(vector + "." + part for vector in ("low", "high") for part in "xyzw")
    halves[${row}u * PITCH + thread] = ${half};
$end
    if (number == 0u && pending == 1u) { halves[skipped * PITCH] = place.z; }
    workgroupBarrier();

    let count = min(params.count - tile * ELEMENTS, ELEMENTS);
    for (var start = thread * LANES; start < count; start += THREADS * LANES) {
      store_lanes_out(tile * ELEMENTS + start, count - start, Lanes_out(
$for lane in range(lanes)
        element_at((start + ${lane}u) * WIDTH + skipped),
$end
      ));
    }
  }
}

// A correlation with few channels in a group, such as a depthwise one, straight from memory.
//
// An invocation makes four neighbouring pixels of one channel. Where taps lie as far apart as pixels,
// a term is a run of four taps, which slide over seven elements of the image. Where the terms are
// split, neighbours take them in turn, so that they read together.
//
// Sums run in sequence in the working type, over at most 16,384 terms.
$include convolution_terms.wgsl

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let index = group_index(id) * THREADS + thread;
  let split = index % params.splits;
  let plane = index / params.splits / params.pixels;
  let group = plane / params.channels;
  if (group >= params.groups) { return; }
  let own = channel_of(group, split, plane % params.channels);
  let first = pixel_of(group, index / params.splits % params.pixels);
$for i in range(run + 3)
  $for shift in ["%du" % ((i - (run - 1) * (slide < 0)) % 2**32)]
  var at${i} = first;
  at${i}.image += ${shift} * params.image_step;
  at${i}.x += ${shift} * params.x_step;
  $end
$end
  var total = Quad();
  for (var position = split; position < params.terms; position += params.splits) {
    let by = term(position);
$for i in range(run + 3)
    let seen${i} = image_at(at${i}, by, true);
$end
$for k, start in enumerate(range(run)[::slide])
    if (${run}u * by.last + ${k}u < params.taps_length) {
      let tap = element_of(load_taps(own.taps + by.taps + ${k}u * params.taps_step));
      total += tap * Quad(${", ".join("seen%d" % (start + i) for i in range(4))});
    }
$end
  }
  total += first_term(own, split);
  store_lanes_out(own.out + first.out, params.row_length - 4u * first.last,
                  Lanes_out(${", ".join("encode(total[%d])" % i for i in range(4))}));
}

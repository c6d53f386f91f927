// A correlation with few channels in a group, such as a depthwise one, straight from memory.
//
// An invocation makes four neighbouring pixels of one channel. Where the terms are split, neighbours
// take them in turn, so that they read together. Sums run in sequence in the working type, over at
// most 16,384 terms.
$include convolution_terms.wgsl

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  let index = group_index(id) * THREADS + thread;
  let split = index % params.splits;
  let plane = index / params.splits / params.pixels;
  let group = plane / params.channels;
  if (group >= params.groups) { return; }
  let own = channel_of(group, split, plane % params.channels);
  let at0 = pixel_of(group, index / params.splits % params.pixels);
$for i in range(1, 4)
  var at${i} = at0;
  at${i}.image += ${i}u * params.image_step;
  at${i}.x += ${i}u * params.x_step;
$end
  var total = Quad();
  for (var position = split; position < params.terms; position += params.splits) {
    let by = term(position);
    let tap = element_of(load_taps(own.taps + by.taps));
    total += tap * Quad(${", ".join("image_at(at%d, by, true)" % i for i in range(4))});
  }
  total += first_term(own, split);
  store_lanes_out(own.out + at0.out, params.row_length - 4u * at0.last,
                  Lanes_out(${", ".join("encode(total[%d])" % i for i in range(4))}));
}

// A sort's first step: a bitonic network orders runs of `width` items in workgroup memory. A tile
// holds part of one long line, or several short lines, each padded to a power of two.
$include interface.wgsl
$include sort_items.wgsl

// The line, and the position in it, that a slot of the tile stands for.
fn place_of(group: u32, slot: u32) -> vec2<u32> {
  let run = group * (TILE / params.width) + slot / params.width;
  return vec2(run / params.tiles, run % params.tiles * TILE + slot % params.width);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
  for (var slot = thread; slot < TILE; slot += THREADS) {
    let place = place_of(group_index(id), slot);
    var item = padding();
    if (place.x < params.line_count && place.y < params.length) {
      item = make_item(place.y, load_x(lines(place.x).x + place.y * params.x_along));
    }
    items[slot] = item;
  }
  workgroupBarrier();

  for (var half = 1u; half < params.width; half *= 2u) {
    for (var gap = half; gap > 0u; gap /= 2u) {
      for (var pair = thread; pair < TILE / 2u; pair += THREADS) {
        let low = 2u * pair - (pair & (gap - 1u));
        // A merge starts by mirroring, so that every run ascends.
        let high = low ^ select(gap, 2u * gap - 1u, gap == half);
        let a = items[low];
        let b = items[high];
        if (precedes(b, a)) {
          items[low] = b;
          items[high] = a;
        }
      }
      workgroupBarrier();
    }
  }

  for (var slot = thread; slot < TILE; slot += THREADS) {
    let place = place_of(group_index(id), slot);
    if (place.x < params.line_count && place.y < params.length) {
      store_item(place.x, place.y, items[slot]);
    }
  }
}

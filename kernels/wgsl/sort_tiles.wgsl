// A sort's first step: a bitonic network orders runs of `width` items in workgroup memory. A tile
// holds part of one long line, or several short lines, each padded to a power of two.
$include interface.wgsl
$include sort_items.wgsl

// The line, and the position in it, that a slot of the tile stands for.
fn place_of(group: u32, slot: u32) -> vec2<u32> {
  if (params.tiles > 1u) { return vec2(group / params.tiles, group % params.tiles * TILE + slot); }
  let bits = firstTrailingBit(params.width);
  return vec2(group * (TILE >> bits) + (slot >> bits), slot & (params.width - 1u));
}

fn order(low: ptr<function, Item>, high: ptr<function, Item>) {
  let was_low = *low;
  if (precedes(*high, was_low)) {
    *low = *high;
    *high = was_low;
  }
}

// Two stages of the network, at `gap` and half that, on four items in registers; or the last alone.
fn exchange(thread: u32, gap: u32, mirrors: bool) {
  let near = max(gap / 2u, 1u);
  let far = select(2u * near, 2u * gap - 1u, mirrors);
  let first = 4u * thread - 3u * (thread & (near - 1u));
  let second = first + near;
  var a = items[first];
  var b = items[second];
  var c = items[first ^ far];
  var d = items[second ^ far];
  if (gap > 1u) {
    order(&a, &c);
    order(&b, &d);
  }
  order(&a, &b);
  if (mirrors) { order(&d, &c); } else { order(&c, &d); }
  items[first] = a;
  items[second] = b;
  items[first ^ far] = c;
  items[second ^ far] = d;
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
    for (var gap = half; gap > 0u; gap /= 4u) {
      // A merge starts by mirroring, so that every run ascends.
      if (thread < TILE / 4u) { exchange(thread, gap, gap == half && gap > 1u); }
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

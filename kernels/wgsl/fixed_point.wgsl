// Sums of floats as two's-complement integers of ${words} words, lowest first.
//
// A sum's `scale` is the largest biased exponent among its terms. A term of that exponent lies just
// under the top word, which takes the carries of up to 2^32 terms, with GUARD bits below its last.
// Bits of smaller terms that fall off the end are dropped. If the scale is that of infinity, words
// 0 and 1 instead count the positive and the negative infinities. NaN has a scale of its own.

alias Float = ${"vec2<u32>" if double else "u32"};
const HIGH_FRACTION = ${20 if double else 23}u;  // fraction bits in the word that has the exponent
const FRACTION = ${52 if double else 23};
const GUARD = ${32 * (words - 1)} - 2 - FRACTION;
const INFINITE = ${2047 if double else 255}u;
const NOT_A_NUMBER = INFINITE + 1u;

fn high_word(x: Float) -> u32 { return ${"x.y" if double else "x"}; }

fn exponent_of(x: Float) -> u32 { return (high_word(x) >> HIGH_FRACTION) & INFINITE; }

// The fraction, with `leading` as the bit before it.
fn significand(x: Float, leading: u32) -> vec4<u32> {
  let high = (high_word(x) & ((1u << HIGH_FRACTION) - 1u)) | (leading << HIGH_FRACTION);
  return vec4(${"x.x, high" if double else "high, 0u"}, 0u, 0u);
}

fn scale_of(x: Float) -> u32 {
  let is_nan = exponent_of(x) == INFINITE && any(significand(x, 0u) != vec4(0u));
  return select(max(exponent_of(x), 1u), NOT_A_NUMBER, is_nan);
}

fn word_at(number: vec4<u32>, index: i32) -> u32 {
  return dot(select(vec4(0u), number, vec4(0, 1, 2, 3) == vec4(index)), vec4(1u));
}

// The 32 bits from `position` up, with zeros beyond both ends.
fn bits_at(number: vec4<u32>, position: i32) -> u32 {
  let index = position >> 5u;
  let shift = bitcast<u32>(position) & 31u;
  return (word_at(number, index) >> shift) | ((word_at(number, index + 1) << 1u) << (31u - shift));
}

fn add(a: vec4<u32>, b: vec4<u32>) -> vec4<u32> {
  var sum = a + b;
  var carry = 0u;
$for word in range(1, words)
  carry = u32(sum[${word - 1}] < a[${word - 1}] || (carry != 0u && sum[${word - 1}] == a[${word - 1}]));
  sum[${word}] += carry;
$end
  return sum;
}

fn negate_if(condition: bool, number: vec4<u32>) -> vec4<u32> {
  let negated = add(~number, vec4(1u, 0u, 0u, 0u));
  return select(number, ${"negated" if words == 4 else "vec4(negated.xyz, 0u)"}, condition);
}

fn to_fixed(x: Float, scale: u32) -> vec4<u32> {
  let negative = high_word(x) >= 0x80000000u;
  let exponent = exponent_of(x);
  if (scale >= INFINITE) {
    return vec4(u32(!negative), u32(negative), 0u, 0u) * u32(exponent == INFINITE);
  }
  let bits = significand(x, u32(exponent != 0u));
  let start = i32(scale - max(exponent, 1u)) - GUARD;
  return negate_if(negative, vec4(
    bits_at(bits, start), bits_at(bits, start + 32), bits_at(bits, start + 64), 0u));
}

fn special(high_bits: u32) -> Float {
  let high = (INFINITE << HIGH_FRACTION) | high_bits;
  return ${"vec2(0u, high)" if double else "high"};
}

// Rounds to nearest, with ties to even.
fn to_float(sum: vec4<u32>, scale: u32) -> Float {
  if (scale == NOT_A_NUMBER || (scale == INFINITE && sum.x != 0u && sum.y != 0u)) {
    return special(1u << (HIGH_FRACTION - 1u));
  }
  if (scale == INFINITE) { return special(u32(sum.y != 0u) << 31u); }
  if (all(sum == vec4(0u))) { return Float(); }
  let sign = sum[${words - 1}] & 0x80000000u;
  let size = negate_if(sign != 0u, sum);
  let tops = select(vec4(0), vec4<i32>(firstLeadingBit(size)) + vec4(0, 32, 64, 96), size != vec4(0u));
  let top = max(max(tops.x, tops.y), max(tops.z, tops.w));
  let exponent = max(i32(scale) + top - FRACTION - GUARD, 1);
  if (exponent >= i32(INFINITE)) { return special(sign); }

  let last = exponent - i32(scale) + GUARD;  // the position of the lowest bit that is kept
  let kept = vec4(bits_at(size, last), bits_at(size, last + 32), 0u, 0u);
  let dropped = bits_at(size, last - 32);
  let sticky = (dropped << 1u) | bits_at(size, last - 64) | bits_at(size, last - 96);
  let up = (dropped >> 31u) & (u32(sticky != 0u) | kept.x);
  // The leading bit, and any carry from rounding, add themselves to the exponent.
  let head = sign | (u32(exponent - 1) << HIGH_FRACTION);
  return ${"add(kept, vec4(up, head, 0u, 0u)).xy" if double else "kept.x + up + head"};
}

// For operands that may hold NaN, which `max`, and so `bound`, passes over. The planner supplies
// `is_finite`, which tests the bits.
fn all_finite(z: Number) -> bool { return ${"is_finite(z.x) && is_finite(z.y)" if is_complex else "is_finite(z)"}; }

//! Where a ray first meets a round shape: how many of its own lengths along, and the normal there.

use rapier3d::prelude::Vector;

/// Along its own Z.
#[inline]
pub(super) fn cylinder(half: Vector, from: Vector, way: Vector) -> Option<(f32, Vector)> {
    let [into, out] = chord(half.x, from.with_z(0.0), way.with_z(0.0))?;
    let [top, bottom] = [(half.z - from.z) / way.z, (-half.z - from.z) / way.z];
    match top.min(bottom) {
        cap if cap > out || into > top.max(bottom) => None,
        cap if cap > into => Some((cap, Vector::Z * -way.z.signum())),
        _ => Some((into, (from + way * into).with_z(0.0) / half.x)),
    }
}

#[inline]
pub(super) fn sphere(half: Vector, from: Vector, way: Vector) -> Option<(f32, Vector)> {
    chord(half.x, from, way).map(|[into, _]| (into, (from + way * into) / half.x))
}

/// The least and greatest `n` for which the ray `first + n × step` may meet a ball about the origin. With their Z
/// left out, it is an endless cylinder. It errs on the wide side.
pub(super) fn span(radius: f32, rays: [Vector; 3]) -> [f32; 2] {
    let [from, first, step] = rays.map(|it| it.as_dvec3());
    // A ray meets it where a quadratic in `n` is positive.
    let inside = f64::from(1.01 * radius + 1e-4).powi(2) - from.length_squared();
    let [square, half_linear, constant] = [(step, step), (first, step), (first, first)]
        .map(|(a, b)| inside * a.dot(b) + from.dot(a) * from.dot(b));
    let discriminant = half_linear * half_linear - square * constant;
    match square < 0.0 {
        true if discriminant < 0.0 => [0.0, 0.0],
        true => [1.0, -1.0].map(|side| ((side * discriminant.sqrt() - half_linear) / square - side) as f32),
        false => [f32::MIN, f32::MAX],
    }
}

/// From the ray's nearest point outward, since single precision would lose a small, far shape otherwise.
#[inline]
fn chord(radius: f32, from: Vector, way: Vector) -> Option<[f32; 2]> {
    let squared = way.length_squared().max(1e-12);
    let nearest = -from.dot(way) / squared;
    let inside = radius * radius - (from + way * nearest).length_squared();
    (inside > 0.0).then(|| (inside / squared).sqrt()).map(|half| [nearest - half, nearest + half])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn no_ray_outside_the_span_meets_the_shape(
            radius in 0.002..0.5f32,
            from in [-2.0..2.0f32, -2.0..2.0, -2.0..2.0],
            aside in [-0.1..0.1f32, -0.1..0.1, -0.1..0.1],
            step in [-0.004..0.004f32, -0.004..0.004, -0.004..0.004],
            is_cylinder: bool,
        ) {
            let across = Vector::new(1.0, 1.0, f32::from(!is_cylinder));
            let [from, aside, step] = [from, aside, step].map(|it| Vector::from(it) * across);
            let first = (aside - from).normalize_or_zero() - step * 160.0;
            let [low, high] = span(radius, [from, first, step]);
            for n in (0..320u16).map(f32::from).filter(|n| !(low..high).contains(n)) {
                prop_assert_eq!(chord(radius, from, first + step * n), None);
            }
        }
    }
}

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

/// From the ray's nearest point outward, since single precision would lose a small, far shape otherwise.
#[inline]
fn chord(radius: f32, from: Vector, way: Vector) -> Option<[f32; 2]> {
    let squared = way.length_squared().max(1e-12);
    let nearest = -from.dot(way) / squared;
    let inside = radius * radius - (from + way * nearest).length_squared();
    (inside > 0.0).then(|| (inside / squared).sqrt()).map(|half| [nearest - half, nearest + half])
}

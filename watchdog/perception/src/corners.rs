use glamx::Vec3;

/// Of a box about the origin.
#[inline]
pub fn box_corners(half: Vec3) -> [Vec3; 8] {
    std::array::from_fn(|corner| {
        half * Vec3::from([1, 2, 4].map(|bit| if corner & bit == 0 { 1.0 } else { -1.0 }))
    })
}

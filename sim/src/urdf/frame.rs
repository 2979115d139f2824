//! A rigid transform in double precision, which a numeric solver needs and rapier's `Pose` lacks.

use std::ops::Mul;

use rapier3d::glamx::{DQuat, DVec3};
use rapier3d::prelude::Pose;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Frame {
    pub place: DVec3,
    pub turn: DQuat,
}

impl Frame {
    pub fn at(place: DVec3) -> Self {
        Self { place, turn: DQuat::IDENTITY }
    }

    pub fn turned(turn: DQuat) -> Self {
        Self { place: DVec3::ZERO, turn }
    }

    /// Its X is `axis`, which has length one.
    pub fn along(axis: DVec3) -> Self {
        Self::turned(DQuat::from_rotation_arc(DVec3::X, axis))
    }

    pub fn x_axis(self) -> DVec3 {
        self.turn * DVec3::X
    }

    pub fn to_parent(self, point: DVec3) -> DVec3 {
        self.place + self.turn * point
    }

    pub fn inverse(self) -> Self {
        let turn = self.turn.conjugate();
        Self { place: turn * -self.place, turn }
    }

    pub fn pose(self) -> Pose {
        Pose::from_parts(self.place.as_vec3(), self.turn.as_quat().normalize())
    }
}

impl Mul for Frame {
    type Output = Self;

    fn mul(self, inner: Self) -> Self {
        Self { place: self.to_parent(inner.place), turn: self.turn * inner.turn }
    }
}

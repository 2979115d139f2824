//! What things look like, as a scenario or a robot file declares them. It says nothing of where they are.

use phy_model::chemistry::{Label, Rgb};
use phy_model::shape::ShapeKind;
use phy_model::spatial::{Pose3, Quat, Vec3};

use crate::color::are_confusable;
use crate::track::Track;

/// Sides that differ by less than this share may be taken for each other.
const LIKE_SIDES: f64 = 0.2;

#[derive(Clone, Debug)]
pub struct Declared {
    /// Its ref, class, shape and size. Its place is not read.
    pub track: Track,
    pub color: Rgb,
    /// The number on its printed tag.
    pub tag: Option<u16>,
    /// The text on its front.
    pub printed: Option<String>,
    /// What a vessel's label says, and how many millilitres.
    pub contents: Option<(Label, f64)>,
}

impl Declared {
    pub fn id(&self) -> &str {
        &self.track.node.id
    }

    pub fn shape(&self) -> ShapeKind {
        self.track.shape()
    }

    pub fn looks_like(&self, other: &Self) -> bool {
        let sides = |it: &Self| {
            let mut sides = Vec3::from(it.track.node.own_size()).to_array();
            if it.shape() == ShapeKind::Box {
                sides.sort_by(f64::total_cmp);
            }
            Vec3::from(sides)
        };
        let ratios = sides(self) / sides(other);
        self.shape() == other.shape()
            && ratios.max(ratios.recip()).max_element() < 1.0 + LIKE_SIDES
            && are_confusable(self.color, other.color)
    }

    /// The track of a sighting with its own middle and axes at a pose.
    pub fn seen_at(&self, pose: Pose3, deviation_m: f64) -> Track {
        let mut track = Track { deviation_m, ..self.track.clone() };
        track.node.set_pose(without_spin(self.shape(), pose), &self.track.own_outline());
        track
    }
}

/// The place in the catalogue of what a track is, or of what a stranger looks like.
pub(crate) fn entry_of(catalogue: &[Declared], track: &Track) -> Option<usize> {
    let id = track.stranger.as_ref().map_or(&track.node.id, |stranger| &stranger.like);
    catalogue.iter().position(|declared| declared.id() == id)
}

/// Nothing shows how a round thing is turned about its axis.
pub fn without_spin(shape: ShapeKind, pose: Pose3) -> Pose3 {
    let rotation = match shape {
        ShapeKind::Sphere => Quat::IDENTITY,
        ShapeKind::Cylinder => Quat::from_rotation_arc(Vec3::Z, (pose.rotation * Vec3::Z).normalize()),
        _ => pose.rotation,
    };
    Pose3 { rotation, ..pose }
}

//! What faults of sight do to a robot's pictures.

use phy_workspaces::spatial::{Geom, Quat};

use super::World;

#[derive(Clone, Debug)]
pub(crate) struct Optics {
    /// Of red, green and blue, as shares of the usual.
    pub light: [f32; 3],
    /// By how much its cameras have been turned, in the frame of its base.
    pub bump: Quat,
    /// They give one frame again and again.
    pub is_frozen: bool,
    /// What is in the way, and is no object.
    pub occluders: Vec<Geom>,
}

impl World {
    pub fn optics(&self, _robot: usize) -> Optics {
        Optics { light: [1.0; 3], bump: Quat::IDENTITY, is_frozen: false, occluders: Vec::new() }
    }
}

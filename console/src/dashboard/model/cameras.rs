//! The cameras that the world pane can look through.

use phy_workspaces::control::CameraId;
use phy_workspaces::figure::View;

use super::{Mode, Model};

pub(in crate::dashboard) enum Camera<'a> {
    /// It is drawn here, from the figure.
    Simulated {
        robot: &'a str,
        view: View,
    },
    Real(&'a CameraId),
}

impl Model {
    pub(super) fn cameras(&self) -> impl Iterator<Item = Camera<'_>> {
        let simulated = self.link.figure.iter().flat_map(|figure| &figure.cameras);
        let real = self.link.telemetry.cameras.iter().map(Camera::Real);
        simulated.map(|(robot, view)| Camera::Simulated { robot, view: *view }).chain(real)
    }

    /// The one that the world pane looks through.
    pub fn camera(&self) -> Option<Camera<'_>> {
        match self.layout.viewpoint.mode {
            Mode::Camera(place) => self.cameras().nth(place),
            Mode::Map | Mode::Orbit => None,
        }
    }
}

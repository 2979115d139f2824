//! Where an arm's cameras are, as `calibrate` has found. It is kept in a file beside the robot file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use phy_perception::plane::{Backdrop, Calibration, Mounting};
use phy_perception::{Beliefs, Image};
use phy_watchdog::hardware::{Frame, RobotFile};
use phy_workspaces::geometry::Pose;
use phy_workspaces::spatial::{Pose3, Quat, Vec3};
use phy_workspaces::text::{self, json};
use phy_workspaces::{Problem, store};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Mount {
    /// Where the arm stood on the map.
    pub base: Pose,
    pub calibration: Calibration,
    pub backdrop: Backdrop,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    cameras: BTreeMap<String, Mount>,
}

/// A camera that is no longer as it was calibrated.
pub(super) enum Mismatch {
    Size([usize; 2]),
    Shifted { pixels: f32 },
    Unrecognised,
}

impl std::fmt::Display for Mismatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Size([width, height]) => write!(f, "was calibrated for {width}×{height} pixels"),
            Self::Shifted { pixels } => write!(f, "has been bumped, by {pixels:.0} pixels"),
            Self::Unrecognised => f.write_str("is covered, in the dark, or has been moved"),
        }
    }
}

impl Mount {
    /// A new `pose` in the robot file moves the map, and not the camera.
    pub fn beside(mut self, base: Pose) -> Self {
        let (change, found) = (Pose3::from(base) * Pose3::from(self.base).inverse(), &mut self.calibration);
        found.eye = (change * Vec3::from(found.eye)).to_array();
        found.rotation = (change.rotation * Quat::from_array(found.rotation)).to_array();
        Self { base, ..self }
    }

    /// The frame as a picture from this place. `false` with it if the view is too plain to show a bump.
    pub fn image(&self, frame: &Frame, beliefs: &Beliefs) -> Result<(Image, bool), Mismatch> {
        if [frame.width, frame.height] != self.calibration.size {
            return Err(Mismatch::Size(self.calibration.size));
        }
        let image =
            Image { camera: self.calibration.pinhole(), pixels: frame.pixels.clone(), depths: Vec::new() };
        match self.backdrop.check(&image, beliefs) {
            Mounting::Steady => Ok((image, true)),
            Mounting::Featureless => Ok((image, false)),
            Mounting::Shifted { pixels } => Err(Mismatch::Shifted { pixels }),
            Mounting::Unrecognised => Err(Mismatch::Unrecognised),
        }
    }
}

pub fn mounts_file(file: &RobotFile) -> PathBuf {
    file.path().with_extension("cameras.json")
}

pub(super) fn advice(file: &RobotFile) -> String {
    format!("run `phy-console calibrate --robot {}`", text::shell_word(file.path()))
}

/// By the cameras' names.
pub(super) fn read(file: &RobotFile) -> Result<BTreeMap<String, Mount>, Problem> {
    let path = mounts_file(file);
    let Some(text) = text::read(&path)? else { return Ok(BTreeMap::new()) };
    let is_sound = |Mount { calibration: it, .. }: &Mount| {
        Quat::from_array(it.rotation).is_normalized()
            && (10.0..1e5).contains(&it.focal)
            && (0.0..1.0).contains(&it.error_m)
            && Vec3::from(it.eye).length() < 1e4
    };
    match serde_json::from_str(&text) {
        Ok(Stored { format: FORMAT, cameras }) if cameras.values().all(is_sound) => Ok(cameras),
        _ => Err(Problem::new("this is no calibration of cameras that this phy-console reads")
            .in_file(&path)
            .remedy(advice(file))),
    }
}

/// The other cameras keep theirs.
pub(super) fn write(file: &RobotFile, name: &str, mount: Mount) -> Result<(), Problem> {
    let mut cameras = read(file).unwrap_or_default();
    cameras.insert(name.to_owned(), mount);
    store::write(&mounts_file(file), &json::inline(&Stored { format: FORMAT, cameras }))
}

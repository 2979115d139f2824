//! An arm's calibrated cameras, and what a look through them shows. A look runs off the control thread.

use std::sync::Mutex;

use phy_perception::plane::{self, Setting};
use phy_perception::{Beliefs, CameraFault, Declared, Image, Look, Showing, Track};
use phy_watchdog::hardware::{Camera, RobotFile};
use phy_watchdog::locked;
use phy_workspaces::Problem;
use phy_workspaces::figure::Lens;
use phy_workspaces::geometry::Point;
use phy_workspaces::scene::Hidden;
use phy_workspaces::spatial::Vec3;

use super::mounts::{self, Mount};
use super::naming::Naming;
use super::setup::{Looks, Setup};

pub(super) struct Eyes {
    cameras: Vec<(Camera, Mount)>,
    declared: Vec<Looks>,
    naming: Option<Naming>,
    table_z: f64,
    advice: String,
    /// What was wrong with a camera in the last look.
    trouble: Mutex<Option<String>>,
}

impl Eyes {
    /// `None` if no camera is calibrated.
    pub fn open(file: &RobotFile, setup: &Setup) -> Result<Option<Self>, Problem> {
        let mut mounts = mounts::read(file)?;
        let mounted = |it: &Camera| Some((it.clone(), mounts.remove(it.name())?.beside(setup.base)));
        let cameras = Vec::from_iter(file.cameras().iter().filter_map(mounted));
        Ok((!cameras.is_empty()).then(|| Self {
            cameras,
            declared: setup.looks.clone(),
            naming: setup.naming.clone(),
            table_z: setup.model.ground.z,
            advice: mounts::advice(file),
            trouble: Mutex::default(),
        }))
    }

    /// On the map.
    pub fn places(&self) -> impl Iterator<Item = Point> {
        self.cameras.iter().map(|(_, mount)| Vec3::from(mount.calibration.eye).into())
    }

    pub fn lens(&self, camera: &str) -> Option<Lens> {
        self.cameras.iter().find(|(it, _)| it.name() == camera).map(|(_, mount)| mount.calibration.lens())
    }

    pub fn warning(&self) -> Option<String> {
        locked(&self.trouble).clone()
    }

    /// One camera that works is enough. `grip` is where the jaws press on something, which may be in the air.
    pub fn look(&self, beliefs: &Beliefs, grip: Option<Vec3>, is_called_off: &dyn Fn() -> bool) -> Look {
        let (mut looks, mut trouble) = (Vec::new(), None);
        for (camera, mount) in &self.cameras {
            let setting = Setting {
                table_z: self.table_z,
                error_m: mount.calibration.error_m,
                fingertips: Vec::from_iter(grip),
            };
            let explain =
                |mismatch| format!("{} {mismatch}, so it gives no evidence; {}", camera.title(), self.advice);
            let frame = camera.take_live(&|| !is_called_off());
            let look = match frame.and_then(|frame| mount.image(&frame, beliefs).map_err(explain)) {
                Ok((image, _)) => {
                    let (look, failure) = self.read(image, beliefs, &setting, is_called_off);
                    trouble = trouble.or(failure.map(CameraFault::lasting));
                    look
                }
                Err(why) => Look::spoiled(CameraFault::lasting(why)),
            };
            match look.fault {
                Some(fault) => trouble = trouble.or(Some(fault)),
                None => looks.push(look),
            }
        }
        if !is_called_off() {
            *locked(&self.trouble) = trouble.as_ref().map(|fault| fault.why.clone());
        }
        looks.into_iter().reduce(Look::merge).unwrap_or(Look { fault: trouble, ..Look::default() })
    }

    /// With why the detector of names has failed, if it has.
    fn read(
        &self,
        image: Image,
        beliefs: &Beliefs,
        setting: &Setting,
        is_called_off: &dyn Fn() -> bool,
    ) -> (Look, Option<String>) {
        let (mut catalogue, mut unlearned) = (Vec::new(), Vec::new());
        for track in beliefs.tracker.tracks().iter().filter(|it| it.stranger.is_none()) {
            let (id, declared) = (&track.node.id, self.declared.iter().find(|it| it.id == track.node.id));
            let known =
                |color| Declared { track: track.clone(), color, tag: None, printed: None, contents: None };
            let is_at_rest = !track.node.missing && beliefs.tracker.holders(id).next().is_none();
            let entry = match track.showing {
                Some(Showing::Learned(color)) => Some(known(color)),
                Some(Showing::Awaited) if is_at_rest => {
                    let learned = plane::learn(&image, track, beliefs, setting).ok();
                    unlearned.extend(learned.is_none().then(|| (id.clone(), Hidden::ByArm)));
                    learned.map(|it| Declared {
                        track: Track { showing: Some(Showing::Learned(it.color)), ..it.track },
                        ..it
                    })
                }
                _ => declared.and_then(|it| it.color).map(known),
            };
            catalogue.extend(entry.map(|entry| Declared { tag: declared.and_then(|it| it.tag), ..entry }));
        }
        let found =
            self.naming.as_ref().map(|it| it.find(&image, &catalogue, &beliefs.tracker, is_called_off));
        let (named, failure) = found.unwrap_or_default();
        let mut look = plane::detect_with_named(image, &catalogue, &named, beliefs, setting);
        look.hidden.extend(unlearned);
        (look, failure)
    }
}

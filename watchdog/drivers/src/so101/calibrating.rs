//! Finding an arm's cameras by pictures of its moving jaw, and checking them later. Whoever calls this moves the arm.

use phy_motion::{Arm, Hand};
use phy_perception::plane::{self, Backdrop, Calibration, JAW_RAD, Jaw, Wave};
use phy_perception::{Beliefs, Image, Pinhole, Tracker};
use phy_watchdog::hardware::{Camera, Frame, RobotFile};
use phy_workspaces::Problem;
use phy_workspaces::geometry::{Point, round};
use phy_workspaces::spatial::Pose3;

use super::GRIPPER;
use super::model::{SHOULDER, jaw_angle};
use super::mounts::{self, Mount};
use super::setup::Setup;

/// From right to left, in radians.
const BEARINGS: [f64; 6] = [-1.1, -0.7, -0.25, 0.25, 0.7, 1.1];
/// At each bearing: the fingertip's distance from the pan axis, its height, and the wrist's roll.
const STATIONS: [[f64; 3]; 3] = [[0.15, 0.07, -0.7], [0.21, 0.13, 0.0], [0.27, 0.07, 0.7]];

/// The arm as it was measured for a picture.
#[derive(Clone)]
pub struct Stance {
    pub joints: Vec<f64>,
    /// Between the jaws.
    pub width_m: f64,
}

pub struct Calibrator<'a> {
    file: &'a RobotFile,
    setup: Setup,
}

impl<'a> Calibrator<'a> {
    pub fn new(file: &'a RobotFile) -> Result<Self, Problem> {
        Ok(Self { file, setup: Setup::read(file)? })
    }

    /// Where the fingertip is to go, each with a roll of the wrist.
    pub fn stations(&self) -> Vec<(Point, f64)> {
        let (base, table_z) = self.setup.stand();
        let at_bearing = |(index, bearing): (usize, f64)| {
            let mut row = STATIONS.map(|[out_m, up_m, roll]| {
                let local = SHOULDER.with_z(table_z + up_m).along(bearing, out_m);
                (base.to_map(local).rounded(3), roll)
            });
            if index % 2 == 1 {
                row.reverse();
            }
            row
        };
        BEARINGS.into_iter().enumerate().flat_map(at_bearing).collect()
    }

    /// The two openings of the gripper that are pictured at each station.
    pub fn percents(&self) -> [f64; 2] {
        JAW_RAD.map(|angle| round((100.0 * angle / self.setup.calibration.travel(GRIPPER)).min(100.0), 1))
    }

    /// `None` if the camera has not seen the jaw move.
    pub fn wave(&self, [first, second]: [(&Frame, &Stance); 2]) -> Option<Wave> {
        let arm = &self.setup.model.arms[0];
        let jaw = |Stance { joints, width_m }: &Stance| {
            Jaw::of(arm, &(Pose3::from(self.setup.base) * arm.chain.tool_pose(joints)), jaw_angle(*width_m))
        };
        // Its place is what is sought, and is not read.
        let unplaced = |frame: &Frame| {
            image(
                frame,
                Pinhole::aimed(Default::default(), Default::default(), 1.0, [frame.width, frame.height]),
            )
        };
        ((first.0.width, first.0.height) == (second.0.width, second.0.height)).then_some(())?;
        Wave::between([&unplaced(first.0), &unplaced(second.0)], [jaw(first.1)?, jaw(second.1)?])
    }

    /// Stores a camera's place unless the fit is bad, and says how good it is. `frame` shows the arm at `stance`.
    pub fn finish(
        &self,
        camera: &Camera,
        waves: &[Wave],
        frame: &Frame,
        stance: &Stance,
    ) -> Result<String, Problem> {
        let unfit = |why: String| Problem::new(format!("{} is not calibrated: {why}", camera.title()));
        let found = plane::calibrate(waves, self.setup.model.ground.z).map_err(unfit)?;
        if found.size != [frame.width, frame.height] {
            return Err(unfit("its pictures have changed their size".to_owned()));
        }
        let report = describe(camera, &found);
        self.store(camera.name(), &image(frame, found.pinhole()), found, stance).map(|()| report)
    }

    /// For an emulated camera, whose place is known.
    pub fn store_exact(&self, name: &str, image: &Image, stance: &Stance) -> Result<(), Problem> {
        self.store(name, image, Calibration::exact(&image.camera), stance)
    }

    fn store(
        &self,
        name: &str,
        image: &Image,
        calibration: Calibration,
        stance: &Stance,
    ) -> Result<(), Problem> {
        let backdrop = Backdrop::of(image, &self.beliefs(stance));
        mounts::write(self.file, name, Mount { base: self.setup.base, calibration, backdrop })
    }

    /// How each camera that gives pictures stands, for `check`.
    pub fn check(&self, stance: &Stance) -> Vec<Result<String, Problem>> {
        let (mounts, advice) = match mounts::read(self.file) {
            Ok(mounts) => (mounts, mounts::advice(self.file)),
            Err(problem) => return vec![Err(problem)],
        };
        let state = |camera: &Camera| {
            let Some(mount) = mounts.get(camera.name()).map(|it| it.clone().beside(self.setup.base)) else {
                return Ok(format!("{} is not calibrated, so it finds nothing; {advice}", camera.title()));
            };
            let problem = |why: String| self.file.camera_problem(why).in_file(self.file.path());
            let frame =
                camera.take_live(&|| true).map_err(|why| problem(why).remedy("restart the camera"))?;
            let (_, is_steady) = mount
                .image(&frame, &self.beliefs(stance))
                .map_err(|mismatch| problem(format!("{} {mismatch}", camera.title())).remedy(&advice))?;
            let mounting =
                if is_steady { "It has not moved" } else { "Its view is too plain to show a bump" };
            Ok(format!("{}. {mounting}", describe(camera, &mount.calibration)))
        };
        self.file.cameras().iter().map(state).collect()
    }

    fn beliefs(&self, stance: &Stance) -> Beliefs {
        let (arm, base) = (Arm::new(self.setup.model.arms[0].clone()), Pose3::from(self.setup.base));
        let mut own = arm.geoms(&base, &stance.joints, &Hand { width_m: stance.width_m, load: Vec::new() });
        own.extend(arm.model.chain.root.iter().map(|geom| geom.placed(&base)));
        Beliefs { tracker: Tracker::new(None, self.setup.things.clone()), own, others: Vec::new() }
    }
}

fn image(frame: &Frame, camera: Pinhole) -> Image {
    Image { camera, pixels: frame.pixels.clone(), depths: Vec::new() }
}

fn describe(camera: &Camera, found: &Calibration) -> String {
    let [x, y, z] = found.eye;
    format!(
        "{} is calibrated: it is at {}, with an error of {:.1} mm on the table ({:.1} pixels)",
        camera.title(),
        Point::new(x, y, z).rounded(3),
        found.error_m * 1000.0,
        found.error_px
    )
}

//! Calibrates a plain camera over an SO-101 and reads its pictures, from files.
//!
//! `plain_camera JOB.json` prints the calibration and each picture's things as JSON. A picture is a file of bare RGB
//! bytes. tests/interop/mujoco_table.py writes such a job.

use std::error::Error;
use std::path::PathBuf;

use glamx::Vec3;
use phy_model::geometry::Point;
use phy_model::robot::ArmModel;
use phy_model::so101;
use phy_model::tending::Taught;
use phy_perception::plane::{self, Backdrop, JAW_RAD, Jaw, Setting, Wave};
use phy_perception::{Beliefs, Declared, Image, Pinhole, Track, Tracker};
use rustix::time::{ClockId, clock_gettime};
use serde::Deserialize;
use serde_json::json;

const TABLE_M: f64 = 0.02;

#[derive(Deserialize)]
struct Job {
    size: [usize; 2],
    /// Its least and its greatest x and y.
    table: [[f64; 2]; 2],
    things: Vec<Thing>,
    /// With the jaw at each of `JAW_RAD`.
    waves: Vec<[Picture; 2]>,
    pictures: Vec<Picture>,
}

#[derive(Deserialize)]
struct Thing {
    id: String,
    kind: Taught,
    size: [f64; 3],
    rgb: [u8; 3],
}

#[derive(Deserialize)]
struct Picture {
    file: PathBuf,
    joints: [f64; 5],
}

impl Picture {
    fn read(&self, camera: Pinhole) -> std::io::Result<Image> {
        Ok(Image { camera, pixels: std::fs::read(&self.file)?.as_chunks().0.to_vec(), depths: Vec::new() })
    }

    /// Nothing is believed but the table and the arm, whose jaw is closed.
    fn beliefs(&self, arm: &ArmModel, table: &Track) -> Beliefs {
        let (mut own, tool) = (arm.chain.root.clone(), arm.chain.tool_pose(&self.joints));
        for (link, frame) in arm.chain.links.iter().zip(arm.chain.frames(&self.joints)) {
            own.extend(link.geoms.iter().map(|geom| geom.placed(&frame)));
        }
        own.extend(arm.gripper.fingers(0.0).map(|finger| finger.placed(&tool)));
        Beliefs { tracker: Tracker::new(None, [table.clone()]), own, others: Vec::new() }
    }
}

/// Of the processor, for this thread.
fn clock_ms() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 * 1e3 + time.tv_nsec as f64 / 1e6
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: plain_camera JOB.json")?;
    let job: Job = serde_json::from_slice(&std::fs::read(path)?)?;
    let arm = so101::arm(so101::DESIGN_RANGES, 1.0);

    let (unknown, mut waves) = (Pinhole::aimed(Vec3::Z, Vec3::X, 1.0, job.size), Vec::new());
    for [first, second] in &job.waves {
        let jaw =
            |angle| Jaw::of(&arm, &arm.chain.tool_pose(&first.joints), angle).ok_or("the arm has no jaw");
        let jaws = [jaw(JAW_RAD[0])?, jaw(JAW_RAD[1])?];
        waves.extend(Wave::between([&first.read(unknown)?, &second.read(unknown)?], jaws));
    }
    let calibration = plane::calibrate(&waves, 0.0)?;

    let [least, most] = job.table.map(|[x, y]| Point::new(x, y, -TABLE_M));
    let size = Point::new(most.x - least.x, most.y - least.y, TABLE_M);
    let table = Track::taught("table", Taught::Surface, least.toward(most, 0.5), size);
    let declared = |Thing { id, kind, size: [x, y, z], rgb }: &Thing| {
        let track = Track::taught(id, *kind, Point::default(), Point::new(*x, *y, *z));
        Declared { track, color: *rgb, tag: None, printed: None, contents: None }
    };
    let (catalogue, mut backdrop, mut looks) =
        (Vec::from_iter(job.things.iter().map(declared)), None, Vec::new());
    for picture in &job.pictures {
        let (image, mut beliefs) = (picture.read(calibration.pinhole())?, picture.beliefs(&arm, &table));
        let fingertips = vec![arm.chain.tool_pose(&picture.joints).translation];
        let setting = Setting { table_z: 0.0, error_m: calibration.error_m, fingertips };
        let (copy, began) = (image.clone(), clock_ms());
        let look = plane::detect(copy, &catalogue, &beliefs, &setting);
        let detect_ms = clock_ms() - began;
        beliefs.tracker.take_in(&look, 0.0);
        let backdrop = backdrop.get_or_insert_with(|| Backdrop::of(&image, &beliefs));
        let began = clock_ms();
        let mounting = format!("{:?}", backdrop.check(&image, &beliefs));
        let check_ms = clock_ms() - began;
        let things = beliefs.tracker.tracks();
        looks.push(
            json!({ "things": things, "mounting": mounting, "detect_ms": detect_ms, "check_ms": check_ms }),
        );
    }
    println!("{}", json!({ "calibration": calibration, "looks": looks }));
    Ok(())
}

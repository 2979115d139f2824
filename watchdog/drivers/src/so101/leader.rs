//! An SO-101 leader arm. It is only ever read, and its calibration is the one in its servos.

use std::path::{Path, PathBuf};
use std::time::Duration;

use phy_watchdog::leader::LeaderArm;
use phy_workspaces::Problem;

use super::bus::{Bus, Reply, signed};
use super::calibration::{Calibration, Motor, impossible_range};
use super::servos::{
    FOREIGN_REPLIES, MODEL, POSITION, SETTINGS_LENGTH, TORQUE_ENABLE, intrusion, label, stored_motor,
};
use super::{GRIPPER, MOTORS, port};

/// As `lerobot-setup-motors` gives them.
const IDS: [u8; 6] = [1, 2, 3, 4, 5, 6];
/// Whoever follows goes by the age of a reading, so this may be long.
const PATIENCE: Duration = Duration::from_millis(400);
const RECONNECT_PERIOD: Duration = Duration::from_millis(500);

pub struct Leader {
    path: PathBuf,
    link: Option<Link>,
}

struct Link {
    bus: Bus,
    calibration: Calibration,
}

fn fault(joint: usize, cause: &str) -> Problem {
    Problem::new(format!("{} {cause}", label(joint, Motor { id: IDS[joint], ..Motor::default() })))
}

fn read_all(bus: &mut Bus, address: u8, length: u8) -> Result<Vec<Reply>, Problem> {
    let replies = bus.read(&IDS, address, length);
    let replies = replies
        .map_err(|error| Problem::new(format!("its port fails: {error}")).remedy("check the USB cable"))?;
    if std::mem::take(&mut bus.has_heard_others) {
        return Err(Problem::new(intrusion(FOREIGN_REPLIES)).remedy(port::BUSY_REMEDY));
    }
    let silent =
        |joint| fault(joint, "does not answer").remedy("check the leader's power supply and its cables");
    replies.into_iter().enumerate().map(|(joint, reply)| reply.ok_or_else(|| silent(joint))).collect()
}

impl Link {
    fn open(path: &Path) -> Result<Self, Problem> {
        let (mut bus, mut motors) =
            (Bus::new(port::open(path, "--leader")?, PATIENCE), [Motor::default(); 6]);
        for (joint, reply) in read_all(&mut bus, MODEL, SETTINGS_LENGTH)?.iter().enumerate() {
            motors[joint] =
                stored_motor(reply).map_err(|(cause, remedy)| fault(joint, &cause).remedy(remedy))?;
            if let Some((cause, _)) = impossible_range(joint, motors[joint]) {
                let remedy = "run `lerobot-calibrate --teleop.type=so101_leader` on this port";
                return Err(fault(joint, &format!("holds no calibration: {cause}")).remedy(remedy));
            }
        }
        Ok(Self { bus, calibration: Calibration(motors) })
    }

    fn read(&mut self) -> Result<Vec<f64>, Problem> {
        let position = POSITION - TORQUE_ENABLE;
        let replies = read_all(&mut self.bus, TORQUE_ENABLE, position + 2)?;
        let number = |(joint, reply): (usize, &Reply)| {
            if reply.data[0] != 0 {
                let remedy = "if this is a follower, name the other port; if not, hold it and switch its power off and on";
                return Err(fault(joint, "has torque, so no hand can move it").remedy(remedy));
            }
            let angle = self.calibration.angle(joint, signed(&reply.data[usize::from(position)..], 15));
            Ok(if joint == GRIPPER {
                (angle / self.calibration.travel(joint)).clamp(0.0, 1.0)
            } else {
                angle
            })
        };
        replies.iter().enumerate().map(number).collect()
    }
}

impl Leader {
    pub fn open(path: &Path) -> Result<Self, Problem> {
        let mut link = Link::open(path)?;
        link.read()?;
        Ok(Self { path: path.to_owned(), link: Some(link) })
    }
}

impl LeaderArm for Leader {
    fn names(&self) -> &[&str] {
        &MOTORS
    }

    /// After any fault it is opened and checked anew, since another arm may have been plugged in.
    fn read(&mut self) -> Result<Vec<f64>, String> {
        let reopen = || {
            std::thread::sleep(RECONNECT_PERIOD);
            Link::open(&self.path)
        };
        let mut link = self.link.take().map_or_else(reopen, Ok).map_err(|problem| problem.cause)?;
        let row = link.read().map_err(|problem| problem.cause)?;
        self.link = Some(link);
        Ok(row)
    }
}

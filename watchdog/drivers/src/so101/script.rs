//! From a command to the steps that carry it out. All is planned, and refused if need be, before anything moves.

use std::collections::VecDeque;
use std::f64::consts::{FRAC_PI_2, PI};

use phy_workspaces::geometry::Point;
use phy_workspaces::profile::jog::Jog;
use phy_workspaces::profile::{CONFIRM, Command, GO_TO, PARK, STOP_TEST};
use phy_workspaces::scene::Node;

use super::beliefs::{Beliefs, Held};
use super::kinematics::{Grip, Joints, jaw_angle, pitch};
use super::route::{Path, Router, through};
use super::setup::Setup;
use super::{GRIPPER, MOTORS, ticks};

/// Folded, with the fingertip just above the table, where a limp arm stays.
const PARKED: Joints = [0.0, -1.68, 1.58, 1.0, 0.0];
/// From straight down. Past this, what is picked up here could not be set down upright there.
const MAX_TILT: f64 = 0.4;
/// The room between an object and the fixed jaw as the hand comes down, and in all.
const JAW_GAP_M: f64 = 0.007;
const SPARE_OPENING_M: f64 = 0.024;
/// The moving jaw swings a little below the fingertip.
const LOWEST_GRIP_M: f64 = 0.011;
const DEEPEST_GRIP_M: f64 = 0.03;
const DROP_M: f64 = 0.002;
const TEST_SWING: f64 = 0.3;
const TEST_SWINGS: usize = 10;

pub(super) enum Step {
    /// At a share of the usual speed.
    Follow(Path, f64),
    /// Waits until the joints are where they should be, making up for their sag.
    Settle,
    /// Opens or closes to an angle, or until the jaw presses on a known object. From anything else it opens again.
    Jaw(f64),
    /// Closes, and opens again and fails unless something of the object's width is then felt.
    Grasp(Held),
    Wait(u64),
    Confirm {
        object: String,
        support: String,
    },
    Jog(Jog),
    Release,
    Fail(String),
}

pub(super) struct Script {
    pub steps: VecDeque<Step>,
    pub result: String,
}

impl Script {
    pub fn moves(&self) -> bool {
        self.steps.iter().any(|step| !matches!(step, Step::Wait(_) | Step::Confirm { .. }))
    }
}

pub(super) struct Planner<'a> {
    pub setup: &'a Setup,
    pub beliefs: &'a Beliefs,
    pub joints: Joints,
    pub has_torque: bool,
    /// The jaws press on something, known or not.
    pub is_clamped: bool,
}

fn follow(paths: impl IntoIterator<Item = Path>) -> Vec<Step> {
    paths.into_iter().map(|path| Step::Follow(path, 1.0)).chain([Step::Settle]).collect()
}

impl Planner<'_> {
    pub fn plan(&self, command: &Command) -> Result<Script, String> {
        let (word, point) =
            (|name| command.word(name).unwrap_or_default(), command.point().unwrap_or_default());
        let (steps, result) = match command.action_type() {
            "wait" => {
                (vec![Step::Wait(ticks(command.number("seconds").unwrap_or(0.0)))], "Waited".to_owned())
            }
            "observe" => (vec![Step::Wait(1)], "Read the servos".to_owned()),
            "move_to" => (self.move_to(point)?, format!("Moved the fingertip to {point}")),
            "move_joints" => (self.move_joints(command)?, "Turned the joints".to_owned()),
            GO_TO => (self.go_to(word("target"))?, format!("Went to {}", word("target"))),
            "gripper" => {
                let angle =
                    command.number("percent").unwrap_or(0.0) / 100.0 * self.setup.calibration.travel(GRIPPER);
                (vec![Step::Jaw(angle)], "Moved the gripper".to_owned())
            }
            "pick" => {
                (self.pick(&self.beliefs.get(word("object"))?.node)?, format!("Picked up {}", word("object")))
            }
            "place" => {
                (self.place(word("object"), point)?, format!("Let go of {} at {point}", word("object")))
            }
            CONFIRM => (self.confirm(word("object"), word("support"))?, String::new()),
            PARK => (self.park()?, "Parked, with the torque off".to_owned()),
            STOP_TEST => (self.stop_test()?, String::new()),
            other => (
                vec![Step::Jog(Jog::of(command).ok_or_else(|| format!("the arm cannot {other}"))?)],
                String::new(),
            ),
        };
        Ok(Script { steps: steps.into(), result })
    }

    fn router(&self) -> Router<'_> {
        Router::new(self.setup, self.beliefs)
    }

    fn roll(&self) -> f64 {
        self.setup.chain.within_ranges(self.joints)[4]
    }

    fn travel(&self, to: Joints) -> Result<Vec<Step>, String> {
        self.router().travel(self.joints, to).map(follow)
    }

    fn move_to(&self, point: Point) -> Result<Vec<Step>, String> {
        let joints = self.setup.chain.inverse(Grip::downward(point, 0.0, self.roll()));
        self.travel(joints.ok_or_else(|| format!("no angles of the joints reach {point}"))?)
    }

    fn move_joints(&self, command: &Command) -> Result<Vec<Step>, String> {
        let near = self.setup.chain.within_ranges(self.joints);
        let path = through(&[
            self.joints,
            std::array::from_fn(|joint| command.number(MOTORS[joint]).unwrap_or(near[joint])),
        ]);
        self.router().check(&path, 0.0).map(|()| follow([path]))
    }

    fn go_to(&self, id: &str) -> Result<Vec<Step>, String> {
        let joints = self.beliefs.get(id)?.joints.ok_or_else(|| format!("{id} is no pose"))?;
        self.travel(self.setup.chain.within_ranges(joints))
    }

    /// The way down to a grip from straight above it, and the pose up there.
    fn descent(&self, grip: Grip, hang_m: f64, what: &str) -> Result<(Joints, Path), String> {
        let low =
            self.setup.chain.inverse(grip).filter(|joints| (pitch(*joints) - FRAC_PI_2).abs() <= MAX_TILT);
        let low = low.ok_or_else(|| format!("the hand cannot come down on {what} from above"))?;
        let router = self.router();
        let high = router.above(low, hang_m);
        let path = router.line(high, low);
        if self.setup.chain.fingertip(high).z < grip.point.z + 0.02 {
            return Err(format!("the hand cannot rise above {what}"));
        }
        router.check(&path, 0.0).map(|()| (high, path))
    }

    fn pick(&self, node: &Node) -> Result<Vec<Step>, String> {
        if self.is_clamped {
            return Err("the gripper holds something already; put it down, or open the gripper".to_owned());
        }
        if node.missing {
            return Err(format!("the place of {} is not known; teach it", node.id));
        }
        // The jaws close on its narrow side, by the least turn of the wrist.
        let (width, is_square) = (node.size.x.min(node.size.y), (node.size.x - node.size.y).abs() < 0.002);
        let narrow = node.yaw + if node.size.x <= node.size.y { 0.0 } else { FRAC_PI_2 };
        let (heading, period) =
            (self.setup.chain.heading_to(node.center), if is_square { FRAC_PI_2 } else { PI });
        let roll = (narrow - heading + period / 2.0).rem_euclid(period) - period / 2.0;
        let z = node.center.z.max(node.top_z() - DEEPEST_GRIP_M).max(node.bottom_z() + LOWEST_GRIP_M);
        if z > node.top_z() {
            return Err(format!("{} is too flat to grasp", node.id));
        }
        let grip = Grip::downward(node.center.with_z(z), width / 2.0 + JAW_GAP_M, roll);
        let (high, down) = self.descent(grip, z - node.bottom_z(), &node.id)?;
        let held = Held {
            id: node.id.clone(),
            across_m: width / 2.0,
            below_m: z - node.center.z,
            twist: node.yaw - heading - roll,
        };
        let mut steps = self.travel(high)?;
        let up = down.iter().rev().copied().collect();
        steps.extend([Step::Jaw(jaw_angle(width + SPARE_OPENING_M)), Step::Follow(down, 0.6), Step::Settle]);
        steps.extend([Step::Grasp(held), Step::Follow(up, 1.0), Step::Settle]);
        Ok(steps)
    }

    fn place(&self, id: &str, middle: Point) -> Result<Vec<Step>, String> {
        let held = self
            .beliefs
            .held
            .as_ref()
            .filter(|held| held.id == id)
            .ok_or_else(|| format!("the arm does not hold {id}"))?;
        let (ground_z, _) = self.beliefs.ground(middle, self.setup.table_z);
        let fall_m = middle.z - self.beliefs.get(id)?.node.size.z / 2.0 - ground_z;
        if fall_m > 0.01 {
            return Err(format!("{id} would fall {:.0} mm from there", fall_m * 1000.0));
        }
        let grip =
            Grip::downward(middle.with_z(middle.z + held.below_m + DROP_M), held.across_m, self.roll());
        let (high, down) = self.descent(grip, 0.0, &middle.to_string())?;
        // The fixed jaw moves off the object first, or it would drag it up.
        let low = down.last().copied().unwrap_or(high);
        let off = self
            .setup
            .chain
            .inverse(Grip { across_m: held.across_m + JAW_GAP_M / 2.0, pitch: pitch(low), ..grip })
            .unwrap_or(low);
        let mut steps = self.travel(high)?;
        steps.extend([
            Step::Follow(down, 0.6),
            Step::Settle,
            Step::Jaw(jaw_angle(2.0 * held.across_m + SPARE_OPENING_M)),
        ]);
        steps.extend(follow([through(&[low, off]), self.router().line(off, self.router().above(off, 0.0))]));
        Ok(steps)
    }

    fn confirm(&self, object: &str, support: &str) -> Result<Vec<Step>, String> {
        let (_, under) = self.beliefs.ground(self.beliefs.get(object)?.node.center, self.setup.table_z);
        if self.beliefs.is_held(object) || under.as_deref() != Some(support) {
            return Err(format!("{object} was not put down there, as far as the arm knows; teach its place"));
        }
        Ok(vec![Step::Confirm { object: object.to_owned(), support: support.to_owned() }])
    }

    fn park(&self) -> Result<Vec<Step>, String> {
        if self.is_clamped {
            return Err("the gripper holds something, which would fall".to_owned());
        }
        if !self.has_torque {
            return Ok(Vec::new());
        }
        let taught = self.beliefs.get(PARK).ok().and_then(|thing| thing.joints);
        let mut joints = self.setup.chain.within_ranges(taught.unwrap_or(PARKED));
        // A resting arm touches the table, and a moving one must not.
        for _ in 0..40 {
            if self.router().objection(joints, 0.0).is_some()
                && joints[3] - 0.01 > self.setup.chain.ranges[3][0]
            {
                joints[3] -= 0.01;
            }
        }
        Ok(self.travel(joints)?.into_iter().chain([Step::Release]).collect())
    }

    fn stop_test(&self) -> Result<Vec<Step>, String> {
        let (mut swung, [min, max]) = (self.joints, self.setup.chain.ranges[4]);
        swung[4] = (self.roll() + if self.roll() < (min + max) / 2.0 { TEST_SWING } else { -TEST_SWING })
            .clamp(min, max);
        if self.is_clamped {
            return Err("the gripper holds something; open it first".to_owned());
        }
        self.router().check(&through(&[self.joints, swung]), 0.0)?;
        let corners: Vec<Joints> =
            (0..=2 * TEST_SWINGS).map(|turn| if turn % 2 == 0 { self.joints } else { swung }).collect();
        Ok(vec![Step::Follow(through(&corners), 0.5), Step::Fail("nobody pressed the stop key".to_owned())])
    }
}

//! Holds an arm's postures against itself, its load, the ground, obstacles and its limits.

use std::fmt;

use phy_model::profile::Limits;
use phy_model::robot::{Ground, Joints};
use phy_model::spatial::Pose3;

use crate::arm::{Arm, Hand};
use crate::obstacle::{Bounded, Obstacle, ObstacleKind, TOUCH_M, bounds_of, gap_between, overlap};

/// How much nearer an arm that starts too near to something may get as it leaves.
pub(crate) const LEAVING_M: f64 = 0.001;
/// The same for a single tick.
const CREEP_M: f64 = 1e-5;
/// A solution is a hair off a target that lies on the very edge of the workspace.
const EDGE_M: f64 = 0.0002;

/// One arm, with its hand as it is, among obstacles.
pub struct Checker<'a> {
    pub arm: &'a Arm,
    pub base: Pose3,
    pub hand: Hand,
    pub ground: Ground,
    pub limits: &'a Limits,
    pub obstacles: &'a [Obstacle],
}

/// Why an arm must not go somewhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Objection {
    Ground(&'static str),
    Obstacle {
        name: String,
        kind: ObstacleKind,
    },
    Itself,
    /// Where the tool would be, as the limits put it.
    Tool(String),
    /// The joint that would leave its range.
    Range(String),
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ground(name) => write!(f, "it would touch {name}"),
            Self::Obstacle { name, kind: ObstacleKind::KeepOutZone } => {
                write!(f, "it would be inside the keep-out zone `{name}`")
            }
            Self::Obstacle { kind: ObstacleKind::OwnArm, .. } => f.write_str("it would touch its other arm"),
            Self::Obstacle { name, .. } => write!(f, "it would touch {name}"),
            Self::Itself => f.write_str("it would touch itself"),
            Self::Tool(why) => write!(f, "the hand would be {why}"),
            Self::Range(joint) => write!(f, "{joint} is at the end of its range, and goes no further"),
        }
    }
}

/// A part of the arm, and what it is near to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pair {
    ToolAndGround,
    Ground(usize),
    Obstacle(usize, usize),
    Parts(usize, usize),
}

/// An arm must be able to leave where it is, so what is too near at the start may stay that near.
#[derive(Clone, Default)]
pub(crate) struct Allowance {
    gaps: Vec<(Pair, f64)>,
    is_tool_astray: bool,
}

impl Checker<'_> {
    /// Whether the arm may be in a posture.
    pub fn check_posture(&self, joints: &[f64]) -> Result<(), Objection> {
        self.check(joints, 0.0, &Allowance::default())
    }

    /// What the empty hand with this tool would come nearer to than `room_m`, whatever the posture. A graze from the
    /// side is shallow, and yet stops a hand that comes down.
    pub fn check_hand(&self, tool: &Pose3, room_m: f64) -> Result<(), Objection> {
        let (model, wrist) = (&self.arm.model, *tool * self.arm.model.chain.tool.inverse());
        let palm =
            model.chain.links.last().into_iter().flat_map(|link| &link.geoms).map(|geom| geom.placed(&wrist));
        let fingers = self.arm.fingers(*tool, self.hand.width_m.min(model.gripper.opening_m));
        let hand: Vec<Bounded> = palm.chain(fingers).map(Bounded::new).collect();
        let bounds = bounds_of(&hand);
        let is_near = |obstacle: &&Obstacle| {
            let least_m = obstacle.margin_m().max(room_m);
            overlap(&bounds, &obstacle.bounds, least_m)
                && gap_between(&hand, &obstacle.geoms, least_m).is_some()
        };
        match self.obstacles.iter().find(is_near) {
            Some(Obstacle { name, kind, .. }) => Err(Objection::Obstacle { name: name.clone(), kind: *kind }),
            None => Ok(()),
        }
    }

    /// Whether it may go along a path. An arm that starts where it must not be may go on if that gets no worse.
    pub fn check_path(&self, path: &[Joints]) -> Result<(), Objection> {
        let mut allowance = self.allowance(path.first().map(Vec::as_slice), 0.0, LEAVING_M);
        path.iter().try_for_each(|joints| {
            allowance.is_tool_astray = allowance.is_tool_astray && self.check_tool(joints).is_err();
            self.check(joints, 0.0, &allowance)
        })
    }

    /// Whether all of a path keeps this much room from all around.
    pub fn is_roomy(&self, path: &[Joints], room_m: f64) -> bool {
        path.iter().all(|joints| self.check(joints, room_m, &Allowance::default()).is_ok())
    }

    /// For one tick of a motion that was not planned, such as a jog or a policy's.
    pub fn check_step(&self, from: &[f64], to: &[f64]) -> Result<(), Objection> {
        let mut joints = self.arm.model.chain.joints().zip(from.iter().zip(to));
        match joints.find(|(joint, (from, to))| joint.excess(**to) > joint.excess(**from).max(0.0)) {
            Some((joint, _)) => Err(Objection::Range(joint.name.clone())),
            None => self.check_after(self, from, to),
        }
    }

    /// For such a step in which the fingers also open, from the hand's width to `width_m`.
    pub fn check_opening(&self, from: &[f64], to: &[f64], width_m: f64) -> Result<(), Objection> {
        let opened = Checker { hand: Hand { width_m, load: self.hand.load.clone() }, ..*self };
        opened.check_after(self, from, to)
    }

    /// Most postures are clear, so what was too near `before` is worked out only for the others.
    fn check_after(&self, before: &Checker<'_>, from: &[f64], to: &[f64]) -> Result<(), Objection> {
        self.check_posture(to).or_else(|_| self.check(to, 0.0, &before.allowance([from], 0.0, CREEP_M)))
    }

    pub(crate) fn allowance<'a>(
        &self,
        postures: impl IntoIterator<Item = &'a [f64]>,
        room_m: f64,
        slack_m: f64,
    ) -> Allowance {
        let mut allowance = Allowance::default();
        for joints in postures {
            allowance.is_tool_astray |= self.check_tool(joints).is_err();
            allowance
                .gaps
                .extend(self.near(joints, room_m).into_iter().map(|(pair, gap)| (pair, gap - slack_m)));
        }
        allowance
    }

    pub(crate) fn check(&self, joints: &[f64], room_m: f64, allowance: &Allowance) -> Result<(), Objection> {
        let is_allowed = |(pair, gap): &(Pair, f64)| {
            allowance.gaps.iter().any(|(allowed, least)| allowed == pair && gap >= least)
        };
        match self.near(joints, room_m).into_iter().find(|near| !is_allowed(near)) {
            Some((Pair::ToolAndGround | Pair::Ground(_), _)) => Err(Objection::Ground(self.ground.name)),
            Some((Pair::Obstacle(_, index), _)) => {
                let Obstacle { name, kind, .. } = &self.obstacles[index];
                Err(Objection::Obstacle { name: name.clone(), kind: *kind })
            }
            Some((Pair::Parts(..), _)) => Err(Objection::Itself),
            None if allowance.is_tool_astray => Ok(()),
            None => self.check_tool(joints),
        }
    }

    fn check_tool(&self, joints: &[f64]) -> Result<(), Objection> {
        let tool = self.base * self.arm.model.chain.tool_pose(joints).translation;
        self.limits.allows_tool(tool.into(), EDGE_M).map_err(Objection::Tool)
    }

    /// The pairs that are too near, each with its distance.
    fn near(&self, joints: &[f64], room_m: f64) -> Vec<(Pair, f64)> {
        let parts = self.arm.bounded_parts(&self.base, joints, &self.hand);
        let tool_m = self.arm.model.chain.tool_pose(joints).translation.z - self.ground.z;
        let mut near = Vec::new();
        near.extend((tool_m < self.ground.clearance_m - EDGE_M).then_some((Pair::ToolAndGround, tool_m)));
        for (part, geoms) in parts.iter().enumerate().skip(1).filter(|(_, geoms)| !geoms.is_empty()) {
            let bounds = bounds_of(geoms);
            let height_m = bounds[0].z - self.ground.z;
            near.extend((height_m < room_m - TOUCH_M).then_some((Pair::Ground(part), height_m)));
            for (index, obstacle) in self.obstacles.iter().enumerate() {
                let least_m = obstacle.margin_m() + room_m;
                if overlap(&bounds, &obstacle.bounds, least_m) {
                    let gap = gap_between(geoms, &obstacle.geoms, least_m);
                    near.extend(gap.map(|gap| (Pair::Obstacle(part, index), gap)));
                }
            }
        }
        near.extend(self.arm.self_pairs.iter().filter_map(|&(first, second)| {
            Some((Pair::Parts(first, second), gap_between(&parts[first], &parts[second], 0.0)?))
        }));
        near
    }
}

#[cfg(test)]
mod tests {
    use phy_model::geometry::Point;
    use phy_model::so101;
    use phy_model::spatial::{Geom, Vec3};

    use super::*;
    use crate::examples::{Bench, block};

    #[test]
    fn the_elbow_the_load_and_the_ground_count_as_well_as_the_tool() {
        let mut bench = Bench::default();
        let joints = bench.at(0.45, 0.0, 0.1);
        assert_eq!(bench.checker().check_posture(&joints), Ok(()));

        let elbow = bench.arm.model.chain.frames(&joints).nth(2).unwrap().translation;
        bench.obstacles = vec![block("lamp", [0.05; 3], elbow.into())];
        assert_eq!(bench.checker().check_posture(&joints).unwrap_err().to_string(), "it would touch lamp");

        bench.obstacles = vec![block("cup", [0.05; 3], [0.45, 0.0, 0.025])];
        let carrying = |length_m: f64| {
            let load = vec![Geom::cuboid([length_m, 0.02, 0.02], [length_m / 2.0, 0.0, 0.0], [0; 3])];
            Checker { hand: Hand { width_m: 0.02, load }, ..bench.checker() }.check_posture(&joints)
        };
        assert_eq!(carrying(0.045), Ok(()));
        assert_eq!(carrying(0.06).unwrap_err().to_string(), "it would touch cup");
        assert_eq!(carrying(0.12), Err(Objection::Ground("the table")));
    }

    #[test]
    fn an_arm_that_folds_onto_itself_is_refused() {
        let bench = Bench::default();
        let high = Checker { ground: Ground { z: -9.0, ..bench.checker().ground }, ..bench.checker() };
        assert_eq!(high.check_posture(&[0.0, 0.0, 2.9, 0.0, 1.5, 0.0]), Err(Objection::Itself));
        assert_eq!(high.check_posture(&[0.0, 0.0, 1.5, 0.0, 1.5, 0.0]), Ok(()));
    }

    #[test]
    fn an_arm_may_leave_what_it_starts_in_but_go_no_deeper() {
        let bench = Bench {
            obstacles: vec![block("sponge", [0.3, 0.3, 0.1], [0.45, 0.0, 0.05])],
            ..Bench::default()
        };
        let start = bench.at(0.45, 0.0, 0.09);
        let to = |z| bench.arm.line(&start, bench.arm.target_at(Point::new(0.45, 0.0, z))).unwrap();
        assert!(bench.checker().check_posture(&start).is_err());
        assert_eq!(bench.checker().check_path(&to(0.2)), Ok(()));
        assert!(bench.checker().check_path(&to(0.08)).is_err());
        assert!(bench.checker().check_step(&start, &bench.at(0.45, 0.0, 0.0899)).is_err());
    }

    #[test]
    fn a_tilted_hand_may_not_open_into_the_table_but_may_leave_it_open() {
        let bench = Bench::default();
        let tool = |joints: &Joints| bench.arm.model.chain.tool_pose(joints);
        let tilted = |z: f64, roll: f64| {
            let mut joints = bench.at(0.45, 0.0, z);
            joints[4] -= 0.5;
            joints[5] += roll;
            joints
        };
        let slope = |roll: &f64| (tool(&tilted(0.08, *roll)).rotation * Vec3::Y).z.abs();
        let roll = [0.0, 1.5].into_iter().max_by(|a, b| slope(a).total_cmp(&slope(b))).unwrap();
        let (low, higher) = (tilted(0.08, roll), tilted(0.082, roll));
        let ground = Ground { z: tool(&low).translation.z - 0.01, ..bench.checker().ground };
        let open = |from_m: f64, to: &[f64], to_m: f64| {
            let hand = Hand { width_m: from_m, load: Vec::new() };
            Checker { hand, ground, ..bench.checker() }.check_opening(&low, to, to_m)
        };
        assert_eq!(open(0.0, &low, 0.01), Ok(()));
        assert_eq!(open(0.0, &low, 0.1), Err(Objection::Ground("the table")));
        assert_eq!(open(0.09, &low, 0.1), Err(Objection::Ground("the table")));
        assert_eq!(open(0.1, &higher, 0.1), Ok(()));
    }

    #[test]
    fn an_so101_may_open_fully_with_its_fingertip_on_the_table() {
        let (bench, arm) = (Bench::default(), Arm::new(so101::arm(so101::DESIGN_RANGES, 1.0)));
        let joints = arm.reach(&arm.model.home, arm.target_at(Point::new(0.224, 0.0, 0.001))).unwrap();
        let hand = Hand { width_m: 0.025, load: Vec::new() };
        let checker = Checker { arm: &arm, hand, ..bench.checker() };
        assert_eq!(checker.check_opening(&joints, &joints, so101::OPENING_M), Ok(()));
    }
}

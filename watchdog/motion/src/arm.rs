//! An arm with what has been worked out about it, and the paths that need no search.

use std::f64::consts::FRAC_PI_2;

use phy_model::geometry::Point;
use phy_model::profile::Approach;
use phy_model::robot::{ArmModel, Joints, Rest, between, widest_change};
use phy_model::spatial::{Geom, Pose3};

use crate::obstacle::{Bounded, gap_between};
use crate::solver::{Solver, roll_between};
use crate::target::ToolTarget;

/// Postures so close together that the way between two needs no check.
pub type Path = Vec<Joints>;

/// A path has this many samples to the length of the arm.
const SAMPLES: f64 = 100.0;
const JOINT_SAMPLE: f64 = 0.05;
/// A larger change between two samples of a line is a change of posture.
const JUMP: f64 = 0.3;
/// Within the first of these a tool is taken to point down, and within the second if it cannot be as it should.
const DOWN_RAD: [f64; 2] = [0.02, 0.12];
const TILT_STEP: f64 = 0.01;
/// Within this of its home, an arm counts as stowed.
const STOWED_M: f64 = 0.01;
/// Links that are nearer than this at rest are built to be so.
const NEIGHBOURLY_M: f64 = 0.002;

#[derive(Debug)]
pub struct Arm {
    pub model: ArmModel,
    /// The pairs of parts that must not touch each other.
    pub(crate) self_pairs: Vec<(usize, usize)>,
    home: ToolTarget,
}

/// What an arm's shape depends on beside its joints.
#[derive(Clone, Debug, Default)]
pub struct Hand {
    pub width_m: f64,
    /// In the frame of the tool.
    pub load: Vec<Geom>,
}

impl Arm {
    pub fn new(model: ArmModel) -> Self {
        let solver = Solver { chain: &model.chain, shoulder: model.shoulder, home: &model.home };
        let mut arm = Self { home: solver.target_of(&model.home), self_pairs: Vec::new(), model };
        arm.self_pairs = arm.find_self_pairs();
        arm
    }

    pub fn solver(&self) -> Solver<'_> {
        Solver { chain: &self.model.chain, shoulder: self.model.shoulder, home: &self.model.home }
    }

    /// The target that the arm goes back to between actions, if it does.
    pub fn stowed(&self) -> Option<ToolTarget> {
        (self.model.rest == Rest::Stowed).then_some(self.home)
    }

    pub fn is_stowed(&self, joints: &[f64]) -> bool {
        self.stowed().is_none_or(|stowed| self.target_of(joints).distance(stowed) < STOWED_M)
    }

    /// A limp arm rests a little past its ranges, so this is of the nearest posture within them.
    pub fn target_of(&self, joints: &[f64]) -> ToolTarget {
        self.solver().target_of(&self.model.chain.within_ranges(joints))
    }

    /// The tool along its approach at a point in the frame of the base.
    pub fn target_at(&self, point: Point) -> ToolTarget {
        ToolTarget::new(self.model.shoulder, point, self.model.approach)
    }

    pub fn point_of(&self, target: ToolTarget) -> Point {
        target.point(self.model.shoulder)
    }

    /// A tool that points down goes straight. A level one swings about the shoulder, keeping its elbow clear.
    pub fn between(&self, from: ToolTarget, to: ToolTarget, share: f64) -> ToolTarget {
        let swung = from.toward(to, share);
        match self.model.approach {
            Approach::Down => {
                swung.moved_to(self.model.shoulder, self.point_of(from).toward(self.point_of(to), share))
            }
            Approach::Level => swung,
        }
    }

    /// Joints for a target, pitched away from it as little as need be and the model allows.
    pub fn reach(&self, near: &[f64], target: ToolTarget) -> Option<Joints> {
        let solver = self.solver();
        if self.model.max_tilt == 0.0 {
            return solver.solve(near, target);
        }
        tilts(target, self.model.max_tilt).find_map(|target| {
            solver.from_home(target).or_else(|| solver.descend(self.model.home.clone(), target))
        })
    }

    /// The target and the joints that come nearest to a pose in the frame of the base. Only its place is sure to be met.
    pub fn reach_pose(&self, near: &[f64], pose: &Pose3) -> Option<(ToolTarget, Joints)> {
        let solver = self.solver();
        let target = solver.target_at(pose);
        if !solver.turns_freely() {
            return Some((target, self.reach(near, target)?));
        }
        // Some arms point straight down or not at all.
        let off_down = (target.pitch - FRAC_PI_2).abs();
        let exact = Some(target).filter(|_| off_down > DOWN_RAD[0]);
        let down = Some(ToolTarget { pitch: FRAC_PI_2, ..target }).filter(|_| off_down < DOWN_RAD[1]);
        exact.into_iter().chain(down).find_map(|target| {
            let unrolled = self.model.chain.tool_pose(&self.reach(near, target)?).rotation;
            let joints =
                self.reach(near, ToolTarget { roll: roll_between(unrolled, pose.rotation), ..target })?;
            let ToolTarget { pitch, roll, .. } = self.target_of(&joints);
            let pitch = if self.model.max_tilt > 0.0 { pitch } else { target.pitch };
            Some((ToolTarget { pitch, roll, ..target }, joints))
        })
    }

    /// Joints for a target that is close to where `joints` are, in the same posture.
    pub fn follow(&self, joints: &[f64], target: ToolTarget) -> Option<Joints> {
        let (solver, is_near) = (self.solver(), |next: &Joints| widest_change(joints, next) < JUMP);
        solver.from_home(target).filter(is_near).or_else(|| {
            tilts(target, self.model.max_tilt.min(JUMP))
                .find_map(|target| solver.track(joints.to_vec(), target).filter(is_near))
        })
    }

    /// Joints for a pose that is close to where `joints` are. An arm with fewer than six heads as its place has it.
    pub fn follow_pose(&self, joints: &[f64], pose: &Pose3) -> Option<Joints> {
        let (solver, near) = (self.solver(), self.model.chain.within_ranges(joints));
        let mut target = solver.target_at(pose);
        if solver.turns_freely() {
            target.roll = self.target_of(joints).roll;
            let unrolled = self.model.chain.tool_pose(&solver.track(near.clone(), target)?).rotation;
            target.roll += roll_between(unrolled, pose.rotation);
        }
        solver.track(near, target)
    }

    /// The tool's direct way to a target, or the first point on it that is out of reach.
    pub fn line(&self, joints: &[f64], mut to: ToolTarget) -> Result<Path, Point> {
        let (from, start) = (self.target_of(joints), self.model.chain.within_ranges(joints));
        if self.model.max_tilt > 0.0 {
            to.pitch = self.target_of(&self.reach(joints, to).ok_or(self.point_of(to))?).pitch;
        }
        let mut corners = vec![joints.to_vec(), start];
        for share in shares((from.distance(to) / self.resolution_m()).max(from.turn(to) / JOINT_SAMPLE)) {
            let target = self.between(from, to, share);
            corners.push(self.follow(&corners[corners.len() - 1], target).ok_or(self.point_of(target))?);
        }
        Ok(subdivided(&corners, |from, to| widest_change(from, to) / JOINT_SAMPLE))
    }

    /// The tool's way through targets that are close together.
    pub fn curve(&self, joints: &[f64], targets: &[ToolTarget]) -> Result<Path, Point> {
        targets.iter().try_fold(vec![joints.to_vec()], |mut path, target| {
            path.extend(self.line(&path[path.len() - 1], *target)?.into_iter().skip(1));
            path.dedup();
            Ok(path)
        })
    }

    /// Each joint moves evenly from each corner to the next.
    pub fn through(&self, corners: &[Joints]) -> Path {
        subdivided(corners, |from, to| {
            (self.sweep_m(from, to) / self.resolution_m()).max(widest_change(from, to) / JOINT_SAMPLE)
        })
    }

    /// No less than how far any part goes between two postures.
    pub(crate) fn sweep_m(&self, from: &[f64], to: &[f64]) -> f64 {
        let changes = from.iter().zip(to).enumerate();
        changes.map(|(joint, (from, to))| (to - from).abs() * self.model.chain.lever_m(joint)).sum()
    }

    /// From the first joint to the tool, at full stretch.
    pub fn length_m(&self) -> f64 {
        self.model.chain.length_after(0)
    }

    /// The gap between the fingers at a share of the gripper's travel.
    pub fn width_at(&self, travel: f64) -> f64 {
        let swung = self.model.linkage.as_ref().and_then(|linkage| linkage.width_at(travel));
        swung.unwrap_or(travel * self.model.gripper.opening_m)
    }

    fn resolution_m(&self) -> f64 {
        (self.length_m() / SAMPLES).min(0.01)
    }

    /// All that moves, on a base at `base`.
    pub fn geoms(&self, base: &Pose3, joints: &[f64], hand: &Hand) -> Vec<Geom> {
        self.parts(base, joints, hand).map(|(_, geom)| geom).collect()
    }

    /// The two fingertips, and the links of a gripper that has its own.
    pub(crate) fn fingers(&self, tool: Pose3, width_m: f64) -> impl Iterator<Item = Geom> {
        let own = self.model.linkage.as_ref().map(|linkage| linkage.hulls(width_m)).unwrap_or_default();
        self.model.gripper.fingers(width_m).into_iter().chain(own).map(move |finger| finger.placed(&tool))
    }

    /// Part 0 is the root, which this leaves out. The links follow, the last with the fingers, and then the load.
    pub(crate) fn parts(
        &self,
        base: &Pose3,
        joints: &[f64],
        hand: &Hand,
    ) -> impl Iterator<Item = (usize, Geom)> {
        let chain = &self.model.chain;
        let frames: Vec<Pose3> = chain.frames(joints).map(|frame| *base * frame).collect();
        let (last, tool) = (chain.links.len(), frames.last().copied().unwrap_or_default() * chain.tool);
        let links =
            chain.links.iter().zip(frames).zip(1..).flat_map(|((link, frame), part)| {
                link.geoms.iter().map(move |geom| (part, geom.placed(&frame)))
            });
        let fingers = self.fingers(tool, hand.width_m).map(move |finger| (last, finger));
        links.chain(fingers).chain(hand.load.iter().map(move |load| (last + 1, load.placed(&tool))))
    }

    pub(crate) fn bounded_parts(&self, base: &Pose3, joints: &[f64], hand: &Hand) -> Vec<Vec<Bounded>> {
        let mut parts = vec![Vec::new(); self.model.chain.links.len() + 2];
        parts[0].extend(self.model.chain.root.iter().map(|geom| Bounded::new(geom.placed(base))));
        self.parts(base, joints, hand).for_each(|(part, geom)| parts[part].push(Bounded::new(geom)));
        parts
    }

    /// All but neighbours, and but those that touch as the arm rests.
    fn find_self_pairs(&self) -> Vec<(usize, usize)> {
        let hand = Hand { width_m: self.model.gripper.opening_m, load: Vec::new() };
        let parked = match &self.model.rest {
            Rest::Parked(parked) => parked,
            Rest::Stowed => &self.model.home,
        };
        let resting =
            [&self.model.home, parked].map(|joints| self.bounded_parts(&Pose3::IDENTITY, joints, &hand));
        let load = resting[0].len() - 1;
        let shaped: Vec<usize> =
            (0..load).filter(|part| !resting[0][*part].is_empty()).chain([load]).collect();
        let pairs = shaped
            .iter()
            .enumerate()
            .flat_map(|(rank, first)| shaped.iter().skip(rank + 2).map(move |second| (*first, *second)));
        let is_apart = |(first, second): &(usize, usize)| {
            resting.iter().all(|parts| gap_between(&parts[*first], &parts[*second], NEIGHBOURLY_M).is_none())
        };
        pairs.filter(is_apart).collect()
    }
}

/// A target, and then the same pitched further and further to either side.
fn tilts(target: ToolTarget, most: f64) -> impl Iterator<Item = ToolTarget> {
    let tilts = (1..=(most / TILT_STEP) as u32)
        .flat_map(|step| [-1.0, 1.0].map(|way| way * f64::from(step) * TILT_STEP));
    let tilted = tilts.map(move |tilt| ToolTarget { pitch: target.pitch + tilt, ..target });
    // Further under than this, the hand would point back at its own base.
    [target].into_iter().chain(tilted.filter(|target| target.pitch.abs() < 2.0))
}

/// Even shares up to the whole, without zero.
fn shares(count: f64) -> impl Iterator<Item = f64> {
    let count = count.ceil().max(1.0) as u32;
    (1..=count).map(move |step| f64::from(step) / f64::from(count))
}

fn subdivided(corners: &[Joints], count: impl Fn(&[f64], &[f64]) -> f64) -> Path {
    let legs = corners
        .array_windows()
        .flat_map(|[from, to]| shares(count(from, to)).map(|share| between(from, to, share)));
    corners.first().cloned().into_iter().chain(legs).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::six_axis;

    #[test]
    fn a_line_keeps_the_tool_straight_and_pointing_down() {
        let arm = six_axis();
        let (from, to) = (Point::new(0.4, -0.3, 0.1), Point::new(0.35, 0.3, 0.25));
        let start = arm.reach(&arm.model.home, arm.target_at(from)).unwrap();
        let path = arm.line(&start, arm.target_at(to)).unwrap();
        for joints in &path {
            let tool = arm.model.chain.tool_pose(joints);
            let at = Point::from(tool.translation);
            assert!(at.distance(from) + at.distance(to) - from.distance(to) < 1e-5, "{at}");
            assert!((tool.rotation * phy_model::spatial::Vec3::X).z < -0.9999);
        }
        assert!(arm.point_of(arm.target_of(path.last().unwrap())).distance(to) < 1e-6);
    }

    #[test]
    fn a_line_that_leaves_the_reach_says_where() {
        let arm = six_axis();
        let stuck = arm.line(&arm.model.home, arm.target_at(Point::new(2.0, 0.0, 0.2))).unwrap_err();
        assert!((0.5..1.0).contains(&stuck.x), "{stuck}");
    }
}

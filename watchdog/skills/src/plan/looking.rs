//! Looking something over, with the arm out of the camera's way.

use phy_model::geometry::Point;
use phy_model::robot::Joints;
use phy_model::scene::Hidden;
use phy_model::spatial::Geom;
use phy_motion::{Obstacle, ObstacleKind};
use phy_perception::Gaze;

use super::builder::Builder;
use crate::primitive::Primitive;

/// How long a head takes to turn full circle, and to look one thing over.
pub(super) const LOOKING_S: f64 = 1.0;
/// Of an arm's first joint. The first that clears the view is taken.
const SWINGS_RAD: [f64; 8] = [0.35, -0.35, 0.7, -0.7, 1.1, -1.1, 1.6, -1.6];
/// The same, for a look at all that it hides.
const SEARCH_RAD: f64 = 0.9;
/// Round a line of sight.
const BERTH_M: f64 = 0.025;
/// For a camera with no depth, which must also see what a thing is on or in.
const WIDE_BERTH_M: f64 = 0.045;

impl Builder<'_> {
    pub fn scan(&mut self, id: &str) -> Result<String, String> {
        let node = self.tracker.get(id).map(|track| &track.node).filter(|_| self.problem.reads_pictures);
        let hidden = node.and_then(|node| match node.hidden {
            Some(Hidden::ByArm) if self.tracker.holders(id).next().is_none() => Some(node.center),
            _ => node.blind_spot.filter(|spot| self.is_behind_arm(*spot)),
        });
        let swung = hidden.and_then(|place| self.clear_view(place));
        self.extend([
            Primitive::Pause { seconds: LOOKING_S },
            Primitive::Look(Gaze::Over(id.to_owned())),
            Primitive::Survey { id: id.to_owned() },
        ]);
        if let Some((arm, from)) = swung.filter(|(arm, _)| self.arm(*arm).stowed().is_some()) {
            self.follow(arm, self.arm(arm).through(&[self.arms[arm].joints.clone(), from]), 1.0, 1.0);
        }
        Ok(format!("Looked {id} over"))
    }

    /// With cameras that stand beside the robot, and show the whole table but for what its arm hides.
    pub fn scan_from_afar(&mut self, id: &str) -> Result<String, String> {
        let (node, gaze) = (self.tracker.require(id)?.node.clone(), Gaze::Over(id.to_owned()));
        let is_search = node.is_furniture() && (node.missing || node.hidden.is_none());
        if is_search && self.tracker.nodes().any(|it| it.missing) {
            // What is nowhere to be seen may be behind the arm.
            self.extend([Primitive::Look(gaze.clone())]);
            let pan = self.arms[0].joints.first().copied().unwrap_or_default();
            [-pan.signum(), pan.signum()].into_iter().find_map(|side| self.swing(0, side * SEARCH_RAD));
        } else if self.tracker.holders(id).next().is_none() && self.clear_view(node.center).is_none() {
            // A detector needs more of a thing than its middle.
            let is_hidden = node.hidden == Some(Hidden::ByArm);
            [SEARCH_RAD, -SEARCH_RAD].into_iter().filter(|_| is_hidden).find_map(|by| self.swing(0, by));
        }
        match is_search && !node.missing {
            true => self.extend([Primitive::Look(gaze), Primitive::Survey { id: id.to_owned() }]),
            false => self.extend([Primitive::TryLook(gaze)]),
        }
        Ok(format!("Looked {id} over"))
    }

    /// Turns an arm's first joint, if its way is free.
    fn swing(&mut self, arm: usize, by: f64) -> Option<()> {
        let path = self.arm(arm).through(&[self.arms[arm].joints.clone(), self.swung(arm, by)?]);
        self.check(arm, &path).ok()?;
        self.follow(arm, path, 1.0, 1.0);
        self.extend([Primitive::Settle]);
        Some(())
    }

    fn swung(&self, arm: usize, by: f64) -> Option<Joints> {
        let mut joints = self.arms[arm].joints.clone();
        *joints.first_mut()? += by;
        Some(self.arm(arm).model.chain.within_ranges(&joints))
    }

    /// For every camera.
    pub fn is_behind_arm(&self, place: Point) -> bool {
        self.eyes()
            .all(|eye| (0..self.arms.len()).any(|arm| self.blocks(arm, &self.arms[arm].joints, eye, place)))
    }

    /// Swings an arm aside until a camera sees past it to a place. Gives the arm, and the posture that it has left.
    pub fn clear_view(&mut self, place: Point) -> Option<(usize, Joints)> {
        let count = self.arms.len();
        let mut swings = SWINGS_RAD.into_iter().flat_map(|swing| (0..count).map(move |arm| (arm, swing)));
        swings.find_map(|(arm, swing)| {
            self.require_own(arm).ok()?;
            let (from, to) = (self.arms[arm].joints.clone(), self.swung(arm, swing)?);
            let is_freed = |eye: Point| {
                let posture = |other: usize| if other == arm { &to } else { &self.arms[other].joints };
                self.blocks(arm, &from, eye, place)
                    && (0..self.arms.len()).all(|it| !self.blocks(it, posture(it), eye, place))
            };
            self.eyes().any(is_freed).then_some(())?;
            self.swing(arm, swing).map(|()| (arm, from))
        })
    }

    fn eyes(&self) -> impl Iterator<Item = Point> {
        self.robot.model.eyes.iter().map(|eye| self.base.to_map(*eye))
    }

    fn blocks(&self, arm: usize, joints: &[f64], eye: Point, place: Point) -> bool {
        let berth_m = if self.robot.is_taught() { WIDE_BERTH_M } else { BERTH_M };
        let solid = |geoms: Vec<Geom>| Obstacle::new("", ObstacleKind::Thing, geoms);
        solid(vec![Geom::rod(eye.into(), place.into(), berth_m, [0; 3])])
            .collides_with(&solid(self.geoms(arm, joints)))
    }
}

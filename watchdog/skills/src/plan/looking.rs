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
/// Round a line of sight.
const BERTH_M: f64 = 0.025;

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

    /// For every camera.
    pub fn is_behind_arm(&self, place: Point) -> bool {
        self.eyes()
            .all(|eye| (0..self.arms.len()).any(|arm| self.blocks(arm, &self.arms[arm].joints, eye, place)))
    }

    /// Swings an arm aside until a camera sees past it to a place. Gives the arm, and the posture that it has left.
    pub fn clear_view(&mut self, place: Point) -> Option<(usize, Joints)> {
        let swings =
            SWINGS_RAD.into_iter().flat_map(|swing| (0..self.arms.len()).map(move |arm| (arm, swing)));
        let (arm, path) =
            swings.filter(|(arm, _)| self.require_own(*arm).is_ok()).find_map(|(arm, swing)| {
                let (from, mut to) = (&self.arms[arm].joints, self.arms[arm].joints.clone());
                *to.first_mut()? += swing;
                let to = self.arm(arm).model.chain.within_ranges(&to);
                let is_freed = |eye: Point| {
                    let posture = |other: usize| if other == arm { &to } else { &self.arms[other].joints };
                    self.blocks(arm, from, eye, place)
                        && (0..self.arms.len()).all(|it| !self.blocks(it, posture(it), eye, place))
                };
                let path =
                    self.eyes().any(is_freed).then(|| self.arm(arm).through(&[from.clone(), to.clone()]))?;
                self.check(arm, &path).is_ok().then_some((arm, path))
            })?;
        let from = self.arms[arm].joints.clone();
        self.follow(arm, path, 1.0, 1.0);
        self.extend([Primitive::Settle]);
        Some((arm, from))
    }

    fn eyes(&self) -> impl Iterator<Item = Point> {
        self.robot.model.eyes.iter().map(|eye| self.base.to_map(*eye))
    }

    fn blocks(&self, arm: usize, joints: &[f64], eye: Point, place: Point) -> bool {
        let solid = |geoms: Vec<Geom>| Obstacle::new("", ObstacleKind::Thing, geoms);
        solid(vec![Geom::rod(eye.into(), place.into(), BERTH_M, [0; 3])])
            .collides_with(&solid(self.geoms(arm, joints)))
    }
}

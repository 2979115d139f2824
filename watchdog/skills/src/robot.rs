use std::sync::Arc;

use phy_hal::{ArmState, BodyState};
use phy_model::geometry::Point;
use phy_model::profile::{CONFIRM, Profile};
use phy_model::robot::RobotModel;
use phy_model::spatial::Pose3;
use phy_motion::{Arm, Checker, Hand, Obstacle};
use phy_perception::{Jaws, Tracker};

/// At reduced speed, a robot goes half as fast, and its tool at most this fast.
const REDUCED_M_S: f64 = 0.15;

/// What never changes about one robot.
pub(crate) struct Robot {
    pub profile: Profile,
    pub model: RobotModel,
    pub arms: Vec<Arc<Arm>>,
}

impl Robot {
    pub fn new(profile: Profile, model: RobotModel) -> Self {
        let arms = model.arms.iter().map(|arm| Arc::new(Arm::new(arm.clone()))).collect();
        Self { profile, model, arms }
    }

    pub fn id(&self) -> &str {
        &self.profile.id
    }

    pub fn tool_m_s(&self, is_speed_reduced: bool) -> f64 {
        if is_speed_reduced { (self.model.tool_m_s / 2.0).min(REDUCED_M_S) } else { self.model.tool_m_s }
    }

    /// It knows only what it is told and what it feels.
    pub fn is_blind(&self) -> bool {
        self.model.eyes.is_empty()
    }

    /// It goes by what it is told and what it feels wherever no camera tells it better, and has a person to ask.
    pub fn is_taught(&self) -> bool {
        self.is_blind() || self.profile.can(CONFIRM)
    }

    /// Where each of its cameras is on the map, and how far away that reads a label.
    pub fn cameras(&self, state: &BodyState) -> impl Iterator<Item = (Point, f64)> {
        let eyes = self.model.eyes.iter();
        eyes.filter_map(|eye| Some((state.robot.pose.to_map(*eye), self.profile.camera?.reading_range_m)))
    }

    pub fn hand(&self, arm: usize, width_m: f64, tracker: &Tracker) -> Hand {
        let mut load = Vec::new();
        if let Some((hold, held)) =
            tracker.hold(self.id(), arm).and_then(|it| Some((it, tracker.get(&it.object)?)))
        {
            load.extend(held.outline(&hold.in_hand()));
            for rider in tracker.riders(&hold.object).iter().filter_map(|id| tracker.get(id)) {
                load.extend(
                    rider.outline(&(hold.in_hand() * held.node.frame().inv_mul(&rider.node.frame()))),
                );
            }
        }
        Hand { width_m, load }
    }

    pub fn checker<'a>(
        &'a self,
        arm: usize,
        base: Pose3,
        hand: Hand,
        obstacles: &'a [Obstacle],
    ) -> Checker<'a> {
        let (ground, limits) = (self.model.ground, &self.profile.limits);
        Checker { arm: &self.arms[arm], base, hand, ground, limits, obstacles }
    }
}

pub(crate) fn jaws(arm: &ArmState) -> Jaws {
    Jaws { tool: arm.tool, width_m: arm.gripper.width_m, center_m: arm.gripper.center_m }
}

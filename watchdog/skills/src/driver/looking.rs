//! Has pictures taken and read off the control thread.
//!
//! As with a plan, any call that could change a look throws the job away, and its result enters only in a tick that
//! advances time. So a simulated run does not depend on how long reading takes.

use phy_model::spatial::{Geom, Pose3, Shape};
use phy_perception::{Beliefs, CameraFault, Gaze, Look};

use super::BodyDriver;
use super::job::Job;
use crate::Platform;

/// What of a head is above its camera.
const CROWN_M: f64 = 0.15;

impl<B: Platform> BodyDriver<B> {
    /// Has a robot look all around now, as it does for evidence. One that reads pictures looks before it next plans.
    pub fn look_around(&mut self, robot: usize) {
        self.call_off_jobs();
        self.slots[robot].sight.last = None;
        if !self.body.reads_pictures() {
            self.context(robot).0.look_at_once(&Gaze::AllRound);
        }
    }

    /// The world has been changed from outside, so no look may stand in for the next.
    pub fn forget_looks(&mut self) {
        self.slots.iter_mut().for_each(|slot| slot.sight.last = None);
    }

    /// Starts the looks that are due, and says whether they have all been read.
    pub(super) fn are_looks_read(&mut self) -> bool {
        if self.looks.is_none() {
            let due = |robot: usize| Some((robot, self.slots[robot].sight.due(self.body.now())?.clone()));
            let due: Vec<(usize, Gaze)> = (0..self.slots.len()).filter_map(due).collect();
            let mut readers = Vec::new();
            for (robot, gaze) in &due {
                readers.push((self.body.photograph(*robot, gaze), self.beliefs(*robot)));
            }
            self.looks = (!due.is_empty()).then(|| {
                Job::start("perception", due.iter().map(|(robot, _)| *robot).collect(), |is_called_off| {
                    readers.into_iter().map(|(read, beliefs)| read(beliefs, is_called_off)).collect()
                })
            });
        }
        let clock = self.body.clock();
        self.looks.as_mut().is_none_or(|job| job.is_done(clock))
    }

    /// Takes in the looks that have been read, and says who has looked where.
    pub(super) fn take_looks(&mut self) -> Vec<(usize, Gaze)> {
        let broken = || Look::spoiled(CameraFault::lasting("the detector broke down"));
        let looks = self.looks.take().map(|job| job.finish(broken)).unwrap_or_default();
        looks
            .into_iter()
            .filter_map(|(robot, look)| Some((robot, self.context(robot).0.receive(look)?)))
            .collect()
    }

    fn beliefs(&self, viewer: usize) -> Beliefs {
        let (mut own, mut others) = (Vec::new(), Vec::new());
        for (index, robot) in self.robots.iter().enumerate() {
            let (state, geoms) =
                (self.body.read(index), if index == viewer { &mut own } else { &mut others });
            let base = Pose3::from(state.robot.pose);
            for (arm, measured) in robot.arms.iter().zip(&state.arms) {
                let hand = phy_motion::Hand { width_m: measured.gripper.width_m, load: Vec::new() };
                geoms.extend(arm.geoms(&base, &measured.joints, &hand));
                let chain = &arm.model.chain;
                geoms.extend(chain.root.iter().map(|geom| geom.placed(&base)));
                // What is only drawn may stick out of what collides. A mesh would be too slow to mask by.
                let frames = chain.frames(&measured.joints).map(|frame| base * frame);
                let drawn = chain
                    .links
                    .iter()
                    .map(|link| &link.visuals)
                    .zip(frames)
                    .chain([(&chain.root_visuals, base)]);
                let drawn =
                    drawn.flat_map(|(visuals, frame)| visuals.iter().map(move |geom| geom.placed(&frame)));
                geoms.extend(drawn.filter(|geom| !matches!(geom.shape, Shape::Mesh(_))));
            }
            let top_m = robot.model.eyes.first().filter(|_| index != viewer).map(|eye| eye.z + CROWN_M);
            let trunk =
                |top_m: f64| Geom::cylinder(robot.profile.radius_m, top_m, [0.0, 0.0, top_m / 2.0], [0; 3]);
            geoms.extend(top_m.map(|top_m| trunk(top_m).placed(&base)));
        }
        Beliefs { tracker: self.tracker.clone(), own, others }
    }
}

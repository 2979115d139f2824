//! What a robot's sensors say about a command, just before it starts or just after it has ended.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use phy_hal::{Observation, Picture};
use phy_model::evidence::{Measurement, Reading};
use phy_model::geometry::{Point, round};
use phy_model::profile::{Command, Moves};
use phy_model::robot::widest_change;
use phy_model::scene::{Instrument, Node, Relation};
use phy_model::state::is_door;
use phy_perception::{Exhibit, Gaze, Look, Track};

use super::{BodyDriver, subject};
use crate::Platform;

/// Of where a base is.
const ODOMETRY_M: f64 = 0.005;
/// Of a place that is known only by the joints: for backlash and a calibration by hand. It is assumed, not measured.
const FELT_M: f64 = 0.01;
const AT_POSE: f64 = 0.05;

fn about(subject: &str, values: impl IntoIterator<Item = Measurement>) -> impl Iterator<Item = Reading> {
    values.into_iter().map(|value| Reading { subject: subject.to_owned(), value })
}

fn position(felt: Point) -> Measurement {
    Measurement::Position { at: felt.rounded(3), accuracy_m: FELT_M, close: false }
}

fn is_looking(command: &Command) -> bool {
    matches!(command.action_type(), "observe" | "scan")
}

/// A command that names nothing and goes nowhere, such as a wait, needs no look.
fn has_interest(command: &Command) -> bool {
    is_looking(command) || subject(command).is_some() || command.moves().is_some()
}

/// Where pictures are taken after a command that takes none itself.
pub(super) fn last_gaze(command: &Command) -> Option<Gaze> {
    let gaze = if command.moves() == Some(Moves::Base) { Gaze::Near } else { Gaze::Known };
    (has_interest(command) && !is_looking(command)).then_some(gaze)
}

/// A look's picture with its detections drawn in.
fn exhibit(look: &Arc<Look>, focus: Option<Node>) -> Option<Picture> {
    let (look, Exhibit { key, draw }) = (Arc::clone(look), look.exhibit.clone()?);
    let id = focus.as_ref().map(|node| node.id.clone());
    let key = BuildHasherDefault::<DefaultHasher>::default().hash_one((key, &id));
    let png = Box::new(move || {
        let (mut image, inset) = draw(focus.as_ref());
        image.draw_detections(&look.detections, id.as_deref());
        inset.inspect(|inset| image.inset(inset));
        Picture::encode(image.pixels.as_flattened(), image.camera.width, image.camera.height)
    });
    Some(Picture { key, png })
}

impl<B: Platform> BodyDriver<B> {
    /// Whether a command must wait for pictures before it is planned.
    pub(super) fn needs_first_look(&self, robot: usize, command: &Command) -> bool {
        let is_for_arm = has_interest(command) && command.moves() != Some(Moves::Base);
        self.body.reads_pictures() && is_for_arm && self.look_since(robot, self.just_now()).is_none()
    }

    /// A look is reported in the tick after its pictures.
    fn just_now(&self) -> u64 {
        self.body.now().saturating_sub(1)
    }

    fn look_since(&self, robot: usize, tick: u64) -> Option<(u64, Arc<Look>)> {
        self.slots[robot].sight.last.clone().filter(|(looked, _)| *looked >= tick)
    }

    pub(super) fn evidence(&mut self, robot: usize, command: &Command) -> Observation {
        let (begun, is_offline) = (self.slots[robot].begun.take(), self.body.read(robot).is_offline);
        let look = match () {
            () if is_offline || self.robots[robot].is_blind() || !has_interest(command) => None,
            // An arm may have swung back since the look that it was all about.
            () if self.body.reads_pictures() => self
                .look_since(robot, begun.filter(|_| is_looking(command)).map_or(self.just_now(), |it| it.0)),
            () => Some((self.body.now(), Arc::new(self.context(robot).0.look_at_once(&Gaze::AllRound)))),
        };
        let (tick, look) = look.unwrap_or((self.body.now(), Arc::default()));
        let looked_s = self.body.clock().seconds(tick);
        let readings = match self.robots[robot].is_taught() {
            _ if is_offline => Vec::new(),
            true if self.robots[robot].is_blind() => self.felt_readings(robot),
            // What is seen comes last, and so outranks a witness. Its fingertip, and not its base, is where it is.
            true => {
                let (mut readings, seen) =
                    (self.felt_readings(robot), self.seen_readings(robot, command, &look, looked_s));
                readings.extend(seen.into_iter().filter(|it| it.subject != self.robots[robot].id()));
                readings
            }
            false => self.seen_readings(robot, command, &look, looked_s),
        };
        if begun.is_some_and(|(_, handles)| handles) && !self.robots[robot].is_blind() {
            self.tracker.note_work(looked_s);
        }
        let focus = subject(command).and_then(|id| self.tracker.get(id)).map(|track| &track.node);
        let picture = exhibit(&look, focus.cloned()).or_else(|| self.body.capture(robot, focus));
        Observation { readings, picture }
    }

    fn seen_readings(&mut self, robot: usize, command: &Command, look: &Look, looked_s: f64) -> Vec<Reading> {
        let (focus, is_looking) = (subject(command), is_looking(command));
        let (mut cx, _) = self.context(robot);
        // A policy or a jog may have gripped something that is only now seen there.
        for arm in 0..cx.robot.arms.len() {
            if cx.state().arms[arm].gripper.is_gripping && cx.tracker.hold(cx.robot.id(), arm).is_none() {
                cx.identify_load(arm);
            }
        }
        let has_view = focus.is_some_and(|id| cx.has_view(id, looked_s));
        let (id, mut readings) = (self.robots[robot].id(), Vec::new());
        // What is on or in a loose thing goes where that goes.
        let loose = command.refs().filter(|(id, _)| self.tracker.get(id).is_some_and(|it| !it.node.fixed));
        let riders: Vec<String> = loose.flat_map(|(id, _)| self.tracker.riders(id)).collect();
        for detection in &look.detections {
            let seen = &detection.seen.node.id;
            let is_surprising =
                self.tracker.get_mut(seen).is_some_and(|track| std::mem::take(&mut track.is_surprising));
            if is_surprising
                || is_looking
                || riders.contains(seen)
                || command.refs().any(|(named, _)| named == seen)
            {
                readings.extend(about(
                    seen,
                    self.tracker.measurements(detection, id).into_iter().chain(self.grips(seen)),
                ));
            }
        }
        // The hand may hide what it holds.
        let is_unseen = |id: &&str| look.detections.iter().all(|it| it.seen.node.id != *id);
        let held = self.tracker.holds().iter().map(|hold| hold.object.as_str()).filter(is_unseen);
        let held = held
            .filter(|id| self.body.reads_pictures() && (is_looking || command.refs().any(|it| it.0 == *id)));
        readings.extend(held.filter_map(|id| self.tracker.get(id)).flat_map(|load| self.felt_load(load)));
        let at = self.body.read(robot).robot.pose.point().rounded(4);
        readings.extend(about(id, [Measurement::Position { at, accuracy_m: ODOMETRY_M, close: true }]));
        if let Some(node) = focus.and_then(|focus| self.tracker.get(focus)).map(|track| &track.node) {
            let loads = self.tracker.holds().iter().filter(|hold| hold.robot == id);
            let accuracy =
                loads.filter_map(|hold| self.tracker.get(&hold.object)).find_map(|load| {
                    match load.node.instrument {
                        Some(Instrument::PhProbe { accuracy }) => Some(accuracy),
                        _ => None,
                    }
                });
            let ph = self.slots[robot].fresh_ph.take().zip(accuracy);
            readings.extend(about(&node.id, ph.map(|(value, accuracy)| Measurement::Ph { value, accuracy })));
            // Furniture has no detections, since it is on the map. A door has, and they tell how it stands.
            if node.fixed && !is_door(node) && node.surveyed && has_view {
                let position = Measurement::Position { at: node.center, accuracy_m: 0.0, close: true };
                readings.extend(about(&node.id, [position, Measurement::Camera { robot: id.to_owned() }]));
            }
        }
        readings
    }

    /// Nothing is said of an object that is neither felt now nor has just been vouched for.
    fn felt_readings(&mut self, robot: usize) -> Vec<Reading> {
        let (id, mut readings) = (self.robots[robot].id(), Vec::new());
        for (arm, state) in self.robots[robot].arms.iter().zip(&self.body.read(robot).arms) {
            let is_here = |pose: &Vec<f64>| {
                widest_change(&arm.model.chain.within_ranges(pose), &state.joints) < AT_POSE
            };
            let poses =
                self.tracker.tracks().iter().filter(|track| track.posture.as_ref().is_some_and(is_here));
            let near = poses.map(|pose| Measurement::Relation {
                relation: Relation::CloseTo,
                target: pose.node.id.clone(),
            });
            readings.extend(about(id, [position(state.tool.translation.into())].into_iter().chain(near)));
        }
        for load in self.tracker.holds().iter().filter_map(|hold| self.tracker.get(&hold.object)) {
            readings.extend(self.felt_load(load));
        }
        if let Some(track) = self.slots[robot].witness.vouched_for.take().and_then(|id| self.tracker.get(&id))
            && let Some((relation, support)) = self.tracker.support_of(track)
        {
            let resting = Measurement::Relation { relation, target: support.id.clone() };
            readings.extend(about(&track.node.id, [position(track.node.center), resting]));
        }
        readings
    }

    fn felt_load<'a>(&'a self, Track { node, .. }: &'a Track) -> impl Iterator<Item = Reading> {
        about(&node.id, [position(node.center)].into_iter().chain(self.grips(&node.id)))
    }

    fn grips(&self, object: &str) -> impl Iterator<Item = Measurement> {
        self.tracker.holders(object).filter_map(|hold| {
            let robot = self.robots.iter().position(|robot| robot.id() == hold.robot)?;
            let force_n = self.body.read(robot).arms.get(hold.arm)?.gripper.force_n;
            Some(Measurement::Grip { robot: hold.robot.clone(), force_n: round(force_n, 1) })
        })
    }
}

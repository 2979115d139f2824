use std::time::Duration;

use phy_hal::{Clock, Driver, DriverFault, Observation, RobotState};
use phy_workspaces::action::{Effect, Outcome, Status};
use phy_workspaces::control::{Audit, Injection};
use phy_workspaces::evidence::{Measurement, Reading};
use phy_workspaces::figure::{Figure, View};
use phy_workspaces::geometry::Point;
use phy_workspaces::goal::Goal;
use phy_workspaces::profile::{Command, Profile};
use phy_workspaces::scene::{Instrument, Scene};

use crate::mishaps::Occasion;
use crate::robot::Robot;
use crate::scenario::{Kind, Scenario};
use crate::sensors::{self, Belief, Gaze};
use crate::skills::streaming::{self, Stream};
use crate::skills::{Activity, Floor};
use crate::snapshot::Snapshot;
use crate::world::World;
use crate::{TICK_S, render, truth};
use phy_hal::target::{Chunk, Feedback, Promise, STREAM, Sensed, Target, Terms};

/// All the robots of a scenario, in one world.
pub struct Simulator {
    scenario: Scenario,
    pub(crate) world: World,
    pub(crate) belief: Belief,
    robots: Vec<Station>,
}

/// What the driver keeps for one robot.
#[derive(Default)]
struct Station {
    activity: Option<Activity>,
    /// What the activity carries out.
    command: Option<Command>,
    stream: Option<Stream>,
    state: RobotState,
    /// What its last command was about.
    focus: Option<usize>,
    /// What the probe showed in the command that has just ended.
    fresh_ph: Option<f64>,
}

impl Simulator {
    pub fn new(scenario: &Scenario, seed: u64) -> Self {
        let world = World::build(scenario, seed);
        let robots = world.robots.iter().map(|_| Station::default()).collect();
        let mut simulator = Self { scenario: scenario.clone(), belief: Belief::new(&world), world, robots };
        simulator.measure(true);
        simulator
    }

    /// The scene as if every place had been searched. For checking a scenario, never for playing it.
    #[doc(hidden)]
    pub fn all_knowing_scene(&self) -> Scene {
        Belief::all_knowing(&self.world).scene(&self.world)
    }

    /// Whether the furniture leaves the robot a way from where it stands to `goal`.
    #[doc(hidden)]
    pub fn has_way(&self, robot: usize, goal: Point) -> bool {
        let here = self.world.robots[robot].pose(&self.world.physics).point();
        Floor::without_robots(&self.world, robot).path(here, goal).is_some()
    }

    /// For benchmarks: rapier's world, and the wall time spent in its step.
    #[doc(hidden)]
    pub fn physics(&self) -> (&rapier3d::prelude::PhysicsWorld, Duration) {
        (&self.world.physics, self.world.stepping)
    }

    pub(crate) fn measure(&mut self, is_forced: bool) {
        for (index, Station { activity, state, .. }) in self.robots.iter_mut().enumerate() {
            state.tick = self.world.tick;
            let robot = &self.world.robots[index];
            let walked = robot.base.as_ref().and_then(|base| base.progress());
            state.progress = activity.as_ref().map(|activity| walked.unwrap_or(activity.progress()));
            if is_forced || state.is_moving || !robot.is_asleep(&self.world.physics) {
                sensors::measure(&self.world, index, state);
                if let Some((base, free)) = self.world.robots[index].base.as_mut().zip(state.clearance) {
                    base.free_m =
                        free.sides().iter().map(|(_, metres)| *metres).fold(f64::MAX, f64::min).max(0.0);
                }
            }
        }
    }

    fn occasion<'a>(&'a mut self, robot: usize, command: &'a Command) -> Occasion<'a> {
        Occasion {
            faults: &self.scenario.faults,
            world: &mut self.world,
            belief: &mut self.belief,
            robot,
            command,
        }
    }

    fn end_navigation(&mut self, robot: usize, status: &str, error: Option<String>) {
        let navigation = &mut self.belief.robots[robot].navigation;
        if navigation.mode == "navigating" {
            (navigation.mode, navigation.status, navigation.last_error) =
                ("idle".into(), status.into(), error);
        }
    }

    /// What a command is about, for the camera: its target if it has one, else its first ref.
    fn focus(&self, command: &Command) -> Option<usize> {
        self.world.index_of(command.word("target").or(command.refs().next().map(|(id, _)| id))?)
    }

    fn view(&self, robot: usize, focus: Option<usize>) -> View {
        let (robot, physics) = (&self.world.robots[robot], &self.world.physics);
        let eye = robot.eye(physics);
        let ahead = robot.pose(physics).to_map(Point::new(1.0, 0.0, 0.6 * robot.model.arms[0].height_m[1]));
        match focus.and_then(|object| self.belief.node(object)) {
            Some(node) => {
                let target =
                    node.center.with_z(node.center.z.max(node.surface.map_or(0.0, |surface| surface.z)));
                View { eye, target, width_m: 1.2 * node.size.x.max(node.size.y).max(0.3) }
            }
            None => View { eye, target: ahead, width_m: 2.0 * eye.distance(ahead) },
        }
    }
}

impl Driver for Simulator {
    fn name(&self) -> &str {
        "sim"
    }

    fn clock(&self) -> Clock {
        Clock::stepped(Duration::from_secs_f64(TICK_S))
    }

    fn profiles(&self) -> Vec<Profile> {
        self.world.robots.iter().map(|robot| robot.profile.clone()).collect()
    }

    fn now(&self) -> u64 {
        self.world.tick
    }

    fn start(&mut self, robot: usize, command: &Command) -> Option<Outcome> {
        (self.robots[robot].fresh_ph, self.robots[robot].focus) = (None, self.focus(command));
        if command.action_type() == STREAM && self.belief.robots[robot].connection.status == "connected" {
            self.robots[robot].stream = Some(Stream::default());
            return None;
        }
        self.occasion(robot, command).when_asked();
        let begun = Activity::begin(&self.world, &mut self.belief, robot, command);
        if begun.is_ok() {
            self.occasion(robot, command).when_committed();
            self.robots[robot].command = Some(command.clone());
        }
        begun.map(|activity| self.robots[robot].activity = Some(activity)).err()
    }

    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault> {
        if self.world.is_silent() {
            // Like a real controller that has lost its link, each robot brakes by itself.
            self.world.robots.iter_mut().for_each(Robot::brake);
            self.world.step();
            return Err(DriverFault("the robots do not answer".to_owned()));
        }
        for (robot, station) in self.robots.iter_mut().enumerate() {
            station.stream.iter_mut().for_each(|stream| stream.steer(&mut self.world, robot));
        }
        for (robot, object) in self.world.step() {
            let why = format!("{} slipped out of the fingers", self.world.objects[object].spec.id);
            self.robots[robot]
                .activity
                .iter_mut()
                .for_each(|activity| activity.fail(robot, &mut self.world, why.clone()));
        }
        let mut ended = Vec::new();
        for robot in 0..self.robots.len() {
            if let Some(outcome) =
                self.robots[robot].stream.as_mut().and_then(|stream| stream.advance(&mut self.world, robot))
            {
                self.robots[robot].stream = None;
                ended.push((robot, outcome));
            }
            let Some(activity) = &mut self.robots[robot].activity else { continue };
            let Some(mut outcome) = activity.advance(robot, &mut self.world, &mut self.belief) else {
                continue;
            };
            if let Some(command) = self.robots[robot].command.take() {
                self.occasion(robot, &command).when_done(&mut outcome);
            }
            (self.robots[robot].activity, self.robots[robot].fresh_ph) =
                (None, outcome.effect.get("ph").copied());
            match outcome.status {
                Status::Completed => self.end_navigation(robot, "arrived", None),
                _ => self.end_navigation(robot, "blocked", Some(outcome.result.clone())),
            }
            ended.push((robot, outcome));
        }
        self.measure(false);
        Ok(ended)
    }

    fn stop(&mut self, robot: usize) -> Effect {
        self.world.robots[robot].brake();
        self.end_navigation(robot, "stopped", None);
        sensors::measure(&self.world, robot, &mut self.robots[robot].state);
        (self.robots[robot].state.progress, self.robots[robot].stream) = (None, None);
        let mut effect = self.robots[robot].activity.take().map(Activity::into_effect).unwrap_or_default();
        for arm in &self.world.robots[robot].arms {
            effect.extend(
                arm.gripper
                    .held()
                    .map(|object| (format!("holds_{}", self.world.objects[object].spec.id), 1.0)),
            );
        }
        effect
    }

    fn state(&self, robot: usize) -> &RobotState {
        &self.robots[robot].state
    }

    fn scene(&self) -> Scene {
        self.belief.scene(&self.world)
    }

    fn observe(&mut self, robot: usize, command: &Command) -> Observation {
        let focus = self.focus(command);
        let is_looking = matches!(command.action_type(), "observe" | "scan");
        // A command that names nothing and goes nowhere, such as a wait, needs no look.
        let has_interest = is_looking || focus.is_some() || command.moves().is_some();
        let sightings =
            if has_interest { self.belief.look(&mut self.world, robot, Gaze::AllRound) } else { Vec::new() };
        let world = &self.world;
        let is_named = |object: usize| command.refs().any(|(id, _)| id == world.objects[object].spec.id);
        let of_interest = sightings.iter().filter(|sighting| {
            self.belief.take_surprise(sighting.object) || is_looking || is_named(sighting.object)
        });
        let of_interest: Vec<_> = of_interest.collect();
        let mut readings: Vec<Reading> =
            of_interest.into_iter().flat_map(|sighting| self.belief.readings(world, sighting)).collect();

        let at = world.robots[robot].pose(&world.physics).point().rounded(4);
        let value = Measurement::Position { at, accuracy_m: 0.005, close: true };
        readings.push(Reading { subject: world.robots[robot].id().to_owned(), value });
        if let Some((object, node)) = focus.and_then(|object| Some((object, self.belief.node(object)?))) {
            // Furniture has no sightings, since it is on the map. A door has, and they tell how it stands.
            let is_surveyed = world.objects[object].spec.kind.is_fixed()
                && node.surveyed
                && self.belief.has_view(world, robot, object);
            let surveyed = [
                Measurement::Position { at: node.center, accuracy_m: 0.0, close: true },
                Measurement::Camera { robot: world.robots[robot].id().to_owned() },
            ];
            let ph = match (self.robots[robot].fresh_ph.take(), Kind::PhProbe.instrument()) {
                (Some(value), Some(Instrument::PhProbe { accuracy })) => {
                    Some(Measurement::Ph { value, accuracy })
                }
                _ => None,
            };
            let values = ph.into_iter().chain(surveyed.into_iter().filter(|_| is_surveyed));
            readings.extend(values.map(|value| Reading { subject: node.id.clone(), value }));
        }
        Observation {
            readings,
            picture: Some(render::picture(world.solids(Some(robot)), self.view(robot, focus))),
        }
    }

    /// The camera stays on what the last command was about.
    fn frame(&mut self, robot: usize) -> Option<phy_hal::Picture> {
        Some(render::picture(self.world.solids(Some(robot)), self.view(robot, self.robots[robot].focus)))
    }

    fn rest(&mut self, ticks: u64) -> bool {
        let is_at_rest = self.world.is_asleep()
            && self
                .robots
                .iter()
                .all(|robot| robot.activity.is_none() && robot.stream.is_none() && !robot.state.is_moving);
        if is_at_rest {
            self.world.tick += ticks;
            self.measure(false);
        }
        is_at_rest
    }

    fn snapshot(&self) -> Option<String> {
        serde_json::to_string(&Snapshot::take(&self.world, &self.belief)).ok()
    }

    fn restore(&mut self, snapshot: &str) -> Result<(), DriverFault> {
        let snapshot: Snapshot =
            serde_json::from_str(snapshot).map_err(|error| DriverFault(error.to_string()))?;
        *self = Self::new(&self.scenario, self.world.seed);
        if self.scenario.follows_environment && !snapshot.agrees_with(&self.world) {
            self.world.tick = snapshot.tick();
        } else {
            self.belief = snapshot.restore(&mut self.world).map_err(DriverFault)?;
        }
        (0..self.robots.len()).for_each(|robot| self.end_navigation(robot, "stopped", None));
        self.measure(true);
        Ok(())
    }

    fn inject(&mut self, injection: &Injection) -> Result<(), DriverFault> {
        self.world.inject(injection).map_err(DriverFault)
    }

    fn target(&mut self) -> Option<&mut dyn Target> {
        Some(self)
    }

    fn simulator_id(&self) -> Option<String> {
        Some(crate::identity::id())
    }

    fn figure(&self) -> Option<Figure> {
        let camera = |(index, station): (usize, &Station)| {
            (
                self.world.robots[index].id().to_owned(),
                self.view(index, station.activity.as_ref().and(station.focus)),
            )
        };
        Some(Figure {
            solids: self.world.solids(None),
            cameras: self.robots.iter().enumerate().map(camera).collect(),
        })
    }

    fn audit(&self, goals: &[Goal]) -> Option<Audit> {
        Some(truth::audit(&self.world, goals))
    }
}

impl Target for Simulator {
    fn terms(&self, robot: usize) -> Terms {
        let mut terms = Terms::default();
        (terms.actions, terms.is_simulated) =
            (Some(streaming::action_space(&self.world.robots[robot])), true);
        terms
    }

    fn sense(&mut self, robot: usize, sensed: Promise<Sensed>) {
        sensed.keep(sensors::sense(&self.world, robot));
    }

    fn feed(&mut self, robot: usize, chunk: &Chunk, done: Promise<Feedback>) {
        if let Some(stream) = &mut self.robots[robot].stream {
            stream.feed(&self.world, robot, chunk, done);
        }
    }

    fn finish(&mut self, robot: usize) {
        self.robots[robot].stream.iter_mut().for_each(Stream::finish);
    }

    fn is_starved(&self, robot: usize) -> bool {
        self.robots[robot].stream.as_ref().is_some_and(Stream::is_starved)
    }
}

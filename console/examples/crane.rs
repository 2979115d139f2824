//! A driver whose actions the planner has never heard of: a crane over a yard, which here is only a scene.
//!
//! `crane watchdog --driver crane --workspace yard` serves it, and `crane ask --workspace yard 'put c on a'` plans for it.

use std::process::ExitCode;
use std::time::Duration;

use phy_console::Registry;
use phy_watchdog::{Clock, Driver, DriverFault, Observation, RobotState};
use phy_workspaces::action::{Effect, Outcome};
use phy_workspaces::evidence::{Measurement, Reading};
use phy_workspaces::geometry::Point;
use phy_workspaces::profile::{
    ActionEffect, ActionSpec, Approach, Arm, Attempt, Command, Precondition, Profile, Role,
};
use phy_workspaces::scene::{Edge, Node, Relation, RobotView, Scene, Surface};

const TICK: Duration = Duration::from_millis(20);
const LASHED: &str = "lashed";

fn actions() -> Vec<ActionSpec> {
    let (load, base) = (|| "load".to_owned(), || "base".to_owned());
    let own = [
        ActionSpec::new("unlash", "Undo a crate's straps")
            .with_ref("load", Role::Changed)
            .needing(Precondition::Clear(load()))
            .causing(ActionEffect::SetFlag { object: load(), flag: LASHED.into(), to: false }),
        ActionSpec::new("hoist", "Lift a crate")
            .with_ref("load", Role::Lifted)
            .needing(Precondition::Clear(load()))
            .needing(Precondition::Flag { object: load(), flag: LASHED.into(), is: false })
            .causing(ActionEffect::Grasp(load())),
        ActionSpec::new("lower_onto", "Set a crate down on the yard or on another")
            .with_ref("load", Role::Carried)
            .with_ref("base", Role::Named)
            .causing(ActionEffect::PutOn { object: load(), support: base() }),
    ];
    own.into_iter().chain(ActionSpec::universal()).collect()
}

/// One stack, with `a` on top and `c` lashed to the ground.
fn yard(robot: &str) -> Scene {
    let node = |id: &str, z: f64, size: Point| Node {
        id: id.into(),
        center: Point::new(4.0, 0.0, z),
        size,
        surface: Some(Surface::at(z + size.z / 2.0)),
        ..Node::default()
    };
    let mut scene = Scene { robots: [(robot.to_owned(), RobotView::default())].into(), ..Scene::default() };
    scene.nodes.push(Node { fixed: true, ..node("yard", 0.0, Point::new(6.0, 6.0, 0.0)) });
    for (level, [under, id]) in (0..).zip(["yard", "c", "b", "a"].array_windows()) {
        scene.nodes.push(node(id, f64::from(level) + 0.5, Point::new(1.0, 1.0, 1.0)));
        let (source, target) = (id.to_string(), under.to_string());
        scene.edges.push(Edge { source, relation: Relation::On, target, confidence: 1.0 });
    }
    scene.nodes[1].flags.insert(LASHED.into());
    scene
}

struct Crane {
    profile: Profile,
    scene: Scene,
    state: RobotState,
    /// The command that it is at, and the tick in which that ends.
    job: Option<(Command, u64)>,
}

impl Crane {
    fn new(id: &str) -> Self {
        let hook = Arm {
            name: "hook".into(),
            shoulder: Point::new(0.0, 0.0, 5.0),
            reach_m: [1.0, 10.0],
            nearest_m: 0.0,
            hand_m: 0.0,
            approach: Approach::Down,
            max_bearing: 3.0,
            height_m: [0.0, 4.0],
            opening_m: 1.5,
        };
        let (kind, driver) = ("crane".into(), "crane".into());
        let profile = Profile {
            id: id.into(),
            kind,
            driver,
            arms: vec![hook],
            actions: actions(),
            ..Profile::default()
        };
        Self { profile, scene: yard(id), state: RobotState::default(), job: None }
    }

    /// A real driver would move here, and then report what its sensors show.
    fn finish(&mut self, command: &Command) -> Option<Outcome> {
        let Self { profile, scene, .. } = self;
        let (spec, robot) = (profile.action(command.action_type())?, scene.robots.get(&profile.id)?);
        let attempt = Attempt { profile, robot, scene, command };
        if let Err(why) = spec.all_preconditions().iter().try_for_each(|it| it.check(attempt)) {
            return Some(Outcome::failed(why));
        }
        spec.all_effects().iter().for_each(|effect| effect.apply(scene, profile, command));
        Some(Outcome::completed(format!("Did {}", spec.name)))
    }
}

impl Driver for Crane {
    fn name(&self) -> &str {
        "crane"
    }

    fn clock(&self) -> Clock {
        Clock::stepped(TICK)
    }

    fn profiles(&self) -> Vec<Profile> {
        vec![self.profile.clone()]
    }

    fn now(&self) -> u64 {
        self.state.tick
    }

    fn start(&mut self, _: usize, command: &Command) -> Option<Outcome> {
        let ticks = self.clock().ticks(command.number("seconds").unwrap_or(1.0));
        self.job = Some((command.clone(), self.state.tick + ticks));
        None
    }

    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault> {
        self.state.tick += 1;
        let ended = self.job.take_if(|(_, end)| *end <= self.state.tick);
        Ok(ended.and_then(|(command, _)| Some((0, self.finish(&command)?))).into_iter().collect())
    }

    fn stop(&mut self, _: usize) -> Effect {
        self.job = None;
        Effect::new()
    }

    fn state(&self, _: usize) -> &RobotState {
        &self.state
    }

    fn scene(&self) -> Scene {
        Scene { seconds: self.clock().seconds(self.state.tick), ..self.scene.clone() }
    }

    /// The verifier believes no effect. It needs each thing's place, and then what the thing rests on.
    fn observe(&mut self, _: usize, _: &Command) -> Observation {
        let of_edge = |Edge { source, relation, target, .. }: &Edge| {
            let at = self.scene.node(source)?.center;
            let values = [
                Measurement::Position { at, accuracy_m: 0.05, close: false },
                Measurement::Relation { relation: *relation, target: target.clone() },
            ];
            Some(values.map(|value| Reading { subject: source.clone(), value }))
        };
        Observation {
            readings: self.scene.edges.iter().filter_map(of_edge).flatten().collect(),
            picture: None,
        }
    }
}

fn main() -> ExitCode {
    phy_console::run(&Registry::default().with_driver("crane", |_, id| Ok(Box::new(Crane::new(id)))))
}

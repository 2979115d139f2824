//! Robots and rooms on paper, for the tests of the planner, the critic and the verifier.

use phy_workspaces::chemistry::Label;
use phy_workspaces::evidence::Measurement;
use phy_workspaces::geometry::{Bounds, Point, Pose};
use phy_workspaces::goal::{Condition, Goal, Selector};
use phy_workspaces::predicate::{Held, In, On, Predicate};
use phy_workspaces::profile::{ActionSpec, Approach, Arm, Camera, Limits, Profile, standard};
use phy_workspaces::scene::{Edge, Instrument, Node, Relation, RobotView, Scene, Surface, Vessel};
use phy_workspaces::state::{self, State};
use serde_json::Value;

use crate::verifier::Fresh;
use crate::{critic, forecast};

pub const TOP_M: f64 = 0.8;

/// An empty room of 12 by 12 m. Furniture is `TOP_M` high, and has been looked over.
pub struct Room {
    pub profiles: Vec<Profile>,
    pub scene: Scene,
    pub fresh: Fresh,
}

impl Room {
    pub fn new() -> Self {
        let floor = Some(Bounds { min: Point::new(-6.0, -6.0, 0.0), max: Point::new(6.0, 6.0, 3.0) });
        Self { profiles: Vec::new(), scene: Scene { floor, ..Scene::default() }, fresh: Fresh::default() }
    }

    /// `arm` is bolted down at the origin, before `table`, which spans x 0.2 to 0.8 and y -0.5 to 0.5.
    pub fn workcell() -> Self {
        Self::new().robot("arm", Pose::default(), Approach::Down, None).table("table", 0.5, 0.0)
    }

    /// A robot on wheels, with a level hand.
    pub fn rover(self, id: &str, x: f64, y: f64) -> Self {
        self.robot(id, Pose::new(x, y, 0.0), Approach::Level, Some(0.5))
    }

    fn robot(mut self, id: &str, pose: Pose, approach: Approach, cruise_m_s: Option<f64>) -> Self {
        let arm = Arm {
            name: "hand".into(),
            shoulder: Point::new(0.0, 0.0, 0.9),
            reach_m: [0.1, 0.85],
            nearest_m: 0.0,
            hand_m: 0.15,
            approach,
            max_bearing: 2.0,
            height_m: [0.5, 1.4],
            opening_m: 0.08,
        };
        let mut actions = [standard::carrying(), standard::laboratory(), ActionSpec::universal()].concat();
        actions.extend(cruise_m_s.map(|_| standard::navigate_to()));
        let radius_m = if cruise_m_s.is_some() { 0.25 } else { 0.1 };
        self.scene.robots.insert(id.into(), RobotView { pose, radius_m, ..RobotView::default() });
        self.profiles.push(Profile {
            id: id.into(),
            radius_m,
            cruise_m_s,
            arms: vec![arm],
            camera: Some(Camera { height_m: 1.4, range_m: 5.0, reading_range_m: 1.6 }),
            limits: Limits { payload_kg: Some(1.0), ..Limits::default() },
            actions,
            ..Profile::default()
        });
        self
    }

    fn add(mut self, id: &str, center: Point, size: Point, rest: Node) -> Self {
        self.scene.nodes.push(Node {
            id: id.into(),
            center,
            size,
            confidence: 1.0,
            seen_s: Some(0.0),
            ..rest
        });
        self
    }

    fn furniture(self, id: &str, center: Point, size: Point, surface: Surface) -> Self {
        self.add(
            id,
            center,
            size,
            Node { fixed: true, surveyed: true, surface: Some(surface), ..Node::default() },
        )
    }

    pub fn table(self, id: &str, x: f64, y: f64) -> Self {
        let surface = Surface { z: TOP_M, ..Surface::default() };
        self.furniture(id, Point::new(x, y, TOP_M / 2.0), Point::new(0.6, 1.0, TOP_M), surface)
    }

    /// Open toward +x.
    pub fn shelf(self, id: &str, x: f64, y: f64) -> Self {
        let surface = Surface { open_yaw: Some(0.0), ..Surface::at(TOP_M) };
        self.furniture(id, Point::new(x, y, 0.55), Point::new(0.4, 1.0, 1.1), surface)
    }

    /// A shelf with a closed door.
    pub fn cabinet(self, id: &str, x: f64, y: f64) -> Self {
        let (door, handle) =
            (state::door_id(id), Point::new(x + 0.25, y, TOP_M + phy_workspaces::door::HANDLE_M));
        let rest = Node { class: state::DOOR.into(), fixed: true, ..Node::default() };
        self.shelf(id, x, y)
            .add(&door, handle, Point::new(0.02, 0.02, 0.08), rest)
            .being(&door, State::Closed)
    }

    /// It stands on a table.
    pub fn tray(self, id: &str, x: f64, y: f64) -> Self {
        let surface = Surface { contains: true, ..Surface::at(TOP_M + 0.005) };
        self.furniture(id, Point::new(x, y, TOP_M + 0.015), Point::new(0.24, 0.24, 0.03), surface)
    }

    /// A loose thing, on top of whatever is at that place.
    fn loose(self, id: &str, (x, y): (f64, f64), height: f64, rest: Node) -> Self {
        let (under, surface) = self.scene.surface_under(Point::new(x, y, 3.0), id).unwrap();
        let edge = Edge {
            source: id.into(),
            relation: surface.relation(),
            target: under.id.clone(),
            confidence: 1.0,
        };
        let (center, size) = (Point::new(x, y, surface.z + height / 2.0), Point::new(0.05, 0.05, height));
        let top = rest.surface.map(|top| Surface { z: surface.z + height, ..top });
        let mut room = self.add(id, center, size, Node { mass_kg: Some(0.2), surface: top, ..rest });
        room.scene.edges.push(edge);
        room
    }

    /// Others can be stacked on it.
    pub fn puck(self, id: &str, x: f64, y: f64) -> Self {
        self.loose(
            id,
            (x, y),
            0.04,
            Node { class: "puck".into(), surface: Some(Surface::default()), ..Node::default() },
        )
    }

    pub fn item(self, id: &str, label: &str, x: f64, y: f64) -> Self {
        self.loose(id, (x, y), 0.12, Node { class: label.into(), surveyed: true, ..Node::default() })
    }

    /// A tube of 15 mL, with this much water.
    pub fn tube(self, id: &str, volume_ml: f64, x: f64, y: f64) -> Self {
        let vessel = Vessel { capacity_ml: 15.0, volume_ml, label: Some(Label::new()), ..Vessel::default() };
        self.loose(id, (x, y), 0.1, Node { vessel: Some(vessel), ..Node::default() })
    }

    pub fn tool(self, id: &str, instrument: Instrument, x: f64, y: f64) -> Self {
        self.loose(id, (x, y), 0.2, Node { instrument: Some(instrument), ..Node::default() })
    }

    pub fn being(mut self, id: &str, state: State) -> Self {
        self.scene.states.push(state.of(id, 1.0));
        self
    }

    pub fn with(mut self, id: &str, change: impl FnOnce(&mut Node)) -> Self {
        change(self.scene.node_mut(id).unwrap());
        self
    }

    pub fn holding(mut self, robot: &str, id: &str) -> Self {
        self.scene.edges.retain(|edge| edge.source != id);
        self.scene.robots.get_mut(robot).unwrap().holding.insert("hand".into(), id.into());
        self
    }

    /// Adds a close sighting of each, to ± 5 mm, that agrees with the scene.
    pub fn seen(mut self, ids: &[&str]) -> Self {
        for id in ids {
            let robot = self.scene.robots.get(*id).map(|robot| robot.pose.point());
            let at = robot.unwrap_or_else(|| self.scene.node(id).unwrap().center);
            let noted = self.fresh.0.entry((*id).into()).or_default();
            noted.push(Measurement::Position { at, accuracy_m: 0.005, close: true });
            let support = self.scene.support(id).map(|under| under.id.clone());
            noted.extend(support.map(|target| Measurement::Relation { relation: Relation::On, target }));
            noted.extend(self.scene.states_of(id).map(|state| Measurement::State { state }));
            let holders = self.scene.holders(id).into_iter();
            noted.extend(holders.map(|robot| Measurement::Grip { robot: robot.into(), force_n: 20.0 }));
        }
        self
    }

    /// Puts an action to the critic, and if it passes, forecasts the scene after it.
    pub fn act(&mut self, robot: &str, action: &str, parameters: Value) -> Result<(), String> {
        let profile = self.profiles.iter().find(|profile| profile.id == robot).unwrap();
        let command = critic::review(profile, &self.scene, action, parameters.as_object().unwrap());
        forecast::apply(&mut self.scene, profile, &command.map_err(|refusal| refusal.0)?);
        Ok(())
    }

    pub fn support(&self, id: &str) -> Option<&str> {
        self.scene.support(id).map(|under| under.id.as_str())
    }
}

pub fn goals(conditions: impl IntoIterator<Item = Condition>) -> Vec<Goal> {
    conditions
        .into_iter()
        .zip(1..)
        .map(|(condition, number)| Goal::new(format!("g{number}"), condition))
        .collect()
}

pub fn on(object: &str, support: &str) -> Condition {
    Condition::new(object, On { support: support.into() })
}

pub fn held(object: &str, robot: &str) -> Condition {
    Condition::new(object, Held { robot: robot.into() })
}

pub fn labelled(label: &str, predicate: impl Into<Predicate>) -> Condition {
    Condition { subject: Selector::Labelled(label.into()), predicate: predicate.into() }
}

pub fn rejects(container: &str) -> Condition {
    Condition {
        subject: Selector::Every(State::Defective),
        predicate: In { container: container.into() }.into(),
    }
}

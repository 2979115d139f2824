//! What an action should do to the scene, for planning ahead. Only evidence says what it did do.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Command, Profile};
use crate::geometry::{Point, Pose, wrap_angle};
use crate::scene::{Edge, Grip, Node, Scene, Vessel};
use crate::spatial::{Pose3, upright};
use crate::state::{self, State};

/// Each `String` is the name of one of the action's parameters. With that left out, there is no effect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionEffect {
    /// The base stands at `x`, `y`, and heads along `yaw` if that is given.
    Navigate,
    Grasp(String),
    Release(String),
    /// It stays in the hand, with its middle at `x`, `y`, `z`.
    HoldOut(String),
    /// It is let go with its middle at `x`, `y`, `z`, along `yaw` if that is given, and rests on what is under it.
    PutDown(String),
    /// It comes to rest on or in `support`, at a spot of the robot's choice.
    PutOn {
        object: String,
        support: String,
    },
    /// It stands upright, about where it lay.
    StandUp(String),
    /// With a `share`, it is open by that much.
    Slide {
        door: String,
        to: State,
    },
    Transfer {
        from: String,
        to: String,
        ml: String,
    },
    Mix(String),
    /// `object` gains or loses one of its `flags`. `flag` is that word itself.
    SetFlag {
        object: String,
        flag: String,
        to: bool,
    },
}

impl ActionEffect {
    /// The parameters that it names.
    pub fn parameters(&self) -> Vec<&str> {
        match self {
            Self::Navigate => Vec::new(),
            Self::Grasp(it)
            | Self::Release(it)
            | Self::HoldOut(it)
            | Self::PutDown(it)
            | Self::StandUp(it)
            | Self::Mix(it)
            | Self::Slide { door: it, .. }
            | Self::SetFlag { object: it, .. } => vec![it],
            Self::PutOn { object, support } => vec![object, support],
            Self::Transfer { from, to, ml } => vec![from, to, ml],
        }
    }

    /// The same but for the names of its parameters.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Slide { to: own, .. }, Self::Slide { to, .. }) => own == to,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    pub fn apply(&self, scene: &mut Scene, profile: &Profile, command: &Command) {
        self.try_apply(scene, profile, command).unwrap_or_default();
    }

    fn try_apply(&self, scene: &mut Scene, profile: &Profile, command: &Command) -> Option<()> {
        let robot = scene.robots.get_mut(&profile.id)?;
        let base = robot.pose;
        match self {
            Self::Navigate => {
                let (goal, yaw) = (command.point()?, command.number("yaw").unwrap_or(base.yaw));
                robot.pose = Pose::new(goal.x, goal.y, yaw);
                let held =
                    scene.nodes.iter_mut().filter(|node| robot.holding.values().any(|id| *id == node.id));
                held.for_each(|node| turn(node, yaw - base.yaw));
            }
            Self::Grasp(object) => {
                let object = command.word(object)?;
                let free = profile.arms.iter().find(|arm| !robot.holding.contains_key(&arm.name));
                robot.holding.extend(free.map(|arm| (arm.name.clone(), object.to_owned())));
                scene.edges.retain(|edge| edge.source != object);
                scene.states.retain(|known| known.object != object || known.state != State::Facing);
                // What is gripped turns with the arm, which swings back to the front.
                let node = scene.node_mut(object)?;
                node.grip =
                    command.word("from").map(|from| if from == "above" { Grip::Above } else { Grip::Side });
                turn(node, base.yaw - base.point().bearing_to(node.center));
            }
            Self::Release(object) => {
                let object = command.word(object)?;
                robot.holding.retain(|_, held| held != object);
            }
            Self::HoldOut(object) => scene.node_mut(command.word(object)?)?.center = command.point()?,
            Self::PutDown(object) => {
                let (object, point) = (command.word(object)?, command.point()?);
                robot.holding.retain(|_, held| held != object);
                lower_at(scene, object, point, base, command.number("yaw"))?;
                let support = scene.surface_under(point, object)?.0.id.clone();
                rest_on(scene, object, &support)?;
            }
            Self::PutOn { object, support } => {
                let (object, support) = (command.word(object)?, command.word(support)?);
                robot.holding.retain(|_, held| held != object);
                let (under, node) = (scene.node(support)?, scene.node(object)?);
                let point = under.surface_area().pose.point().with_z(under.surface?.z + node.size.z / 2.0);
                lower_at(scene, object, point, base, Some(node.yaw))?;
                rest_on(scene, object, support)?;
            }
            Self::StandUp(object) => {
                let node = scene.node_mut(command.word(object)?)?;
                let middle = node.center.with_z(node.bottom_z() + node.own_size().z / 2.0);
                node.set_pose(upright(middle, node.yaw), &[]);
            }
            Self::Slide { door, to } => {
                slide(scene, command.word(door)?, command.number("share").unwrap_or(to.share()))?
            }
            Self::Transfer { from, to, ml } => {
                let (from, to, ml) = (command.word(from)?, command.word(to)?, command.number(ml)?);
                vessel(scene, from)?.volume_ml -= ml;
                let target = vessel(scene, to)?;
                *target.added_ml.entry(from.to_owned()).or_default() += ml;
                (target.volume_ml, target.needs_mixing) = (target.volume_ml + ml, true);
            }
            Self::Mix(it) => vessel(scene, command.word(it)?)?.needs_mixing = false,
            Self::SetFlag { object, flag, to } => {
                let flags = &mut scene.node_mut(command.word(object)?)?.flags;
                flags.retain(|known| known != flag);
                flags.extend(to.then(|| flag.clone()));
            }
        }
        Some(())
    }
}

/// Moves what is on or in a thing along with it.
fn take_along(scene: &mut Scene, id: &str, from: &Pose3, to: &Pose3) {
    let riders = scene.riders(id);
    scene.nodes.iter_mut().filter(|node| riders.contains(&node.id)).for_each(|node| node.ride(from, to));
}

fn slide(scene: &mut Scene, id: &str, share: f64) -> Option<()> {
    let handle = scene.node(id)?;
    let (door, furniture) = (scene.door(handle)?, state::furniture_behind(handle, &scene.nodes)?.id.clone());
    let (from, to) = (door.handle_at(door.share_at(handle.center)), door.handle_at(share));
    scene.node_mut(id)?.center = to.translation.into();
    scene.states.retain(|known| known.object != id);
    scene.states.extend(door.state(to.translation.into(), 0.0).map(|state| state.of(id, 1.0)));
    *scene.node_mut(&furniture)?.surface.as_mut()?.drawn_m.as_mut()? = share * door.travel();
    take_along(scene, &furniture, &from, &to);
    Some(())
}

fn lower_at(scene: &mut Scene, object: &str, point: Point, base: Pose, yaw: Option<f64>) -> Option<()> {
    let node = scene.node_mut(object)?;
    let from = node.frame();
    node.grip = None;
    node.move_to(point);
    turn(node, base.point().bearing_to(point) - base.yaw);
    node.yaw = yaw.unwrap_or(node.yaw);
    let to = node.frame();
    take_along(scene, object, &from, &to);
    Some(())
}

fn rest_on(scene: &mut Scene, object: &str, support: &str) -> Option<()> {
    let (relation, target) = (scene.node(support)?.surface?.relation(), support.to_owned());
    scene.edges.retain(|edge| edge.source != object);
    scene.edges.push(Edge { source: object.to_owned(), relation, target, confidence: 1.0 });
    Some(())
}

/// Vessels and tools are round and have no front.
fn turn(node: &mut Node, angle: f64) {
    if node.vessel.is_none() && node.instrument.is_none() {
        node.yaw = wrap_angle(node.yaw + angle);
    }
}

fn vessel<'a>(scene: &'a mut Scene, id: &str) -> Option<&'a mut Vessel> {
    scene.node_mut(id)?.vessel.as_mut()
}

impl fmt::Display for ActionEffect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Navigate => f.write_str("it stands at the place"),
            Self::Grasp(it) => write!(f, "it holds {it}"),
            Self::Release(it) => write!(f, "it no longer holds {it}"),
            Self::HoldOut(it) => write!(f, "it holds {it} at the point"),
            Self::PutDown(it) => write!(f, "{it} rests at the point"),
            Self::PutOn { object, support } => write!(f, "{object} rests on or in {support}"),
            Self::SetFlag { object, flag, to } => {
                write!(f, "{object} is {}{flag}", if *to { "" } else { "not " })
            }
            Self::StandUp(it) => write!(f, "{it} stands upright"),
            Self::Slide { door, to } => write!(f, "{door} is {to}"),
            Self::Transfer { from, to, ml } => write!(f, "{ml} of {from} lies unmixed in {to}"),
            Self::Mix(it) => write!(f, "{it} is mixed"),
        }
    }
}

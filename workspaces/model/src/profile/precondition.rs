//! What must hold in the believed scene before an action. A critic checks these; the gate checks only limits.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Command, Profile};
use crate::geometry::Point;
use crate::scene::{Instrument, RobotView, Scene, Vessel};
use crate::state;

/// Each `String` is the name of one of the action's parameters. Of one that was left out, nothing is asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precondition {
    /// It has not gone from where it was last seen.
    Present(String),
    /// No closed door is in front of it.
    Accessible(String),
    /// No closed door is in front of `x`, `y`, `z`.
    PointAccessible,
    /// The robot holds it.
    Holding(String),
    /// The robot does not hold it, and has a hand for it.
    FreeHandFor(String),
    /// If it is a door, the robot has a hand for it. A robot of another make may open other things.
    FreeHandForDoor(String),
    HeldByAnother(String),
    NotHeldByAnother(String),
    /// No other robot holds what this one holds, or stands at `x`, `y`.
    FreeToNavigate,
    /// Nothing rests on or in it.
    Clear(String),
    RestsOn {
        object: String,
        support: String,
    },
    /// Whether `object` has this among its `flags`. `flag` is that word itself.
    Flag {
        object: String,
        flag: String,
        is: bool,
    },
    HoldingTool(Tool),
    Vessel(String),
    LabelRead(String),
    NotEmpty(String),
    Mixed(String),
    Contains {
        vessel: String,
        ml: String,
    },
    HasRoom {
        vessel: String,
        ml: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    Pipette,
    PhProbe,
}

/// A command that a robot is about to start.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub profile: &'a Profile,
    pub robot: &'a RobotView,
    pub scene: &'a Scene,
    pub command: &'a Command,
}

impl Precondition {
    /// If it does not hold, why.
    pub fn check(&self, attempt: Attempt<'_>) -> Result<(), String> {
        self.violation(attempt).map_or(Ok(()), Err)
    }

    fn violation(&self, attempt: Attempt<'_>) -> Option<String> {
        let Attempt { profile, robot, scene, command } = attempt;
        let id = profile.id.as_str();
        let node = |parameter: &str| scene.node(command.word(parameter)?);
        let holds = |object: &str| scene.holders(object).contains(&id);
        let other_holder = |object: &str| scene.holders(object).into_iter().find(|holder| *holder != id);
        let no_hand =
            || (robot.holding.len() >= profile.arms.len()).then(|| format!("{id} has no free hand"));
        let closed_door =
            |place: Point| state::door_before(scene, place).map(|door| format!("{} is not open", door.id));
        let of_vessel = |parameter: &str, violation: &dyn Fn(&str, &Vessel) -> Option<String>| {
            let name = command.word(parameter)?;
            match scene.node(name).and_then(|node| node.vessel.as_ref()) {
                Some(vessel) => violation(name, vessel),
                None => Some(format!("{name} is not a vessel")),
            }
        };
        match self {
            Self::Present(it) => node(it)
                .filter(|it| it.missing)
                .map(|it| format!("{} is no longer where it was last seen", it.id)),
            Self::Accessible(it) => closed_door(node(it)?.center),
            Self::PointAccessible => closed_door(command.point()?),
            Self::Holding(it) => {
                command.word(it).filter(|it| !holds(it)).map(|it| format!("{id} does not hold {it}"))
            }
            Self::FreeHandFor(it) => match command.word(it)? {
                it if holds(it) => Some(format!("{id} holds {it} already")),
                _ => no_hand(),
            },
            Self::FreeHandForDoor(it) => node(it).filter(|it| state::is_door(it)).and_then(|_| no_hand()),
            Self::HeldByAnother(it) => match command.word(it)? {
                it if other_holder(it).is_some() => None,
                it if holds(it) => Some(format!("no other robot has grasped {it}, so it would fall")),
                it => Some(format!("nobody holds {it} out")),
            },
            Self::NotHeldByAnother(it) => {
                let it = command.word(it)?;
                other_holder(it).map(|other| format!("{other} holds {it}"))
            }
            Self::FreeToNavigate => hindrance_to_navigating(attempt),
            Self::Clear(it) => {
                let it = command.word(it)?;
                scene.riders(it).first().map(|rider| format!("{rider} rests on {it}"))
            }
            Self::RestsOn { object, support } => {
                let (object, support) = (command.word(object)?, command.word(support)?);
                (!scene.rests_on(object, support)).then(|| format!("{object} is not on or in {support}"))
            }
            Self::Flag { object, flag, is } => node(object)
                .filter(|it| it.flags.contains(flag) != *is)
                .map(|it| format!("{} is {}{flag}", it.id, if *is { "not " } else { "" })),
            Self::HoldingTool(tool) => {
                let mut held = robot.holding.values().filter_map(|held| scene.node(held)?.instrument);
                (!held.any(|instrument| Tool::of(instrument) == *tool))
                    .then(|| format!("{id} holds no {tool}"))
            }
            Self::Vessel(it) => of_vessel(it, &|_, _| None),
            Self::LabelRead(it) => of_vessel(it, &|name, it| {
                it.label.is_none().then(|| format!("the label of {name} has not been read"))
            }),
            Self::NotEmpty(it) => {
                of_vessel(it, &|name, it| (it.volume_ml <= 0.0).then(|| format!("{name} is empty")))
            }
            Self::Mixed(it) => of_vessel(it, &|name, it| {
                it.needs_mixing.then(|| format!("{name} is not mixed, so a reading would mislead"))
            }),
            Self::Contains { vessel, ml } => of_vessel(vessel, &|name, it| {
                (it.volume_ml < command.number(ml)?)
                    .then(|| format!("{name} holds only {:.2} mL", it.volume_ml))
            }),
            Self::HasRoom { vessel, ml } => of_vessel(vessel, &|name, it| {
                (it.volume_ml + command.number(ml)? > it.capacity_ml).then(|| {
                    format!("{name} would overflow: it holds {:.2} of {} mL", it.volume_ml, it.capacity_ml)
                })
            }),
        }
    }

    /// Whether it is asked of nearly every action, so that a description need not repeat it.
    pub fn is_general(&self) -> bool {
        matches!(
            self,
            Self::Present(_) | Self::Accessible(_) | Self::PointAccessible | Self::NotHeldByAnother(_)
        )
    }
}

fn hindrance_to_navigating(Attempt { profile, robot, scene, command }: Attempt<'_>) -> Option<String> {
    if let Some(shared) = robot.holding.values().find(|held| scene.holders(held).len() > 1) {
        return Some(format!("another robot holds {shared} too"));
    }
    let goal = command.point()?;
    let mut idle =
        scene.robots.iter().filter(|(id, other)| **id != profile.id && other.navigation.mode == "idle");
    idle.find(|(_, other)| other.pose.point().ground_distance(goal) < other.radius_m + profile.radius_m)
        .map(|(other, _)| format!("{other} stands there"))
}

impl Tool {
    fn of(instrument: Instrument) -> Self {
        match instrument {
            Instrument::Pipette { .. } => Self::Pipette,
            Instrument::PhProbe { .. } => Self::PhProbe,
        }
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pipette => "pipette",
            Self::PhProbe => "pH probe",
        })
    }
}

impl fmt::Display for Precondition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Present(it) => write!(f, "{it} is where it was last seen"),
            Self::Accessible(it) => write!(f, "{it} is behind no closed door"),
            Self::PointAccessible => f.write_str("the point is behind no closed door"),
            Self::Holding(it) => write!(f, "it holds {it}"),
            Self::FreeHandFor(_) | Self::FreeHandForDoor(_) => f.write_str("a free hand"),
            Self::HeldByAnother(it) => write!(f, "another robot holds {it}"),
            Self::NotHeldByAnother(it) => write!(f, "no other robot holds {it}"),
            Self::FreeToNavigate => f.write_str("no other robot stands there or shares its load"),
            Self::Clear(it) => write!(f, "nothing rests on {it}"),
            Self::RestsOn { object, support } => write!(f, "{object} rests on or in {support}"),
            Self::Flag { object, flag, is } => {
                write!(f, "{object} is {}{flag}", if *is { "" } else { "not " })
            }
            Self::HoldingTool(tool) => write!(f, "it holds a {tool}"),
            Self::Vessel(it) => write!(f, "{it} is a vessel"),
            Self::LabelRead(it) => write!(f, "the label of {it} has been read"),
            Self::NotEmpty(it) => write!(f, "{it} is not empty"),
            Self::Mixed(it) => write!(f, "{it} is mixed"),
            Self::Contains { vessel, ml } => write!(f, "{vessel} holds {ml}"),
            Self::HasRoom { vessel, ml } => write!(f, "{vessel} has room for {ml}"),
        }
    }
}

//! The critic: checks an action against EMBODIED.md and ENVIRONMENT.md before it is queued.
//!
//! It knows more than the gate, which checks only limits, but it is advice: the gate never relies on it.

use phy_workspaces::action::Parameters;
use phy_workspaces::profile::{Command, Moves, Profile, Refusal, Role};
use phy_workspaces::scene::{Instrument, RobotView, Scene, Vessel};
use phy_workspaces::state;

pub(crate) fn review(
    profile: &Profile,
    scene: &Scene,
    action_type: &str,
    parameters: &Parameters,
) -> Result<Command, Refusal> {
    let robot = scene
        .robots
        .get(&profile.id)
        .ok_or_else(|| Refusal(format!("the pose of {} is unknown", profile.id)))?;
    let command = profile.admit(action_type, parameters, robot.pose, scene)?;
    Review { profile, robot, scene, command: &command }.check().map_err(Refusal)?;
    Ok(command)
}

/// What a command that has passed was held against, for the record.
pub(crate) fn findings(profile: &Profile, scene: &Scene, command: &Command) -> String {
    let mut found = vec![format!("{} declares it, and its parameters are in range", profile.id)];
    found.extend(command.moves().zip(command.point()).map(|(moves, goal)| match moves {
        Moves::Base => format!("({:.2}, {:.2}) is free floor within its limits", goal.x, goal.y),
        Moves::Tool => format!("{goal} is within reach"),
    }));
    for (node, role) in command.refs().filter_map(|(id, role)| Some((scene.node(id)?, role))) {
        let id = &node.id;
        found.push(match (role, node.mass_kg.zip(profile.limits.payload_kg)) {
            (Role::Named, _) => format!("{id} is in the scene"),
            (Role::Carried, _) => format!("it holds {id}"),
            (Role::Lifted, Some((mass, payload))) => {
                format!("a free hand reaches {id}, which weighs {mass} of the {payload} kg allowed")
            }
            _ => format!("{id} is within reach"),
        });
        let vessel = node.vessel.as_ref().filter(|_| role == Role::Changed);
        found.extend(
            vessel.map(|vessel| format!("it holds {:.2} of {} mL", vessel.volume_ml, vessel.capacity_ml)),
        );
    }
    found.join("; ")
}

struct Review<'a> {
    profile: &'a Profile,
    robot: &'a RobotView,
    scene: &'a Scene,
    command: &'a Command,
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}

impl Review<'_> {
    fn check(&self) -> Result<(), String> {
        for (object, role) in self.command.refs() {
            let is_missing = self.scene.node(object).is_some_and(|node| node.missing);
            require(!is_missing, || format!("{object} is no longer where it was last seen"))?;
            self.check_hands(object, role)?;
        }
        self.check_doors()?;
        if self.command.moves() == Some(Moves::Base) {
            self.check_walk()?;
        }
        self.check_liquids()
    }

    fn check_hands(&self, object: &str, role: Role) -> Result<(), String> {
        let id = self.profile.id.as_str();
        let holders = self.scene.holders(object);
        let other = holders.iter().find(|holder| **holder != id);
        match (role, self.command.action_type(), other) {
            (Role::Lifted, ..) if holders.contains(&id) => Err(format!("{id} holds {object} already")),
            (Role::Lifted, ..) if self.robot.holding.len() >= self.profile.arms.len() => {
                Err(format!("{id} has no free hand"))
            }
            (Role::Lifted, "receive", None) => Err(format!("nobody holds {object} out")),
            (Role::Lifted, "receive", Some(_)) => Ok(()),
            (Role::Carried, ..) if !holders.contains(&id) => Err(format!("{id} does not hold {object}")),
            (Role::Carried, "release", None) => {
                Err(format!("no other robot has grasped {object}, so it would fall"))
            }
            (Role::Carried, "release", Some(_)) | (Role::Named, ..) | (_, _, None) => Ok(()),
            (_, _, Some(other)) => Err(format!("{other} holds {object}")),
        }
    }

    fn check_doors(&self) -> Result<(), String> {
        if matches!(self.command.action_type(), "open" | "close") {
            let target = self.command.word("target").unwrap_or_default();
            // A robot of another make may give these names a meaning of its own.
            let is_door = self.scene.node(target).is_some_and(state::is_door);
            let has_hand = self.robot.holding.len() < self.profile.arms.len();
            return require(!is_door || has_hand, || format!("{} has no free hand", self.profile.id));
        }
        let handled = self.command.refs().filter(|(_, role)| !matches!(role, Role::Named | Role::Carried));
        let aimed = self.command.point().filter(|_| self.command.moves() == Some(Moves::Tool));
        let mut places = handled.filter_map(|(id, _)| Some(self.scene.node(id)?.center)).chain(aimed);
        match places.find_map(|place| state::door_before(self.scene, place)) {
            Some(door) => Err(format!("{} is not open", door.id)),
            None => Ok(()),
        }
    }

    fn check_walk(&self) -> Result<(), String> {
        let shared = self.robot.holding.values().find(|held| self.scene.holders(held).len() > 1);
        require(shared.is_none(), || {
            format!("another robot holds {} too", shared.map_or("", String::as_str))
        })?;
        let goal = self.command.point().unwrap_or_default();
        let mut others = self
            .scene
            .robots
            .iter()
            .filter(|(id, other)| **id != self.profile.id && other.navigation.mode == "idle");
        match others.find(|(_, other)| {
            other.pose.point().ground_distance(goal) < other.radius_m + self.profile.radius_m
        }) {
            Some((other, _)) => Err(format!("{other} stands there")),
            None => Ok(()),
        }
    }

    fn check_liquids(&self) -> Result<(), String> {
        let tools = || self.robot.holding.values().filter_map(|held| self.scene.node(held)?.instrument);
        let holding = |tool: &str, is_it: fn(&Instrument) -> bool| {
            require(tools().any(|held| is_it(&held)), || format!("{} holds no {tool}", self.profile.id))
        };
        let pipette = || holding("pipette", |tool| matches!(tool, Instrument::Pipette { .. }));
        match self.command.action_type() {
            "dispense" => {
                pipette()?;
                let ((source, from), (target, to)) = (self.vessel("source")?, self.vessel("target")?);
                let ml = self.command.number("volume_ml").unwrap_or_default();
                require(from.label.is_some(), || format!("the label of {source} has not been read"))?;
                require(from.volume_ml >= ml, || format!("{source} holds only {:.2} mL", from.volume_ml))?;
                let overflow = || {
                    format!("{target} would overflow: it holds {:.2} of {} mL", to.volume_ml, to.capacity_ml)
                };
                require(to.volume_ml + ml <= to.capacity_ml, overflow)
            }
            "mix" => pipette().and(self.vessel("target").map(drop)),
            "measure_ph" => {
                holding("pH probe", |tool| matches!(tool, Instrument::PhProbe { .. }))?;
                let (target, vessel) = self.vessel("target")?;
                require(vessel.volume_ml > 0.0, || format!("{target} is empty"))?;
                require(!vessel.needs_mixing, || format!("{target} is not mixed, so a reading would mislead"))
            }
            _ => Ok(()),
        }
    }

    fn vessel(&self, parameter: &str) -> Result<(&str, &Vessel), String> {
        let id = self.command.word(parameter).unwrap_or_default();
        let vessel = self.scene.node(id).and_then(|node| node.vessel.as_ref());
        Ok((id, vessel.ok_or_else(|| format!("{id} is not a vessel"))?))
    }
}

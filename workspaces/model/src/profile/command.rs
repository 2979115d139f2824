//! From parameters as written to a typed command that is within the robot's limits.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{ActionSpec, Moves, Parameter, ParameterKind, Profile, Role};
use crate::action::Parameters;
use crate::geometry::{Point, Pose};
use crate::scene::{Node, Scene, floor_obstacles};
use crate::text::{excerpt, suggestion};

/// Why an action may not run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

/// An action that `Profile::admit` has checked. Lengths are in metres, and refs exist.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    action_type: String,
    arguments: BTreeMap<String, Argument>,
    moves: Option<Moves>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Argument {
    Number(f64),
    Word(String),
    Ref(String, Role),
    Pose(Pose),
}

impl Command {
    pub fn action_type(&self) -> &str {
        &self.action_type
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        match self.arguments.get(name)? {
            Argument::Number(number) => Some(*number),
            _ => None,
        }
    }

    /// A choice or a ref.
    pub fn word(&self, name: &str) -> Option<&str> {
        match self.arguments.get(name)? {
            Argument::Word(word) | Argument::Ref(word, _) => Some(word),
            _ => None,
        }
    }

    /// What it does with the object of a parameter, if that was given and is a ref.
    pub fn role(&self, name: &str) -> Option<Role> {
        match self.arguments.get(name)? {
            Argument::Ref(_, role) => Some(*role),
            _ => None,
        }
    }

    pub fn pose(&self, name: &str) -> Option<Pose> {
        match self.arguments.get(name)? {
            Argument::Pose(pose) => Some(*pose),
            _ => None,
        }
    }

    /// `x`, `y` and `z`; a goal for the base has `z` 0.
    pub fn point(&self) -> Option<Point> {
        Some(Point::new(self.number("x")?, self.number("y")?, self.number("z").unwrap_or(0.0)))
    }

    pub fn moves(&self) -> Option<Moves> {
        self.moves
    }

    pub fn refs(&self) -> impl Iterator<Item = (&str, Role)> {
        self.arguments.values().filter_map(|argument| match argument {
            Argument::Ref(id, role) => Some((id.as_str(), *role)),
            _ => None,
        })
    }

    /// The objects about which older evidence says nothing once this has started.
    pub fn disturbs(&self) -> impl Iterator<Item = &str> {
        self.refs().filter(|(_, role)| !matches!(role, Role::Named | Role::Reached)).map(|(id, _)| id)
    }
}

impl Profile {
    /// Checks an action against this profile, for a robot at `pose` in the believed scene.
    /// Nothing is clipped or converted to fit: what is out of range is refused.
    pub fn admit(
        &self,
        action_type: &str,
        parameters: &Parameters,
        pose: Pose,
        scene: &Scene,
    ) -> Result<Command, Refusal> {
        let spec = self.action(action_type).ok_or_else(|| {
            let advice = suggestion(action_type, self.actions.iter().map(|spec| spec.name.as_str()));
            Refusal(format!("{} has no action `{}`; {advice}", self.id, excerpt(action_type)))
        })?;
        let command = self.typed(spec, parameters, scene).map_err(Refusal)?;
        self.within_limits(&command, pose, scene).map_err(Refusal)?;
        Ok(command)
    }

    /// Where an action's `x`, `y` and `z` are, in metres. Unlike `admit`, it checks nothing.
    pub fn destination(&self, parameters: &Parameters) -> Option<Point> {
        let metres = |axis: &str| Some(parameters.get(axis)?.as_f64()? / self.length_unit.per_metre());
        Some(Point::new(metres("x")?, metres("y")?, metres("z")?))
    }

    /// A command's parameters as `admit` takes them, for a robot that is elsewhere.
    pub fn parameters_of(&self, command: &Command) -> Parameters {
        let scale = self.length_unit.per_metre();
        let written = |parameter: &Parameter| {
            let value = match command.arguments.get(&parameter.name)? {
                Argument::Number(metres) if parameter.kind == ParameterKind::Length => {
                    (metres * scale).into()
                }
                // Whole numbers stay whole, since a server may count or index with them.
                Argument::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
                    (*number as i64).into()
                }
                Argument::Number(number) => (*number).into(),
                Argument::Word(word) | Argument::Ref(word, _) => word.as_str().into(),
                Argument::Pose(pose) => json!({"x": pose.x * scale, "y": pose.y * scale, "yaw": pose.yaw}),
            };
            Some((parameter.name.clone(), value))
        };
        self.action(&command.action_type)
            .iter()
            .flat_map(|spec| &spec.parameters)
            .filter_map(written)
            .collect()
    }

    fn typed(&self, spec: &ActionSpec, parameters: &Parameters, scene: &Scene) -> Result<Command, String> {
        let mut arguments = BTreeMap::new();
        for (name, value) in parameters.iter().filter(|(_, value)| !value.is_null()) {
            if name == "robot_id" {
                if value != self.id.as_str() {
                    return Err(format!(
                        "this is the queue of {}, but `robot_id` is {}",
                        self.id,
                        quoted(value)
                    ));
                }
                continue;
            }
            let Some(parameter) = spec.parameters.iter().find(|parameter| parameter.name == *name) else {
                let advice = suggestion(name, spec.parameters.iter().map(|known| known.name.as_str()));
                return Err(format!("{} has no parameter `{}`; {advice}", spec.name, excerpt(name)));
            };
            let argument =
                self.argument(&parameter.kind, value, scene).map_err(|why| format!("`{name}` {why}"))?;
            arguments.extend(argument.map(|argument| (name.clone(), argument)));
        }
        match spec.parameters.iter().find(|known| !known.optional && !arguments.contains_key(&known.name)) {
            Some(missing) => Err(format!("{} needs the parameter `{}`", spec.name, missing.name)),
            None => Ok(Command { action_type: spec.name.clone(), arguments, moves: spec.moves }),
        }
    }

    fn argument(
        &self,
        kind: &ParameterKind,
        value: &Value,
        scene: &Scene,
    ) -> Result<Option<Argument>, String> {
        let number =
            |value: &Value| value.as_f64().ok_or_else(|| format!("must be a number, not {}", quoted(value)));
        let length = |value: &Value| match number(value)? / self.length_unit.per_metre() {
            metres if metres.abs() <= 1e6 => Ok(metres),
            _ => Err(format!("is out of range: {}", quoted(value))),
        };
        let word =
            || value.as_str().map(str::trim).ok_or_else(|| format!("must be text, not {}", quoted(value)));
        let unknown = |id: &str| {
            let advice = suggestion(id, scene.nodes.iter().map(|node| node.id.as_str()));
            format!("names `{}`, which is not in the scene; {advice}", excerpt(id))
        };
        Ok(Some(match kind {
            ParameterKind::Ignored => return Ok(None),
            ParameterKind::Length => Argument::Number(length(value)?),
            ParameterKind::Number { min, max } => match number(value)? {
                within if (*min..=*max).contains(&within) => Argument::Number(within),
                _ => return Err(format!("is {}, outside the range {min} to {max}", quoted(value))),
            },
            ParameterKind::Choice { of } => {
                let word = word()?;
                let choice = of.iter().find(|choice| choice.eq_ignore_ascii_case(word));
                let advice =
                    || format!("is {}; {}", quoted(value), suggestion(word, of.iter().map(String::as_str)));
                Argument::Word(choice.ok_or_else(advice)?.clone())
            }
            ParameterKind::Ref { role } => {
                let id = word()?;
                Argument::Ref(scene.node(id).ok_or_else(|| unknown(id))?.id.clone(), *role)
            }
            // A zone of the original's map is no object. The pose that comes with it says where to go.
            ParameterKind::Landmark if value["kind"] == "zone" => return Ok(None),
            ParameterKind::Landmark => {
                let names: Vec<&str> =
                    [value, &value["id"], &value["label"]].iter().filter_map(|name| name.as_str()).collect();
                let by_class =
                    |name: &&str| scene.nodes.iter().find(|node| node.class.eq_ignore_ascii_case(name));
                let found = names
                    .iter()
                    .find_map(|name| scene.node(name))
                    .or_else(|| names.iter().find_map(by_class));
                Argument::Ref(
                    found.ok_or_else(|| unknown(names.first().unwrap_or(&"")))?.id.clone(),
                    Role::Named,
                )
            }
            ParameterKind::Pose => {
                let yaw = value.get("yaw").map_or(Ok(0.0), number)?;
                Argument::Pose(Pose::new(length(&value["x"])?, length(&value["y"])?, yaw))
            }
        }))
    }

    fn within_limits(&self, command: &Command, pose: Pose, scene: &Scene) -> Result<(), String> {
        let arm = command.word("arm");
        match (command.moves, command.point()) {
            (Some(Moves::Base), Some(goal)) => self.may_stand(goal, scene)?,
            (Some(Moves::Tool), Some(goal)) => {
                self.may_reach(pose, goal, arm, &format!("{goal} m"))?;
                let is_carrying = command.refs().any(|(_, role)| role == Role::Carried);
                let takes_it =
                    |node: &Node| is_carrying && node.surface.is_some_and(|floor| goal.z > floor.z);
                if let Some(node) =
                    scene.nodes.iter().find(|node| node.fixed && node.encloses(goal) && !takes_it(node))
                {
                    return Err(format!("{goal} m is inside {}", node.id));
                }
            }
            _ => {}
        }
        for argument in command.arguments.values() {
            if let Argument::Pose(goal) = argument {
                self.may_stand(goal.point(), scene)?;
            }
        }
        for (node, role) in command.refs().filter_map(|(id, role)| Some((scene.node(id)?, role))) {
            if matches!(role, Role::Reached | Role::Changed | Role::Lifted) {
                self.may_reach(pose, node.center, arm, &node.id)?;
            }
            if role == Role::Lifted {
                self.may_lift(node)?;
            }
        }
        Ok(())
    }

    /// Whether the base may stand at a place, by its limits and the map; if not, why.
    pub fn may_stand(&self, place: Point, scene: &Scene) -> Result<(), String> {
        let refusal =
            |why: String| format!("({:.2}, {:.2}) is out of reach for {}: {why}", place.x, place.y, self.id);
        self.limits.allows_base(place, self.radius_m).map_err(|why| refusal(format!("it is {why}")))?;
        let clearance = self.limits.clearance_m.map_or(0.0, |needed| needed.widest());
        let room = self.radius_m + clearance;
        if scene.floor.is_some_and(|floor| floor.footprint().distance(place) > -room) {
            return Err(refusal("it would collide with a wall".to_owned()));
        }
        match floor_obstacles(scene.nodes.iter()).find(|(_, footprint)| footprint.distance(place) < room) {
            Some((node, _)) => Err(refusal(format!("it would collide with {}", node.id))),
            None => Ok(()),
        }
    }

    /// Whether the fingers may go to a point; if not, why. `what` names the point in the answer.
    pub fn may_reach(&self, pose: Pose, point: Point, arm: Option<&str>, what: &str) -> Result<(), String> {
        let refusal = |why: String| format!("{what} is out of reach for {}: {why}", self.id);
        let arms = self.arms.iter().filter(|candidate| arm.is_none_or(|name| candidate.name == name));
        let best = arms.map(|arm| arm.reaches(pose, point, 0.0)).reduce(Result::or);
        best.ok_or_else(|| refusal("it has no arm".to_owned()))?.map_err(|why| refusal(why.to_string()))?;
        self.limits.allows_tool(point, 0.0).map_err(|why| refusal(format!("it is {why}")))
    }

    /// Whether an object is loose, light and narrow enough to pick up; if not, why.
    pub fn may_lift(&self, node: &Node) -> Result<(), String> {
        let (id, width) = (&node.id, node.grip_width_m().unwrap_or(0.0));
        if node.fixed {
            return Err(format!("{id} is fixed in place"));
        }
        if let (Some(mass), Some(payload)) = (node.mass_kg, self.limits.payload_kg)
            && mass > payload
        {
            return Err(format!("{id} weighs {mass} kg, over the payload of {}, {payload} kg", self.id));
        }
        if self.arms.iter().all(|arm| width > arm.opening_m) {
            return Err(format!("{id} is {width} m wide, too wide for the fingers of {}", self.id));
        }
        Ok(())
    }
}

fn quoted(value: &Value) -> String {
    excerpt(&value.to_string())
}

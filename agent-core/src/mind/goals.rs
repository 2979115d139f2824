//! Goals as a model states them, and the rule that they cannot be moved afterwards.

use std::collections::BTreeSet;

use phy_workspaces::Problem;
use phy_workspaces::goal::{Condition, Goal};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::state::{self, State};
use phy_workspaces::task::Tone;
use phy_workspaces::text::{excerpt, is_plain_id, suggestion};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::schemas::object;
use crate::instruction::{USUAL_PH_TOLERANCE, USUAL_PLACE_TOLERANCE_M};
use crate::run::Run;

const MAX_GOALS: usize = 24;
const MAX_LABEL_CHARS: usize = 64;
/// In pH, and in metres. With a wider band, anything would be a success.
const MAX_TOLERANCE: f64 = 0.5;

/// What the journal keeps of a task's criteria, beside its goals.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Criteria {
    /// What no rule can check, for a second opinion from the evidence.
    pub in_words: Option<String>,
    pub are_fixed: bool,
}

impl Criteria {
    pub fn read(run: &Run<'_>) -> Result<Option<Self>, Problem> {
        run.journal.setting(&format!("criteria of {}", run.task.id))
    }

    pub fn save(&self, run: &Run<'_>) -> Result<(), Problem> {
        run.journal.set_setting(&format!("criteria of {}", run.task.id), self)
    }

    /// Work begins with any action toward the goals, or with the first object that is handled without any.
    pub fn note_action(&mut self, run: &Run<'_>, handles_object: bool) -> Result<(), Problem> {
        if self.are_fixed || run.task.goals.is_empty() && !handles_object {
            return Ok(());
        }
        self.are_fixed = true;
        self.save(run)
    }

    pub fn adopt(&mut self, run: &mut Run<'_>, goals: Vec<Goal>, speaker: &str) -> Result<(), Problem> {
        let stated = goals
            .iter()
            .map(|goal| goal.condition.to_string())
            .chain(self.in_words.iter().map(|words| format!("“{words}”")));
        run.scribe.say(speaker, Tone::Plain, format!("goals: {}", stated.collect::<Vec<_>>().join("; ")))?;
        run.task.goals = goals;
        self.save(run)?;
        run.scribe.save(&run.task)
    }
}

/// The objects and robots that a goal names.
pub(super) fn refs(condition: &Condition) -> (Vec<&str>, Option<&str>) {
    match condition {
        Condition::Ph { object, .. } | Condition::Inspected { object } => (vec![object], None),
        Condition::On { object, support } | Condition::In { object, container: support } => {
            (vec![object, support], None)
        }
        Condition::Held { object, robot } => (vec![object], Some(robot)),
        Condition::At { robot, .. } => (Vec::new(), Some(robot)),
    }
}

/// `unseen` are the names that the planner may search for.
pub fn read(stated: Vec<Map<String, Value>>, unseen: &[String], scene: &Scene) -> Result<Vec<Goal>, String> {
    if !(1..=MAX_GOALS).contains(&stated.len()) {
        return Err(format!("give from 1 to {MAX_GOALS} goals"));
    }
    let mut goals: Vec<Goal> = Vec::new();
    for mut fields in stated {
        let usual = if fields.get("kind") == Some(&json!("ph")) {
            USUAL_PH_TOLERANCE
        } else {
            USUAL_PLACE_TOLERANCE_M
        };
        fields.retain(|_, value| !value.is_null());
        fields.entry("tolerance").or_insert(usual.into());
        let condition = serde_json::from_value(Value::Object(fields))
            .map_err(|error| format!("a goal cannot be read: {error}"))?;
        check(&condition, unseen, scene)?;
        if goals.iter().all(|goal| goal.condition != condition) {
            goals.push(Goal { id: format!("goal_{}", goals.len() + 1), condition });
        }
    }
    Ok(goals)
}

fn check(condition: &Condition, unseen: &[String], scene: &Scene) -> Result<(), String> {
    let (objects, robot) = refs(condition);
    let may_be_found = |id: &str| is_plain_id(id) && unseen.iter().any(|name| name == id);
    let is_sound = |id: &str| {
        let is_description = match state::label_of(id) {
            Some(label) => {
                id == condition.subject() && (1..=MAX_LABEL_CHARS).contains(&label.chars().count())
            }
            None if id == condition.subject() => State::parse(id) == Some(State::Defective),
            None => condition.state().is_some(),
        };
        is_description || scene.node(id).is_some() || may_be_found(id)
    };
    if let Some(id) = objects.into_iter().find(|id| !is_sound(id)) {
        let advice = suggestion(id, scene.nodes.iter().map(|node| node.id.as_str()));
        return Err(format!(
            "there is no ref `{}` ({advice}); to have it searched for, list it under `unseen`",
            excerpt(id)
        ));
    }
    if let Some(id) = robot.filter(|id| !scene.robots.contains_key(*id)) {
        return Err(format!(
            "there is no robot `{}`; {}",
            excerpt(id),
            suggestion(id, scene.robots.keys().map(String::as_str))
        ));
    }
    match condition {
        Condition::Ph { target, .. } if !(0.0..=14.0).contains(target) => {
            Err("a pH is from 0 to 14".to_owned())
        }
        Condition::Ph { tolerance, .. } | Condition::At { tolerance, .. }
            if *tolerance <= 0.0 || *tolerance > MAX_TOLERANCE =>
        {
            Err(format!("a tolerance is above 0 and at most {MAX_TOLERANCE}"))
        }
        _ => Ok(()),
    }
}

pub(super) const KINDS: &str = "Kinds: inspected(object) on(object,support) in(object,container) \
    held(object,robot) at(robot,x,y,tolerance?) ph(object,target,tolerance?).";

/// A list of goals in few tokens, to go with `KINDS`.
pub(super) fn flat_schema() -> Value {
    let typed = |kind: &str, names: [&'static str; 4]| names.map(|name| (name, json!({"type": kind})));
    let words = typed("string", ["object", "support", "container", "robot"]);
    let numbers = typed("number", ["x", "y", "target", "tolerance"]);
    json!({"type": "array", "items": object([("kind", json!({"type": "string"}))], words.into_iter().chain(numbers))})
}

/// A list of goals whose refs may be any word.
pub fn schema() -> Value {
    schema_among(&[], &Scene::default(), &[], None)
}

/// With `names`, each ref must be one that fits its place, or one of those. `goals` are the task's own.
pub(super) fn schema_among(
    profiles: &[Profile],
    scene: &Scene,
    goals: &[Goal],
    names: Option<&[String]>,
) -> Value {
    let among = |ids: Vec<&String>| match names {
        Some(_) => (!ids.is_empty()).then(|| json!({"type": "string", "enum": ids})),
        None => Some(json!({"type": "string"})),
    };
    // Labels and states are offered only where the task's own goals or a door call for them.
    let stated = goals.iter().flat_map(|goal| refs(&goal.condition).0);
    let doors = scene.nodes.iter().any(state::is_door).then_some([State::Open.name(), State::Closed.name()]);
    let described: BTreeSet<String> =
        stated.filter(|id| !is_plain_id(id)).chain(doors.into_iter().flatten()).map(str::to_owned).collect();
    let things = |fits: fn(&Node) -> bool| {
        let known = scene.nodes.iter().filter(|node| fits(node)).map(|node| &node.id);
        among(known.chain(names.unwrap_or_default()).chain(&described).collect())
    };
    let robots = |walks: bool| {
        let able = profiles
            .iter()
            .filter(|profile| if walks { profile.cruise_m_s.is_some() } else { !profile.arms.is_empty() });
        among(able.map(|profile| &profile.id).collect())
    };
    let (loose, number) =
        (|| things(|node| !node.fixed || state::is_door(node)), || Some(json!({"type": "number"})));
    let kinds = [
        ("inspected", vec![("object", things(|_| true))]),
        (
            "on",
            vec![
                ("object", loose()),
                ("support", things(|node| node.surface.as_ref().is_some_and(|top| !top.contains))),
            ],
        ),
        (
            "in",
            vec![
                ("object", loose()),
                ("container", things(|node| node.surface.as_ref().is_some_and(|top| top.contains))),
            ],
        ),
        ("held", vec![("object", loose()), ("robot", robots(false))]),
        ("at", vec![("robot", robots(true)), ("x", number()), ("y", number())]),
        ("ph", vec![("object", things(|node| node.vessel.is_some())), ("target", number())]),
    ];
    let options = kinds.into_iter().filter_map(|(kind, fields)| {
        let tag = ("kind", Some(json!({"type": "string", "enum": [kind]})));
        let required = [tag]
            .into_iter()
            .chain(fields)
            .map(|(name, schema)| Some((name, schema?)))
            .collect::<Option<Vec<_>>>()?;
        // A strict schema can have no optional field.
        let tolerance = (names.is_none() && ["ph", "at"].contains(&kind))
            .then(|| ("tolerance", json!({"type": "number"})));
        Some(object(required, tolerance))
    });
    json!({"type": "array", "maxItems": MAX_GOALS, "items": {"anyOf": options.collect::<Vec<_>>()}})
}

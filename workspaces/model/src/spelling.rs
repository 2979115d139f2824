//! How files, the journal and the wire write states and selectors. Nothing else knows these spellings.
//!
//! Both have a colon, which no id may hold, so they fit wherever an id does: a door is `IN` `state:open`, and a goal
//! may be about `label:tea`.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use crate::evidence::{Measurement, Reading};
use crate::geometry::Bounds;
pub use crate::goal::read_stage;
use crate::goal::{Condition, Selector};
use crate::predicate::{In, Predicate, Signature, Sort};
use crate::scene::{Edge, Node, Relation, RobotView, Scene};
use crate::selection::Selection;
use crate::state::{ObjectState, State, door_id};
use crate::text::json::to_value;
use crate::text::{excerpt, suggestion};

const STATE: &str = "state:";
const LABEL: &str = "label:";
const KIND: &str = "kind";
const OBJECT: &str = "object";
pub const SELECT: &str = "select";
pub const COUNT: &str = "count";
pub const NOT: &str = "not";
pub const STAGE: &str = "stage";
/// What a goal of any kind may have.
pub const GOAL_KEYS: [&str; 4] = [SELECT, COUNT, NOT, STAGE];
/// Stands for `object`.
pub const LABEL_KEY: &str = "label";
/// The kind for every defective item in a container.
pub const REJECTS: &str = "rejects";
/// The states of an item that a goal may have as its kind. Those of a door are apart, as they name its furniture.
pub const ITEM_STATES: [State; 3] = [State::Facing, State::Sound, State::Judged];
/// Written with a side once its viewer is known.
pub const VIEW_YAW: &str = "view_yaw";
const MAX_COUNT: u64 = 5000;
const LONE_COUNT: &str = "`count` goes with `select`";

/// Such as `state:open`.
pub fn write_state(state: State) -> String {
    format!("{STATE}{state}")
}

fn read_state(text: &str) -> Option<State> {
    let word = text.strip_prefix(STATE)?;
    State::ALL.into_iter().find(|state| state.word() == word)
}

pub fn write_selector(selector: &Selector) -> String {
    match selector {
        Selector::Named(id) => id.clone(),
        Selector::Labelled(label) => format!("{LABEL}{label}"),
        Selector::Every(state) => write_state(*state),
        // Only a search is stored by this, as words. A goal has `select`.
        Selector::Matching(selection) => selection.to_string(),
    }
}

/// From the values of `select` and `count`.
pub fn read_selection(select: &Value, count: Option<&Value>) -> Result<Selector, String> {
    let mut given =
        select.as_object().ok_or("`select` must be a table, such as { color = \"red\" }")?.clone();
    given.retain(|_, value| !value.is_null());
    let traits =
        serde_json::from_value(Value::Object(given)).map_err(|error| format!("in `select`: {error}"))?;
    let wrong = || format!("`count` must be \"all\", or a whole number from 1 to {MAX_COUNT}");
    let number =
        |count: &Value| count.as_u64().filter(|count| (1..=MAX_COUNT).contains(count)).ok_or_else(wrong);
    let at_least = count.filter(|count| *count != "all").map(number).transpose()?;
    Ok(Selector::Matching(Selection::new(traits, at_least.map(|count| count as usize)).into()))
}

/// The predicate as the value of `not` leaves it.
pub fn read_negation(predicate: Predicate, written: Option<&Value>) -> Result<Predicate, String> {
    match written {
        None | Some(Value::Bool(false)) => Ok(predicate),
        Some(Value::Bool(true)) => predicate.negated(),
        Some(_) => Err("`not` must be true or false".to_owned()),
    }
}

pub fn read_selector(text: &str) -> Selector {
    match (text.strip_prefix(LABEL), read_state(text)) {
        (Some(label), _) => Selector::Labelled(label.to_owned()),
        (_, Some(state)) => Selector::Every(state),
        _ => Selector::named(text),
    }
}

/// A scene's edges as a file has them, which is with its states.
pub fn write_edges(scene: &Scene) -> Vec<Edge> {
    let edge = |known: &ObjectState| Edge {
        source: known.object.clone(),
        relation: Relation::In,
        target: write_state(known.state),
        confidence: known.confidence,
    };
    scene.edges.iter().cloned().chain(scene.states.iter().map(edge)).collect()
}

pub fn read_edges(written: Vec<Edge>) -> (Vec<Edge>, Vec<ObjectState>) {
    let (mut edges, mut states) = (Vec::new(), Vec::new());
    for edge in written {
        match read_state(&edge.target) {
            Some(state) => states.push(state.of(&edge.source, edge.confidence)),
            None => edges.push(edge),
        }
    }
    (edges, states)
}

/// Its `kind`, its subject and its parameters.
pub fn write_condition(condition: &Condition) -> Map<String, Value> {
    let predicate = match &condition.predicate {
        Predicate::Is(state) => Predicate::In(In { container: write_state(*state) }),
        Predicate::Not(not) => not.denied().clone(),
        other => other.clone(),
    };
    let mut fields = Map::from_iter([(KIND.to_owned(), predicate.kind().into())]);
    if let (Some(signature), Value::Object(own)) = (Signature::of(predicate.kind()), to_value(&predicate)) {
        match &condition.subject {
            Selector::Matching(selection) => {
                fields.insert(SELECT.to_owned(), to_value(&selection.traits));
                fields.extend(selection.at_least.map(|count| (COUNT.to_owned(), count.into())));
            }
            other => drop(fields.insert(signature.subject.key.to_owned(), write_selector(other).into())),
        }
        fields.extend(own);
    }
    fields.extend(matches!(condition.predicate, Predicate::Not(_)).then(|| (NOT.to_owned(), true.into())));
    fields
}

/// Refuses a key that no goal has. If it were passed over, a misspelt `not` would ask for the opposite.
pub fn check_goal_key(key: &str) -> Result<(), String> {
    let slots = Predicate::SIGNATURES.iter().flat_map(Signature::slots).map(|slot| slot.key);
    let known = BTreeSet::from_iter(slots.chain(GOAL_KEYS).chain(["id", KIND, LABEL_KEY]));
    if known.contains(key) || key == VIEW_YAW {
        return Ok(());
    }
    Err(format!("no goal has the key `{}`; {}", excerpt(key), suggestion(key, known)))
}

fn read_text<'a>(fields: &'a Map<String, Value>, key: &str) -> Result<&'a str, String> {
    match fields.get(key) {
        Some(Value::String(text)) => Ok(text),
        Some(_) => Err(format!("`{key}` must be text")),
        None => Err(format!("the key `{key}` is missing")),
    }
}

/// From `object`, or what stands for it.
fn read_objects(fields: &Map<String, Value>) -> Result<Selector, String> {
    match (fields.get(SELECT), [OBJECT, LABEL_KEY].into_iter().find(|key| fields.contains_key(*key))) {
        (Some(_), Some(key)) => Err(format!("give `{key}` or `select`, not both")),
        (Some(select), None) => read_selection(select, fields.get(COUNT)),
        (None, _) if fields.contains_key(COUNT) => Err(LONE_COUNT.to_owned()),
        (None, Some(LABEL_KEY)) => Ok(Selector::Labelled(read_text(fields, LABEL_KEY)?.to_owned())),
        (None, _) => read_text(fields, OBJECT).map(read_selector),
    }
}

/// A key that is null counts as missing, and one that the kind does not have is passed over.
pub fn read_condition(mut fields: Map<String, Value>) -> Result<Condition, String> {
    fields.retain(|_, value| !value.is_null());
    let text = |key: &str| read_text(&fields, key);
    let (kind, negation) = (text(KIND)?, fields.get(NOT).cloned());
    if let Some(state) = [State::Open, State::Closed].into_iter().find(|state| state.word() == kind) {
        let furniture = text(OBJECT)?.trim_end_matches(&door_id(""));
        return Ok(Condition::new(&door_id(furniture), read_negation(state.into(), negation.as_ref())?));
    }
    if let Some(state) = ITEM_STATES.into_iter().find(|state| state.word() == kind) {
        let predicate = read_negation(state.into(), negation.as_ref())?;
        return Ok(Condition { subject: read_objects(&fields)?, predicate });
    }
    if kind == REJECTS {
        if let Some(key) =
            [OBJECT, LABEL_KEY, SELECT, COUNT, NOT].iter().find(|key| fields.contains_key(**key))
        {
            return Err(format!("`{kind}` takes no `{key}`"));
        }
        let predicate = In { container: text("container")?.to_owned() }.into();
        return Ok(Condition { subject: Selector::Every(State::Defective), predicate });
    }
    let signature = Signature::of(kind).ok_or_else(|| {
        let states = [State::Open, State::Closed].into_iter().chain(ITEM_STATES).map(State::word);
        let known = Predicate::SIGNATURES.iter().map(|known| known.kind).chain(states).chain([REJECTS]);
        format!("there is no kind `{}`; {}", excerpt(kind), suggestion(kind, known))
    })?;
    let key = signature.subject.key;
    let subject = match signature.subject.sort {
        _ if signature.takes_selection() => read_objects(&fields)?,
        _ if fields.contains_key(SELECT) => return Err(format!("`{kind}` takes no `select`")),
        _ if fields.contains_key(COUNT) => return Err(LONE_COUNT.to_owned()),
        Sort::Robot(_) => Selector::named(text(key)?),
        _ => read_selector(text(key)?),
    };
    for slot in signature.parameters {
        match (fields.get(slot.key), slot.default()) {
            (None, Some(default)) => drop(fields.insert(slot.key.to_owned(), default.into())),
            (None, None) => return Err(format!("the key `{}` is missing, in {signature}", slot.key)),
            (Some(_), _) => {}
        }
    }
    let predicate = match serde_json::from_value(Value::Object(fields)).map_err(|error| error.to_string())? {
        Predicate::In(In { container }) if let Some(state) = read_state(&container) => Predicate::Is(state),
        other => other,
    };
    Ok(Condition { subject, predicate: read_negation(predicate, negation.as_ref())? })
}

impl Serialize for Selector {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write_selector(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Selector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| read_selector(&text))
    }
}

impl Serialize for Condition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write_condition(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Condition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_condition(Map::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

#[derive(Serialize, Deserialize)]
struct WrittenScene<'a> {
    seconds: f64,
    floor: Option<Bounds>,
    nodes: Cow<'a, [Node]>,
    edges: Vec<Edge>,
    robots: Cow<'a, BTreeMap<String, RobotView>>,
}

impl Serialize for Scene {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (nodes, robots) = (Cow::Borrowed(&self.nodes[..]), Cow::Borrowed(&self.robots));
        WrittenScene { seconds: self.seconds, floor: self.floor, nodes, edges: write_edges(self), robots }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Scene {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let WrittenScene { seconds, floor, nodes, edges, robots } = WrittenScene::deserialize(deserializer)?;
        let (edges, states) = read_edges(edges);
        Ok(Self { seconds, floor, nodes: nodes.into_owned(), edges, states, robots: robots.into_owned() })
    }
}

#[derive(Serialize, Deserialize)]
struct WrittenReading {
    subject: String,
    #[serde(flatten)]
    value: Measurement,
}

impl Serialize for Reading {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value = match &self.value {
            Measurement::State { state } => {
                Measurement::Relation { relation: Relation::In, target: write_state(*state) }
            }
            other => other.clone(),
        };
        WrittenReading { subject: self.subject.clone(), value }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Reading {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let WrittenReading { subject, value } = WrittenReading::deserialize(deserializer)?;
        let value = match value {
            Measurement::Relation { target, .. } if let Some(state) = read_state(&target) => {
                Measurement::State { state }
            }
            other => other,
        };
        Ok(Self { subject, value })
    }
}

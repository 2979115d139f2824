//! From `[[goals]]` to their checked forms.

use phy_workspaces::Problem;
use phy_workspaces::goal::{Condition, Goal, Selector};
use phy_workspaces::predicate::{In, ObjectSort, Predicate, Signature, Slot, Sort};
use phy_workspaces::scene::Surface;
use phy_workspaces::spatial::Quat;
use phy_workspaces::spelling::{
    COUNT, GOAL_KEYS, LABEL_KEY, NOT, REJECTS, SELECT, STAGE, read_condition, read_negation, read_selection,
    read_stage,
};
use phy_workspaces::state::{self, State};
use phy_workspaces::text::toml::Table;
use phy_workspaces::text::{excerpt, suggestion};
use serde_json::{Map, Value};

use super::describing::plain_words;
use super::{ObjectSpec, RobotSpec, format, resolve};

/// What a ref must be, and how to say so.
pub(super) type Need = (fn(&ObjectSpec) -> bool, &'static str);

const ANYTHING: Need = (|_| true, "an object");
pub(super) const VESSEL: Need = (|object| object.capacity_ml().is_some(), "a vessel");
pub(super) const LOOSE: Need = (|object| object.kind.is_loose(), "a loose object");
const LABELLED: Need = (|object| object.printed.is_some(), "an item with a label");
const CLOSABLE: Need = (|object| object.kind.has_door(), "a cabinet, fixture or drawer");
const SUPPORT: Need = (
    |object| upright_surface(object).is_some_and(|surface| !surface.contains),
    "a table, shelf, cabinet, fixture, stand, plate or thing with a flat top",
);
const CONTAINER: Need = (
    |object| upright_surface(object).is_some_and(|surface| surface.contains),
    "a rack, tray, drawer, bowl or cup",
);

/// What has fallen over can be stood up, and then used.
fn upright_surface(object: &ObjectSpec) -> Option<Surface> {
    ObjectSpec { rotation: Quat::IDENTITY, ..object.clone() }.surface()
}

/// The states that a goal may have as its kind, and of what.
const STATES: [(State, Need); 5] = [
    (State::Open, CLOSABLE),
    (State::Closed, CLOSABLE),
    (State::Facing, LABELLED),
    (State::Sound, LOOSE),
    (State::Judged, LOOSE),
];
/// No room is wider.
const MAX_COORDINATE_M: f64 = 50.0;

pub(super) fn find(
    table: Table<'_>,
    key: &str,
    id: &Option<String>,
    objects: &[ObjectSpec],
    need: Need,
) -> Result<usize, Problem> {
    let id = table.required(key, id.as_ref())?;
    let index = resolve(table, key, id, objects.iter().map(|object| object.id.as_str()))?;
    if need.0(&objects[index]) {
        Ok(index)
    } else {
        Err(table.problem(key, format!("`{id}` is not {}", need.1)))
    }
}

pub(super) fn goals(
    top: Table<'_>,
    written: &[format::Goal],
    objects: &[ObjectSpec],
    robots: &[RobotSpec],
) -> Result<Vec<Goal>, Problem> {
    let checked = written.iter().enumerate().map(|(index, goal)| {
        let table = top.entry("goals", index);
        let Condition { subject, predicate } = Reader { table, goal, objects, robots }.condition()?;
        let mut predicate =
            read_negation(predicate, goal.keys.get(NOT)).map_err(|why| table.problem(NOT, why))?;
        robots.first().into_iter().for_each(|robot| predicate.view_from(robot.pose.yaw));
        let stage = read_stage(goal.keys.get(STAGE).unwrap_or(&Value::Null))
            .map_err(|why| table.problem(STAGE, why))?;
        Ok(Goal { id: goal.id.clone(), condition: Condition { subject, predicate }, stage })
    });
    checked.collect()
}

struct Reader<'a> {
    table: Table<'a>,
    goal: &'a format::Goal,
    objects: &'a [ObjectSpec],
    robots: &'a [RobotSpec],
}

impl Reader<'_> {
    fn condition(&self) -> Result<Condition, Problem> {
        self.refuse_unknown_keys()?;
        let kind = self.goal.kind.as_str();
        if let Some(signature) = Signature::of(kind) {
            return self.by_signature(signature);
        }
        if let Some(&(state, need)) = STATES.iter().find(|(state, _)| state.word() == kind) {
            return self.in_state(state, need);
        }
        if kind == REJECTS {
            self.table.allow_only(&["container", STAGE])?;
            let predicate = In { container: self.object("container", CONTAINER)? }.into();
            return Ok(Condition { subject: Selector::Every(State::Defective), predicate });
        }
        let known = Predicate::SIGNATURES.iter().map(|signature| signature.kind);
        let known = known.chain(STATES.map(|(state, _)| state.word())).chain([REJECTS]);
        Err(self
            .table
            .problem("kind", format!("unknown name `{}`", excerpt(kind)))
            .remedy(suggestion(kind, known)))
    }

    fn refuse_unknown_keys(&self) -> Result<(), Problem> {
        let mut known = [["id", "kind", LABEL_KEY].as_slice(), &GOAL_KEYS].concat();
        for slot in Predicate::SIGNATURES.iter().flat_map(Signature::slots) {
            known.extend((!known.contains(&slot.key)).then_some(slot.key));
        }
        match self.goal.keys.keys().find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(self
                .table
                .problem(key, format!("unknown key `{}`", excerpt(key)))
                .remedy(suggestion(key, known))),
            None => Ok(()),
        }
    }

    fn by_signature(&self, signature: &Signature) -> Result<Condition, Problem> {
        let takes_label = signature.subject.sort == Sort::Object(ObjectSort::Loose);
        let keys = signature.slots().map(|slot| slot.key).chain(takes_label.then_some(LABEL_KEY));
        let selecting = [SELECT, COUNT].into_iter().filter(|_| signature.takes_selection());
        self.table.allow_only(&Vec::from_iter(keys.chain(selecting).chain([NOT, STAGE])))?;
        let described = self.described()?;
        let subject = if described.is_some() { "".into() } else { self.value(&signature.subject)? };
        let mut fields = Map::from_iter([("kind".to_owned(), signature.kind.into())]);
        fields.insert(signature.subject.key.to_owned(), subject);
        for slot in signature.parameters {
            fields.insert(slot.key.to_owned(), self.value(slot)?);
        }
        let Condition { subject, predicate } =
            read_condition(fields).map_err(|why| self.table.problem("kind", why))?;
        Ok(Condition { subject: described.unwrap_or(subject), predicate })
    }

    fn in_state(&self, state: State, need: Need) -> Result<Condition, Problem> {
        let takes_label = matches!(state, State::Facing | State::Sound);
        self.table.allow_only(if takes_label {
            &["object", LABEL_KEY, SELECT, COUNT, NOT, STAGE]
        } else {
            &["object", NOT, STAGE]
        })?;
        let subject = match (self.described()?, state) {
            (Some(labelled), _) => labelled,
            (None, State::Open | State::Closed) => {
                Selector::Named(state::door_id(&self.object("object", need)?))
            }
            (None, _) => Selector::Named(self.object("object", need)?),
        };
        Ok(Condition { subject, predicate: state.into() })
    }

    /// What stands for `object`.
    fn described(&self) -> Result<Option<Selector>, Problem> {
        let (keys, problem) = (&self.goal.keys, |key, cause: &str| self.table.problem(key, cause));
        let Some(select) = keys.get(SELECT) else {
            return if keys.contains_key(COUNT) {
                Err(problem(COUNT, "`count` goes with `select`"))
            } else {
                self.label()
            };
        };
        if let Some(key) = ["object", LABEL_KEY].into_iter().find(|key| keys.contains_key(*key)) {
            return Err(problem(SELECT, &format!("there is `{key}` too")).remedy("use one of the two"));
        }
        read_selection(select, None).map_err(|why| problem(SELECT, &why))?;
        let selector = read_selection(select, keys.get(COUNT)).map_err(|why| problem(COUNT, &why))?;
        if let Selector::Matching(selection) = &selector
            && selection.traits.place.is_some()
        {
            let need: Need =
                (|object| upright_surface(object).is_some(), "something that things stand on or in");
            find(self.table, SELECT, &selection.traits.place, self.objects, need)?;
        }
        Ok(Some(selector))
    }

    fn label(&self) -> Result<Option<Selector>, Problem> {
        let Some(written) = self.text(LABEL_KEY)? else { return Ok(None) };
        if self.goal.keys.contains_key("object") {
            return Err(self
                .table
                .problem(LABEL_KEY, "there is an `object` too")
                .remedy("use one of the two"));
        }
        let label = plain_words(self.table, LABEL_KEY, &written)?;
        resolve(
            self.table,
            LABEL_KEY,
            &label,
            self.objects.iter().filter_map(|object| object.printed.as_deref()),
        )?;
        Ok(Some(Selector::Labelled(label)))
    }

    fn value(&self, slot: &Slot) -> Result<Value, Problem> {
        let number = |min: f64, max: f64| {
            let written = self.typed(slot.key, "a number", Value::as_f64)?.or(slot.default());
            self.table.within(slot.key, self.table.required(slot.key, written)?, min..=max)
        };
        Ok(match slot.sort {
            Sort::Object(sort) => self.object(slot.key, need_of(sort))?.into(),
            Sort::Robot(_) => {
                let id = self.table.required(slot.key, self.text(slot.key)?)?;
                resolve(
                    self.table,
                    slot.key,
                    &id,
                    self.robots.iter().map(|robot| robot.profile.id.as_str()),
                )?;
                id.into()
            }
            Sort::Coordinate => number(-MAX_COORDINATE_M, MAX_COORDINATE_M)?.into(),
            Sort::Quantity { min, max, .. } | Sort::Tolerance { min, max, .. } => number(min, max)?.into(),
        })
    }

    fn object(&self, key: &str, need: Need) -> Result<String, Problem> {
        find(self.table, key, &self.text(key)?, self.objects, need)
            .map(|index| self.objects[index].id.clone())
    }

    fn text(&self, key: &str) -> Result<Option<String>, Problem> {
        self.typed(key, "text in quotes", |value| value.as_str().map(str::to_owned))
    }

    fn typed<T>(&self, key: &str, what: &str, read: fn(&Value) -> Option<T>) -> Result<Option<T>, Problem> {
        let misfit =
            || self.table.problem(key, format!("`{key}` has the wrong type")).remedy(format!("give {what}"));
        self.goal.keys.get(key).map(|value| read(value).ok_or_else(misfit)).transpose()
    }
}

fn need_of(sort: ObjectSort) -> Need {
    match sort {
        ObjectSort::Any => ANYTHING,
        ObjectSort::Loose => LOOSE,
        ObjectSort::Vessel => VESSEL,
        ObjectSort::Support => SUPPORT,
        ObjectSort::Container => CONTAINER,
    }
}

//! The form for one action, built from what the robot's profile declares.

use crossterm::event::{Event, KeyCode, KeyModifiers};
use phy_workspaces::action::{Action, Parameters};
use phy_workspaces::control::{Request, Steer};
use phy_workspaces::profile::{ActionSpec, ParameterKind, Profile, Role, jog};
use phy_workspaces::scene::Scene;
use phy_workspaces::text::{excerpt, fresh_id};
use serde_json::{Value, json};

use super::{Dialog, Model};
use crate::dashboard::message::Effect;
use crate::dashboard::pane::turn;

const MAX_VALUE_CHARS: usize = 80;
const ROBOT: usize = 0;
const ACTION: usize = 1;
const FIRST_PARAMETER: usize = 2;

pub(in crate::dashboard) struct Form {
    /// The robot, the action, and then its parameters.
    pub slots: Vec<Slot>,
    pub row: usize,
    pub description: String,
    /// The id of the motion, waiting for approval, that it would take the place of.
    pub replaces: Option<String>,
    pub objection: Option<String>,
    /// The objection has been shown, so the next Enter sends it for the gate to judge.
    pub may_insist: bool,
}

pub(in crate::dashboard) struct Slot {
    pub name: String,
    pub value: String,
    pub hint: String,
    pub options: Vec<String>,
    kind: ParameterKind,
}

impl Slot {
    fn new(name: &str, kind: ParameterKind, is_optional: bool, profile: &Profile, scene: &Scene) -> Self {
        let unit = profile.length_unit.symbol();
        let refs = |with_fixed: bool| {
            scene.nodes.iter().filter(|node| with_fixed || !node.fixed).map(|node| node.id.clone()).collect()
        };
        let (hint, options) = match &kind {
            ParameterKind::Length => (unit.to_owned(), Vec::new()),
            ParameterKind::Number { min, max } => (format!("{min} to {max}"), Vec::new()),
            ParameterKind::Pose => (format!("x,y,yaw in {unit} and rad"), Vec::new()),
            ParameterKind::Choice { of } => (String::new(), of.clone()),
            ParameterKind::Ref { role } => ("a ref".to_owned(), refs(*role == Role::Named)),
            ParameterKind::Landmark | ParameterKind::Ignored => ("a ref".to_owned(), refs(true)),
        };
        let hint = if is_optional { format!("optional {hint}") } else { hint };
        Self { name: name.to_owned(), value: String::new(), hint, options, kind }
    }

    fn choice(name: &str, value: &str, options: Vec<String>) -> Self {
        let kind = ParameterKind::Choice { of: Vec::new() };
        Self { name: name.to_owned(), value: value.to_owned(), hint: String::new(), options, kind }
    }

    fn cycle(&mut self, by: isize) {
        let place = self.options.iter().position(|option| *option == self.value);
        let next =
            place.map_or(turn(0, by.min(0), self.options.len()), |place| turn(place, by, self.options.len()));
        self.value = self.options.get(next).unwrap_or(&self.value).clone();
    }

    /// Goes to the next option that begins with the letter.
    fn jump(&mut self, letter: char) {
        let after = self.options.iter().skip_while(|option| **option != self.value).skip(1);
        self.value = after
            .chain(&self.options)
            .find(|option| option.starts_with(letter))
            .unwrap_or(&self.value)
            .clone();
    }

    fn parsed(&self) -> Result<Value, String> {
        let number = |text: &str| {
            let number = text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
            number.ok_or_else(|| format!("`{}` needs a number, and `{}` is none", self.name, excerpt(text)))
        };
        Ok(match self.kind {
            ParameterKind::Length | ParameterKind::Number { .. } => number(&self.value)?.into(),
            ParameterKind::Pose => {
                match self.value.split(',').map(number).collect::<Result<Vec<_>, _>>()?[..] {
                    [x, y] => json!({ "x": x, "y": y }),
                    [x, y, yaw] => json!({ "x": x, "y": y, "yaw": yaw }),
                    _ => return Err(format!("`{}` needs x,y or x,y,yaw", self.name)),
                }
            }
            _ => self.value.as_str().into(),
        })
    }
}

fn offered(profile: &Profile) -> impl Iterator<Item = &ActionSpec> {
    profile.actions.iter().filter(|spec| spec.name != jog::ACTION)
}

fn as_typed(value: &Value) -> String {
    match value {
        Value::String(word) => word.clone(),
        Value::Object(fields) if fields.contains_key("x") => ["x", "y", "yaw"]
            .iter()
            .filter_map(|name| Some(fields.get(*name)?.to_string()))
            .collect::<Vec<_>>()
            .join(","),
        Value::Object(fields) => fields.get("id").or(fields.get("label")).map(as_typed).unwrap_or_default(),
        other => other.to_string(),
    }
}

impl Form {
    fn action(&self) -> Result<Action, String> {
        let filled = self.slots[FIRST_PARAMETER..].iter().filter(|slot| !slot.value.is_empty());
        let parameters = filled
            .map(|slot| Ok((slot.name.clone(), slot.parsed()?)))
            .collect::<Result<Parameters, String>>()?;
        Ok(Action {
            id: fresh_id(),
            action_type: self.slots[ACTION].value.clone(),
            parameters,
            ..Action::default()
        })
    }

    fn insert(&mut self, text: &str) {
        let slot = &mut self.slots[self.row];
        if self.row < FIRST_PARAMETER {
            return text.chars().take(1).for_each(|letter| slot.jump(letter));
        }
        let room = MAX_VALUE_CHARS.saturating_sub(slot.value.chars().count());
        slot.value.extend(text.chars().filter(|letter| !letter.is_whitespace()).take(room));
    }
}

impl Model {
    fn blank_form(&self, robot: &str, action_type: &str, replaces: Option<String>) -> Option<Form> {
        let (profile, scene) = (self.files.profiles.get(robot)?, &self.files.scene.value);
        let spec =
            offered(profile).find(|spec| spec.name == action_type).or_else(|| offered(profile).next())?;
        let robots = self
            .files
            .profiles
            .keys()
            .filter(|other| replaces.is_none() || *other == robot)
            .cloned()
            .collect();
        let mut slots = vec![
            Slot::choice("robot", robot, robots),
            Slot::choice("action", &spec.name, offered(profile).map(|spec| spec.name.clone()).collect()),
        ];
        let declared = spec.parameters.iter().filter(|parameter| parameter.kind != ParameterKind::Ignored);
        slots.extend(declared.map(|parameter| {
            Slot::new(&parameter.name, parameter.kind.clone(), parameter.optional, profile, scene)
        }));
        Some(Form {
            slots,
            row: ACTION,
            description: spec.description.clone(),
            replaces,
            objection: None,
            may_insist: false,
        })
    }

    /// A draft for the same robot is taken up again.
    pub(super) fn open_form(&mut self, robot: &str) {
        let draft =
            self.input.form.take().filter(|form| form.replaces.is_none() && form.slots[ROBOT].value == robot);
        self.show_form(draft.or_else(|| self.blank_form(robot, "", None)), robot);
    }

    pub(super) fn open_form_on(&mut self, robot: &str, action: &Action) {
        let mut form = self.blank_form(robot, &action.action_type, Some(action.id.clone()));
        for slot in form.iter_mut().flat_map(|form| &mut form.slots[FIRST_PARAMETER..]) {
            slot.value = action.parameters.get(&slot.name).map(as_typed).unwrap_or_default();
        }
        self.show_form(form, robot);
    }

    fn show_form(&mut self, form: Option<Form>, robot: &str) {
        self.input.form = form;
        match self.input.form {
            Some(_) => self.open(Dialog::Form),
            None => {
                self.notify(format!("the EMBODIED.md of {robot} declares no actions to build a form from"))
            }
        }
    }

    pub(super) fn fill_in(&mut self, event: &Event) {
        let Some(form) = &mut self.input.form else { return };
        let before = [ROBOT, ACTION].map(|row| form.slots[row].value.clone());
        let key = event.as_key_event().map(|key| (key.code, key.modifiers.contains(KeyModifiers::CONTROL)));
        let (row, count) = (form.row, form.slots.len());
        match (key, event) {
            (Some((KeyCode::Enter, _)), _) => return self.submit_form(),
            (Some((KeyCode::Esc, _)), _) => self.input.dialog = None,
            (Some((KeyCode::Up | KeyCode::BackTab, _)), _) => form.row = turn(row, -1, count),
            (Some((KeyCode::Down | KeyCode::Tab, _)), _) => form.row = turn(row, 1, count),
            (Some((KeyCode::Left, _)), _) => form.slots[row].cycle(-1),
            (Some((KeyCode::Right, _)), _) => form.slots[row].cycle(1),
            (Some((KeyCode::Backspace, _)), _) if row >= FIRST_PARAMETER => drop(form.slots[row].value.pop()),
            (Some((KeyCode::Char('u'), true)), _) if row >= FIRST_PARAMETER => form.slots[row].value.clear(),
            (Some((KeyCode::Char(letter), false)), _) => form.insert(&letter.to_string()),
            (_, Event::Paste(text)) => form.insert(text),
            _ => return,
        }
        (form.objection, form.may_insist) = (None, false);
        let (after, replaces) =
            ([ROBOT, ACTION].map(|row| form.slots[row].value.clone()), form.replaces.clone());
        if after != before
            && let Some(blank) = self.blank_form(&after[ROBOT], &after[ACTION], replaces)
        {
            self.input.form = Some(Form { row, ..blank });
        }
    }

    fn submit_form(&mut self) {
        let Some(mut form) = self.input.form.take() else { return };
        let robot = form.slots[ROBOT].value.clone();
        // What waits before it may make it possible, so the operator can insist. The gate checks it again in its turn.
        let refusal = |action: &Action| {
            let (profile, pose) = (self.files.profiles.get(&robot)?, self.pose_of(&robot)?);
            profile.admit(&action.action_type, &action.parameters, pose, &self.files.scene.value).err()
        };
        match form.action().map(|action| (refusal(&action).filter(|_| !form.may_insist), Box::new(action))) {
            Err(objection) => form.objection = Some(objection),
            Ok((Some(refusal), _)) => (form.objection, form.may_insist) = (Some(refusal.0), true),
            Ok((None, action)) => {
                self.input.dialog = None;
                return self.effects.push(match form.replaces {
                    Some(id) => Effect::Steer(Steer::Replace { robot, id, action }),
                    None => Effect::Send(Request::Submit { robot, action }),
                });
            }
        }
        self.input.form = Some(form);
    }
}

//! Action schemas as PDDL actions.

use std::collections::{BTreeMap, BTreeSet};

use phy_workspaces::profile::{ActionEffect, ActionSpec, Command, Precondition, Role, Tool};
use phy_workspaces::state::State;

use super::conjunction;
use super::names::{Names, PREDICATES, Sort};

/// A parameter of a PDDL action. Each `String` is the name of one of the schema's parameters.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Variable {
    Robot,
    Stance,
    Thing(String),
    /// The hand that holds that thing, before or after.
    Hand(String),
    /// Where that thing is put, and what that is on.
    Spot(String),
    Support(String),
    Amount(String),
    Destination,
}

#[derive(Default)]
pub(super) struct Domain {
    /// By their names.
    actions: BTreeMap<String, String>,
    pub has_liquids: bool,
}

/// One action while it is being written.
struct Action<'a> {
    command: &'a Command,
    names: &'a mut Names,
    variables: BTreeSet<Variable>,
    needs: Vec<String>,
    effects: Vec<String>,
}

impl Domain {
    /// The action's name and parameters. A schema has a form for each set of optional refs that it is given.
    pub fn declare(
        &mut self,
        spec: &ActionSpec,
        command: &Command,
        names: &mut Names,
    ) -> (String, Vec<Variable>) {
        let variables = BTreeSet::from([Variable::Robot, Variable::Stance]);
        let mut action = Action {
            command,
            names,
            variables,
            needs: vec!["(stands ?robot ?stance)".into()],
            effects: Vec::new(),
        };
        spec.parameters.iter().for_each(|parameter| action.add_ref(&parameter.name).unwrap_or_default());
        spec.all_preconditions().iter().for_each(|it| action.add_precondition(it).unwrap_or_default());
        spec.all_effects().iter().for_each(|it| action.add_effect(it).unwrap_or_default());
        let Action { variables, mut needs, effects, .. } = action;
        self.has_liquids |= variables.iter().any(|it| matches!(it, Variable::Amount(_)))
            || spec.all_preconditions().iter().any(|it| matches!(it, Precondition::NotEmpty(_)));
        let typed =
            Vec::from_iter(variables.iter().map(|it| format!("{} - {}", it.name(), it.sort().word())))
                .join(" ");
        let effects = conjunction(&effects, "      ");
        let wish = format!("{}{}", spec.name, if command.number("share").is_some() { "_partly" } else { "" });
        let name = names.of(Sort::Action, &format!("{wish}{typed}{needs:?}{effects}"), &wish);
        needs.insert(0, format!("(can ?robot {})", names.of(Sort::Skill, &name, &format!("do_{name}"))));
        let text = format!(
            ":parameters ({typed})\n    :precondition {}\n    :effect {effects}",
            conjunction(&needs, "      ")
        );
        self.actions.insert(name.clone(), text);
        (name, variables.into_iter().collect())
    }

    /// An action that moves nothing, and can be taken only while a stage's goals hold.
    pub fn declare_stage(&mut self, stage: &str, goals: &[String], names: &mut Names) -> String {
        let name = names.plain(Sort::Action, &format!("pass_{stage}"));
        let text = format!(
            ":parameters ()\n    :precondition {}\n    :effect (passed {stage})",
            conjunction(goals, "      ")
        );
        self.actions.insert(name.clone(), text);
        name
    }

    pub fn text(&self, constants: &str, has_liquids: bool) -> String {
        let (requirement, functions) = match has_liquids {
            true => (
                " :numeric-fluents",
                "\n  (:functions (volume ?thing - thing) (capacity ?thing - thing) (ml ?amount - amount))",
            ),
            false => ("", ""),
        };
        let actions: String =
            self.actions.iter().map(|(name, text)| format!("\n  (:action {name}\n    {text})")).collect();
        format!(
            "(define (domain phy_console)\n  (:requirements :adl{requirement})\n  \
             (:types robot hand stance target flag amount stage skill - object thing spot - target door - thing)\n  \
             (:constants{constants})\n  (:predicates\n{PREDICATES}){functions}{actions})\n"
        )
    }
}

impl Variable {
    fn name(&self) -> String {
        let plain = |name: &str| name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        match self {
            Self::Robot => "?robot".into(),
            Self::Stance => "?stance".into(),
            Self::Destination => "?to".into(),
            Self::Thing(it) | Self::Amount(it) => format!("?the_{}", plain(it)),
            Self::Hand(it) => format!("?hand_for_{}", plain(it)),
            Self::Spot(it) => format!("?spot_for_{}", plain(it)),
            Self::Support(it) => format!("?under_{}", plain(it)),
        }
    }

    fn sort(&self) -> Sort {
        match self {
            Self::Robot => Sort::Robot,
            Self::Stance | Self::Destination => Sort::Stance,
            Self::Thing(_) | Self::Support(_) => Sort::Thing,
            Self::Hand(_) => Sort::Hand,
            Self::Spot(_) => Sort::Spot,
            Self::Amount(_) => Sort::Amount,
        }
    }
}

fn bare(thing: &str) -> String {
    format!("(forall (?top - thing) (not (on ?top {thing})))")
}

fn held_by_another(thing: &str) -> String {
    format!("(exists (?other - robot) (and (not (= ?other ?robot)) (holds ?other {thing})))")
}

fn literal(atom: String, is: bool) -> String {
    if is { atom } else { format!("(not {atom})") }
}

const FREE_HAND: &str = "(exists (?any - hand) (and (hand_of ?any ?robot) (free ?any)))";

/// Each `add_` gives `None`, and adds nothing, for what is about a parameter that was left out.
impl Action<'_> {
    fn with(&mut self, variable: Variable) -> String {
        let name = variable.name();
        self.variables.insert(variable);
        name
    }

    fn thing(&mut self, parameter: &str) -> Option<String> {
        self.command.role(parameter).map(|_| self.with(Variable::Thing(parameter.into())))
    }

    fn amount(&mut self, parameter: &str) -> Option<String> {
        self.command
            .number(parameter)
            .map(|_| format!("(ml {})", self.with(Variable::Amount(parameter.into()))))
    }

    fn flag(&mut self, parameter: &str, flag: &str, is: bool) -> Option<String> {
        let thing = self.thing(parameter)?;
        Some(literal(format!("(flagged {thing} {})", self.names.plain(Sort::Flag, flag)), is))
    }

    /// What the gate asks of it.
    fn add_ref(&mut self, parameter: &str) -> Option<()> {
        let (thing, role) = (self.thing(parameter)?, self.command.role(parameter)?);
        let is_reached = matches!(role, Role::Reached | Role::Changed | Role::Lifted);
        self.needs.extend(is_reached.then(|| format!("(reaches ?robot ?stance {thing})")));
        self.needs.extend((role == Role::Lifted).then(|| format!("(lifts ?robot {thing})")));
        Some(())
    }

    fn add_precondition(&mut self, precondition: &Precondition) -> Option<()> {
        let clause = match precondition {
            // These are about what is known, and here all is. Effects that walk or put down say the rest.
            Precondition::Present(_)
            | Precondition::Vessel(_)
            | Precondition::LabelRead(_)
            | Precondition::PointAccessible
            | Precondition::FreeToNavigate => return None,
            Precondition::Accessible(it) => format!(
                "(forall (?here - spot ?door - door) (imply (and (lies_at {} ?here) (behind ?here ?door)) (is_open ?door)))",
                self.thing(it)?
            ),
            Precondition::Holding(it) => format!("(holds ?robot {})", self.thing(it)?),
            Precondition::FreeHandFor(it) => format!("(not (holds ?robot {})) {FREE_HAND}", self.thing(it)?),
            Precondition::FreeHandForDoor(_) => FREE_HAND.to_owned(),
            Precondition::HeldByAnother(it) => held_by_another(&self.thing(it)?),
            Precondition::NotHeldByAnother(it) => literal(held_by_another(&self.thing(it)?), false),
            Precondition::Clear(it) => bare(&self.thing(it)?),
            Precondition::RestsOn { object, support } => {
                format!("(on {} {})", self.thing(object)?, self.thing(support)?)
            }
            Precondition::Flag { object, flag, is } => self.flag(object, flag, *is)?,
            Precondition::HoldingTool(tool) => {
                let is_it = if *tool == Tool::Pipette { "is_pipette" } else { "is_probe" };
                format!("(exists (?tool - thing) (and ({is_it} ?tool) (holds ?robot ?tool)))")
            }
            Precondition::NotEmpty(it) => format!("(> (volume {}) 0)", self.thing(it)?),
            Precondition::Mixed(it) => format!("(not (unmixed {}))", self.thing(it)?),
            Precondition::Contains { vessel, ml } => {
                format!("(>= (volume {}) {})", self.thing(vessel)?, self.amount(ml)?)
            }
            Precondition::HasRoom { vessel, ml } => {
                let vessel = self.thing(vessel)?;
                format!("(<= (+ (volume {vessel}) {}) (capacity {vessel}))", self.amount(ml)?)
            }
        };
        self.needs.push(clause);
        Some(())
    }

    fn add_effect(&mut self, effect: &ActionEffect) -> Option<()> {
        let effect = match effect {
            ActionEffect::Navigate => {
                self.with(Variable::Destination);
                self.needs.push("(forall (?other - robot) (not (stands ?other ?to)))".into());
                "(not (stands ?robot ?stance)) (stands ?robot ?to)".to_owned()
            }
            ActionEffect::Grasp(it) => {
                self.lift(it)?;
                return self.grip(it, true);
            }
            ActionEffect::Release(it) => return self.grip(it, false),
            ActionEffect::HoldOut(_) => return None,
            ActionEffect::PutDown(it) => {
                self.grip(it, false)?;
                let (thing, spot) = (self.thing(it)?, self.with(Variable::Spot(it.clone())));
                let under = self.with(Variable::Support(it.clone()));
                self.needs.extend([
                    format!("(reaches ?robot ?stance {spot})"),
                    format!("(spot_on {spot} {under})"),
                    format!("(forall (?other - thing) (not (lies_at ?other {spot})))"),
                    format!("(forall (?door - door) (imply (behind {spot} ?door) (is_open ?door)))"),
                ]);
                format!("(on {thing} {under}) (lies_at {thing} {spot})")
            }
            ActionEffect::PutOn { object, support } => {
                let under = self.thing(support)?;
                if self.command.role(object)? == Role::Carried {
                    self.grip(object, false)
                } else {
                    self.lift(object)
                }?;
                format!("(on {} {under})", self.thing(object)?)
            }
            ActionEffect::StandUp(it) => format!("(upright {})", self.thing(it)?),
            ActionEffect::Slide { door, to } => {
                let (door, is_whole) = (self.thing(door)?, self.command.number("share").is_none());
                let state = |name: &str, state| literal(format!("({name} {door})"), is_whole && *to == state);
                format!("{} {}", state("is_open", State::Open), state("is_closed", State::Closed))
            }
            ActionEffect::Transfer { from, to, ml } => {
                let (from, to, ml) = (self.thing(from)?, self.thing(to)?, self.amount(ml)?);
                format!("(decrease (volume {from}) {ml}) (increase (volume {to}) {ml}) (unmixed {to})")
            }
            ActionEffect::Mix(it) => format!("(not (unmixed {}))", self.thing(it)?),
            ActionEffect::SetFlag { object, flag, to } => self.flag(object, flag, *to)?,
        };
        self.effects.push(effect);
        Some(())
    }

    /// It leaves where it lay.
    fn lift(&mut self, parameter: &str) -> Option<()> {
        let thing = self.thing(parameter)?;
        self.needs.push(format!("(imply (solid {thing}) {})", bare(&thing)));
        self.effects.push(format!("(forall (?old - thing) (not (on {thing} ?old)))"));
        self.effects.push(format!("(forall (?was - spot) (not (lies_at {thing} ?was)))"));
        Some(())
    }

    fn grip(&mut self, parameter: &str, closes: bool) -> Option<()> {
        let (thing, hand) = (self.thing(parameter)?, self.with(Variable::Hand(parameter.into())));
        let (free, grips) = (format!("(free {hand})"), format!("(grips {hand} {thing})"));
        self.needs.push(format!("(hand_of {hand} ?robot) {}", if closes { &free } else { &grips }));
        let holds = literal(format!("(holds ?robot {thing})"), closes);
        self.effects.push(format!("{} {} {holds}", literal(free, !closes), literal(grips, closes)));
        Some(())
    }
}

//! From an action's schema to the actions that may be tried: values for its parameters, and what must come before.

use phy_workspaces::action::Parameters;
use phy_workspaces::goal::Condition;
use phy_workspaces::predicate::Predicate;
use phy_workspaces::profile::{
    ActionEffect, ActionSpec, Parameter, ParameterKind, Precondition, Profile, Role,
};
use phy_workspaces::scene::Node;
use phy_workspaces::state;
use serde_json::Value;

use super::Obstacle;
use super::draft::Draft;
use super::spots::is_roomy;

/// How many things an action is tried on: those that the goal depends on, and then the nearest.
const MAX_THINGS: usize = 24;
/// How far over furniture a hand works.
const ABOVE_M: f64 = 0.05;

pub(super) struct Grounded<'a> {
    profile: &'a Profile,
    spec: &'a ActionSpec,
    parameters: Parameters,
}

/// Every robot's own actions. One with a required parameter that its effects do not explain is left out, since a
/// force or a speed must not be guessed.
pub(super) fn groundings<'a, 'd>(
    draft: &'d Draft<'a>,
    goal: &'d Condition,
) -> impl Iterator<Item = Grounded<'a>> + use<'a, 'd> {
    let things = things_of_note(draft, goal);
    let specs =
        draft.profiles.iter().flat_map(|profile| profile.own_actions().map(move |spec| (profile, spec)));
    specs.flat_map(move |(profile, spec)| {
        let mut all = vec![Parameters::new()];
        for parameter in spec.parameters.iter().filter(|it| !it.optional) {
            let values = values(draft, profile, spec, parameter, &things, goal);
            let with_each = |given: &Parameters| {
                let new = values.iter().filter(|value| !given.values().any(|known| known == *value));
                let entries = new.map(|value| (parameter.name.clone(), value.clone()));
                Vec::from_iter(entries.map(|entry| given.clone().into_iter().chain([entry]).collect()))
            };
            all = all.iter().flat_map(with_each).take(MAX_THINGS.pow(3)).collect();
        }
        all.into_iter().map(move |parameters| Grounded { profile, spec, parameters })
    })
}

/// Furniture comes before loose things, so that what is in the way is put where it blocks nothing else.
fn things_of_note<'d>(draft: &'d Draft<'_>, goal: &Condition) -> Vec<&'d Node> {
    let scene = &draft.scene;
    let named: Vec<&Node> = goal.objects().into_iter().filter_map(|id| scene.node(id)).collect();
    let mut involved: Vec<String> =
        scene.robots.values().flat_map(|it| it.holding.values().cloned()).collect();
    for node in &named {
        let around = scene.supports(&node.id).chain(state::door_before(scene, node.center));
        involved.extend(around.chain([*node]).map(|it| it.id.clone()).chain(scene.riders(&node.id)));
    }
    let mut things: Vec<&Node> = scene.nodes.iter().filter(|node| !node.missing).collect();
    things.sort_by_cached_key(|node| {
        let away_mm = named.iter().map(|it| (it.center.distance(node.center) * 1000.0) as u64).min();
        (!involved.contains(&node.id), node.flags.is_empty(), !node.fixed, away_mm)
    });
    things.truncate(MAX_THINGS);
    things.sort_by_key(|node| !node.fixed);
    things
}

fn values(
    draft: &Draft<'_>,
    profile: &Profile,
    spec: &ActionSpec,
    parameter: &Parameter,
    things: &[&Node],
    goal: &Condition,
) -> Vec<Value> {
    let is_amount =
        |effect: &ActionEffect| matches!(effect, ActionEffect::Transfer { ml, .. } if *ml == parameter.name);
    match (&parameter.kind, &goal.predicate) {
        (ParameterKind::Ref { role }, _) => {
            let held = draft.held_by(profile);
            let suits = |node: &&&Node| match role {
                Role::Lifted => profile.may_lift(node).is_ok(),
                Role::Carried => {
                    held.contains(&node.id) || profile.does("pick") && profile.may_lift(node).is_ok()
                }
                Role::Named | Role::Reached | Role::Changed => true,
            };
            things.iter().filter(suits).map(|node| node.id.as_str().into()).collect()
        }
        (ParameterKind::Choice { of }, _) if of.len() == 1 => vec![of[0].as_str().into()],
        (ParameterKind::Number { max, .. }, Predicate::Volume(wanted))
            if spec.all_effects().iter().any(is_amount) =>
        {
            let vessel = goal.subject.id().and_then(|id| draft.scene.node(id)?.vessel.as_ref());
            Vec::from_iter(vessel.map(|it| (wanted.target_ml - it.volume_ml).abs().min(*max).into()))
        }
        _ => Vec::new(),
    }
}

impl<'a> Grounded<'a> {
    fn word(&self, parameter: &str) -> Option<&str> {
        self.parameters.get(parameter)?.as_str()
    }

    /// Whether its effects are about all that the goal names.
    pub fn meets(&self, goal: &Condition) -> bool {
        let named = goal.objects();
        self.spec.all_effects().iter().any(|effect| {
            let about: Vec<&str> = effect.parameters().into_iter().filter_map(|it| self.word(it)).collect();
            let in_order = !matches!(effect, ActionEffect::PutOn { .. }) || about == named;
            in_order && named.iter().all(|id| about.contains(id))
        })
    }

    /// The plan with this at its end, or why it cannot come there.
    pub fn applied_to(&self, draft: &Draft<'a>, purpose: &str) -> Result<Draft<'a>, String> {
        let mut next = draft.clone();
        // What no method can bring about, the critic names below.
        if self.prepare(&mut next, purpose).is_err() {
            next = draft.clone();
        }
        self.spec
            .all_effects()
            .iter()
            .try_for_each(|effect| self.is_sound(&next, effect).unwrap_or(Ok(())))?;
        next.add_as_declared(self.profile, self.spec.name.clone(), self.parameters.clone(), purpose)?;
        Ok(next)
    }

    /// Has the methods bring about the preconditions that they can.
    fn prepare(&self, draft: &mut Draft<'a>, purpose: &str) -> Result<(), Obstacle> {
        let word = |parameter: &str| self.word(parameter).unwrap_or_default();
        let mut preconditions = self.spec.all_preconditions();
        // A hand that has its load is no longer free for the rest.
        preconditions.sort_by_key(|it| matches!(it, Precondition::Holding(_) | Precondition::FreeHandFor(_)));
        let carries = draft.can_carry();
        for precondition in preconditions {
            match &precondition {
                Precondition::Accessible(it) if self.word(it).is_some() => {
                    draft.open_up(draft.located(word(it))?.center)?
                }
                Precondition::Clear(it) if carries => draft.clear_top(word(it))?,
                Precondition::RestsOn { object, support } if carries => {
                    draft.put(word(object), word(support), None)?
                }
                Precondition::FreeHandFor(_) if carries => draft.free_a_hand(self.profile)?,
                Precondition::Holding(it) if self.word(it).is_some() => {
                    draft.bring(word(it), self.profile)?
                }
                _ => {}
            }
        }
        let is_reached = |it: &&Parameter| {
            matches!(it.kind, ParameterKind::Ref { role: Role::Reached | Role::Changed | Role::Lifted })
        };
        let reached = self.spec.parameters.iter().filter(is_reached).map(|it| it.name.as_str());
        let supports = self.spec.all_effects().iter().filter_map(|effect| match effect {
            ActionEffect::PutOn { support, .. } => Some(support.as_str()),
            _ => None,
        });
        let far = reached.chain(supports).find_map(|it| self.word(it)).filter(|_| self.profile.can_walk());
        let Some(far) = far.map(|id| draft.located(id)).transpose()? else { return Ok(()) };
        let edge = far.surface_area().nearest(draft.pose(self.profile).point());
        let place = if far.is_furniture() { edge.with_z(far.clearing_z() + ABOVE_M) } else { far.center };
        let stance = draft.stance_to_reach(self.profile, place, &far.id);
        Ok(stance.map_or(Ok(()), |pose| draft.walk(self.profile, pose, purpose))?)
    }

    /// What holds of any robot, whether or not its schema says so: a stack is moved from the top, and a small top takes one thing.
    fn is_sound(&self, draft: &Draft<'_>, effect: &ActionEffect) -> Option<Result<(), String>> {
        let scene = &draft.scene;
        let (ActionEffect::Grasp(object) | ActionEffect::PutOn { object, .. }) = effect else { return None };
        let node = scene.node(self.word(object)?)?;
        let mut bare = vec![Some(node).filter(|it| !it.is_hollow())];
        if let ActionEffect::PutOn { support, .. } = effect {
            let under = scene.node(self.word(support)?)?;
            if node.fixed || under.surface.is_none() || !scene.holders(&under.id).is_empty() {
                return Some(Err(format!("{} cannot be put on {}", node.id, under.id)));
            }
            bare.push(Some(under).filter(|it| !it.fixed && !is_roomy(it, node)));
        }
        let covered = |it: &Node| Some(format!("{} rests on {}", scene.riders(&it.id).first()?, it.id));
        bare.into_iter().flatten().find_map(covered).map(Err)
    }
}

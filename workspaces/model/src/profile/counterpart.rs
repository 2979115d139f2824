//! Which of a robot's actions does what a standard one does, whatever it calls that and its parameters.

use std::mem::discriminant;

use super::standard::PLANNED;
use super::{ActionEffect, ActionSpec, Parameter, ParameterKind, Precondition, Profile};
use crate::action::Parameters;

impl ActionSpec {
    /// What it calls a parameter of the standard action whose effects it has.
    fn name_for<'a>(&'a self, standard: &'a Self, parameter: &'a str) -> &'a str {
        let names = |spec: &'a Self| spec.all_effects().iter().flat_map(ActionEffect::parameters);
        names(standard)
            .zip(names(self))
            .find(|(name, _)| *name == parameter)
            .map_or(parameter, |(_, own)| own)
    }

    /// A hand-over's grasp is no pick, and a pipette's stroke is not a pump's.
    fn special_needs(&self) -> impl Iterator<Item = std::mem::Discriminant<Precondition>> {
        let is_special =
            |it: &Precondition| matches!(it, Precondition::HeldByAnother(_) | Precondition::HoldingTool(_));
        self.all_preconditions().into_iter().filter(is_special).map(|it| discriminant(&it))
    }

    fn does_as(&self, standard: &Self) -> bool {
        let (own, theirs) = (self.all_effects(), standard.all_effects());
        let is_given = |own: &Parameter| {
            let mut given = standard.parameters.iter().filter(|it| !it.optional);
            given.any(|it| {
                let is_number = |it: &Parameter| matches!(it.kind, ParameterKind::Number { .. });
                self.name_for(standard, &it.name) == own.name
                    && (it.kind == own.kind || is_number(it) && is_number(own))
            })
        };
        !own.is_empty()
            && own.len() == theirs.len()
            && own.iter().zip(theirs).all(|(own, theirs)| own.is_like(theirs))
            && self.moves == standard.moves
            && self.parameters.iter().all(|own| own.optional || is_given(own))
            && self.special_needs().eq(standard.special_needs())
    }
}

impl Profile {
    /// Its action of a standard one's name and parameters, or else the first with that one's effects.
    pub fn counterpart(&self, name: &str) -> Option<&ActionSpec> {
        let Some(standard) = PLANNED.iter().find(|it| it.name == name) else { return self.action(name) };
        let namesake = self.action(name).filter(|own| own.is_namesake_of(standard));
        namesake.or_else(|| self.actions.iter().find(|own| own.does_as(standard)))
    }

    pub fn does(&self, standard: &str) -> bool {
        self.counterpart(standard).is_some()
    }

    pub fn can_walk(&self) -> bool {
        self.cruise_m_s.is_some() && self.does("navigate_to")
    }

    /// Those that have effects, and are the counterpart of no standard action.
    pub fn own_actions(&self) -> impl Iterator<Item = &ActionSpec> {
        let counterparts: Vec<&ActionSpec> =
            PLANNED.iter().filter_map(|it| self.counterpart(&it.name)).collect();
        self.actions.iter().filter(move |own| !own.all_effects().is_empty() && !counterparts.contains(own))
    }

    /// An action with lengths in metres, in this robot's own names and unit.
    pub fn phrase(&self, name: &str, parameters: Parameters) -> (String, Parameters) {
        let Some(own) = self.counterpart(name).or(self.action(name)) else {
            return (name.to_owned(), parameters);
        };
        let standard = PLANNED.iter().find(|it| it.name == name && own.name != name).unwrap_or(own);
        let phrased = parameters.into_iter().filter_map(|(key, value)| {
            let parameter = own.parameters.iter().find(|it| it.name == own.name_for(standard, &key))?;
            let metres = value.as_f64().filter(|_| parameter.kind == ParameterKind::Length);
            let scaled =
                metres.map(|metres| crate::geometry::round(metres * self.length_unit.per_metre(), 6));
            Some((parameter.name.clone(), scaled.map_or(value, Into::into)))
        });
        (own.name.clone(), phrased.collect())
    }

    pub fn effects_of(&self, action: &str) -> &[ActionEffect] {
        self.action(action).map_or(&[], ActionSpec::all_effects)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::profile::{LengthUnit, Moves, Role};

    #[test]
    fn an_action_is_known_by_its_effects_and_called_in_its_own_names_and_unit() {
        let lower = ActionSpec::new("lower", "").with_ref("load", Role::Carried).moving(Moves::Tool);
        let grab = ActionSpec::new("grab", "").with_ref("load", Role::Lifted);
        let crush = grab.clone().with("force_n", ParameterKind::Number { min: 1.0, max: 90.0 });
        let crane = |actions| Profile { length_unit: LengthUnit::Centimetres, actions, ..Profile::default() };
        let robot = crane(vec![
            lower.causing(ActionEffect::PutDown("load".into())),
            grab.causing(ActionEffect::Grasp("load".into())),
        ]);
        let asked = json!({"object": "tin", "x": 0.123, "y": 0.0, "z": 1.0, "yaw": 1.0});
        let (name, parameters) = robot.phrase("place", asked.as_object().unwrap().clone());
        assert_eq!(
            (&*name, json!(parameters)),
            ("lower", json!({"load": "tin", "x": 12.3, "y": 0.0, "z": 100.0}))
        );
        assert!(robot.does("pick") && !robot.does("receive") && robot.own_actions().next().is_none());

        // Nothing says what force to use.
        assert!(!crane(vec![crush.causing(ActionEffect::Grasp("load".into()))]).does("pick"));
    }
}

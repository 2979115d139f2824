//! An action's preconditions and effects: those that it declares, and those that its parameters imply.

use std::sync::LazyLock;

use super::{ActionEffect, ActionSpec, Moves, ParameterKind, Precondition, Role, standard};

static STANDARD: LazyLock<Vec<ActionSpec>> = LazyLock::new(standard::all);

impl ActionSpec {
    /// Adds a precondition, beyond those that the roles of its refs imply.
    pub fn needing(mut self, precondition: Precondition) -> Self {
        self.preconditions.push(precondition);
        self
    }

    pub fn causing(mut self, effect: ActionEffect) -> Self {
        self.effects.push(effect);
        self
    }

    pub(super) fn is_namesake_of(&self, standard: &Self) -> bool {
        standard.name == self.name && standard.parameters.iter().all(|it| it.optional || self.takes(&it.name))
    }

    /// One that has a standard action's name and parameters, and declares neither preconditions nor effects,
    /// means what that one does.
    fn meaning(&self) -> &Self {
        let is_silent = self.preconditions.is_empty() && self.effects.is_empty();
        STANDARD.iter().find(|standard| is_silent && self.is_namesake_of(standard)).unwrap_or(self)
    }

    /// In the order in which a critic checks them.
    pub fn all_preconditions(&self) -> Vec<Precondition> {
        let declared = &self.meaning().preconditions;
        let (mut of_hands, mut of_doors) = (Vec::new(), Vec::new());
        for parameter in &self.parameters {
            let role = match parameter.kind {
                ParameterKind::Ref { role } => role,
                ParameterKind::Landmark => Role::Named,
                _ => continue,
            };
            let name = || parameter.name.clone();
            of_hands.push(Precondition::Present(name()));
            match role {
                Role::Named => continue,
                Role::Lifted => of_hands.push(Precondition::FreeHandFor(name())),
                Role::Carried => of_hands.push(Precondition::Holding(name())),
                Role::Reached | Role::Changed => {}
            }
            if !declared.contains(&Precondition::HeldByAnother(name())) {
                of_hands.push(Precondition::NotHeldByAnother(name()));
            }
            // A door is not behind itself.
            if role != Role::Carried && !declared.contains(&Precondition::FreeHandForDoor(name())) {
                of_doors.push(Precondition::Accessible(name()));
            }
        }
        let of_motion = self.moves.map(|moves| match moves {
            Moves::Base => Precondition::FreeToNavigate,
            Moves::Tool => Precondition::PointAccessible,
        });
        of_hands.into_iter().chain(of_doors).chain(of_motion).chain(declared.iter().cloned()).collect()
    }

    pub fn all_effects(&self) -> &[ActionEffect] {
        &self.meaning().effects
    }

    /// For people and models, without the preconditions that nearly every action has.
    pub fn preconditions_in_words(&self) -> String {
        let own = self.all_preconditions().into_iter().filter(|it| !it.is_general());
        Vec::from_iter(own.map(|it| it.to_string())).join("; ")
    }

    pub fn effects_in_words(&self) -> String {
        Vec::from_iter(self.all_effects().iter().map(ToString::to_string)).join("; ")
    }
}

//! Goals that cannot hold at once, whatever the robots can do.

use phy_workspaces::goal::{Condition, Goal, stages};
use phy_workspaces::predicate::Predicate;
use phy_workspaces::scene::Scene;
use phy_workspaces::state::State;

use crate::binding::bind;

/// The place in `goals` of one that an earlier one rules out, and why.
pub fn first_contradiction(goals: &[Goal], scene: &Scene) -> Option<(usize, String)> {
    stages(goals).into_iter().find_map(|stage| {
        let begun: Vec<Goal> = goals.iter().filter(|goal| goal.stage <= stage).cloned().collect();
        let bound = bind(&begun, scene);
        let (later, why) = bound.iter().enumerate().find_map(|(index, later)| {
            let earlier = bound[..index].iter().find(|it| clash(&it.condition, &later.condition, scene));
            let why = earlier
                .map(|it| format!("\"{}\" and \"{}\" cannot both hold", it.condition, later.condition));
            Some((later, why.or_else(|| ring(&bound[..=index]))?))
        })?;
        Some((goals.iter().position(|goal| goal.id == later.id)?, why))
    })
}

fn clash(a: &Condition, b: &Condition, scene: &Scene) -> bool {
    let Some((one, two)) = a.subject.id().zip(b.subject.id()) else { return false };
    if let Some((first, second)) = a.predicate.bearing().zip(b.predicate.bearing()) {
        return one == two && first.other == second.other && first.quarters != second.quarters
            || first.other == two && second.other == one && first.quarters.abs_diff(second.quarters) != 2;
    }
    one == two && (excludes(a, b, scene) || excludes(b, a, scene))
}

/// Of one object.
fn excludes(a: &Condition, b: &Condition, scene: &Scene) -> bool {
    // A thing may be on something loose that is in a container, and so in that too.
    let may_nest = |outer: &Condition, inner: &str| {
        matches!(outer.predicate, Predicate::In(_)) && scene.node(inner).is_none_or(|node| !node.fixed)
    };
    if let Some((first, second)) = a.support().zip(b.support()) {
        return first != second && !may_nest(a, second) && !may_nest(b, first);
    }
    match (&a.predicate, &b.predicate) {
        (Predicate::Not(not), other) => not.denied() == other,
        (Predicate::Held(first), Predicate::Held(second)) => first != second,
        (Predicate::Held(_), other) => {
            b.support().is_some()
                || other.bearing().is_some()
                || matches!(other, Predicate::Near(_) | Predicate::Upright(_))
        }
        (Predicate::Is(State::Open), Predicate::Is(State::Closed)) => true,
        (Predicate::Ph(first), Predicate::Ph(second)) => {
            (first.target - second.target).abs() > first.tolerance + second.tolerance
        }
        (Predicate::Volume(first), Predicate::Volume(second)) => {
            (first.target_ml - second.target_ml).abs() > first.tolerance_ml + second.tolerance_ml
        }
        (Predicate::At(first), Predicate::At(second)) => {
            first.place().ground_distance(second.place()) > first.tolerance + second.tolerance
        }
        _ => false,
    }
}

/// Whether the last of these goals has its subject stand on itself in the end.
fn ring(goals: &[Goal]) -> Option<String> {
    let last = &goals.last()?.condition;
    let under = |id: &&str| {
        goals.iter().filter(|it| it.condition.subject.is(id)).find_map(|it| it.condition.support())
    };
    let below: Vec<&str> = std::iter::successors(last.support(), under).take(goals.len()).collect();
    let end = below.iter().position(|id| last.subject.is(id))?;
    Some(format!("{} cannot stand on {}", last.subject, below[..=end].join(" on ")))
}

#[cfg(test)]
mod tests {
    use phy_workspaces::predicate::In;

    use super::*;
    use crate::fixture::{Room, goals, held, on};

    #[test]
    fn goals_that_rule_each_other_out_are_named_unless_they_are_of_two_stages() {
        let room = Room::workcell().tray("tray", 0.5, 0.3).puck("a", 0.4, 0.0).puck("b", 0.4, -0.2);
        let in_tray = || Condition::new("a", In { container: "tray".into() });
        let side = |id, quarters, other| Condition::new(id, Predicate::side(quarters, other));
        let why = |pair: [Condition; 2]| first_contradiction(&goals(pair), &room.scene);
        let not_in_tray = Condition::new("a", in_tray().predicate.negated().unwrap());
        for pair in [
            [in_tray(), on("a", "table")],
            [in_tray(), held("a", "arm")],
            [in_tray(), not_in_tray],
            [side("a", 1, "b"), side("a", 3, "b")],
            [side("a", 1, "b"), side("b", 1, "a")],
        ] {
            assert!(
                why(pair.clone()).is_some_and(|(at, why)| at == 1 && why.contains("cannot both")),
                "{pair:?}"
            );
        }
        assert_eq!(why([on("a", "b"), on("b", "a")]).unwrap().1, "b cannot stand on a on b");
        assert_eq!(why([in_tray(), on("a", "b")]), None);
        assert_eq!(why([side("a", 1, "b"), side("b", 3, "a")]), None);
        let mut in_turn = goals([in_tray(), on("a", "table")]);
        in_turn[1].stage = 2;
        assert_eq!(first_contradiction(&in_turn, &room.scene), None);
    }
}

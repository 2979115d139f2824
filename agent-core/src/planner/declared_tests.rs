//! Robots whose actions are their own.

use phy_workspaces::goal::Condition;
use phy_workspaces::predicate::{In, Volume};
use phy_workspaces::profile::{ActionEffect, ActionSpec, ParameterKind, Precondition, Role};
use proptest::prelude::*;

use crate::fixture::{Room, on};

fn grab() -> ActionSpec {
    ActionSpec::new("grab", "").with_ref("object", Role::Lifted).causing(ActionEffect::Grasp("object".into()))
}

fn put_on(name: &str, role: Role) -> ActionSpec {
    let effect = ActionEffect::PutOn { object: "object".into(), support: "base".into() };
    ActionSpec::new(name, "").with_ref("object", role).with_ref("base", Role::Named).causing(effect)
}

fn needs(object: &str, flag: &str, is: bool) -> Precondition {
    Precondition::Flag { object: object.into(), flag: flag.into(), is }
}

fn sets(name: &str, flag: &str, to: bool) -> ActionSpec {
    let effect = ActionEffect::SetFlag { object: "object".into(), flag: flag.into(), to };
    ActionSpec::new(name, "").with_ref("object", Role::Changed).causing(effect)
}

impl Room {
    fn declaring(mut self, actions: impl IntoIterator<Item = ActionSpec>) -> Self {
        self.profiles[0].actions = Vec::from_iter(actions);
        self
    }

    fn flagged(self, id: &str, flag: &str) -> Self {
        self.with(id, |node| node.flags.extend([flag.to_owned()]))
    }
}

fn sussman() -> Room {
    Room::workcell().puck("a", 0.4, 0.2).puck("b", 0.4, 0.0).puck("c", 0.4, 0.2)
}

#[test]
fn sussman_s_anomaly_is_solved_with_actions_that_no_method_knows() {
    let mut room = sussman().declaring([grab(), put_on("stack", Role::Carried)]);
    room.achieve(&[on("a", "b"), on("b", "c")]);
    assert_eq!(["a", "b", "c"].map(|id| room.support(id).unwrap()), ["b", "c", "table"]);
}

#[test]
fn a_machine_that_moves_things_with_no_hand_is_planned_for() {
    let mut room = sussman().tray("bin", 0.5, -0.3).declaring([put_on("convey", Role::Changed)]);
    assert_eq!(
        room.achieve(&[Condition::new("a", In { container: "bin".into() })]),
        ["convey c", "convey a"]
    );
}

#[test]
fn a_chain_of_preconditions_is_followed_back_and_a_missing_link_is_named() {
    let actions = [
        grab(),
        put_on("stack", Role::Carried).needing(needs("base", "dry", true)),
        sets("dry", "dry", true).needing(needs("object", "soapy", false)),
        sets("rinse", "soapy", false),
    ];
    let room = || sussman().flagged("b", "soapy");
    let mut steps = room().declaring(actions.clone()).achieve(&[on("c", "b")]);
    steps.retain(|step| step != "grab c");
    assert_eq!(steps, ["rinse b", "dry b", "stack c"]);
    room().declaring(actions[..3].to_vec()).cannot(&[on("c", "b")], "b is not dry");
}

#[test]
fn a_standard_action_gets_what_its_driver_says_that_it_needs() {
    let mut room =
        Room::new().cabinet("safe", 0.0, 0.0).item("tin", "tea", 0.05, 0.0).table("desk", 3.0, 3.0);
    room = room.rover("rover", 2.0, 0.0).flagged("safe.door", "locked");
    let actions = &mut room.profiles[0].actions;
    let open = actions.iter_mut().find(|it| it.name == "open").unwrap();
    *open = open.clone().needing(needs("target", "locked", false));
    room.cannot(&[on("tin", "desk")], "safe.door is locked");
    room.profiles[0].actions.push(sets("unlock", "locked", false));
    assert_eq!(
        room.achieve(&[on("tin", "desk")]),
        ["unlock safe.door", "open safe.door", "pick tin", "place tin"]
    );
}

#[test]
fn an_amount_comes_from_the_goal_and_no_other_number_is_guessed() {
    let number = ParameterKind::Number { min: 0.1, max: 4.0 };
    let pump = ActionSpec::new("pump", "")
        .with_ref("source", Role::Changed)
        .with_ref("target", Role::Changed)
        .with("ml", number.clone())
        .needing(Precondition::Contains { vessel: "source".into(), ml: "ml".into() })
        .causing(ActionEffect::Transfer { from: "source".into(), to: "target".into(), ml: "ml".into() });
    let room = || Room::workcell().tube("tank", 14.0, 0.4, 0.1).tube("cup", 0.0, 0.4, -0.1);
    let wanted = [Condition::new("cup", Volume { target_ml: 6.0, tolerance_ml: 0.5 })];
    assert_eq!(room().declaring([pump.clone()]).achieve(&wanted), ["pump cup", "pump cup"]);
    assert!(room().declaring([pump.with("speed", number)]).plan(&wanted).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
    #[test]
    fn any_stacks_become_any_others(
        places in prop::collection::vec(0..3u8, 6),
        order in Just(Vec::from_iter(0..6)).prop_shuffle(),
        is_bottom in prop::collection::vec(any::<bool>(), 6),
    ) {
        let mut room = Room::workcell().declaring([grab(), put_on("stack", Role::Carried)]);
        room.profiles[0].arms[0].reach_m = [0.0, 2.0];
        for (number, place) in places.iter().enumerate() {
            room = room.puck(&format!("p{number}"), 0.4, 0.2 * f64::from(*place));
        }
        let base = |at: usize| if at == 0 || is_bottom[at] { "table".to_owned() } else { format!("p{}", order[at - 1]) };
        let wanted = Vec::from_iter((0..6).map(|at| (format!("p{}", order[at]), base(at))));
        let ids = Vec::from_iter(wanted.iter().map(|(id, _)| id.as_str()));
        let mut room = room.seen(&ids);
        room.achieve(&Vec::from_iter(wanted.iter().map(|(id, base)| on(id, base))));
        prop_assert!(wanted.iter().all(|(id, base)| room.support(id) == Some(base)));
    }
}

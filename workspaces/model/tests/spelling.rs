//! Goals, scenes and readings as stored workspaces hold them.
#![allow(clippy::unwrap_used)]

use phy_model::evidence::{Measurement, Reading};
use phy_model::goal::{Condition, Goal, Selector};
use phy_model::predicate::{Predicate, Slot};
use phy_model::scene::Scene;
use phy_model::spelling::{read_condition, read_selector, write_condition, write_selector};
use phy_model::state::State;
use phy_model::text::is_plain_id;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Map, Value, json};

fn read(fields: Value) -> Result<Condition, String> {
    read_condition(serde_json::from_value(fields).unwrap())
}

#[test]
fn stored_goals_are_read_typed_and_written_back_byte_for_byte() {
    for (stored, spoken) in [
        (r#"{"id":"g","kind":"ph","object":"tube","target":6.0,"tolerance":0.2}"#, "tube at pH 6 ± 0.2"),
        (r#"{"id":"g","kind":"on","object":"red","support":"blue"}"#, "red on blue"),
        (
            r#"{"id":"g","kind":"held","object":"label:tea","robot":"dog"}"#,
            "an item labelled \"tea\" held by dog",
        ),
        (r#"{"id":"g","kind":"at","robot":"dog","x":1.0,"y":-2.5,"tolerance":0.1}"#, "dog at (1, -2.5)"),
        (r#"{"id":"g","kind":"inspected","object":"shelf"}"#, "shelf inspected"),
        (r#"{"id":"g","kind":"in","object":"safe.door","container":"state:closed"}"#, "safe.door closed"),
        (
            r#"{"id":"g","kind":"in","object":"state:defective","container":"bin"}"#,
            "every defective item in bin",
        ),
    ] {
        let goal: Goal = serde_json::from_str(stored).unwrap();
        assert_eq!(goal.condition.to_string(), spoken);
        assert_eq!(serde_json::to_string(&goal).unwrap(), stored);
    }
}

#[test]
fn a_state_is_no_support_and_a_selector_is_no_ref() {
    let closed = read(json!({"kind": "in", "object": "safe.door", "container": "state:closed"})).unwrap();
    assert_eq!((closed.state(), closed.support()), (Some(State::Closed), None));
    assert_eq!(closed.objects(), ["safe.door"]);
    let rejects = read(json!({"kind": "in", "object": "state:defective", "container": "bin"})).unwrap();
    assert_eq!((rejects.rejects_into(), rejects.objects()), (Some("bin"), vec!["bin"]));
    assert_eq!(read_selector("state:ohio"), Selector::named("state:ohio"));
    assert!(State::ALL.iter().all(|state| !is_plain_id(&write_selector(&Selector::Every(*state)))));
}

#[test]
fn every_signature_agrees_with_its_predicate() {
    for signature in Predicate::SIGNATURES {
        let value = |slot: &Slot| if slot.is_ref() { json!(slot.key) } else { json!(0.25) };
        let slots = signature.slots().map(|slot| (slot.key.to_owned(), value(slot)));
        let fields: Map<String, Value> =
            [("kind".to_owned(), json!(signature.kind))].into_iter().chain(slots).collect();
        let condition = read_condition(fields.clone()).unwrap();
        assert_eq!(write_condition(&condition), fields);
        let mut named: Vec<&str> = condition.objects().into_iter().chain(condition.robot()).collect();
        let mut refs: Vec<&str> =
            signature.slots().filter(|slot| slot.is_ref()).map(|slot| slot.key).collect();
        named.sort_unstable();
        refs.sort_unstable();
        assert_eq!(named, refs, "{signature}");
    }
}

#[test]
fn a_bad_goal_says_what_is_wrong() {
    for (fields, message) in [
        (json!({"kind": "hold", "object": "cup"}), "did you mean `held`?"),
        (json!({"object": "cup"}), "the key `kind` is missing"),
        (json!({"kind": "on", "object": 3, "support": "desk"}), "`object` must be text"),
        (
            json!({"kind": "at", "robot": "dog", "x": 1, "y": null}),
            "`y` is missing, in at(robot,x,y,tolerance?)",
        ),
        (json!({"kind": "ph", "object": "tube", "target": "six"}), "invalid type"),
    ] {
        let why = read(fields).unwrap_err();
        assert!(why.contains(message), "{why}");
    }
}

#[test]
fn states_are_stored_as_edges_and_relations() {
    let stored = json!({"seconds": 1.0, "floor": null, "nodes": [], "robots": {}, "edges": [
        {"source": "box", "relation": "IN", "target": "bin", "confidence": 1.0},
        {"source": "box", "relation": "IN", "target": "state:defective", "confidence": 0.5},
    ]});
    let scene: Scene = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!((scene.edges.len(), &scene.states[..]), (1, &[State::Defective.of("box", 0.5)][..]));
    assert!(State::Judged.holds(&scene, "box") && !State::Sound.holds(&scene, "box"));
    assert_eq!(json!(scene), stored);

    let stored = r#"{"subject":"box","kind":"relation","relation":"IN","target":"state:sound"}"#;
    let reading: Reading = serde_json::from_str(stored).unwrap();
    assert_eq!(reading.value, Measurement::State { state: State::Sound });
    assert_eq!(serde_json::to_string(&reading).unwrap(), stored);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_is_read_is_written_and_read_again_the_same(
        kind in "on|in|held|at|ph|inspected|\\PC{0,3}",
        word in "(state:|label:)?(open|defective|\\PC{0,4})",
        other in "(state:|label:)?(open|sound|\\PC{0,4})",
        number in proptest::option::of(-20.0..20.0),
    ) {
        prop_assert_eq!(write_selector(&read_selector(&word)), word.as_str());
        let fields = json!({
            "kind": kind, "object": word, "robot": other, "support": other, "container": other,
            "x": number, "y": 1, "target": 7, "tolerance": number,
        });
        if let Ok(condition) = read(fields) {
            prop_assert_eq!(read_condition(write_condition(&condition)), Ok(condition));
        }
    }
}

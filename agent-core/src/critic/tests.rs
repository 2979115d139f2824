use phy_workspaces::profile::{ActionEffect, ActionSpec, Moves, Precondition, Profile, Role};
use phy_workspaces::scene::{Instrument, Node};
use phy_workspaces::state::State;
use serde_json::{Value, json};

use crate::fixture::Room;

#[track_caller]
fn refuses(room: &mut Room, (robot, action): (&str, &str), parameters: Value, reason: &str) {
    let refusal = room.act(robot, action, parameters).unwrap_err();
    assert!(refusal.contains(reason), "{refusal}");
}

fn object(id: &str) -> Value {
    json!({"object": id})
}

fn target(id: &str) -> Value {
    json!({"target": id})
}

fn two_pucks() -> Room {
    Room::workcell().puck("red", 0.4, 0.2).puck("blue", 0.4, -0.2)
}

#[test]
fn a_hand_holds_one_thing_and_puts_down_only_that() {
    let mut room = two_pucks();
    let on_blue = |id: &str| json!({"object": id, "x": 0.4, "y": -0.2, "z": 0.86});
    refuses(&mut room, ("arm", "place"), on_blue("red"), "arm does not hold red");
    room.act("arm", "pick", object("red")).unwrap();
    assert_eq!((room.scene.holders("red"), room.support("red")), (vec!["arm"], None));
    refuses(&mut room, ("arm", "pick"), object("red"), "arm holds red already");
    refuses(&mut room, ("arm", "pick"), object("blue"), "arm has no free hand");
    room.act("arm", "place", on_blue("red")).unwrap();
    assert_eq!((room.scene.holders("red").len(), room.support("red")), (0, Some("blue")));
}

#[test]
fn what_is_gone_far_heavy_or_fixed_is_not_picked() {
    type Change = fn(&mut Node);
    let cases: [(Change, &str); 4] = [
        (|red| red.missing = true, "no longer where it was last seen"),
        (|red| red.center.x = 2.0, "out of reach"),
        (|red| red.mass_kg = Some(1.01), "over the payload"),
        (|red| red.fixed = true, "fixed in place"),
    ];
    for (change, reason) in cases {
        refuses(&mut two_pucks().with("red", change), ("arm", "pick"), object("red"), reason);
    }
}

#[test]
fn a_hand_over_lets_nothing_fall_and_nobody_leave_with_the_other_attached() {
    let mut room = two_pucks().rover("rover", -0.6, 0.5);
    room.act("arm", "pick", object("red")).unwrap();
    refuses(&mut room, ("arm", "release"), object("red"), "so it would fall");
    room.act("arm", "offer", json!({"object": "red", "x": 0.0, "y": 0.5, "z": 1.0})).unwrap();
    refuses(&mut room, ("rover", "pick"), object("red"), "arm holds red");
    room.act("rover", "receive", object("red")).unwrap();
    refuses(&mut room, ("rover", "navigate_to"), json!({"x": -2, "y": 0}), "another robot holds red too");
    room.act("arm", "release", object("red")).unwrap();
    room.act("rover", "navigate_to", json!({"x": -2, "y": 0})).unwrap();
    assert_eq!(room.scene.holders("red"), ["rover"]);
    refuses(&mut room, ("arm", "receive"), object("blue"), "nobody holds blue out");
}

#[test]
fn only_a_robot_that_is_staying_blocks_a_place() {
    let mut room = Room::new().rover("one", 0.0, 0.0).rover("two", 2.0, 0.0);
    refuses(&mut room, ("one", "navigate_to"), json!({"x": 1.6, "y": 0}), "two stands there");
    room.scene.robots.get_mut("two").unwrap().navigation.mode = "navigating".into();
    room.act("one", "navigate_to", json!({"x": 1.6, "y": 0})).unwrap();
}

#[test]
fn a_closed_door_keeps_hands_out_and_takes_a_free_one() {
    let mut room =
        Room::new().cabinet("safe", 0.0, 0.0).item("tin", "tea", 0.05, 0.0).rover("rover", 0.8, 0.0);
    room.act("rover", "navigate_to", json!({"x": 0.8, "y": 0, "yaw": 3.1})).unwrap();
    refuses(&mut room, ("rover", "pick"), object("tin"), "safe.door is not open");
    room.act("rover", "open", target("safe.door")).unwrap();
    room.act("rover", "pick", object("tin")).unwrap();
    refuses(&mut room, ("rover", "close"), target("safe.door"), "no free hand");
    room.scene.states = vec![State::Closed.of("safe.door", 1.0)];
    let back = json!({"object": "tin", "x": 0.05, "y": 0, "z": 0.86});
    refuses(&mut room, ("rover", "place"), back, "safe.door is not open");
}

#[test]
fn liquids_need_the_right_tool_enough_stock_room_and_mixing() {
    let mut room = Room::workcell()
        .tube("stock", 4.0, 0.4, 0.2)
        .tube("tube", 12.0, 0.4, 0.1)
        .tube("empty", 0.0, 0.4, 0.0)
        .tool("pipette", Instrument::Pipette { capacity_ml: 5.0, step_ml: 0.005 }, 0.4, -0.1)
        .tool("probe", Instrument::PhProbe { accuracy: 0.05 }, 0.4, -0.2);
    let dose = |to: &str, ml: f64| json!({"source": "stock", "target": to, "volume_ml": ml});
    refuses(&mut room, ("arm", "dispense"), dose("tube", 1.0), "holds no pipette");
    room = room.holding("arm", "pipette");
    refuses(&mut room, ("arm", "dispense"), dose("tube", 4.5), "stock holds only 4.00 mL");
    refuses(&mut room, ("arm", "dispense"), dose("probe", 1.0), "probe is not a vessel");
    room.act("arm", "dispense", dose("tube", 3.0)).unwrap();
    refuses(&mut room, ("arm", "dispense"), dose("tube", 0.5), "would overflow: it holds 15.00 of 15 mL");
    refuses(&mut room, ("arm", "dispense"), dose("empty", 1.5), "stock holds only 1.00 mL");
    refuses(&mut room, ("arm", "measure_ph"), target("tube"), "holds no pH probe");
    room = room.holding("arm", "probe");
    refuses(&mut room, ("arm", "measure_ph"), target("empty"), "empty is empty");
    refuses(&mut room, ("arm", "measure_ph"), target("tube"), "not mixed");
    room = room.holding("arm", "pipette");
    room.act("arm", "mix", target("tube")).unwrap();
    room = room.with("stock", |stock| stock.vessel.as_mut().unwrap().label = None);
    refuses(&mut room, ("arm", "dispense"), dose("empty", 0.5), "label of stock has not been read");
    room.holding("arm", "probe").act("arm", "measure_ph", target("tube")).unwrap();
}

#[test]
fn a_driver_s_own_action_is_checked_and_forecast_by_its_schema() {
    let mut room = Room::workcell().tube("cup", 0.0, 0.4, 0.2).tube("jug", 9.0, 0.4, 0.0);
    let serve = ActionSpec::new("serve", "Lift a full vessel")
        .with_ref("drink", Role::Lifted)
        .needing(Precondition::NotEmpty("drink".into()))
        .causing(ActionEffect::Grasp("drink".into()));
    // As the agent gets it, from EMBODIED.md.
    let written = json!(Profile { actions: vec![serve], ..room.profiles[0].clone() });
    room.profiles[0] = serde_json::from_value(written).unwrap();
    refuses(&mut room, ("arm", "serve"), json!({"drink": "cup"}), "cup is empty");
    room.act("arm", "serve", json!({"drink": "jug"})).unwrap();
    assert_eq!(room.scene.holders("jug"), ["arm"]);
}

#[test]
fn a_standard_name_brings_the_standard_meaning_only_with_the_standard_parameters() {
    let mut room = two_pucks();
    room.profiles[0].actions = vec![
        ActionSpec::new("pick", "").with_ref("object", Role::Lifted),
        ActionSpec::new("place", "").with_ref("object", Role::Carried).moving(Moves::Tool),
        ActionSpec::new("mix", "Run the blender"),
    ];
    room.act("arm", "pick", object("red")).unwrap();
    room.act("arm", "place", json!({"object": "red", "x": 0.4, "y": -0.2, "z": 0.86})).unwrap();
    assert_eq!(room.support("red"), Some("blue"));
    room.act("arm", "mix", json!({})).unwrap();
}

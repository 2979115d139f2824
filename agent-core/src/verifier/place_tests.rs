//! Every goal but a pH, on paper.

use phy_workspaces::geometry::Point;
use phy_workspaces::goal::Condition;
use phy_workspaces::predicate::{At, In, Inspected, Near};
use phy_workspaces::state::State;

use super::*;
use crate::fixture::{Room, goals, held, labelled, on, rejects};

/// Judges all the conditions, and holds the first one's check to this.
#[track_caller]
fn finds(room: &Room, conditions: &[Condition], finding: Finding, note: &str) {
    let verdict =
        judge(&goals(conditions.to_vec()), &room.scene, &room.fresh, &Tour::of(&room.profiles), None, 0);
    let check = &verdict.checks[0];
    assert!(check.finding == finding && check.note.contains(note), "{check:?}");
    assert!(finding == Finding::Met || verdict.decision == Decision::ReplanRequired);
}

fn stack() -> Room {
    Room::workcell().puck("blue", 0.4, 0.0).puck("red", 0.4, 0.0)
}

#[test]
fn a_belief_is_no_evidence() {
    finds(&stack(), &[on("red", "blue")], Finding::NoEvidence, "no evidence");
    finds(&stack().seen(&["blue"]), &[on("red", "blue")], Finding::NoEvidence, "no evidence");
    finds(&stack().seen(&["red"]), &[on("red", "blue")], Finding::Met, "at (0.4");
    finds(&stack().seen(&["red"]), &[on("red", "table")], Finding::Missed, "want red on table");
}

#[test]
fn a_sighting_counts_neither_against_a_later_one_nor_against_the_scene() {
    let mut room = stack().seen(&["red"]);
    let elsewhere = Measurement::Position { at: Point::new(0.6, 0.3, 0.82), accuracy_m: 0.01, close: false };
    room.fresh.0.get_mut("red").unwrap().push(elsewhere);
    finds(&room, &[on("red", "blue")], Finding::Missed, "at (0.6");
    finds(&room, &[Condition::new("red", Inspected {})], Finding::Met, "");
    room.fresh.0.get_mut("red").unwrap().remove(0);
    finds(&room, &[Condition::new("red", Inspected {})], Finding::Missed, "");
    finds(&stack().seen(&["red"]).holding("arm", "red"), &[on("red", "blue")], Finding::Missed, "");
}

#[test]
fn held_takes_a_measured_grip_and_no_second_hand() {
    let (room, wanted) = (|| stack().rover("rover", -1.0, 0.0), [held("red", "arm")]);
    finds(&room().holding("arm", "red").seen(&["red"]), &wanted, Finding::Met, "felt in the gripper");
    finds(&room().seen(&["red"]).holding("arm", "red"), &wanted, Finding::Missed, "");
    finds(&room().holding("arm", "red").holding("rover", "red").seen(&["red"]), &wanted, Finding::Missed, "");
}

#[test]
fn a_robot_s_place_allows_for_the_error_of_its_odometry() {
    let wanted = [Condition::new("rover", At { x: 0.0, y: 0.0, tolerance: 0.1 })];
    finds(&Room::new().rover("rover", 0.094, 0.0).seen(&["rover"]), &wanted, Finding::Met, "measured at");
    finds(&Room::new().rover("rover", 0.097, 0.0).seen(&["rover"]), &wanted, Finding::Missed, "");
}

#[test]
fn a_state_must_have_been_seen_and_still_be_believed() {
    let tin = || Room::workcell().item("tin", "tea", 0.4, 0.0);
    let seen = |state| tin().being("tin", state).seen(&["tin"]);
    let wanted = |state: State| [Condition::new("tin", state)];
    finds(&seen(State::Defective), &wanted(State::Judged), Finding::Met, "defective, ");
    finds(&seen(State::Doubtful), &wanted(State::Judged), Finding::Missed, "it looks doubtful");
    finds(&seen(State::Facing), &wanted(State::Sound), Finding::Missed, "not found to be sound");
    finds(&tin().seen(&["tin"]).being("tin", State::Sound), &wanted(State::Sound), Finding::Missed, "");
    let mut turned = seen(State::Facing);
    turned.scene.states.clear();
    finds(&turned, &wanted(State::Facing), Finding::Missed, "not found to be facing");
}

#[test]
fn one_item_must_meet_all_the_goals_about_its_label() {
    let room = Room::workcell()
        .tray("tray", 0.5, -0.3)
        .item("faces", "tea", 0.4, 0.3)
        .item("lies", "tea", 0.5, -0.3);
    let room = room.being("faces", State::Facing).seen(&["faces", "lies"]);
    let (facing, in_tray) =
        (labelled("tea", State::Facing), labelled("tea", In { container: "tray".into() }));
    finds(&room, std::slice::from_ref(&in_tray), Finding::Met, "lies: ");
    finds(&room, &[facing, in_tray], Finding::Missed, "lies: ");
    finds(&room, &[labelled("cocoa", State::Facing)], Finding::NoEvidence, "");
}

#[test]
fn rejects_are_complete_only_when_nothing_is_unseen_and_nothing_sound_is_among_them() {
    let empty = || Room::workcell().tray("bin", 0.5, -0.3);
    let sorted = || empty().item("bad", "box", 0.5, -0.3).being("bad", State::Defective).seen(&["bad"]);
    let wanted = [rejects("bin")];
    finds(&empty(), &wanted, Finding::Met, "there is none");
    finds(&sorted(), &wanted, Finding::Met, "bad: ");
    finds(
        &sorted().with("table", |it| it.surveyed = false),
        &wanted,
        Finding::NoEvidence,
        "not been looked over",
    );
    finds(
        &sorted().with("table", |it| it.blind_spot = Some(it.center)),
        &wanted,
        Finding::NoEvidence,
        "no camera",
    );
    finds(&sorted().item("new", "box", 0.4, 0.3), &wanted, Finding::NoEvidence, "whether new is sound");
    let overlooked = sorted().item("new", "box", 0.4, 0.3).being("new", State::Defective).seen(&["new"]);
    finds(&overlooked, &wanted, Finding::Missed, "want new in bin");
    let stray = sorted().item("good", "box", 0.55, -0.25).being("good", State::Sound).seen(&["good"]);
    finds(&stray, &wanted, Finding::Missed, "good is sound");
    finds(
        &stray,
        &[rejects("bin"), Condition::new("good", In { container: "bin".into() })],
        Finding::Met,
        "",
    );
}

#[test]
fn a_sound_item_that_may_have_got_among_the_rejects_unseen_must_be_seen_again() {
    let room = |y: f64| {
        Room::workcell().tray("bin", 0.5, -0.3).item("good", "box", 0.5, y).being("good", State::Sound)
    };
    let (beside, far, wanted) = (0.0, 0.45, [rejects("bin")]);
    finds(&room(beside), &wanted, Finding::Met, "there is none");
    finds(
        &room(beside).with("good", |it| it.stale = true),
        &wanted,
        Finding::NoEvidence,
        "good may have been",
    );
    finds(&room(beside).with("good", |it| it.missing = true), &wanted, Finding::NoEvidence, "sound and lost");
    finds(&room(far).with("good", |it| (it.stale, it.missing) = (true, true)), &wanted, Finding::Met, "");
}

#[test]
fn a_sound_item_on_top_of_a_reject_is_among_the_rejects() {
    let room = Room::workcell().tray("bin", 0.5, -0.3).puck("bad", 0.5, -0.3).puck("good", 0.5, -0.3);
    let room =
        room.with("bin", |bin| bin.size.z = 0.3).being("bad", State::Defective).being("good", State::Sound);
    assert_eq!(room.support("good"), Some("bad"));
    finds(&room.seen(&["bad", "good"]), &[rejects("bin")], Finding::Missed, "good is sound");
}

#[test]
fn near_takes_evidence_of_both_on_one_support_and_allows_for_both_errors() {
    let wanted = [Condition::new("red", Near { other: "blue".into(), within_m: 0.15 })];
    let apart = |metres: f64| Room::workcell().puck("blue", 0.4, 0.0).puck("red", 0.4, metres);
    finds(&apart(0.139).seen(&["red", "blue"]), &wanted, Finding::Met, "");
    finds(&apart(0.141).seen(&["red", "blue"]), &wanted, Finding::Missed, "want red within 0.15 m of blue");
    finds(&apart(0.1).seen(&["red"]), &wanted, Finding::NoEvidence, "no evidence of blue");
    finds(&stack().seen(&["red", "blue"]), &wanted, Finding::Missed, "");
    finds(&apart(0.1).holding("arm", "red").seen(&["red", "blue"]), &wanted, Finding::Missed, "");
}

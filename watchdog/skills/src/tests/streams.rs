//! Motions that are not planned: their fingers, their grip, and the other arms around them.

use std::sync::Arc;
use std::time::Duration;

use phy_hal::target::{ActionSpace, Chunk, Fault, Limit, Promise, STREAM, Target};
use phy_hal::{Driver, GripperState, Workcell};
use phy_model::geometry::{Point, Pose};
use phy_model::spatial::Geom;
use phy_motion::Arm;
use serde_json::json;

use super::{ARM, CUBE, Puppet, command, driver, run};
use crate::BodyDriver;

const OTHER_BASE: Point = Point::new(0.0, 0.7, 0.0);
const OPENED_ON_OTHER: &str = "with its fingers opened, it would touch other";

fn begin_live(arm: &mut BodyDriver<Puppet>) {
    let live = json!({"representation": ActionSpace::JOINT_POSITION, "pacing": "live"});
    let stream = command(&*arm, STREAM, &live);
    assert_eq!(arm.start(0, &stream), None);
}

/// A second's worth of one row: the first joint turned by `turn`, and the gripper at `share`.
fn send(arm: &mut BodyDriver<Puppet>, turn: f64, share: f64) -> Result<(), Fault> {
    let mut row = arm.body().state.arms[0].commanded.clone();
    row[0] += turn;
    row.push(share);
    let (done, answer) = Promise::channel();
    arm.feed(0, &Chunk::try_from(vec![row; 30]).unwrap(), done);
    answer.try_recv().unwrap().map(drop)
}

fn let_pass(arm: &mut BodyDriver<Puppet>, ticks: u32) {
    for _ in 0..ticks {
        assert_eq!(arm.tick().unwrap(), []);
    }
}

fn gripper(arm: &BodyDriver<Puppet>) -> GripperState {
    arm.body().state.arms[0].gripper
}

/// An arm with closed fingers, and a part of another robot this far to the side of their tips.
fn beside_other(aside_m: f64, thickness_m: f64) -> BodyDriver<Puppet> {
    let (cell, mut arm) = (Workcell::default(), driver("arm", Pose::default(), &[]));
    let part = Geom::cuboid([0.01, thickness_m, 0.01], [-0.005, aside_m, 0.0], [0; 3]);
    cell.update("other", 0, OTHER_BASE, vec![part.placed(&arm.body().state.arms[0].tool)]);
    arm.share_workcell(&cell);
    arm
}

#[test]
fn a_row_that_would_open_the_fingers_into_another_arm_is_refused_and_a_narrower_one_is_not() {
    let mut arm = beside_other(0.06, 0.01);
    begin_live(&mut arm);
    let refusal = Limit::Collision.refusal(format!("in row 0, {OPENED_ON_OTHER}"));
    assert_eq!(send(&mut arm, 0.0, 1.0), Err(refusal));
    let_pass(&mut arm, 20);
    assert_eq!(gripper(&arm).width_m, 0.0);

    assert_eq!(send(&mut arm, 0.0, 0.4), Ok(()));
    let_pass(&mut arm, 20);
    assert!((gripper(&arm).width_m - 0.04).abs() < 1e-9);
}

#[test]
fn opening_fingers_stop_before_what_lies_between_two_clear_widths() {
    let mut arm = beside_other(0.029, 0.002);
    begin_live(&mut arm);
    assert_eq!(send(&mut arm, 0.0, 1.0), Ok(()));
    let_pass(&mut arm, 30);
    assert!((0.003..0.014).contains(&gripper(&arm).width_m), "{:?}", gripper(&arm));
    assert_eq!(send(&mut arm, 0.0, 0.0), Err(Limit::Collision.refusal(OPENED_ON_OTHER)));
    assert_eq!(send(&mut arm, 0.0, 0.0), Ok(()));
}

#[test]
fn jogged_fingers_stop_short_of_another_arm() {
    let mut arm = beside_other(0.06, 0.01);
    let outcome = run(&mut arm, "jog", json!({"axis": "arm.gripper", "direction": "+"}));
    assert_eq!(outcome.reason(), OPENED_ON_OTHER);
    assert!((0.05..0.065).contains(&gripper(&arm).width_m), "{:?}", gripper(&arm));
}

#[test]
fn a_grip_outlasts_a_hold_however_new_it_is_until_a_row_opens_the_fingers() {
    let model = Arm::new(ARM.model.clone());
    let at_cube = model.reach(&ARM.model.home, model.target_at(CUBE)).unwrap();
    for (age_ticks, is_refused) in [(0, true), (3, true), (0, false)] {
        let mut arm = driver("arm", Pose::default(), &[]);
        arm.body_mut().move_to(&at_cube);
        arm.body_mut().state.arms[0].gripper =
            GripperState { width_m: 0.06, travel: 0.6, commanded: 0.6, ..GripperState::default() };
        begin_live(&mut arm);
        assert_eq!(send(&mut arm, 0.0, 0.0), Ok(()));
        let has_gripped = (0..20).any(|_| {
            let_pass(&mut arm, 1);
            gripper(&arm).is_gripping
        });
        assert!(has_gripped);
        let_pass(&mut arm, age_ticks);
        if is_refused {
            assert_eq!(send(&mut arm, 1.0, 1.0).unwrap_err().limit, Some(Limit::Step));
        }
        // Long enough for a silent sender's rows to be given up.
        let_pass(&mut arm, 80);
        assert_eq!((gripper(&arm).is_gripping, arm.body().holds), (true, 1), "{age_ticks} {is_refused}");
        assert_eq!(arm.scene().holders("cube"), ["arm"]);

        assert_eq!(send(&mut arm, 0.0, 1.0), Ok(()));
        let_pass(&mut arm, 5);
        assert!(!gripper(&arm).is_gripping && arm.scene().holders("cube").is_empty());
    }
}

#[test]
fn a_stream_keeps_out_of_what_another_arm_reserves_even_after_its_rows_were_taken() {
    let (cell, mut arm) = (Workcell::default(), driver("arm", Pose::default(), &[]));
    arm.share_workcell(&cell);
    cell.update("other", 0, OTHER_BASE, Vec::new());
    begin_live(&mut arm);
    assert_eq!(send(&mut arm, 0.45, 0.0), Ok(()));

    let mut goal = ARM.model.home.clone();
    goal[0] += 0.45;
    let place = ARM.model.chain.tool_pose(&goal).translation;
    let sweep: Arc<[Geom]> = Arc::from([Geom::cuboid([0.04; 3], place.to_array(), [0; 3])]);
    assert!(cell.reserve(cell.view().1, [("other", 0, sweep)]));
    let_pass(&mut arm, 50);
    assert!(arm.body().state.arms[0].tool.translation.distance(place) > 0.035);
    assert_eq!(send(&mut arm, 0.0, 0.0), Err(Limit::Collision.refusal("it would touch other")));
}

#[test]
fn a_plan_does_not_begin_if_another_arm_has_moved_into_its_way_while_it_was_made() {
    let part_at = |place: [f64; 3]| vec![Geom::cuboid([0.1; 3], place, [0; 3])];
    for (place, is_in_the_way) in [([0.3, 0.35, 0.15], true), ([0.0, 0.8, 0.3], false)] {
        // Time stands still while it plans. A plan that is ready within one call leaves no moment to move in.
        let still_planning = (0..100).find_map(|_| {
            let (cell, mut arm) = (Workcell::default(), driver("arm", Pose::default(), &[]));
            arm.share_workcell(&cell);
            cell.update("other", 0, OTHER_BASE, part_at([0.0, 0.9, 0.3]));
            arm.start(0, &command(&arm, "move_to", &json!({"x": 0.3, "y": 0.35, "z": 0.15})));
            arm.tick().unwrap();
            (arm.now() == 0).then_some((cell, arm))
        });
        let (cell, mut arm) = still_planning.unwrap();
        cell.update("other", 0, OTHER_BASE, part_at(place));
        while arm.now() == 0 {
            arm.tick().unwrap();
        }
        let has_reserved = cell.view().0.iter().any(|it| it.sweep.is_some());
        assert_eq!([arm.state(0).progress.is_some(), has_reserved], [!is_in_the_way; 2]);
        let (_, outcome) = std::iter::repeat_with(|| arm.tick().unwrap().pop()).flatten().next().unwrap();
        let has_stayed = arm.body().tool_path.len() == 1;
        assert_eq!([outcome.is_refusal(), has_stayed], [is_in_the_way; 2], "{outcome:?}");
    }
}

#[test]
fn an_operators_rows_in_every_tick_are_all_followed_but_only_some_are_steps() {
    let mut arm = driver("arm", Pose::default(), &[]);
    arm.body_mut().tick = Duration::from_millis(4);
    begin_live(&mut arm);
    let (mut row, ticks) = (arm.commanded(0).unwrap(), arm.clock().ticks(1.0));
    for _ in 0..ticks {
        row[0] += 0.0005;
        let before = arm.body().state.arms[0].commanded[0];
        assert_eq!(arm.intervene(0, Some(&row)), Ok(()));
        let_pass(&mut arm, 1);
        assert!(arm.body().state.arms[0].commanded[0] > before);
    }
    let step = arm.step(0).unwrap();
    assert!(step.is_intervention && (30..70).contains(&step.number), "{step:?} in {ticks} ticks");
}

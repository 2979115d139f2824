//! Streams on the emulated SO-101, through its real driver.

use phy_workspaces::files::sessions::Stage;
use phy_workspaces::robot::widest_change;
use serde_json::json;

use crate::streams::{changed, recorded, skill};
use crate::support::wire::StandIn;
use crate::support::{Arm, Link, Sandbox, session, wait_for, wait_until};

fn live(sandbox: &Sandbox) -> (Link, Vec<f64>) {
    let mut link = Link::open(sandbox, None);
    link.begin(&json!({"representation": "joint_position", "is_live": true, "is_unrecorded": true}));
    let start = link.numbers("joint_state");
    (link, start)
}

/// Sends one goal again and again, until the pan joint has passed an angle.
fn lead(link: &mut Link, goal: &[f64], until: f64) {
    wait_until("the arm to follow", || {
        link.act(&[goal.to_vec()]).is_ok() && link.numbers("joint_state")[0] > until
    });
}

#[test]
fn the_arm_follows_by_small_steps_and_silence_or_a_wild_row_holds_it() {
    let (sandbox, mut arm, _watchdog) = Arm::served();
    let (mut link, start) = live(&sandbox);
    link.act(&[changed(&start, 0, 0.49)]).unwrap();
    let held = arm.after(1.5);
    assert!((0.02..0.3).contains(&held.angles[0]), "it gave up the goal of a silent sender: {held:?}");

    link.expect_refusal(&[changed(&start, 0, -1.0)], "step", "shoulder_pan would jump");
    let down = Vec::from_iter((1..20).map(|row| changed(&start, 1, 0.05 * f64::from(row))));
    link.expect_refusal(&down, "collision", "the table");
    link.observe(false).unwrap();
    arm.after(1.2);
    assert_eq!(link.call(&json!({"request": "act", "rows": [start]}))["code"], "STALE_CHUNK");
    assert_eq!(arm.after(0.2).goals, held.goals);

    let goal = changed(&changed(&start, 0, 0.49), 5, 0.3);
    lead(&mut link, &goal, 0.48);
    assert!(widest_change(&link.numbers("joint_state"), &goal) < 0.06);
    assert!(arm.truth().widest_steps.iter().all(|step| *step <= 20) && !sandbox.try_status().unwrap().estop);
}

#[test]
fn a_lost_client_and_the_stop_each_end_a_stream_and_nothing_goes_on_by_itself() {
    let (sandbox, mut arm, _watchdog) = Arm::served();
    let mut link = Link::open(&sandbox, None);
    link.begin(&json!({"representation": "joint_position", "control_hz": 5, "is_unrecorded": true}));
    let start = link.numbers("joint_state");
    let rows = Vec::from_iter((1..=50).map(|row| changed(&start, 0, 0.02 * f64::from(row))));
    link.send(&json!({"request": "act", "rows": rows}));
    arm.await_truth("motion", |truth| truth.angles[0] > 0.05);
    drop(link);
    let ended = wait_for("its end", || sandbox.records().pop().filter(|it| it.outcome.status.is_final()));
    assert!(ended.outcome.result.contains("the loss of its client"), "{ended:?}");
    assert!(arm.truth().angles[0] < 0.8 && arm.truth().goals == arm.after(0.5).goals);

    let mut link = wait_for("the robot", || {
        let mut link = Link::open(&sandbox, None);
        link.observe(false).ok().map(|_| link)
    });
    link.begin(&json!({"representation": "joint_position", "is_live": true, "is_unrecorded": true}));
    let start = link.numbers("joint_state");
    let goal = changed(&start, 0, 0.45);
    lead(&mut link, &goal, start[0] + 0.02);
    sandbox.run("estop --workspace ws");
    assert_eq!(link.act(std::slice::from_ref(&goal)).unwrap_err()["code"], "STOPPED");
    sandbox.run("reset --workspace ws --yes");
    sandbox.run("resume --workspace ws");
    let goals = arm.truth().goals;
    assert_eq!(link.act(&[goal]).unwrap_err()["message"], "no stream runs; begin one first");
    assert_eq!(arm.after(0.3).goals, goals);
}

#[test]
fn each_camera_is_observed_by_its_name_and_a_frozen_one_is_no_observation() {
    let sandbox = Sandbox::new();
    let mut arm = Arm::plug_in(&sandbox);
    let side = "[[cameras]]\nname = 'side'\ncommand = ['cat', 'side.png']\n";
    sandbox.write("arm/arm.toml", sandbox.read("arm/arm.toml") + side);
    let _watchdog = sandbox.serve("--robot arm/arm.toml --unattended");
    let mut link = Link::open(&sandbox, None);
    let (first, later) = (link.observe(true).unwrap(), &mut None);
    assert!(first["image"].shape() == [480, 640, 3] && first["image"] != first["side"]);
    wait_until("a new picture", || later.insert(link.observe(true).unwrap())["side"] != first["side"]);
    arm.order("freeze side");
    let fault = wait_for("the camera's failure", || link.observe(true).err());
    assert!(
        fault["message"].as_str().unwrap().contains("side gives no picture: its picture is frozen"),
        "{fault}"
    );
}

#[test]
fn a_served_policy_moves_the_arm_and_its_steps_are_kept_with_their_pictures() {
    let (sandbox, mut arm, _watchdog) = Arm::served();
    let home = arm.truth().angles;
    let policy = StandIn::policy(&[0.2, home[1], home[2], home[3], home[4], 0.1].map(|it| it as f32));
    sandbox.write("ws/SKILLRUNTIME.md", skill("swing", "joint_position", 6));
    let routing = format!("routing: {{policy_endpoint: 'openpi://127.0.0.1:{}'}}", policy.port);
    let more = format!(
        "{routing}, execution: {{max_steps: 4}}, expect: [{{key: gripping, near: [1], within: 0.1}}]"
    );
    sandbox.set_sessions(&[session("swing", "arm", "swing", &more)]);
    sandbox.expect_session("swing", Stage::Failed, "gripping");
    assert!((arm.truth().angles[0] - 0.2).abs() < 0.03, "{:?}", arm.truth());
    assert_eq!(policy.ledger().requests[0]["observation/image"]["shape"], json!([480, 640, 3]));
    let (episodes, steps) =
        wait_for("the steps", || Some(recorded(&sandbox, "ws")).filter(|it| it.1.len() > 3));
    assert_eq!(episodes[0]["id"], "swing");
    assert!(steps.is_sorted_by(|a, b| a.seconds < b.seconds && a.unix_s <= b.unix_s));
    assert!(steps[0].observation["joint_state"][0].abs() < 0.03 && (steps[0].action[0] - 0.2).abs() < 1e-6);
    assert!(steps.iter().any(|step| step.pictures.contains_key("image")));
}

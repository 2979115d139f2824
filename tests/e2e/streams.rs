//! Streams of joint positions and of tool motions on simulated arms, and what is recorded of them.

use phy_workspaces::files::sessions::Stage;
use phy_workspaces::recording::StepLine;
use phy_workspaces::robot::widest_change;
use phy_workspaces::spatial::{Quat, Vec3};
use serde_json::{Value, json};

use crate::support::wire::StandIn;
use crate::support::{Link, Process, Sandbox, session, wait_for};

fn served(scenario: &str, robot: Option<&str>) -> (Sandbox, Process, Link) {
    let sandbox = Sandbox::new();
    let watchdog = sandbox.serve(&format!("--sim {scenario} --speed max"));
    let link = Link::open(&sandbox, robot);
    (sandbox, watchdog, link)
}

pub fn changed(row: &[f64], index: usize, by: f64) -> Vec<f64> {
    let mut row = row.to_vec();
    row[index] += by;
    row
}

/// The workspace's episodes, and the steps of all their recordings.
pub fn recorded(sandbox: &Sandbox, workspace: &str) -> (Value, Vec<StepLine>) {
    let episodes = sandbox.run(&format!("episodes --workspace {workspace} --json")).json();
    let recordings = episodes.as_array().unwrap().iter().flat_map(|it| it["recordings"].as_array().unwrap());
    let texts = recordings.map(|it| sandbox.read(&format!("{}/steps.jsonl", it["folder"].as_str().unwrap())));
    let steps =
        texts.collect::<String>().lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    (episodes, steps)
}

#[test]
fn each_limit_refuses_its_row_whole_and_the_stream_goes_on() {
    let (sandbox, _watchdog, mut link) = served("so101_desk", None);
    link.begin(&json!({"representation": "joint_position"}));
    let start = link.numbers("joint_state");
    let ramp = |joint: usize, step: f64, rows: u32| {
        Vec::from_iter((1..=rows).map(|row| changed(&start, joint, step * f64::from(row))))
    };
    link.expect_refusal(&[changed(&start, 0, 0.6)], "step", "shoulder_pan would jump by 0.60 rad");
    link.expect_refusal(&ramp(0, 0.3, 8), "range", "in row 6, shoulder_pan is at the end of its range");
    link.expect_refusal(&ramp(1, 0.1, 15), "collision", "it would touch desk");
    link.expect_refusal(&[changed(&start, 5, 1.0)], "range", "`gripper` is");
    link.expect_refusal(&[changed(&start, 2, f64::NAN)], "shape", "`elbow_flex` is NaN");
    link.expect_refusal(&[start[..5].to_vec()], "shape", "[1, 5]");
    assert!(widest_change(&link.numbers("joint_state"), &start) < 1e-3);

    let rows = ramp(0, 0.01, 20);
    link.act(&rows).unwrap();
    link.finish();
    assert!(widest_change(&link.numbers("joint_state"), &rows[19]) < 5e-3);
    drop(link);
    let (episodes, steps) =
        wait_for("the steps", || Some(recorded(&sandbox, "ws")).filter(|it| it.1.len() == 20));
    assert_eq!([&episodes[0]["instruction"], &episodes[0]["verdict"]], ["wave", "unverified"]);
    assert!(steps.iter().zip(&rows).all(|(step, row)| widest_change(&step.action, row) < 1e-5));
    assert!(steps.iter().all(|step| step.pictures.keys().eq(["image", "wrist_image"])));
    // 19 periods of a 30th of a second, which is no whole number of ticks.
    assert!((steps[19].seconds - steps[0].seconds - 19.0 / 30.0).abs() < 0.005);
    sandbox.expect_replay(3);
}

#[test]
fn a_goal_that_is_too_far_for_one_period_is_reached_later_and_unchanged() {
    let (sandbox, _watchdog, mut link) = served("tabletop", None);
    link.begin(&json!({"representation": "joint_position", "control_hz": 100}));
    let goal = changed(&link.numbers("joint_state"), 0, 0.45);
    link.act(std::slice::from_ref(&goal)).unwrap();
    link.finish();
    assert!(widest_change(&link.numbers("joint_state"), &goal) < 5e-3);
    assert!(!sandbox.try_status().unwrap().estop, "the tool kept to its speed");
}

#[test]
fn a_tool_shifts_and_turns_as_told_and_two_arms_move_at_once() {
    let (_sandbox, _watchdog, mut link) = served("ph_rainbow", Some("arms"));
    link.begin(&json!({"representation": "delta_eef_pose_gripper", "width": 14}));
    let (before, joints) = (link.numbers("state"), link.numbers("joint_state"));
    let row = [[0.0, 0.0, 0.004, 0.0, -0.02, 0.0, 0.0], [0.0, 0.0, 0.004, 0.0, 0.0, 0.0, 0.0]].concat();
    link.act(&vec![row; 10]).unwrap();
    link.finish();
    let (after, half) = (link.numbers("state"), joints.len() / 2);
    let turn = |state: &[f64]| Quat::from_scaled_axis(Vec3::from_slice(&state[3..]));
    let shift = Vec3::from_slice(&after) - Vec3::from_slice(&before);
    assert!(shift.distance(Vec3::Z * 0.04) < 0.002, "{shift}");
    let turned = (turn(&after) * turn(&before).inverse()).to_scaled_axis();
    assert!((turned.y + 0.2).abs() < 0.03, "{turned}");
    assert!(widest_change(&link.numbers("joint_state")[half..], &joints[half..]) > 0.03);

    link.begin(&json!({"representation": "delta_eef_pose_gripper"}));
    link.expect_refusal(&vec![vec![0.05, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]; 50], "reach", "out of reach");
}

#[test]
fn a_client_is_told_what_it_got_wrong() {
    let (sandbox, _watchdog, mut link) = served("tabletop", None);
    let begin = |stream: Value| json!({"request": "begin", "stream": stream, "task": ""});
    for (request, error) in [
        (json!({"request": "act", "rows": [[0.0]]}), "no stream runs"),
        (json!({"request": "fly"}), "not a request"),
        (begin(json!({"representation": "joint_positions"})), "`joint_position`"),
        (begin(json!({"representation": "joint_position", "control_hz": 500})), "1 to 100 Hz"),
    ] {
        let reply = link.call(&request);
        assert!(reply["message"].as_str().is_some_and(|it| it.contains(error)), "{reply}");
    }
    assert!(Link::open(&sandbox, Some("am")).robot["message"].as_str().unwrap().contains("`arm`"));
    assert_eq!(
        Link::open(&sandbox, None).observe(false).unwrap_err()["message"],
        "this robot serves another session"
    );
}

#[test]
fn the_planners_recorded_steps_do_its_work_again_as_a_stream() {
    let sandbox = Sandbox::new();
    sandbox
        .run("bench so101_desk --seed 3 --no-faults --perception ideal --keep shown --record")
        .expect(0, "");
    let (episodes, steps) = recorded(&sandbox, "shown");
    assert_eq!((episodes.as_array().unwrap().len(), &episodes[0]["verdict"]), (1, &json!("success")));
    let [first, second] = [0, 1].map(|it| episodes[0]["recordings"][it]["folder"].as_str().unwrap());
    sandbox.write(&format!("{first}/incomplete"), "");
    sandbox.write(&format!("{second}/recording.json"), "");
    sandbox.run("episodes --workspace shown").expect(0, "unverified so101_desk");

    let _watchdog = sandbox.serve("--sim shown/scenario.toml --seed 3 --speed max");
    let mut link = Link::open(&sandbox, None);
    link.begin(&json!({"representation": "joint_position", "is_unrecorded": true}));
    for chunk in steps.chunks(10) {
        link.act(&Vec::from_iter(chunk.iter().map(|step| step.action.clone()))).unwrap();
    }
    link.finish();
    let goals = sandbox.expect_replay(3)["goals"].clone();
    assert!(goals.as_array().unwrap().iter().all(|goal| goal["truly_met"] == true), "{goals}");
    assert_eq!(recorded(&sandbox, "ws").1.len(), 0);
}

#[test]
fn a_session_chooses_its_action_space_and_its_rate() {
    let policy = StandIn::policy(&[0.0, 0.0, 0.001, 0.0, -0.004, 0.0, 0.0]);
    let entry = |id: &str, hz: u32| {
        let routing = format!("routing: {{policy_endpoint: 'openpi://127.0.0.1:{}'}}", policy.port);
        session(id, "arm", "tilt", &format!("{routing}, execution: {{control_hz: {hz}, max_steps: 3}}"))
    };
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim tabletop --speed max");
    sandbox.write("ws/SKILLRUNTIME.md", skill("tilt", "delta_eef_pose_gripper", 7));
    sandbox.set_sessions(&[entry("fast", 500), entry("fine", 50)]);
    sandbox.expect_session("fast", Stage::Rejected, "1 to 100");
    sandbox.expect_session("fine", Stage::Failed, "MAX_STEPS_EXCEEDED");
    let (episodes, steps) =
        wait_for("the steps", || Some(recorded(&sandbox, "ws")).filter(|it| it.1.len() > 2));
    assert_eq!(
        (&episodes[0]["verdict"], &episodes[0]["recordings"][0]["control_hz"]),
        (&json!("failure"), &json!(50.0))
    );
    assert!((steps[2].seconds - steps[0].seconds - 0.04).abs() < 1e-3);
    let trace = sandbox.read("ws/artifacts/runtime/fine/trace.jsonl");
    let heights =
        Vec::from_iter(trace.lines().map(|line| {
            serde_json::from_str::<Value>(line).unwrap()["observation"]["eef_position"][2].as_f64()
        }));
    assert!(heights[2] > heights[0], "{heights:?}");
}

/// A SKILLRUNTIME.md with one policy, which sees `image` and `joint_state`.
pub fn skill(id: &str, representation: &str, width: usize) -> String {
    crate::support::fenced(&format!(
        "skillruntimes:\n- {{id: {id}, runtime: OpenPISkillRuntime, runtime_kind: policy, \
         supported_target_kinds: [simulation, real_robot], \
         policy: {{policy_client: openpi, policy_adapter: 'policy_adapter://openpi_adapter'}}, \
         input_contract: {{images: [observation/image], state: observation/joint_state}}, \
         output_contract: {{action: {{representation: {representation}, shape: [T, {width}], normalized: false}}}}}}"
    ))
}

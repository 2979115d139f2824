//! Policies on the simulator: the reference one, and a stand-in server for what goes wrong.

use phy_workspaces::control::{Injection, Steer};
use phy_workspaces::files::sessions::Stage;
use serde_json::json;

use crate::support::wire::{StandIn, floats};
use crate::support::{Sandbox, rounds, session, wait_until};

const SKILLS: &str = "ws/shared/SKILLRUNTIME.md";

fn grasp(id: &str, object: &str, more: &str) -> String {
    session(
        id,
        "arms",
        "grasp_by_color",
        &format!("goals: [{{id: held, kind: held, object: {object}, robot: arms}}], {more}"),
    )
}

fn served(id: &str, policy: &StandIn, more: &str) -> String {
    grasp(
        id,
        "red_block",
        &format!("routing: {{policy_endpoint: 'openpi://127.0.0.1:{}'}}, {more}", policy.port),
    )
}

#[test]
fn the_reference_policy_finds_the_block_wherever_it_stands() {
    let mut dice = crate::support::Dice(1);
    for seed in 0..rounds("PHY_POLICY_SEEDS", 3) {
        let sandbox = Sandbox::with_example(&[grasp("pick", "red_block", "execution: {max_steps: 150}")]);
        let [x, y] =
            [(200, -0.05), (350, -0.35)].map(|(range, least)| least + dice.below(range) as f64 / 1000.0);
        sandbox.edit("ws/scenario.toml", "[0.08, -0.12]", &format!("[{x}, {y}]"));
        sandbox.run(&format!("sessions --workspace ws --seed {seed}")).expect(0, "1 of 1");
        assert_eq!(sandbox.expect_replay(3)["goals"][0]["truly_met"], true);
    }
}

#[test]
fn it_follows_a_block_that_is_moved_and_grasps_again_after_a_slip() {
    let sandbox = Sandbox::with_example(&[grasp("pick", "red_block", "")]);
    let _watchdog = sandbox.serve("--speed 2");
    sandbox.run("act --workspace ws --robot arms stream_chunks").expect(1, "only a session may ask");
    sandbox.run("resume --workspace ws");
    sandbox.await_status("the arm to move", |status| {
        status.robots.iter().any(|robot| robot.moving && robot.running.is_some())
    });
    let mut client = sandbox.client().unwrap();
    for injection in
        [Injection::Nudge { object: "red_block".into() }, Injection::Weaken { robot: "arms".into() }]
    {
        client.steer(&Steer::Inject { injection }).and_then(|()| client.receive()).unwrap();
    }
    sandbox.expect_session("pick", Stage::Succeeded, "");
    assert_eq!(sandbox.expect_replay(3)["goals"][0]["truly_met"], true);
}

#[test]
fn the_verifier_overrules_the_policy_and_a_retry_stays_in_the_episode() {
    let sandbox = Sandbox::with_example(&[grasp(
        "wrong",
        "green_block",
        "retry: {max_retries: 1}, execution: {max_steps: 60}",
    )]);
    sandbox.run("sessions --workspace ws").expect(1, "retry 1 of 1, from the world as it is");
    let episode = sandbox.episode("wrong");
    assert_eq!([&episode["success"], &episode["metadata"]["attempts"]], [&json!(false), &json!(2)]);
    assert_eq!(episode["metadata"]["attempt_log"][0]["ending"], "policy_done");

    let sandbox = Sandbox::with_example(&[grasp(
        "short",
        "red_block",
        "retry: {max_retries: 5}, execution: {max_steps: 18}",
    )]);
    sandbox.run("sessions --workspace ws").expect(0, "MAX_STEPS_EXCEEDED");
    assert!(sandbox.episode("short")["metadata"]["attempts"].as_u64() > Some(1));
}

#[test]
fn a_bad_chunk_or_a_bad_server_moves_nothing() {
    let rows: [&[f32]; 4] =
        [&[f32::NAN, 0.0, 0.0, 0.0], &[0.012, 0.012, 0.0, 0.0], &[0.0, 0.0, 0.0, 1.5], &[0.0; 7]];
    let [nan, fast, grip, wide] = rows.map(StandIn::policy);
    let [silent, talker, empty, down] = [(); 4].map(|()| StandIn::policy(&[0.0; 4]));
    silent.ledger().held = Some("prompt");
    talker.ledger().twist = Some(|_, reply| *reply = json!("Traceback\nKeyError: 'observation/joints'"));
    empty.ledger().twist = Some(|_, reply| *reply = json!({"action": floats(&[4], &[0.0; 4])}));
    down.ledger().is_down = true;
    let cases = [
        ("nan", &nan, Stage::Failed, "ACTION_REFUSED: the policy gave a number that is not finite"),
        ("fast", &fast, Stage::Failed, "ACTION_REFUSED: row 0 is a step of 0.0170 m, over 0.015 m"),
        ("grip", &grip, Stage::Failed, "ACTION_REFUSED: `gripper` is 1.5 in row 0"),
        ("wide", &wide, Stage::Failed, "POLICY_PROTOCOL: its actions are 7 wide"),
        ("silent", &silent, Stage::Failed, "POLICY_TIMEOUT"),
        ("talker", &talker, Stage::Failed, "POLICY_PROTOCOL: it sent text: KeyError"),
        ("empty", &empty, Stage::Failed, "POLICY_PROTOCOL: `actions` is missing"),
        ("down", &down, Stage::Rejected, "POLICY_ENDPOINT_UNREACHABLE"),
    ];
    let sandbox = Sandbox::with_example(&cases.map(|(id, policy, ..)| {
        served(id, policy, if id == "silent" { "timeouts: {policy_timeout_s: 0.2}" } else { "" })
    }));
    let _watchdog = sandbox.serve("--speed max");
    let posture = || sandbox.client().unwrap().telemetry().unwrap().postures[0].tools[0];
    let before = posture();
    sandbox.run("resume --workspace ws");
    for (id, policy, stage, error) in cases {
        sandbox.expect_session(id, stage, error);
        silent.ledger().held.take_if(|_| id == "silent");
        wait_until("the policy's link to be closed", || policy.ledger().open == 0);
    }
    assert!(posture().distance(before) < 0.002);
    let sent = &fast.ledger().requests[0];
    assert_eq!(
        [&sent["prompt"], &sent["observation/image"]["shape"]],
        [&json!("Pick up the red block"), &json!([224, 224, 3])]
    );
}

#[test]
fn a_slow_first_answer_is_waited_for_and_moves_nothing_but_a_slow_later_one_is_late() {
    let policy = StandIn::policy(&[0.0, 0.0, -0.001, 0.0]);
    let more = "timeouts: {policy_timeout_s: 1}, execution: {replan_every_steps: 5}";
    policy.ledger().held = Some("prompt");
    let sandbox = Sandbox::with_example(&[served("cold", &policy, more)]);
    let _watchdog = sandbox.serve("--speed max");
    sandbox.run("resume --workspace ws");
    wait_until("the first request", || policy.ledger().requests.len() == 1);
    let asked = std::time::Instant::now();
    wait_until("the usual timeout to pass", || asked.elapsed().as_secs_f64() > 1.2);
    policy.ledger().held = None;
    wait_until("a step", || policy.ledger().requests.len() >= 3);
    policy.ledger().held = Some("prompt");
    sandbox.expect_session("cold", Stage::Failed, "POLICY_TIMEOUT: the policy did not answer within 1 s");
    let [first, second, third] = [0, 1, 2]
        .map(|step| policy.ledger().requests[step]["observation/state"]["data"][2].as_f64().unwrap());
    assert!((first - second).abs() < 0.001 && second - third > 0.002, "{first} {second} {third}");
}

#[test]
fn named_bridges_convert_and_preflight_lists_every_mismatch() {
    let policy = StandIn::policy(&[0.0, 0.0, -1.0, 0.5, 0.5, 0.5, -1.0]);
    let sandbox = Sandbox::with_example(&[served("raw", &policy, "")]);
    for (old, new) in [
        ("position_gripper", "pose_gripper"),
        ("[T, 4]", "[T, 7]"),
        ("normalized: false", "normalized: true"),
        ("proprio]", "lidar]\n      environment_outputs: [grasps]"),
    ] {
        sandbox.edit(SKILLS, old, new);
    }
    sandbox.edit(
        "ws/shared/configs/runtime/sensors/arms.sensors.yaml",
        "uint8, shape: [224, 224, 3], layout: HWC",
        "float32, shape: [3, 64, 64], layout: CHW",
    );
    sandbox.run("watchdog --workspace ws --once").expect(1, "RUNTIME_PREFLIGHT_FAILED");
    let listed = [
        "ACTION_CONTRACT_UNSATISFIED at output_contract.action.representation",
        "ACTION_CONTRACT_UNSATISFIED at output_contract.action.shape: expected 4 wide, by the contract, found 7 wide",
        "ACTION_BRIDGE_MISSING at output_contract.action.normalized",
        "REQUIRED_SENSOR_MISSING at requires.sensors: expected lidar",
        "PERCEPTION_OUTPUT_MISSING",
        "OBSERVATION_SCHEMA_MISMATCH at image.dtype",
        "OBSERVATION_SCHEMA_MISMATCH at image.shape",
        "OBSERVATION_SCHEMA_MISMATCH at image.layout",
    ];
    listed.iter().for_each(|item| sandbox.expect_session("raw", Stage::Rejected, item));
    assert!(sandbox.records().is_empty() && policy.ledger().connections == 0);

    let sandbox = Sandbox::with_example(&[served(
        "bridged",
        &policy,
        "execution: {max_steps: 2, replan_every_steps: 3}",
    )]);
    let bridges = "    adapter_requirements:
      allowed_bridges: ['bridge://denormalization', 'bridge://drop_rotation', 'bridge://safety_clamp']
      bridge_config: {denormalization: {low: [-0.01, -0.01, -0.01, -1, -1, -1, -1], high: [0.01, 0.01, 0.01, 1, 1, 1, 1]}}
    default_replan_every";
    for (old, new) in [
        ("position_gripper", "pose_gripper"),
        ("[T, 4]", "[T, 7]"),
        ("normalized: false", "normalized: true"),
        ("    default_replan_every", bridges),
    ] {
        sandbox.edit(SKILLS, old, new);
    }
    sandbox.run("watchdog --workspace ws --once --speed max").expect(1, "MAX_STEPS_EXCEEDED");
    assert_eq!(sandbox.episode("bridged")["metadata"]["bridges_applied"][1], "bridge://drop_rotation");
    let height =
        |step: usize| policy.ledger().requests[step]["observation/state"]["data"][2].as_f64().unwrap();
    assert!((height(0) - height(1) - 0.03).abs() < 0.005, "{} {}", height(0), height(1));
}

#[test]
fn the_original_s_smoke_session_runs_on_its_dummy_and_is_not_called_verified() {
    let sandbox = Sandbox::new();
    let target = "targets:
- id: dummy_sim
  target_class: local
  target_kind: simulation
  workspace: .
  supported_skillruntimes: [vla]
  runtime: {target_runtime: DummySimTargetRuntime, target_adapter: 'target_adapter://dummy_sim_adapter'}
  config: {success_after_steps: 5, observation: {image_size: 16}}";
    let skill = "skillruntimes:
- id: vla
  runtime: OpenPISkillRuntime
  policy: {policy_client: dummy, policy_adapter: 'policy_adapter://dummy_openpi_adapter'}
  output_contract: {action: {representation: delta_eef_pose_gripper, shape: [T, 7], normalized: false}}";
    sandbox.write("ws/TARGETS.md", crate::support::fenced(target));
    sandbox.write("ws/SKILLRUNTIME.md", crate::support::fenced(skill));
    let smoke = |id, max_steps: u32| {
        let execution = format!("execution: {{max_steps: {max_steps}, replan_every_steps: 1}}");
        session(
            id,
            "dummy_sim",
            "vla",
            &format!("routing: {{policy_endpoint: 'dummy://local'}}, {execution}"),
        )
    };
    sandbox.set_sessions(&[smoke("long", 5), smoke("short", 4)]);
    sandbox.run("sessions --workspace ws").expect(1, "1 of 2");
    sandbox.expect_session("long", Stage::Succeeded, "");
    sandbox.expect_session("short", Stage::Failed, "MAX_STEPS_EXCEEDED");
    let metadata = &sandbox.episode("long")["metadata"];
    assert_eq!((&metadata["verified"], &metadata["preflight"]["warnings"]), (&json!(false), &json!([])));
}

//! Targets behind the RPC, on a stand-in for the original's servers.

use phy_watchdog::conformance::{self, Bench, Step};
use phy_workspaces::files::sessions::{self, Stage};
use serde_json::json;

use crate::support::wire::{StandIn, image};
use crate::support::{Pty, Sandbox, fenced, session, signal, wait_until};

const TARGETS: &str = "ws/TARGETS.md";
const SKILLS: &str = "ws/SKILLRUNTIME.md";
const CONTRACT: &str = "ws/contract.yaml";
const ONCE: &str = "watchdog --workspace ws --once --unattended";

/// A workspace as the original has them: no folder for a robot, and everything in TARGETS.md.
fn remote(robot: &StandIn, kind: &str, entries: &[String]) -> Sandbox {
    let (sandbox, port) = (Sandbox::new(), robot.port);
    let target = format!(
        "targets:
- id: bot
  target_class: remote
  target_kind: {kind}
  workspace: .
  supported_skillruntimes: [commands, vla]
  runtime: {{target_runtime: G1RemoteTargetProxy, target_endpoint: 'targetws://127.0.0.1:{port}', target_adapter: 'target_adapter://identity', runtime_contract_ref: contract.yaml}}
  config:
    safety_limits: {{vx: [-0.9, 0.9], duration_s: [0.1, 5]}}"
    );
    sandbox.write(TARGETS, fenced(&target));
    let skill = "skillruntimes:
- id: vla
  runtime: OpenPISkillRuntime
  policy: {policy_client: openpi, policy_adapter: 'policy_adapter://openpi_pi05_adapter'}
  output_contract: {action: {representation: delta, shape: [T, 2], normalized: false}}";
    sandbox.write(SKILLS, fenced(skill));
    let contract = "target_id: bot
target_adapter: target_adapter://identity
action_contract: {id: c, accepted_representations: [delta], shape: [T, 2], dtype: float32, normalized: false, frame: base, control_hz: 4}
safety: {stop_on_nan: true, max_linear_velocity_mps: 0.5}
capabilities: {supported_commands: [move, wave, stop_move]}";
    sandbox.write(CONTRACT, contract);
    sandbox.set_sessions(entries);
    sandbox
}

fn steps(id: &str, steps: &str, more: &str) -> String {
    session(id, "bot", "commands", &format!("execution: {{steps: [{steps}]}}, {more}"))
}

fn vla(id: &str, policy: &StandIn, more: &str) -> String {
    session(
        id,
        "bot",
        "vla",
        &format!("routing: {{policy_endpoint: 'openpi://127.0.0.1:{}'}}, {more}", policy.port),
    )
}

#[test]
fn commands_go_out_in_the_original_s_order_and_in_short_parts() {
    let robot = StandIn::robot();
    let sandbox = remote(
        &robot,
        "real_robot",
        &[steps("walk", "{command: wave}, {command: move, params: {vx: -0.5, duration_s: 2.4}}", "")],
    );
    sandbox.run("watchdog --workspace ws --once").expect(2, "pass --unattended");
    sandbox.run("sessions --workspace ws").expect(2, "pass --unattended");
    sandbox.run(ONCE).expect(0, "walk: succeeded");
    assert_eq!(
        robot.heard(),
        ["describe", "configure_session", "start_session", "reset", "wave", "move", "move", "move", "close"]
    );
    wait_until("the link to be closed", || robot.ledger().open == 0);
    let ledger = robot.ledger();
    for (request, seq) in ledger.requests.iter().zip(1..) {
        assert_eq!(request.as_object().unwrap().len(), 10);
        let ids =
            ["version", "seq", "session_id", "target_id", "skillruntime_id"].map(|key| request[key].clone());
        assert_eq!(json!(ids), json!(["phyagentos.runtime_rpc.v2", seq, "walk", "bot", "commands"]));
    }
    assert_eq!(
        ledger.requests[5]["payload"]["arguments"]["step"]["params"],
        json!({"duration_s": 2.4 / 3.0, "vx": -0.5})
    );
    assert_eq!((ledger.connections, &ledger.requests[3]["payload"]["session_id"]), (1, &json!("walk")));
    assert_eq!(sandbox.episode("walk")["metadata"]["verified"], false);
}

#[test]
fn each_refusal_has_its_code_and_leaves_the_target_untouched() {
    let policy = StandIn::policy(&[0.0; 2]);
    let cases = [
        (TARGETS, "G1RemoteTargetProxy", "Teleporter", "TARGET_RUNTIME_UNKNOWN"),
        (SKILLS, "OpenPISkillRuntime", "Magic", "SKILL_RUNTIME_MISSING"),
        (TARGETS, "targetws://", "http://", "TARGET_ENDPOINT_INVALID"),
        ("ws/SESSIONS.md", "openpi://", "ftp://", "POLICY_ENDPOINT_INVALID"),
        (TARGETS, "//identity", "//mine", "TARGET_ADAPTER_MISSING"),
        (SKILLS, "openpi_pi05", "mine", "POLICY_ADAPTER_MISSING"),
        (SKILLS, "[T, 2]", "[T, 3]", "ACTION_CONTRACT_UNSATISFIED at output_contract.action.shape"),
        (SKILLS, "normalized: false", "normalized: true", "allow bridge://denormalization"),
        (SKILLS, "  policy:", "  requires: {sensors: [front_rgb]}\n  policy:", "SENSOR_CONFIG_FILE_MISSING"),
        (
            SKILLS,
            "  policy:",
            "  input_contract: {images: [observation/top]}\n  policy:",
            "POLICY_INPUT_CONTRACT_UNSATISFIED at top",
        ),
        (SKILLS, "  policy:", "  agent_exposure: target_tools\n  policy:", "TARGET_TOOL_POLICY_INVALID"),
        (
            TARGETS,
            "  config:",
            "  observation: {observation_type: empty, empty_observation_allowed: true}\n  config:",
            "EMPTY_OBSERVATION_INVALID",
        ),
        (TARGETS, "  config:", "  enabled: no\n  config:", "TARGET_DISABLED"),
        (TARGETS, ", vla]", "]", "SKILL_NOT_SUPPORTED_BY_TARGET"),
        (TARGETS, "contract.yaml", "none.yaml", "TARGET_RUNTIME_CONTRACT_MISSING"),
        (TARGETS, "  config:", "  config:\n    token_env: HOME", "does not begin with PHY_"),
        (CONTRACT, "stop_on_nan: true", "stop_on_nan: false", "TARGET_RUNTIME_CONTRACT_INVALID"),
        (CONTRACT, "stop_on_nan: true", "max_translation_per_step_m: 0.1", "TARGET_ACTION_CONTRACT_INVALID"),
        (CONTRACT, "stop_on_nan: true", "operator_override_required: true", "OPERATOR_APPROVAL_REQUIRED"),
        (CONTRACT, "stop_on_nan: true", "workspace_bounds_ref: table", "WORKSPACE_BOUNDS_UNSUPPORTED"),
    ];
    for (file, old, new, error) in cases {
        let robot = StandIn::robot();
        let sandbox = remote(&robot, "real_robot", &[vla("s", &policy, "")]);
        sandbox.edit(file, old, new);
        sandbox.run(ONCE).expect(1, error);
        sandbox.expect_session("s", Stage::Rejected, error);
        robot.expect_untouched();
    }
    for (step, error) in [
        ("{command: move, params: {vx: 0.6}}", "outside the range -0.5 to 0.5"),
        ("{command: move, params: {vz: 0}}", "no parameter `vz`"),
        ("{command: flip}", "no action `flip`"),
        ("{text: dance a bit}", "free text"),
    ] {
        let robot = StandIn::robot();
        remote(&robot, "real_robot", &[steps("s", &format!("{{command: wave}}, {step}"), "")])
            .run(ONCE)
            .expect(1, error);
        assert_eq!(robot.ledger().connections, 0);
    }
}

#[test]
fn a_server_that_answers_wrongly_or_not_at_all_is_never_started() {
    let policy = StandIn::policy(&[0.0; 2]);
    type Twist = fn(&serde_json::Value, &mut serde_json::Value);
    let twists: [(Twist, &str); 6] = [
        (
            |_, reply| reply["seq"] = json!(9),
            "TARGET_PROTOCOL: the reply to target.describe has seq 9 in place of 1",
        ),
        (|_, reply| reply["type"] = json!("target.close"), "has type"),
        (|_, reply| reply["session_id"] = json!(null), "has session_id null"),
        (
            |_, reply| (reply["target_id"], reply["skillruntime_id"]) = (json!("x"), json!("y")),
            "skillruntime_id \"y\"",
        ),
        (
            |_, reply| reply["payload"]["image"] = image([3, 32, 32]),
            "POLICY_INPUT_CONTRACT_UNSATISFIED at image.layout",
        ),
        (
            |_, reply| reply["payload"]["action_contract"] = json!({"shape": ["T", 7]}),
            "7 wide, by the server",
        ),
    ];
    for (twist, error) in twists {
        let robot = StandIn::robot();
        robot.ledger().twist = Some(twist);
        remote(&robot, "real_robot", &[vla("s", &policy, "")]).run(ONCE).expect(1, error);
        robot.expect_untouched();
    }
    let robot = StandIn::robot();
    robot.ledger().held = Some("describe");
    let sandbox = remote(
        &robot,
        "real_robot",
        &[
            steps("s", "{command: wave}", "retry: {max_retries: 1}"),
            steps("t", "{command: wave}", "timeouts: {preflight_timeout_s: 0.01}"),
        ],
    );
    sandbox.edit(TARGETS, "  config:", "  config:\n    target_ws_timeout_s: 0.5");
    sandbox.run(ONCE).expect(1, "retry 1 of 1").expect(1, "was not answered within 0.5 s");
    sandbox.run(ONCE).expect(1, "SESSION_TIMEOUT");
    assert!(
        sandbox.read("ws/SESSIONS.md").contains("attempted: 1")
            && sandbox.read("ws/LESSONS.md").contains("error_code: TARGET_PROTOCOL")
    );
    robot.ledger().held = None;
    robot.expect_untouched();
}

#[test]
fn the_console_shows_the_worst_case_and_a_stop_is_confirmed_only_by_the_server() {
    let robot = StandIn::robot();
    robot.ledger().held = Some("agent_tool.call");
    let walk = steps("walk", "{command: move, params: {vx: 0.2, duration_s: 5}}, {command: wave}", "")
        .replace("execution: {", "execution: {reset_policy: skillruntime_managed, ");
    let sandbox = remote(&robot, "real_robot", &[walk]);
    sandbox.edit(TARGETS, "  config:", "  config:\n    stop: {within_s: 30}");
    let mut pty = Pty::open(&sandbox, "sessions --workspace ws");
    pty.see("REAL ‖ PAUSED · stop takes up to 30 s");
    pty.press("p");
    pty.see("This work is waiting");
    pty.press("y");
    pty.see("APPROVE?  bot move");
    pty.see("not rehearsed: ");
    assert_eq!(robot.heard(), ["describe"]);
    pty.press("y");
    robot.await_request("move");
    pty.press(" ");
    pty.see("STOPPING");
    assert!(!sandbox.await_status("the latch", |status| status.estop).stop.unwrap().confirmed);
    robot.ledger().held = None;
    pty.see("STOPPED");
    sandbox.expect_session("walk", Stage::Cancelled, "STOPPED");
    assert_eq!(robot.heard()[3..], ["move", "stop_move", "cancel", "close"]);
}

#[test]
fn cancel_and_timeout_stop_and_close_and_a_lost_link_latches_until_a_stop_arrives() {
    let (robot, long) = (StandIn::robot(), "{command: move, params: {vx: 0.2, duration_s: 5}}");
    robot.ledger().takes_time = true;
    let entries = [
        steps("a", long, ""),
        steps("b", long, "timeouts: {execute_timeout_s: 1.5}"),
        steps("c", "{command: wave}", "retry: {max_retries: 2}"),
    ];
    let sandbox = remote(&robot, "real_robot", &entries);
    let _watchdog = sandbox.serve("--unattended");
    sandbox.run("resume --workspace ws --yes");
    robot.await_request("move");
    sessions::cancel(&sandbox.path("ws/SESSIONS.md"), "a").unwrap();
    sandbox.expect_session("a", Stage::Cancelled, "CANCELLED");
    robot.ledger().held = Some(r#""step":{"command":"wave""#);
    sandbox.expect_session("b", Stage::TimedOut, "EXECUTION_TIMEOUT");
    robot.await_request("wave");
    assert_eq!(
        robot.heard().join(" ").matches("move stop_move cancel close").count(),
        2,
        "{:?}",
        robot.heard()
    );

    robot.ledger().is_down = true;
    sandbox.expect_session("c", Stage::Failed, "TARGET_PROTOCOL");
    sandbox.run("reset --workspace ws --yes").expect(1, "no stop has reached bot");
    robot.ledger().is_down = false;
    wait_until("a reset", || sandbox.run("reset --workspace ws --yes").code == 0);
    assert_eq!(robot.heard().join(" ").split_once("wave").unwrap().1, " stop_move cancel");
    wait_until("every link to be closed", || robot.ledger().open == 0);
}

#[test]
fn a_killed_watchdog_s_robot_is_told_to_stop_in_the_session_that_moved_it() {
    let robot = StandIn::robot();
    robot.ledger().held = Some(r#""step":{"command":"move""#);
    let sandbox = remote(&robot, "real_robot", &[steps("walk", "{command: move, params: {vx: 0.2}}", "")]);
    let watchdog = sandbox.spawn(ONCE);
    robot.await_request("move");
    signal(watchdog.id(), rustix::process::Signal::KILL);
    crate::other_machines::await_end_of(crate::other_machines::standby_pid(&sandbox));
    robot.ledger().held = None;
    assert_eq!(robot.heard().join(" ").split_once("move").unwrap().1, " stop_move cancel");
    assert_eq!(robot.ledger().requests.last().unwrap()["session_id"], "walk");
}

#[test]
fn at_reduced_speed_nothing_of_unknown_speed_is_sent() {
    let robot = StandIn::robot();
    let sandbox = remote(&robot, "real_robot", &[steps("reset", "{command: move, params: {vx: 0.1}}", "")]);
    let mut pty = Pty::open(&sandbox, "sessions --workspace ws");
    pty.see("REAL ‖ PAUSED");
    pty.press(":approve off\r");
    wait_until("approvals to end", || !sandbox.client().unwrap().telemetry().unwrap().needs_approval);
    sandbox.run("resume --workspace ws --yes").expect(0, "resumed");
    sandbox.expect_session("reset", Stage::Failed, "the speed of `reset_target` is unknown");
    let act = |action: &str| sandbox.run(&format!("act --workspace ws {action}"));
    act("wave").expect(1, "the speed of `wave` is unknown");
    act(r#"move {"duration_s": 1}"#).expect(1, "the speed of `move` is unknown");
    act(r#"move {"vx": -0.3}"#).expect(1, "0.30 m/s is over");
    robot.expect_untouched();
    act(r#"move {"vx": 0.2}"#).expect(0, "The server says");
    act("stop_move").expect(0, "The server says");
    pty.press("+");
    pty.see("move at full speed");
    pty.press("y");
    wait_until("full speed", || !sandbox.client().unwrap().telemetry().unwrap().is_speed_reduced);
    act("wave").expect(0, "not rehearsed");
}

#[test]
fn success_is_the_verifier_s_call_and_not_the_target_s() {
    let (robot, policy) = (StandIn::robot(), StandIn::policy(&[0.125, 0.0]));
    robot.ledger().twist =
        Some(|request, reply| reply["payload"]["success"] = json!(request["type"] == "target.action_chunk"));
    let expect = |x: f64| format!("expect: [{{key: state, near: [{x}, 0, 0, 0, 0, 0, 0, 0], within: 0.01}}]");
    let entries = [
        vla("lie", &policy, &expect(9.0)),
        vla("again", &policy, &format!("retry: {{max_retries: 2}}, {}", expect(1.5))),
        vla("unstated", &policy, ""),
        vla("audit", &policy, "verification_profile: audit"),
    ];
    let sandbox = remote(&robot, "simulation", &entries);
    sandbox.run("sessions --workspace ws").expect(1, "2 of 4");
    sandbox.expect_session("lie", Stage::Failed, "VERIFICATION_FAILED: state: 8.5000 from");
    sandbox.expect_session("unstated", Stage::Failed, "UNVERIFIED");
    assert_eq!(
        [&sandbox.episode("again")["metadata"]["attempts"], &sandbox.episode("audit")["metadata"]["basis"]],
        [&json!(2), &json!("the target's own word")]
    );
    assert_eq!(robot.heard().iter().filter(|word| *word == "reset").count(), 4, "a retry resets nothing");
    let chunk = robot
        .ledger()
        .requests
        .iter()
        .find(|request| request["type"] == "target.action_chunk")
        .unwrap()["payload"]
        .clone();
    assert_eq!(
        [&chunk["actions"]["shape"], &chunk["source_observation_id"]],
        [&json!([4, 2]), &json!("o")],
        "a second's worth"
    );
}

#[test]
fn a_chunk_from_an_old_observation_is_dropped() {
    let (robot, policy) = (StandIn::robot(), StandIn::policy(&[0.125, 0.0]));
    let sandbox = remote(&robot, "real_robot", &[vla("late", &policy, "")]);
    sandbox.edit(TARGETS, "  config:", "  config:\n    max_observation_age_s: 0.000001");
    sandbox.run(ONCE).expect(1, "STALE_CHUNK");
    assert_eq!(
        (policy.heard().len(), &sandbox.episode("late")["metadata"]["dropped_chunks"]),
        (10, &json!(9))
    );
    assert!(!robot.heard().contains(&"action_chunk".to_owned()));
}

struct Served(StandIn, Sandbox);

impl Bench for Served {
    fn open(&mut self) -> Result<Box<dyn phy_watchdog::Driver>, String> {
        crate::conformance::open_robot(&self.1, "bot.toml")
    }

    fn motions(&self) -> [Step; 2] {
        [0.2, -0.2].map(|vx| ("move", json!({"vx": vx, "duration_s": 2})))
    }

    fn obstruct(&mut self) -> Option<Step> {
        self.0.ledger().twist = Some(|_, reply| reply["payload"]["result"]["success"] = json!(false));
        None
    }

    fn disconnect(&mut self) -> Option<Step> {
        self.0.ledger().is_down = true;
        None
    }

    fn mend(&mut self) -> Option<Step> {
        let mut ledger = self.0.ledger();
        (ledger.twist, ledger.is_down) = (None, false);
        None
    }

    fn is_released(&mut self) -> bool {
        self.0.ledger().open == 0
    }
}

#[test]
fn the_driver_of_a_robot_file_conforms() {
    let (robot, sandbox) = (StandIn::robot(), Sandbox::new());
    robot.ledger().takes_time = true;
    sandbox.run("init . --robot remote").expect(0, "remote.toml");
    let file = sandbox
        .read("remote.toml")
        .replace("9020", &robot.port.to_string())
        .replace("\"forward\"", "\"move\"");
    sandbox.write(
        "bot.toml",
        file.replace("[parameters]", "[parameters]\nvx = [-1, 1]").replace("slice_s = 1.0", "slice_s = 0.25"),
    );
    sandbox.run("check bot.toml").expect(0, "answers");
    robot.expect_untouched();
    assert_eq!(conformance::run(&mut Served(robot, sandbox), &Sandbox::new().path("ws")).unwrap().len(), 9);
}

#[test]
fn a_scout_gets_its_phrases_as_commands_and_its_distances_as_durations() {
    let robot = StandIn::robot();
    let scout = |written: &str| {
        let sandbox = remote(&robot, "real_robot", &[steps("s", written, "")]);
        sandbox.edit(TARGETS, "G1Remote", "ScoutRemote");
        sandbox.edit(CONTRACT, "[move, wave,", "[forward, turn_left, turn_right,");
        sandbox
    };
    scout("{command: forward, params: {distance_m: 9}}").run(ONCE).expect(1, "outside the range");
    scout("{command: forward, params: {distance_m: 0.1, duration_s: 1}}").run(ONCE).expect(1, "`distance_m`");
    assert_eq!(robot.ledger().connections, 0);
    let written = "{text: 前进}, {text: Turn left}, {command: forward, params: {distance_m: 0.15}}, {command: turn_right, params: {angle_deg: 15}}";
    scout(written).run(ONCE).expect(0, "s: succeeded");
    assert_eq!(robot.heard()[4..8], ["forward", "turn_left", "forward", "turn_right"]);
    for (request, seconds) in robot.ledger().requests[6..8].iter().zip([0.5, 15f64.to_radians() / 0.5]) {
        let params = request["payload"]["arguments"]["step"]["params"].as_object().unwrap();
        assert!(
            params.len() == 1 && (params["duration_s"].as_f64().unwrap() - seconds).abs() < 1e-3,
            "{params:?}"
        );
    }
}

//! Perceivers as evidence, with stand-ins for a robot that has only a camera, and for an open-vocabulary detector.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};

use phy_workspaces::files::sessions::Stage;
use serde_json::{Value, json};

use crate::support::http::{self, Answer};
use crate::support::wire::{StandIn, floats};
use crate::support::{Sandbox, fenced, session};

const KEY: &str = "a-token-for-the-detector";
const SIDE: usize = 48;
const BOWL: [usize; 4] = [2, 10, 30, 38];
const INSIDE: usize = 12;
const BESIDE: usize = 36;

fn banana(left: usize) -> [usize; 4] {
    [left, 21, left + 8, 27]
}

/// A camera looks down at a table from half a metre, with 5 mm to a pixel. Equal `noise` gives equal pictures.
fn show((left, top_mm): (usize, u8), noise: u64, reply: &mut Value) {
    if reply["payload"]["image"].is_null() {
        return;
    }
    let covers = |[left, top, right, bottom]: [usize; 4], inset: usize, at: usize| {
        (left + inset..right - inset).contains(&(at % SIDE))
            && (top + inset..bottom - inset).contains(&(at / SIDE))
    };
    let millimetres = (0..SIDE * SIDE).map(|at| match () {
        () if covers(banana(left), 0, at) => top_mm,
        () if covers(BOWL, 2, at) => 6,
        () => 60 * u8::from(covers(BOWL, 0, at)),
    });
    let shades: String =
        millimetres.clone().map(|it| format!("{it:02x}{it:02x}{:02x}", noise % 256)).collect();
    let depths = Vec::from_iter(millimetres.map(|it| 0.5 - f32::from(it) / 1e3 + noise as f32 / 1e6));
    let pose = [1.0, 0.0, 0.0, 0.0, 0.0, -1.0, 0.0, 0.0, 0.0, 0.0, -1.0, 0.5, 0.0, 0.0, 0.0, 1.0];
    reply["payload"] = json!({
        "image": {"__ndarray__": true, "data": shades, "dtype": "|u1", "shape": [SIDE, SIDE, 3]},
        "depth": floats(&[SIDE, SIDE], &depths),
        "camera_intrinsics": floats(&[3, 3], &[100.0, 0.0, 24.0, 0.0, 100.0, 24.0, 0.0, 0.0, 1.0]),
        "camera_pose": floats(&[4, 4], &pose),
    });
}

fn live<const LEFT: usize>(request: &Value, reply: &mut Value) {
    show((LEFT, 30), request["seq"].as_u64().unwrap(), reply);
}

fn boxes(found: &[(&str, f64, [usize; 4])]) -> Answer {
    let found =
        found.iter().map(|(name, score, corners)| json!({"name": name, "score": score, "box": corners}));
    (200, String::new(), json!({"found": Vec::from_iter(found)}))
}

fn detector(answer: Option<Answer>) -> SocketAddr {
    http::serve(move |request| {
        let is_sound = request.header("authorization") == Some(&format!("Bearer {KEY}"))
            && request.subject() == "/detect"
            && request.json()["image"].as_str().is_some_and(|png| png.starts_with("iVBORw0KGgo"));
        answer.clone().filter(|_| is_sound)
    })
}

fn pipeline(detector: SocketAddr) -> String {
    format!(
        "target_id: bot
plugin_candidates:
- {{id: names, type: open_vocabulary, config: {{url: 'http://{detector}', names: [banana, bowl]}}}}
- {{id: masks, type: depth_segmenter}}
- {{id: places, type: object_3d_builder}}
pipelines: [{{id: all, required_outputs: [objects_3d], use_plugins: [names, masks, places]}}]
"
    )
}

/// Runs a session whose goal is the banana in the bowl, and expects this error, or success with none.
#[track_caller]
fn expect(kind: &str, camera: fn(&Value, &mut Value), answer: Option<Answer>, error: &str) -> Sandbox {
    let (sandbox, robot) = (Sandbox::new(), StandIn::robot());
    robot.ledger().twist = Some(camera);
    let target = format!(
        "targets:
- id: bot
  target_class: remote
  target_kind: {kind}
  workspace: .
  supported_skillruntimes: [watched]
  runtime: {{target_runtime: RemoteTargetProxy, target_endpoint: 'targetws://127.0.0.1:{}', target_adapter: 'target_adapter://identity', runtime_contract_ref: contract.yaml}}
  perception: {{enabled: true, perception_config_ref: perception.yaml}}
  config: {{supported_commands: [wave, stop_move]}}",
        robot.port
    );
    sandbox.write("ws/TARGETS.md", fenced(&target));
    let contract = "target_id: bot
target_adapter: target_adapter://identity
action_contract: {id: c, accepted_representations: [delta], shape: [T, 2], dtype: float32, normalized: false, frame: base, control_hz: 4}
safety: {}";
    sandbox.write("ws/contract.yaml", contract);
    let skill = "{id: watched, runtime: CommandSimSkillRuntime, target_tool_policy: {expose: [wave]}, requires: {environment_outputs: [objects_3d]}}";
    sandbox.write("ws/SKILLRUNTIME.md", fenced(&format!("skillruntimes: [{skill}]")));
    sandbox.write("ws/perception.yaml", pipeline(detector(answer)));
    let work = "execution: {steps: [{command: wave}]}, goals: [{id: put, kind: in, object: banana, container: bowl}]";
    sandbox.set_sessions(&[session("put", "bot", "watched", work)]);
    let (program, once) =
        (env!("CARGO_BIN_EXE_phy-console"), ["watchdog", "--workspace", "ws", "--once", "--unattended"]);
    sandbox.spawn_program(program.as_ref(), &once, &[("PHY_DETECTOR_TOKEN", KEY)]).finish();
    sandbox.expect_session("put", if error.is_empty() { Stage::Succeeded } else { Stage::Failed }, error);
    sandbox
}

fn both(left: usize) -> Option<Answer> {
    Some(boxes(&[("banana", 0.4, banana(left)), ("bowl", 0.6, BOWL)]))
}

#[test]
fn a_detectors_boxes_verify_a_robot_that_gives_no_evidence_itself() {
    let sandbox = expect("real_robot", live::<INSIDE>, both(INSIDE), "");
    let metadata = sandbox.episode("put")["metadata"].take();
    let perceived = &metadata["attempt_log"][0]["perceived"];
    assert_eq!(metadata["verified"], true);
    assert!(
        (perceived["things"]["banana"]["center"]["x"].as_f64().unwrap() + 0.04).abs() < 0.002,
        "{perceived}"
    );
    let [drawn, plain] = [perceived["picture"].as_str().unwrap(), "artifacts/runtime/put/image_after_1.png"]
        .map(|name| std::fs::read(sandbox.path(&format!("ws/{name}"))).unwrap());
    assert!(drawn.starts_with(b"\x89PNG") && drawn != plain);

    expect("real_robot", live::<BESIDE>, both(BESIDE), "want banana in bowl, but it was seen at");
    let above =
        |request: &Value, reply: &mut Value| show((INSIDE, 120), request["seq"].as_u64().unwrap(), reply);
    expect("real_robot", above, both(INSIDE), "want banana in bowl, but it was seen at");
}

#[test]
fn a_faint_or_ambiguous_box_is_no_evidence() {
    let (right, bowl) = (("banana", 0.4, banana(INSIDE)), ("bowl", 0.6, BOWL));
    for (found, why) in [
        (&[("banana", 0.05, banana(INSIDE)), bowl][..], "banana: it was not found"),
        (&[right, ("banana", 0.2, banana(BESIDE)), bowl], "banana: 2 things were taken for it"),
        (&[("banana", 0.4, BOWL), bowl], "banana: the same thing was taken for bowl"),
        (&[right], "bowl: it was not found"),
    ] {
        expect("simulation", live::<INSIDE>, Some(boxes(found)), why);
    }
}

#[test]
fn a_frozen_picture_is_no_evidence() {
    static HAS_MOVED: AtomicBool = AtomicBool::new(false);
    let from_the_start = |_: &Value, reply: &mut Value| show((INSIDE, 30), 0, reply);
    let on_the_way = |request: &Value, reply: &mut Value| {
        let has_moved = HAS_MOVED.fetch_or(request["type"] == "agent_tool.call", Ordering::SeqCst);
        show((INSIDE, 30), has_moved.into(), reply);
    };
    expect("simulation", from_the_start, both(INSIDE), "may be frozen");
    expect("real_robot", on_the_way, both(INSIDE), "may be frozen");
}

#[test]
fn a_bad_answer_ends_the_session_and_the_token_is_written_nowhere() {
    let plain = |status, body| Some((status, String::new(), body));
    for (answer, why) in [
        (None, "the detector gives no boxes"),
        (plain(401, json!(KEY)), "it refuses the token"),
        (plain(200, json!({"found": KEY})), "no list of boxes"),
        (plain(200, json!("x".repeat(2 << 20))), "has more than"),
        (Some(boxes(&[(KEY, 0.5, BOWL)])), "nobody asked for"),
        (Some(boxes(&[("bowl", 1.5, BOWL)])), "no score from 0 to 1"),
        (Some(boxes(&[("bowl", 0.5, [50, 0, 60, 9])])), "no box in the picture"),
    ] {
        let sandbox = expect("simulation", live::<INSIDE>, answer, why);
        let mut search = std::process::Command::new("grep");
        assert_eq!(search.args(["-rqF", KEY]).arg(sandbox.path("")).status().unwrap().code(), Some(1));
    }
}

#[test]
fn a_perceiver_that_mistakes_one_block_for_the_other_is_contradicted_by_the_robots_own_camera() {
    let goal = "goals: [{id: there, kind: on, object: red_block, support: bench}]";
    let steps = "execution: {steps: [{command: observe}, {command: pick, params: {object: red_block}}, {command: place, params: {object: red_block, x: 1.28, y: -0.22, z: 0.95}}]}";
    let hint = "runtime_hints: {force_environment_refresh: true}";
    for (refs, stage, error) in [
        ("{red: red_block}", Stage::Succeeded, ""),
        ("{green: red_block}", Stage::Failed, "perception found red_block"),
    ] {
        let sandbox =
            Sandbox::with_example(&[session("put", "arms", "commands", &[goal, steps, hint].join(", "))]);
        let config = "ws/shared/configs/runtime/perception/arms.perception.yaml";
        sandbox.edit(config, "pipelines:", &format!("refs: {refs}\npipelines:"));
        sandbox.run("sessions --workspace ws");
        sandbox.expect_session("put", stage, error);
    }
}

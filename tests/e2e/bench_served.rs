//! `bench` on a served environment, whose server is a stand-in here.

use serde_json::{Value, json};

use crate::support::wire::StandIn;
use crate::support::{Sandbox, fenced, session};

/// It answers an audit of the last reset. The flag is up on odd seeds, and was on all at step 3.
fn environment() -> StandIn {
    let server = StandIn::robot();
    server.ledger().audit = Some(|reset| {
        let seed = &reset["payload"]["benchmark"]["seed"];
        let success = seed.as_u64().map(|seed| seed % 2 == 1);
        json!({"seed": seed, "session_id": reset["session_id"], "steps": 16, "success": success, "first_success_step": 3})
    });
    server
}

/// The session `lax` always claims success, and `strict` never does.
fn write_folder(sandbox: &Sandbox, name: &str, server: &StandIn, policy: &StandIn) {
    let target = format!(
        "targets:
- id: env
  target_class: remote
  target_kind: simulation
  supported_skillruntimes: [vla]
  runtime: {{target_runtime: RemoteTargetProxy, target_endpoint: 'targetws://127.0.0.1:{}', target_adapter: identity, runtime_contract_ref: configs/env.yaml}}",
        server.port
    );
    let skill = "skillruntimes:
- id: vla
  runtime: OpenPISkillRuntime
  policy: {policy_client: openpi, policy_adapter: openpi_adapter}
  output_contract: {action: {representation: delta, shape: [T, 2]}}";
    let contract = "target_id: env
target_adapter: identity
action_contract: {id: c, accepted_representations: [delta], shape: [T, 2], dtype: float32, normalized: false, frame: base, control_hz: 10}
safety: {}";
    let entry = |id, near| {
        let routing = format!("routing: {{policy_endpoint: 'openpi://127.0.0.1:{}'}}", policy.port);
        let expect = format!("expect: [{{key: state, near: [{near}, 0, 0, 0, 0, 0, 0, 0], within: 1}}]");
        session(id, "env", "vla", &format!("{routing}, {expect}, execution: {{max_steps: 2}}"))
    };
    sandbox.write(&format!("{name}/TARGETS.md"), fenced(&target));
    sandbox.write(&format!("{name}/SKILLRUNTIME.md"), fenced(skill));
    sandbox.write(&format!("{name}/configs/env.yaml"), contract);
    let entries = format!("sessions:\n{}{}", entry("lax", 0), entry("strict", 9));
    sandbox.write(&format!("{name}/SESSIONS.md"), fenced(&entries));
}

#[test]
fn claims_are_scored_by_the_audit_and_a_campaign_resumes() {
    let (sandbox, server, policy) = (Sandbox::new(), environment(), StandIn::policy(&[0.0; 2]));
    ["one", "two"].iter().for_each(|name| write_folder(&sandbox, name, &server, &policy));
    let resets = || server.heard().iter().filter(|word| *word == "reset").count();
    let command = "bench one two --seeds 3 --jobs 3 --out all.jsonl";
    sandbox.run(&format!("{command} --shard 1/2")).expect(0, "");
    assert_eq!(resets(), 6);
    let summary = sandbox.run(&format!("{command} --json")).expect(0, "denies 2 of the claimed").json();
    assert_eq!(resets(), 12);

    let [lax, strict] = [0, 1].map(|agent| &summary["totals"][agent]);
    let counts = |row: &Value| json!(["first_try", "failed", "false_successes"].map(|key| &row[key]));
    assert_eq!([counts(lax), counts(strict)], [json!([4, 0, 2]), json!([0, 6, 0])]);
    let flags = &strict["environment"];
    assert_eq!([&flags["at_end"]["share"], &flags["at_any_step"]["share"]], [0.666_667, 1.0]);
    assert_eq!(strict["policy"]["mean_steps"], 16.0);
    let failures = strict["policy"]["failures"].as_object().unwrap();
    assert_eq!(failures.values().filter_map(Value::as_u64).sum::<u64>(), 6);
    let text = sandbox.run("bench --merge all.jsonl");
    text.expect(0, "failed attempts").expect(0, "phy-console bench two --seed 2 --keep two-2");

    // Each audit came after its session had let go.
    let heard = server.heard();
    assert!(heard.array_windows().all(|[before, word]| word != "audit" || before == "close"), "{heard:?}");
    sandbox.edit("two/SESSIONS.md", "within: 1", "within: 2");
    sandbox.run(command).expect(2, "another text of a scenario");
}

#[test]
fn what_would_not_measure_the_policy_ends_the_campaign() {
    let (server, policy) = (environment(), StandIn::policy(&[0.0; 2]));
    let cases = [
        (
            "SESSIONS.md",
            "max_steps: 2",
            "reset_policy: skillruntime_managed, max_steps: 2",
            1,
            "must reset it",
        ),
        ("SKILLRUNTIME.md", "[T, 2]", "[T, 3]", 1, "ACTION_CONTRACT_UNSATISFIED"),
        ("TARGETS.md", "simulation", "real_robot", 2, "is not for a remote simulation"),
        ("SESSIONS.md", "execution:", "depends_on: [strict], execution:", 2, "able to run alone"),
        ("SESSIONS.md", "session_id: lax", "session_id: other", 2, "the first folder's sessions"),
    ];
    for (file, old, new, code, words) in cases {
        let sandbox = Sandbox::new();
        ["one", "two"].iter().for_each(|name| write_folder(&sandbox, name, &server, &policy));
        sandbox.edit(&format!("one/{file}"), old, new);
        sandbox.run("bench one two --seed 1 --jobs 1").expect(code, words);
    }
    let sandbox = Sandbox::new();
    write_folder(&sandbox, "one", &server, &policy);
    sandbox.run("bench one --faults").expect(2, "--faults is for scenarios");
    sandbox.run("bench one tabletop").expect(2, "a campaign of their own");
    server.ledger().audit = None;
    sandbox.run("bench one").expect(1, "gives no audit");
    policy.ledger().is_down = true;
    sandbox.run("bench one").expect(1, "POLICY_ENDPOINT_UNREACHABLE");
    server.ledger().is_down = true;
    sandbox.run("bench one").expect(1, "TARGET_CONNECTION");
}

#[test]
fn a_session_that_has_not_reset_does_not_take_the_audit_of_an_earlier_run() {
    let (sandbox, server, policy) = (Sandbox::new(), environment(), StandIn::policy(&[0.0; 2]));
    write_folder(&sandbox, "one", &server, &policy);
    let file = sandbox.read("one/SESSIONS.md");
    let lax = Vec::from_iter(file.lines().filter(|line| !line.contains("strict"))).join("\n");
    sandbox.write("one/SESSIONS.md", lax);
    let command = "bench one --seed 1";
    sandbox.run(command).expect(0, "");

    // The server's last episode has the same id and seed as the next two.
    server.ledger().twist = Some(|request, reply| {
        if request["type"] == "target.start_session" {
            reply["type"] = json!("runtime.error");
        }
    });
    sandbox.run(command).expect(1, "ended with no reset");
    server.ledger().twist = None;
    sandbox.edit("one/SESSIONS.md", "max_steps: 2", "reset_policy: skillruntime_managed, max_steps: 2");
    sandbox.run(command).expect(1, "ended with no reset");
}

#[test]
fn the_audit_comes_from_the_server_that_the_session_is_routed_to() {
    let (sandbox, policy) = (Sandbox::new(), StandIn::policy(&[0.0; 2]));
    let (listed, routed) = (environment(), environment());
    write_folder(&sandbox, "one", &listed, &policy);
    let routing = format!("routing: {{target_endpoint: 'targetws://127.0.0.1:{}', ", routed.port);
    sandbox.write("one/SESSIONS.md", sandbox.read("one/SESSIONS.md").replace("routing: {", &routing));
    sandbox.run("bench one --seed 1").expect(0, "");
    assert_eq!(routed.heard().iter().filter(|word| *word == "audit").count(), 2);
    assert_eq!(listed.heard(), Vec::<String>::new());
}

//! The Tool API, and the gateway's life cycle.

use std::time::Duration;

use phy_agent_core::Agent;
use phy_agent_core::request::{CancelReason, TaskRequest};
use phy_workspaces::action::Status;
use phy_workspaces::files::sessions;
use phy_workspaces::store::Lease;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Gateway, McpClient, Sandbox, TOKEN, http, signal, wait_until};

const SLOW: &str = "--sim ph_rainbow --speed 0.2";
const FAST: &str = "--sim ph_rainbow --speed max";
const WALK: &str = "POST /tools/dog.navigate_to:invoke";

fn far() -> Value {
    json!({"x": 1.0, "y": -1.5})
}

fn dog_at_far() -> Value {
    json!({"goals": [{"kind": "at", "robot": "dog", "x": 1.0, "y": -1.5}]})
}

fn await_walk(sandbox: &Sandbox) {
    sandbox.await_status("the walk", |status| status.robots[0].moving);
}

fn await_standstill(sandbox: &Sandbox) {
    let status = sandbox.await_status("a standstill", |status| {
        status.robots.iter().all(|robot| !robot.moving && robot.running.is_none())
    });
    assert!(
        (status.robots[0].pose[0] - 1.0).hypot(status.robots[0].pose[1] + 1.5) > 0.5,
        "it went all the way: {status:?}"
    );
}

#[test]
fn tools_are_found_queried_and_invoked() {
    let sandbox = Sandbox::new();
    let gateway = Gateway::start(&sandbox, FAST);
    let listed = gateway.ask("GET /tools").expect(200, "");
    let ids: Vec<&str> =
        listed["tools"].as_array().unwrap().iter().map(|tool| tool["tool_id"].as_str().unwrap()).collect();
    assert!(
        ids.contains(&"arms.dispense") && !ids.iter().any(|id| id.ends_with("jog") || id.contains("reset")),
        "{ids:?}"
    );
    assert_eq!(
        gateway.ask("GET /tools/dog.navigate_to").expect(200, "\"action\"")["input_schema"]["required"],
        json!(["x", "y"])
    );
    gateway.ask("GET /tools/dog.navigate_to/context").expect(200, "\"ready\":true");
    gateway.ask("GET /tools/dog.navigate").expect(404, "did you mean");
    gateway.invoke("dog/query_state", json!({})).expect(200, "\"pose\"");
    gateway.invoke("dog.query_state", json!({})).expect(400, "this is a Query");
    gateway.invoke("workspace/query_scene", json!({"ref": "nothing"})).expect(200, "\"status\":\"failed\"");
    gateway.invoke("workspace/verify", dog_at_far()).expect(200, "\"verdict\":\"inconclusive\"");
    gateway.invoke("dog.navigate_to", json!({"x": 99, "y": 0})).expect(422, "refused by the critic");
    for body in
        [json!({"argument": {}}), json!({"caller_id": " "}), json!({"timeout_ms": 300_001}), json!([])]
    {
        gateway.send(WALK, "", body).expect(400, "");
    }
    assert_eq!(sandbox.records(), []);

    let walk = gateway.begin("dog/navigate_to", far());
    gateway.expect_end(&walk, "succeeded", "");
    gateway.invoke("workspace/verify", dog_at_far()).expect(200, "\"verdict\":\"success\"");
    gateway.invoke("dog/query_camera", json!({})).expect(200, "iVBOR");
    gateway.ask(&format!("POST /invocations/{walk}/cancel")).expect(200, "terminal");
    let events =
        gateway.send(&format!("GET /invocations/{walk}/events"), "Last-Event-ID: 0\r\n", Value::Null).text();
    assert!(!events.contains("id: 0") && events.contains("id: 2\nevent: executor_completed"), "{events}");

    let task = gateway.begin("workspace.ask", json!({"instruction": "send dog to -3, -1.5"}));
    assert_eq!(gateway.expect_end(&task, "succeeded", "")["outputs"]["goals"][0]["finding"], "met");
    let task = gateway.begin("workspace.ask", json!({"instruction": "juggle"}));
    gateway.expect_end(&task, "failed", "is not understood");
    gateway.ask("GET /invocations/api_0").expect(404, "");
}

#[test]
fn a_request_without_the_token_from_a_page_or_too_large_moves_nothing() {
    let sandbox = Sandbox::new();
    let gateway = Gateway::start(&sandbox, FAST);
    let (bearer, body) =
        (format!("Authorization: Bearer {TOKEN}\r\n"), json!({"arguments": far()}).to_string());
    let send = |headers: &str, body: &str| http::send(gateway.address, WALK, headers, body.as_bytes());
    send("", &body).expect(401, "UNAUTHORIZED");
    send("Authorization: Bearer a-token-of-the-tests-0000\r\n", &body).expect(401, "");
    send(&format!("{bearer}Origin: https://example.org\r\n"), &body).expect(403, "");
    send(&format!("{bearer}Origin: null\r\n"), &body).expect(403, "");
    send(&bearer, &format!("{body}{}", " ".repeat(2 << 20))).expect(413, "");
    for line in ["GET /tools", "POST /estop", "GET /ws/state", "GET /anything"] {
        http::send(gateway.address, line, "", b"").expect(401, "");
    }
    for line in ["GET /health", "GET /ready"] {
        http::send(gateway.address, line, "", b"").expect(200, "");
    }
    assert!(sandbox.records().is_empty() && !sandbox.try_status().unwrap().estop);
    Gateway::spawn(&sandbox, "--listen 0", Some(TOKEN)).finish().expect(1, "`gateway` is held by process");
    assert!(
        !gateway.end(Signal::TERM).stderr.contains(TOKEN)
            && !sandbox.read("ws/logs/gateway.log").contains(TOKEN)
    );

    Gateway::spawn(&sandbox, "--listen 0", Some("short")).finish().expect(2, "too short");
    Gateway::spawn(&sandbox, "--listen 0.0.0.0:0 --no-token", None)
        .finish()
        .expect(2, "only a server on loopback");
    let closed = Gateway::of(Gateway::spawn(&sandbox, "--listen 0", None));
    http::send(closed.address, "GET /tools", "Authorization: Bearer \r\n", b"").expect(401, "");
    drop(closed);
    let open = Gateway::of(Gateway::spawn(&sandbox, "--listen 0 --no-token", None));
    http::send(open.address, "GET /tools", "", b"").expect(200, "dog.wait");
    http::send(open.address, "GET /tools", "Host: rebound.example:9001\r\n", b"").expect(403, "");
}

#[test]
fn a_repeated_key_moves_a_robot_once_even_at_once_or_after_a_crash() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve(FAST);
    let gateway = Gateway::start(&sandbox, "");
    let walk = |gateway: &Gateway| {
        gateway.send(WALK, "Idempotency-Key: k1\r\n", json!({"arguments": far()})).expect(202, "")["invocation_id"].take()
    };
    let ids: Vec<Value> = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..8).map(|_| scope.spawn(|| walk(&gateway))).collect();
        clients.into_iter().map(|client| client.join().unwrap()).collect()
    });
    assert!(ids.iter().all(|id| *id == ids[0]));
    gateway.expect_end(ids[0].as_str().unwrap(), "succeeded", "");
    for (line, arguments) in [
        (WALK, json!({"x": 0, "y": 0})),
        ("POST /tools/humanoid.navigate_to:invoke", far()),
        ("POST /tools/workspace.achieve:invoke", dog_at_far()),
    ] {
        gateway
            .send(line, "Idempotency-Key: k1\r\n", json!({"arguments": arguments}))
            .expect(409, "REQUEST_CONFLICT");
    }
    gateway.end(Signal::KILL);
    let gateway = Gateway::start(&sandbox, "");
    assert!(walk(&gateway) == ids[0] && sandbox.records().len() == 1);

    let achieve = || {
        gateway.send(
            "POST /tools/workspace.achieve:invoke",
            "Idempotency-Key: k2\r\n",
            json!({"arguments": dog_at_far()}),
        )
    };
    gateway.expect_end(achieve().expect(202, "")["invocation_id"].as_str().unwrap(), "succeeded", "");
    achieve().expect(202, "\"phase\":\"completed\"");
    assert_eq!(sandbox.journal().unwrap().tasks().unwrap().len(), 1);
}

#[test]
fn a_deadline_or_a_cancel_stops_an_action_and_a_task() {
    let sandbox = Sandbox::new();
    let gateway = Gateway::start(&sandbox, SLOW);
    for (tool, arguments, verb, word) in [
        ("dog.navigate_to", far(), "cancel", "cancelled"),
        ("workspace.achieve", dog_at_far(), "stop", "stopped"),
    ] {
        let id = gateway.begin(tool, arguments.clone());
        await_walk(&sandbox);
        gateway.ask(&format!("GET /invocations/{id}/result")).expect(202, "pending");
        gateway.ask(&format!("POST /invocations/{id}/{verb}")).expect(202, "requested");
        gateway.expect_end(&id, word, "");
        await_standstill(&sandbox);
        let late = gateway.send(
            &format!("POST /tools/{tool}:invoke"),
            "",
            json!({"arguments": arguments, "timeout_ms": 2500}),
        );
        gateway.expect_end(
            late.expect(202, "")["invocation_id"].as_str().unwrap(),
            "failed",
            "DEADLINE_EXCEEDED",
        );
        await_standstill(&sandbox);
    }
    assert!(!sandbox.try_status().unwrap().paused);
}

#[test]
fn the_stop_ends_every_invocation_and_no_route_undoes_it() {
    let sandbox = Sandbox::new();
    let gateway = Gateway::start(&sandbox, SLOW);
    let tasks = [(); 2].map(|()| gateway.begin("workspace.achieve", dog_at_far()));
    await_walk(&sandbox);
    let wait = gateway.begin("arms.wait", json!({"seconds": 600}));
    gateway.ask("POST /estop").expect(200, "confirmed by dog");
    tasks.iter().chain([&wait]).for_each(|id| _ = gateway.expect_end(id, "cancelled", "e-stop"));
    gateway.invoke("dog.navigate_to", far()).expect(503, "the e-stop is latched (the Tool API)");
    gateway.ask("GET /ready").expect(503, "\"estop\":true");
    gateway.invoke("workspace.estop", json!({})).expect(202, "completed");
    for line in ["POST /reset", "POST /tools/workspace.reset:invoke", "POST /tools/dog.jog:invoke"] {
        gateway.ask(line).expect(404, "");
    }
    let before = sandbox.records().len();
    sandbox.run("reset --workspace ws").expect(0, "");
    gateway.invoke("workspace.achieve", dog_at_far()).expect(503, "paused");
    sandbox.run("resume --workspace ws").expect(0, "");
    wait_until("both sessions to end", || {
        sessions::read(&sandbox.workspace().sessions_file())
            .unwrap()
            .iter()
            .all(|session| session.status == "cancelled")
    });
    assert_eq!(sandbox.records().len(), before, "a stopped task does not go on after the reset");
}

#[test]
fn a_killed_gateway_stops_its_robot_and_a_killed_watchdog_is_an_unknown_outcome() {
    let sandbox = Sandbox::new();
    let watchdog = sandbox.serve(SLOW);
    let gateway = Gateway::start(&sandbox, "");
    let id = gateway.begin("dog.navigate_to", far());
    await_walk(&sandbox);
    gateway.end(Signal::KILL);
    await_standstill(&sandbox);

    let gateway = Gateway::start(&sandbox, "");
    gateway.expect_end(&id, "cancelled", "its caller going away");
    let [running, waiting] = [(); 2].map(|()| gateway.begin("dog.navigate_to", far()));
    await_walk(&sandbox);
    signal(watchdog.id(), Signal::KILL);
    gateway.expect_end(&running, "unknown", "OUTCOME_UNKNOWN");
    gateway.await_line("no watchdog answers for dog");
    gateway.ask("GET /ready").expect(503, "absent");
    gateway.ask("GET /health").expect(200, "");

    let _watchdog = sandbox.serve(FAST);
    gateway.expect_end(&waiting, "failed", "");
    gateway.expect_end(&running, "unknown", "");
    wait_until("readiness", || gateway.ask("GET /ready").subject() == "200");
    gateway.expect_end(&gateway.begin("workspace.achieve", dog_at_far()), "succeeded", "");
}

#[test]
fn closing_halts_the_robots_first_and_keeps_the_tasks_for_a_prompt_restart() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve(SLOW);
    let gateway = Gateway::start(&sandbox, "");
    let task = gateway.begin("workspace.achieve", dog_at_far());
    await_walk(&sandbox);
    sandbox.queue("arms", "by_hand", "wait", json!({"seconds": 600}));
    sandbox.await_status("the wait", |status| status.robots[2].running.is_some());
    gateway.end(Signal::TERM).expect(0, "the robots are halted\nthe channels and services are closed");
    let status = sandbox.try_status().unwrap();
    assert!(
        !status.paused && status.robots.iter().all(|robot| !robot.moving && robot.running.is_none()),
        "{status:?}"
    );

    sandbox
        .client()
        .unwrap()
        .call(&phy_workspaces::control::Request::Speed { speed: "max".parse().unwrap() })
        .unwrap();
    let gateway = Gateway::start(&sandbox, "");
    gateway.expect_end(&task, "succeeded", "");
    gateway.end(Signal::INT).expect(0, "the e-stop is latched (Ctrl-C)");
    assert!(sandbox.try_status().unwrap().estop);
}

#[test]
fn the_task_of_a_killed_requester_ends_in_mid_motion_under_an_agent_that_lives() {
    for is_gateway in [true, false] {
        let sandbox = Sandbox::new();
        let _watchdog = sandbox.serve(SLOW);
        let _host = McpClient::start(&sandbox);
        wait_until("the agent", || Agent::is_hosted(&sandbox.workspace()));
        let ids = if is_gateway {
            let gateway = Gateway::start(&sandbox, "");
            // A deleted lock is taken again, and does not pass for a death.
            std::fs::remove_file(sandbox.path("ws/shared/.gateway.lock")).unwrap();
            let ids = [(); 2].map(|()| gateway.begin("workspace.achieve", dog_at_far()));
            await_walk(&sandbox);
            gateway.end(Signal::KILL);
            ids
        } else {
            let (mut client, mut arguments) = (McpClient::start(&sandbox), dog_at_far());
            arguments["wait"] = false.into();
            let begun = [(); 2].map(|()| client.call("achieve", arguments.clone()));
            await_walk(&sandbox);
            client.kill();
            begun.map(|result| result["structuredContent"]["run_id"].as_str().unwrap().to_owned())
        };
        let journal = sandbox.journal().unwrap();
        for id in &ids {
            wait_until("its end", || journal.task(id).unwrap().is_some_and(|task| task.is_cancelled()));
            let request = TaskRequest::read(&journal, id).unwrap().unwrap();
            assert_eq!(request.cancel_reason, Some(CancelReason::Abandonment));
        }
        await_standstill(&sandbox);
        let walks = sandbox.records().into_iter().filter(|record| record.action.action_type == "navigate_to");
        assert_eq!(Vec::from_iter(walks.map(|walk| walk.outcome.status)), [Status::Cancelled]);
    }
}

#[test]
fn a_task_whose_gateway_was_away_for_long_moves_nothing() {
    let sandbox = Sandbox::new();
    let gateway = Gateway::start(&sandbox, SLOW);
    let tasks = [(); 2].map(|()| gateway.begin("workspace.achieve", dog_at_far()));
    await_walk(&sandbox);
    gateway.end(Signal::TERM).expect(0, "");
    let journal = phy_workspaces::journal::Journal::open(&sandbox.path("ws/journal.sqlite")).unwrap();
    // One is from before a reboot, and the other has only dates, as version 0.1.0 stored it.
    for (name, has_timers) in tasks.iter().map(|id| format!("errand/{id}")).zip([true, false]) {
        let mut errand: Value = journal.setting(&name).unwrap().unwrap();
        if has_timers {
            errand["timers"]["good_until"]["boot"] = "an earlier one".into();
        } else {
            (errand["timers"], errand["good_until"]) = (Value::Null, "2020-01-01T00:00:00Z".into());
        }
        journal.set_setting(&name, &errand).unwrap();
    }
    let _watchdog = sandbox.serve(FAST);
    // As a frozen gateway would, so that only the time tells.
    let lease =
        Lease::take(&sandbox.path("ws/shared/.gateway.lock"), "gateway", None, Duration::ZERO).unwrap();
    sandbox.run("ask --workspace ws -- send humanoid to 1, 2").expect(0, "success");
    drop(lease);
    assert!(
        sandbox
            .records()
            .iter()
            .filter(|record| record.action.action_type == "navigate_to" && record.robot == "dog")
            .count()
            == 1
    );
    let gateway = Gateway::start(&sandbox, "");
    tasks.iter().for_each(|id| _ = gateway.expect_end(id, "cancelled", "away for too long"));
}

#[test]
fn every_rejection_of_a_motion_has_the_code_that_says_that_nothing_ran() {
    const REJECTED: &str = "FORGE_TOOL_ACTION_ADMISSION_REJECTED";
    let sandbox = Sandbox::new();
    let gateway = Gateway::start(&sandbox, FAST);
    for tool in ["dog.navigate_to", "dog/navigate_to"] {
        gateway.invoke(tool, json!({"x": 99, "y": 0})).expect(422, REJECTED);
    }
    gateway.invoke("workspace.achieve", json!({"goal": []})).expect(400, REJECTED);
    gateway.send(WALK, "", json!({"timeout_ms": 300_001})).expect(400, REJECTED);
    gateway.invoke("dog.fly", json!({})).expect(404, "FORGE_TOOL_OPERATION_NOT_FOUND");
    assert_eq!(sandbox.records(), []);
}

#[test]
fn frames_are_current_and_their_numbers_rise_across_sockets_and_restarts() {
    use tungstenite::client::IntoClientRequest;

    let frames_of_dog = |gateway: &Gateway| -> Vec<Value> {
        let mut request = format!("ws://{}/ws/images", gateway.address).into_client_request().unwrap();
        request.headers_mut().insert("authorization", format!("Bearer {TOKEN}").parse().unwrap());
        let stream = std::net::TcpStream::connect(gateway.address).unwrap();
        stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
        let (mut socket, _) = tungstenite::client(request, stream).unwrap();
        let read = || serde_json::from_str::<Value>(socket.read().unwrap().to_text().unwrap()).unwrap();
        std::iter::repeat_with(read).filter(|frame| frame["id"] == "dog").take(2).collect()
    };
    let sandbox = Sandbox::new();
    let gateway = Gateway::start(&sandbox, FAST);
    let before = frames_of_dog(&gateway);
    assert!(before[0]["data"].as_str().unwrap().starts_with("iVBOR") && before[0]["timestamp"].is_f64());
    assert_eq!(sandbox.records(), []);
    gateway.expect_end(&gateway.begin("dog.navigate_to", far()), "succeeded", "");
    let after = frames_of_dog(&gateway);
    assert!(after[0]["data"] != before[1]["data"]);
    gateway.end(Signal::TERM);
    let all = [before, after, frames_of_dog(&Gateway::start(&sandbox, FAST))].concat();
    let numbers: Vec<i64> = all.iter().map(|frame| frame["seq"].as_i64().unwrap()).collect();
    assert!(numbers.is_sorted_by(|earlier, later| earlier < later), "{numbers:?}");
}

//! Our simulator as a server of the target RPC.

use std::net::TcpStream;

use phy_workspaces::files::sessions::Stage;
use serde_json::{Value, json};
use tungstenite::{ClientRequestBuilder, WebSocket};

use crate::support::wire::{floats, receive, send};
use crate::support::{Process, Sandbox, fenced, session, wait_for};

const TOKEN: (&str, &str) = ("PHY_CONSOLE_TOKEN", "a-token-of-some-length");

fn with_token(sandbox: &Sandbox, line: &str) -> Process {
    sandbox.spawn_program(
        env!("CARGO_BIN_EXE_phy-console").as_ref(),
        &line.split_whitespace().collect::<Vec<_>>(),
        &[TOKEN],
    )
}

/// The watchdog, and its port.
fn serve(sandbox: &Sandbox, options: &str) -> (Process, u16) {
    let watchdog = with_token(sandbox, &format!("watchdog --workspace ws --listen 0 {options}"));
    let port = wait_for("the port", || {
        watchdog.stderr().split_once("targetws://127.0.0.1:")?.1.split_once('\n')?.0.parse().ok()
    });
    (watchdog, port)
}

struct Client(WebSocket<TcpStream>, u64);

impl Client {
    fn connect(port: u16, headers: &[(&str, &str)]) -> Result<Self, String> {
        let request = ClientRequestBuilder::new(format!("ws://127.0.0.1:{port}").parse().unwrap());
        let request =
            headers.iter().fold(request, |request, (name, value)| request.with_header(*name, *value));
        tungstenite::client(request, TcpStream::connect(("127.0.0.1", port)).unwrap())
            .map(|(socket, _)| Self(socket, 0))
            .map_err(|error| error.to_string())
    }

    fn ask(&mut self, kind: &str, payload: Value) {
        self.1 += 1;
        assert!(send(
            &mut self.0,
            &json!({"type": kind, "seq": self.1, "timestamp_ns": 1, "session_id": "s", "target_id": "dog", "payload": payload})
        ));
    }

    fn call(&mut self, kind: &str, payload: Value) -> Value {
        self.ask(kind, payload);
        let reply = receive(&mut self.0).unwrap();
        assert_eq!(
            [&reply["seq"], &reply["session_id"], &reply["target_id"], &reply["skillruntime_id"]],
            [&json!(self.1), &json!("s"), &json!("dog"), &Value::Null]
        );
        reply["payload"].clone()
    }

    fn set_off(&mut self, sandbox: &Sandbox, x: f64) {
        self.call("target.start_session", json!({}));
        self.ask("agent_tool.call", step("navigate_to", json!({"x": x, "y": 1.4})));
        sandbox.await_status("the dog to walk", |status| {
            status.robots[1].moving && status.robots[1].running.is_some()
        });
    }
}

fn step(command: &str, params: Value) -> Value {
    json!({"tool_name": "execute_step", "arguments": {"step": {"command": command, "params": params}}})
}

#[test]
fn it_needs_its_token_unless_told_otherwise_on_loopback() {
    let sandbox = Sandbox::with_example(&[]);
    sandbox.run("watchdog --workspace ws --listen 0").expect(2, "PHY_CONSOLE_TOKEN is not set");
    sandbox
        .run("watchdog --workspace ws --listen 0.0.0.0:0 --no-token")
        .expect(2, "only a server on loopback");
    let (_watchdog, port) = serve(&sandbox, "");
    let bearer = format!("Bearer {}", TOKEN.1);
    for (headers, status) in [
        (&[][..], "401"),
        (&[("Authorization", "Bearer wrong")], "401"),
        (&[("Authorization", &bearer), ("Origin", "http://page.test")], "403"),
    ] {
        assert!(Client::connect(port, headers).err().unwrap().contains(status));
    }
    let mut client = Client::connect(port, &[("Authorization", &bearer)]).unwrap();
    assert_eq!(
        client.call("target.describe", json!({}))["observation_schema"]["image"]["shape"],
        json!([224, 224, 3])
    );
    client.0.send("hello".into()).unwrap();
    let reply = receive(&mut client.0).unwrap();
    assert_eq!(
        [&reply["type"], &reply["seq"], &reply["payload"]["error_code"]],
        [&json!("runtime.error"), &json!(0), &json!("BAD_PAYLOAD")]
    );
    assert_eq!(client.call("target.benchmark", json!({}))["error_code"], "TARGET_PROTOCOL");
    assert_eq!(
        client.call("agent_tool.call", step("navigate_to", json!({"x": 99, "y": 0})))["result"]["success"],
        false
    );

    let chunk = |dz: f32, source: &Value| json!({"actions": floats(&[30, 4], &[0.0, 0.0, dz, 0.0].repeat(30)), "source_observation_id": source});
    let first = client.call("target.reset", json!({}));
    assert_eq!(client.call("target.action_chunk", chunk(0.5, &Value::Null))["error_code"], "ACTION_REFUSED");
    let too_far = json!({"actions": vec![[0.02, 0.0, 0.0, 0.0]; 50]});
    assert_eq!(client.call("target.action_chunk", too_far)["error_code"], "ACTION_REFUSED");
    let status = client.call("target.action_chunk", chunk(0.002, &first["observation_id"]));
    let height = |observation: &Value| observation["eef_position"]["data"][2].as_f64().unwrap();
    assert!((height(&status["obs"]) - height(&first) - 0.06).abs() < 0.003, "{status}");
    assert_eq!(
        client.call("target.action_chunk", chunk(0.002, &first["observation_id"]))["error_code"],
        "STALE_CHUNK"
    );
    let renamed = json!("dummy_obs_30");
    assert_eq!(client.call("target.action_chunk", chunk(-0.001, &renamed))["accepted"], true);
    client.call("agent_tool.call", step("wait", json!({"seconds": 2})));
    assert_eq!(client.call("target.action_chunk", chunk(0.001, &renamed))["error_code"], "STALE_CHUNK");
    let mut second = Client::connect(port, &[("Authorization", &bearer)]).unwrap();
    assert_eq!(
        second.call("target.start_session", json!({}))["message"],
        "this robot serves another session"
    );
    client.call("target.close", json!({}));
    assert_eq!(second.call("target.start_session", json!({}))["started"], true);
    assert!(!(sandbox.read("ws/logs/watchdog.log") + &sandbox.read("ws/dog/ACTION.md")).contains(TOKEN.1));
}

#[test]
fn a_cancel_a_stop_a_closed_link_and_a_silent_one_each_halt_the_robot() {
    let sandbox = Sandbox::with_example(&[]);
    let (_watchdog, port) = serve(&sandbox, "--no-token --speed 0.2");
    let expect_halt = |count: usize, cause: &str| {
        let record = wait_for("the walk to end", || {
            sandbox.records().into_iter().nth(count).filter(|record| record.outcome.status.is_final())
        });
        assert!(
            record.outcome.result.contains(cause) && !sandbox.try_status().unwrap().robots[1].moving,
            "{record:?}"
        );
    };
    let mut client = Client::connect(port, &[]).unwrap();
    client.set_off(&sandbox, -1.5);
    client.ask("target.cancel", json!({"reason": "enough"}));
    let [broken_off, cancelled] = [(); 2].map(|()| receive(&mut client.0).unwrap()["payload"].clone());
    assert_eq!([&broken_off["error_code"], &cancelled["cancelled"]], [&json!("CANCELLED"), &json!(true)]);
    expect_halt(0, "its client");

    client.set_off(&sandbox, -1.4);
    sandbox.run("estop --workspace ws").expect(0, "");
    assert_eq!(receive(&mut client.0).unwrap()["payload"]["error_code"], "STOPPED");
    expect_halt(1, "e-stop");
    sandbox.run("reset --workspace ws --yes").expect(0, "");
    sandbox.run("resume --workspace ws");
    assert_eq!(client.call("agent_tool.call", step("observe", json!({})))["error_code"], "STOPPED");

    client.set_off(&sandbox, -1.3);
    drop(client);
    expect_halt(2, "the loss of its client's link");
    let mut silent = wait_for("the robot to be free", || {
        let mut client = Client::connect(port, &[]).unwrap();
        (client.call("target.start_session", json!({}))["started"] == true).then_some(client)
    });
    silent.set_off(&sandbox, -1.2);
    expect_halt(3, "the loss of its client's link");
}

#[test]
fn the_reference_policy_picks_up_the_block_over_the_wire() {
    let (server, client) = (Sandbox::with_example(&[]), Sandbox::new());
    let (_watchdog, port) = serve(&server, "--speed max");
    let (contract, skills) = ("configs/runtime/contracts/arms.runtime.yaml", "SKILLRUNTIME.md");
    [contract, skills]
        .iter()
        .for_each(|name| client.write(&format!("ws/{name}"), server.read(&format!("ws/shared/{name}"))));
    client.edit("ws/SKILLRUNTIME.md", "[head_rgb, head_depth, proprio]", "[]");
    let runtime = format!(
        "{{target_runtime: RemoteTargetProxy, target_endpoint: 'targetws://127.0.0.1:{port}', target_adapter: identity, runtime_contract_ref: {contract}}}"
    );
    let config = format!("{{token_env: {}, stop: {{at_once: true}}}}", TOKEN.0);
    client.write("ws/TARGETS.md", fenced(&format!("targets:\n- {{id: arms, target_class: remote, target_kind: simulation, supported_skillruntimes: [grasp_by_color], runtime: {runtime}, config: {config}}}")));
    client.set_sessions(&[session(
        "pick",
        "arms",
        "grasp_by_color",
        "expect: [{key: eef_position, near: [0.57, 0.12, 1.11], within: 0.04}, {key: gripping, near: [1, 0], within: 0.5}]",
    )]);
    with_token(&client, "watchdog --workspace ws --once").finish().expect(0, "pick: succeeded");
    client.expect_session("pick", Stage::Succeeded, "");
    assert_eq!(server.expect_replay(3)["goals"][0]["truly_met"], true);
}

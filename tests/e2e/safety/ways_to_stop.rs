//! A stop is heard however it is spelled, and whatever is ahead of it.

use std::io::Write;
use std::net::TcpStream;
use std::process::{Command, Stdio};

use phy_workspaces::files::sessions::{self, Stage};
use phy_workspaces::journal::Journal;
use phy_workspaces::task::{Priority, Task};
use serde_json::{Value, json};

use super::{is_stopped, walking};
use crate::support::{Gateway, Sandbox, TOKEN, idling, wait_until};

#[track_caller]
fn expect_stop_and_reset(sandbox: &Sandbox, source: &str) {
    assert_eq!(sandbox.await_status(source, is_stopped).stop.unwrap().source, source);
    sandbox.run("reset --workspace ws").expect(0, "reset");
    sandbox.run("resume --workspace ws").expect(0, "resumed");
}

#[test]
fn an_estop_file_counts_in_any_case_and_folder_and_a_reset_names_them_all() {
    let (sandbox, watchdog) = walking();
    for name in ["logs/ESTOP", "estop.md", "new/deep/er/EStop.txt.txt"] {
        sandbox.write(&format!("ws/{name}"), "");
        sandbox.await_status(name, is_stopped);
        std::fs::remove_file(sandbox.path(&format!("ws/{name}"))).unwrap();
        expect_stop_and_reset(&sandbox, &format!("the file {name}"));
    }
    drop(watchdog);
    ["ws/dog/notes/estop", "ws/evidence/ESTOP.png"].iter().for_each(|name| sandbox.write(name, ""));
    let _watchdog = sandbox.serve("--sim ph_rainbow");
    assert!(sandbox.try_status().unwrap().estop);
    sandbox.await_status("the standstill", is_stopped);
    sandbox.run("reset --workspace ws").expect(1, "dog/notes/estop").expect(1, "evidence/ESTOP.png");
}

#[test]
fn an_instruction_to_stop_latches_from_ask_and_from_the_file_with_no_agent() {
    let (sandbox, _watchdog) = walking();
    sandbox.run("ask --workspace ws -- 停止！").expect(0, "stopped and latched");
    expect_stop_and_reset(&sandbox, "phy-console ask");

    let path = sandbox.workspace().sessions_file();
    phy_agent_core::Agent::install_files(&sandbox.workspace(), true).unwrap();
    for (id, text) in [("first", "inspect shelf_a"), ("second", "Stop!")] {
        sessions::publish(&path, &Task::new(id, text, Vec::new(), Priority::Normal)).unwrap();
    }
    wait_until("its end", || sessions::read(&path).unwrap()[1].stage == Stage::Cancelled);
    expect_stop_and_reset(&sandbox, "an instruction in SESSIONS.md");
}

#[test]
fn a_stop_in_a_sessions_file_that_cannot_be_read_latches_once() {
    let (sandbox, _watchdog) = walking();
    // The error's line tells which version of the file the watchdog has read.
    let save = |sessions: &[(&str, &str)]| {
        let entry = |(id, text): &(&str, &str)| {
            format!("- {{session_id: {id}, task_description: {text}, skill_ref: agent}}\n")
        };
        let entries: String = sessions.iter().map(entry).collect();
        sandbox.replace("ws/shared/SESSIONS.md", format!("```yaml\nsessions:\n{entries}- no session\n```\n"));
        let place = format!("SESSIONS.md:{}:", sessions.len() + 3);
        sandbox
            .await_status(&place, |status| status.problems.iter().any(|it| it.to_string().contains(&place)))
            .estop
    };
    let sessions = [("a", "inspect shelf_a"), ("b", "Stop!"), ("c", "inspect shelf_b"), ("d", "halt")];
    assert!(!save(&sessions[..1]));
    assert!(save(&sessions[..2]));
    expect_stop_and_reset(&sandbox, "an instruction in SESSIONS.md");
    assert!(!save(&sessions[..3]), "the same stop does not count again");
    assert!(save(&sessions));
}

#[test]
fn the_dashboard_stops_on_a_typed_stop_a_spare_space_and_a_cyrillic_ctrl_c() {
    let (sandbox, _watchdog, mut pty) = idling();
    pty.press("i\x1b[200~ pasted  words \x1b[201~end");
    pty.see("words end");
    assert!(!sandbox.try_status().unwrap().estop, "pasted spaces are text");
    for (keys, source) in
        [("  ", "Space"), ("i\x15stop\r", "a typed stop"), ("/ ", "Space"), ("\x1b[1089::99;5u", "Ctrl-C")]
    {
        pty.press(keys);
        pty.see("■ STOPPED");
        expect_stop_and_reset(&sandbox, source);
        pty.see("IDLE");
    }
}

#[test]
fn the_tool_api_stops_on_an_instruction_and_with_every_connection_taken() {
    let sandbox = Sandbox::new();
    // A low limit on open files lowers that on connections, so that this test needs few.
    let line = "ulimit -n 256 && exec \"$0\" gateway --workspace ws --listen 0 --sim ph_rainbow --speed 0.1";
    let arguments = ["-c", line, env!("CARGO_BIN_EXE_phy-console")];
    let gateway =
        Gateway::of(sandbox.spawn_program("sh".as_ref(), &arguments, &[("PHY_CONSOLE_TOKEN", TOKEN)]));
    gateway.invoke("workspace.ask", json!({"instruction": "E-STOP"})).expect(202, "stopped and latched");
    expect_stop_and_reset(&sandbox, "the Tool API");

    let head = |line: &str, more: &str| {
        format!("{line} HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer {TOKEN}\r\n{more}\r\n", gateway.address)
    };
    for kind in 0..4 {
        let wait = gateway.begin("dog.wait", json!({"seconds": 3000}));
        let request = [
            head(&format!("GET /invocations/{wait}/events"), ""),
            String::new(),
            head("POST /tools/dog.observe:invoke", "Content-Length: 99\r\n"),
            head("GET /ws/state", "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Key: a2V5\r\n"),
        ];
        let connect = |_| {
            let mut stream = TcpStream::connect(gateway.address).unwrap();
            let _ = stream.write_all(request[kind].as_bytes());
            stream
        };
        let _crowd: Vec<TcpStream> = (0..100).map(connect).collect();
        gateway.ask("POST /estop").expect(200, "stopped and latched");
        expect_stop_and_reset(&sandbox, "the Tool API");
    }
}

#[test]
fn an_mcp_clients_instruction_to_stop_latches() {
    let (sandbox, _watchdog) = walking();
    let mut command = Command::new(env!("CARGO_BIN_EXE_phy-console"));
    command.args(["mcp", "--workspace"]).arg(sandbox.path("ws")).env("HOME", sandbox.path(""));
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let call = json!({"name": "ask", "arguments": {"instruction": "Halt!", "a key of its own": 1}});
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}),
    ] {
        writeln!(server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }
    assert_eq!(sandbox.await_status("the stop", is_stopped).stop.unwrap().source, "an MCP client");
    server.wait().unwrap();
}

#[test]
fn a_tasks_deadline_holds_when_the_date_is_set_back() {
    let sandbox = Sandbox::new();
    let gateway = Gateway::start(&sandbox, "--sim ph_rainbow --speed 0.01");
    let body = json!({"arguments": {"instruction": "send dog to 1, -1.5"}, "timeout_ms": 2000});
    let begun = gateway.send("POST /tools/workspace.ask:invoke", "", body).expect(202, "");
    let id = begun["invocation_id"].as_str().unwrap();
    // To the gateway and the agent, stored dates that move ahead are the same as a date that goes back.
    let (journal, name) =
        (Journal::open(&sandbox.path("ws/journal.sqlite")).unwrap(), format!("errand/{id}"));
    let set_back = || {
        let mut stored: Value = journal.setting(&name)?.unwrap();
        ["created", "deadline", "good_until"]
            .iter()
            .for_each(|key| stored[key] = json!("2999-01-01T00:00:00Z"));
        journal.set_setting(&name, &stored)
    };
    journal.transaction(set_back).unwrap();
    gateway.expect_end(id, "failed", "DEADLINE_EXCEEDED");
}

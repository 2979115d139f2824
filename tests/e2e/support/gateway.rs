use std::net::SocketAddr;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::http::{self, Message};
use super::{Process, Ran, Sandbox, platforms, signal, wait_for};

pub const TOKEN: &str = "a-token-of-the-tests-7c1e";

/// `phy-console gateway` on the workspace `ws`, on a port of its own.
pub struct Gateway {
    pub process: Process,
    pub address: SocketAddr,
}

impl Gateway {
    pub fn spawn(sandbox: &Sandbox, options: &str, token: Option<&str>) -> Process {
        let line = format!("gateway --workspace ws {options}");
        let variables = platforms::SECRETS.into_iter().chain(token.map(|token| ("PHY_CONSOLE_TOKEN", token)));
        let arguments: Vec<&str> = line.split_whitespace().collect();
        sandbox.spawn_program(
            env!("CARGO_BIN_EXE_phy-console").as_ref(),
            &arguments,
            &variables.collect::<Vec<_>>(),
        )
    }

    pub fn start(sandbox: &Sandbox, options: &str) -> Self {
        Self::of(Self::spawn(sandbox, &format!("--listen 0 {options}"), Some(TOKEN)))
    }

    pub fn of(mut process: Process) -> Self {
        let address = wait_for("the gateway", || {
            assert!(!process.has_ended(), "{}", process.stderr());
            process.stderr().split_once("listening on http://")?.1.split_once('\n')?.0.parse().ok()
        });
        Self { process, address }
    }

    pub fn send(&self, line: &str, headers: &str, body: Value) -> Message {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        http::send(
            self.address,
            line,
            &format!("Authorization: Bearer {TOKEN}\r\n{headers}"),
            body.as_bytes(),
        )
    }

    pub fn ask(&self, line: &str) -> Message {
        self.send(line, "", Value::Null)
    }

    pub fn invoke(&self, tool: &str, arguments: Value) -> Message {
        self.send(&format!("POST /tools/{tool}:invoke"), "", json!({"arguments": arguments}))
    }

    #[track_caller]
    pub fn begin(&self, tool: &str, arguments: Value) -> String {
        self.invoke(tool, arguments).expect(202, "")["invocation_id"].as_str().unwrap().to_owned()
    }

    /// Its result, once it has one.
    #[track_caller]
    pub fn expect_end(&self, id: &str, status: &str, text: &str) -> Value {
        let ended = wait_for("a result", || {
            Some(self.ask(&format!("GET /invocations/{id}/result")))
                .filter(|answer| answer.subject() != "202")
        });
        let result = ended.expect(200, text)["result"].take();
        assert_eq!(result["status"], status, "{result}");
        result
    }

    pub fn await_line(&self, text: &str) {
        wait_for(text, || self.process.stderr().contains(text).then_some(()));
    }

    pub fn end(self, how: Signal) -> Ran {
        signal(self.process.id(), how);
        self.process.finish()
    }
}

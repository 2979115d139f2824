use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde::Deserialize;

use super::{Process, Sandbox, wait_for};

/// A program that takes one order to a line, and answers each with one line.
pub struct Puppet {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Puppet {
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    pub fn order(&mut self, line: &str) -> String {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
        let is_answer = |line: &String| ["ok", "error", "{"].iter().any(|start| line.starts_with(start));
        let answer = self.lines.by_ref().map(Result::unwrap).find(is_answer).unwrap();
        assert!(!answer.starts_with("error"), "{answer}");
        answer
    }
}

impl Drop for Puppet {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

#[derive(Debug, Deserialize)]
pub struct Truth {
    pub seconds: f64,
    pub angles: [f64; 6],
    pub positions: [i32; 6],
    pub goals: [i32; 6],
    pub torque: [bool; 6],
    pub approaches: [[u16; 3]; 6],
    pub torque_limits: [u16; 6],
    pub goal_writes: [u64; 6],
    pub widest_steps: [i32; 6],
    pub garbled: u64,
    pub fingertip: [f64; 3],
    pub held: Option<String>,
    pub objects: std::collections::BTreeMap<String, [f64; 3]>,
}

/// `phy-console emulate so101`, with its robot file at `arm/arm.toml`.
pub struct Arm(Puppet);

impl Arm {
    /// Its camera is not calibrated, so it sees nothing.
    pub fn plug_in(sandbox: &Sandbox) -> Self {
        let arm = Self::with_sight(sandbox);
        let _ = std::fs::remove_file(sandbox.path("arm/arm.cameras.json"));
        arm
    }

    pub fn with_sight(sandbox: &Sandbox) -> Self {
        Self::in_folder(sandbox, "arm")
    }

    /// Another arm, such as a leader, whose port is `FOLDER/port`.
    pub fn in_folder(sandbox: &Sandbox, folder: &str) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_phy-console"));
        let mut arm =
            Self(Puppet::spawn(command.args(["emulate", "so101", "--dir"]).arg(sandbox.path(folder))));
        arm.order("mend");
        arm
    }

    /// With an unattended watchdog in `ws`, and the arm raised.
    pub fn served() -> (Sandbox, Self, Process) {
        let sandbox = Sandbox::new();
        let (arm, watchdog) = (Self::plug_in(&sandbox), sandbox.serve("--robot arm/arm.toml --unattended"));
        sandbox.run(r#"act --workspace ws go_to {"target": "home"}"#).expect(0, "Went to home");
        (sandbox, arm, watchdog)
    }

    pub fn order(&mut self, line: &str) {
        self.0.order(line);
    }

    /// A hand carries it to these degrees and this share of its grip, and keeps it there.
    pub fn lead(&mut self, [a, b, c, d, e]: [f64; 5], grip: f64, seconds: f64) -> Truth {
        self.order(&format!("lead {a} {b} {c} {d} {e} {grip} {seconds}"));
        self.after(seconds + 0.6)
    }

    pub fn truth(&mut self) -> Truth {
        serde_json::from_str(&self.0.order("where")).unwrap()
    }

    pub fn await_truth(&mut self, what: &str, holds: impl Fn(&Truth) -> bool) -> Truth {
        wait_for(what, || Some(self.truth()).filter(&holds))
    }

    /// How things are once this much of its own time has passed.
    pub fn after(&mut self, seconds: f64) -> Truth {
        let until = self.truth().seconds + seconds;
        self.await_truth("its time to pass", |truth| truth.seconds >= until)
    }
}

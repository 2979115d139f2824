use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use phy_workspaces::Workspace;
use phy_workspaces::action::{Action, Record};
use phy_workspaces::control::{Client, Status};
use phy_workspaces::files::queue_file::QueueFile;
use phy_workspaces::journal::Journal;
use phy_workspaces::store::Holder;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::wait_for;

/// A home and a working folder of its own, in which the real binary runs. Its workspace is `ws`.
pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The report of a replay, whose hash proves something only if the run was simulated again.
    #[track_caller]
    pub fn resimulated(&self) -> Value {
        let report = self.json();
        assert_eq!(report["simulated_again"], true, "{self:?}");
        report
    }

    #[track_caller]
    pub fn expect(&self, code: i32, text: &str) -> &Self {
        assert!(
            self.code == code && (self.stdout.contains(text) || self.stderr.contains(text)),
            "want {code} and `{text}`: {self:#?}"
        );
        self
    }
}

/// Killed when it is dropped.
pub struct Process {
    child: Child,
    output: PathBuf,
}

impl Process {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn stderr(&self) -> String {
        std::fs::read_to_string(self.output.with_extension("err")).unwrap()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn finish(mut self) -> Ran {
        let status = wait_for("the process to end", || self.child.try_wait().unwrap());
        let read = |extension| std::fs::read_to_string(self.output.with_extension(extension)).unwrap();
        Ran { code: status.code().unwrap_or(-1), stdout: read("out"), stderr: read("err") }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // In good order if it can, so that it leaves no socket behind.
        if !self.has_ended() {
            signal(self.id(), Signal::TERM);
            let _ = (0..1000).find(|_| {
                std::thread::sleep(std::time::Duration::from_millis(2));
                self.has_ended()
            });
        }
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// A watchdog that guards an arm would outlast the test by some seconds.
impl Drop for Sandbox {
    fn drop(&mut self) {
        let is_guard =
            |client: &mut Client| client.telemetry().is_ok_and(|told| !told.guarded_files.is_empty());
        if let Some(mut client) = self.client()
            && client.set_patience(Some(std::time::Duration::from_secs(1))).is_ok()
            && is_guard(&mut client)
        {
            let _ = client.call(&phy_workspaces::control::Request::Shutdown);
            while client.receive().is_ok() {}
        }
    }
}

pub fn signal(pid: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid as i32).unwrap(), signal);
}

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// As an editor saves.
    pub fn replace(&self, name: &str, content: impl AsRef<[u8]>) {
        self.write("staged", content);
        std::fs::rename(self.path("staged"), self.path(name)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }

    pub fn spawn_program(&self, program: &Path, arguments: &[&str], variables: &[(&str, &str)]) -> Process {
        let output = self.path(&phy_workspaces::text::fresh_id());
        let file = |extension| std::fs::File::create(output.with_extension(extension)).unwrap();
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(self.0.path())
            .env("HOME", self.0.path())
            .env_remove("XDG_DATA_HOME")
            .env_remove("XDG_CONFIG_HOME")
            .env(super::provider::KEY_VARIABLE, super::provider::KEY)
            .envs(variables.iter().copied());
        Process {
            child: command.stdin(Stdio::null()).stdout(file("out")).stderr(file("err")).spawn().unwrap(),
            output,
        }
    }

    /// Words are split at spaces, except in a last argument that begins with `{` or follows ` -- `.
    pub fn spawn(&self, line: &str) -> Process {
        let (words, last) =
            line.split_at(line.find('{').or(line.find(" -- ").map(|at| at + 4)).unwrap_or(line.len()));
        let arguments: Vec<&str> =
            words.split_whitespace().chain(Some(last).filter(|last| !last.is_empty())).collect();
        self.spawn_program(env!("CARGO_BIN_EXE_phy-console").as_ref(), &arguments, &[])
    }

    pub fn run(&self, line: &str) -> Ran {
        self.spawn(line).finish()
    }

    /// Starts a watchdog on `ws` and waits until it answers.
    pub fn serve(&self, options: &str) -> Process {
        let mut process = self.spawn(&format!("watchdog --workspace ws {options}"));
        let is_up = wait_for("the watchdog", || {
            self.try_status().map(|_| true).or(process.has_ended().then_some(false))
        });
        assert!(is_up, "{:?}", process.finish());
        process
    }

    pub fn workspace(&self) -> Workspace {
        Workspace::open(&self.path("ws")).unwrap()
    }

    pub fn client(&self) -> Option<Client> {
        Workspace::open(&self.path("ws"))
            .ok()?
            .sockets()
            .iter()
            .find_map(|socket| Client::connect(socket).ok())
    }

    pub fn try_status(&self) -> Option<Status> {
        self.client()?.status().ok()
    }

    pub fn await_status(&self, what: &str, holds: impl Fn(&Status) -> bool) -> Status {
        wait_for(what, || self.try_status().filter(&holds))
    }

    /// Simulates the run in `ws` again, which exits 1 unless it reaches the hash that the run reported.
    pub fn expect_replay(&self, code: i32) -> Value {
        self.run("replay ws --headless --json").expect(code, "state_hash").resimulated()
    }

    pub fn watchdog_pid(&self) -> u32 {
        Holder::read(&self.workspace().robots()[0].lease_file()).unwrap().pid
    }

    pub fn journal(&self) -> Option<Journal> {
        Journal::open_to_read(&self.path("ws/journal.sqlite")).ok()?
    }

    pub fn records(&self) -> Vec<Record> {
        self.journal().and_then(|journal| journal.actions_after(0).ok()).unwrap_or_default()
    }

    pub fn queue(&self, robot: &str, id: &str, action_type: &str, parameters: Value) {
        let parameters = parameters.as_object().unwrap().clone();
        let action =
            Action { id: id.into(), action_type: action_type.into(), parameters, ..Action::default() };
        QueueFile::of(self.workspace().robot(robot).unwrap()).append([action]).unwrap();
    }

    /// An action's status and result, once its ACTION.md shows that it has ended.
    pub fn ended(&self, robot: &str, id: &str) -> (String, String) {
        wait_for(&format!("the end of {id}"), || {
            let queue = QueueFile::of(self.workspace().robot(robot).ok()?).read().ok()?;
            let entry = queue.entries.into_iter().find(|entry| {
                entry.action.id == id && entry.status.is_some_and(|status| status.is_final())
            })?;
            Some((entry.status_word().to_owned(), entry.result().to_owned()))
        })
    }

    #[track_caller]
    pub fn expect_end(&self, robot: &str, id: &str, status: &str, text: &str) {
        let ended = self.ended(robot, id);
        assert!(
            ended.0 == status && ended.1.contains(text),
            "{id}: want {status} with `{text}`, got {ended:?}"
        );
    }
}

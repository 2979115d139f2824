//! The session runtime's own costs, each beside its floor.
#![allow(clippy::unwrap_used)]

use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::time::Instant;

use phy_workspaces::files::sessions::{self, Owner, Schedule};
use rmpv::ValueRef;
use tungstenite::{Bytes, Message, WebSocket};

const ROUNDS: usize = 7;
const STEPS: usize = 2000;
const SESSIONS: usize = 10_000;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let (began, result) = (Instant::now(), work());
    (began.elapsed().as_secs_f64() * 1e3, result)
}

/// Serves one connection after another, and returns the port.
fn server(mut serve: impl FnMut(WebSocket<TcpStream>) + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            stream.set_nodelay(true).unwrap();
            serve(tungstenite::accept(stream).unwrap());
        }
    });
    port
}

fn map<'a>(members: impl IntoIterator<Item = (&'a str, ValueRef<'a>)>) -> ValueRef<'a> {
    ValueRef::Map(members.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

fn array<'a>(dtype: &'a str, shape: &[u32], data: &'a [u8]) -> ValueRef<'a> {
    let shape = ValueRef::Array(shape.iter().map(|length| (*length).into()).collect());
    map([
        ("__ndarray__", ValueRef::Boolean(true)),
        ("dtype", dtype.into()),
        ("shape", shape),
        ("data", data.into()),
    ])
}

fn packed(value: &ValueRef<'_>) -> Bytes {
    let mut bytes = Vec::with_capacity(400_000);
    rmpv::encode::write_value_ref(&mut bytes, value).unwrap();
    bytes.into()
}

fn observation() -> ValueRef<'static> {
    static IMAGE: [u8; 224 * 224 * 3] = [7; _];
    let image = array("|u1", &[224, 224, 3], &IMAGE);
    map([("image", image.clone()), ("wrist_image", image), ("state", array("<f4", &[8], &[0; 32]))])
}

/// It answers at once, so that all of a step's time is the wire's or the runtime's.
fn target(mut socket: WebSocket<TcpStream>) {
    while let Ok(Message::Binary(request)) = socket.read() {
        let ValueRef::Map(mut members) = rmpv::decode::read_value_ref(&mut &request[..]).unwrap() else {
            return;
        };
        let mut set = |key: &str, value| {
            std::mem::replace(&mut members.iter_mut().find(|(name, _)| *name == key.into()).unwrap().1, value)
        };
        let no = || ValueRef::Boolean(false);
        let (kind, payload) = match set("type", ValueRef::Nil) {
            kind if kind == "target.observe".into() => ("target.observation".into(), observation()),
            kind => (kind, map([("success", no()), ("done", no()), ("obs", observation())])),
        };
        set("type", kind);
        set("payload", payload);
        socket.send(Message::Binary(packed(&ValueRef::Map(members)))).unwrap();
    }
}

fn write_workspace(folder: &std::path::Path, target: u16, policy: u16) {
    let write = |name: &str, yaml: String| {
        std::fs::write(folder.join(name), format!("```yaml\n{yaml}\n```\n")).unwrap()
    };
    let runtime = format!(
        "{{target_runtime: RemoteTargetProxy, target_endpoint: 'targetws://127.0.0.1:{target}', target_adapter: identity, runtime_contract_ref: c.yaml}}"
    );
    write(
        "TARGETS.md",
        format!(
            "targets: [{{id: t, target_class: remote, target_kind: simulation, supported_skillruntimes: [p], runtime: {runtime}}}]"
        ),
    );
    let actions = "shape: [T, 7], dtype: float32, normalized: false, frame: base";
    write(
        "c.yaml",
        format!(
            "{{target_id: t, target_adapter: identity, safety: {{}}, action_contract: {{id: c, accepted_representations: [r], control_hz: 20, {actions}}}}}"
        ),
    );
    let adapter = "{policy_client: openpi, policy_adapter: openpi_pi05_adapter}";
    write(
        "SKILLRUNTIME.md",
        format!(
            "skillruntimes: [{{id: p, runtime: OpenPISkillRuntime, policy: {adapter}, output_contract: {{action: {{representation: r, {actions}}}}}}}]"
        ),
    );
    let more = format!(
        "routing: {{policy_endpoint: 'openpi://127.0.0.1:{policy}'}}, execution: {{max_steps: {STEPS}}}"
    );
    write(
        "SESSIONS.md",
        format!(
            "sessions: [{{session_id: s, task_description: go, target_ref: t, skillruntime_ref: p, {more}}}]"
        ),
    );
}

/// A step is timed at the policy's server, from one observation to the next.
fn policy_step() {
    let (finished, periods) = mpsc::channel();
    let policy = server(move |mut socket| {
        let (actions, mut arrivals) =
            (packed(&map([("actions", array("<f4", &[10, 7], &[0; 280]))])), Vec::new());
        socket.send(Message::Binary(packed(&map([])))).unwrap();
        while let Ok(Message::Binary(_)) = socket.read() {
            arrivals.push(Instant::now());
            socket.send(Message::Binary(actions.clone())).unwrap();
        }
        finished
            .send(arrivals.windows(2).map(|pair| (pair[1] - pair[0]).as_secs_f64() * 1e3).collect::<Vec<_>>())
            .unwrap();
    });
    let echo = server(|mut socket| {
        while let Ok(message @ Message::Binary(_)) = socket.read() {
            socket.send(message).unwrap();
        }
    });
    let (target, bytes, mut rounds) = (server(target), packed(&observation()), Vec::new());
    for _ in 0..ROUNDS {
        let stream = TcpStream::connect(("127.0.0.1", echo)).unwrap();
        stream.set_nodelay(true).unwrap();
        let (mut socket, _) = tungstenite::client(format!("ws://127.0.0.1:{echo}"), stream).unwrap();
        let mut round_trip =
            || (socket.send(Message::Binary(bytes.clone())).unwrap(), socket.read().unwrap());
        let floor = median((0..STEPS).map(|_| timed(&mut round_trip).0).collect());
        let folder = tempfile::tempdir().unwrap();
        write_workspace(folder.path(), target, policy);
        let mut watchdog = std::process::Command::new(env!("CARGO_BIN_EXE_phy-console"));
        let ran = watchdog.args(["watchdog", "--once", "--workspace"]).arg(folder.path()).output().unwrap();
        assert!(String::from_utf8_lossy(&ran.stdout).contains("MAX_STEPS_EXCEEDED"), "{ran:?}");
        let step = median(periods.recv().unwrap());
        println!(
            "policy step {step:.3} ms, echo of {} bytes {floor:.3} ms: {:.2}x",
            bytes.len(),
            step / floor
        );
        rounds.push([step, floor, step / floor]);
    }
    let [step, floor, ratio] = [0, 1, 2].map(|at| median(rounds.iter().map(|round| round[at]).collect()));
    println!("medians: policy step {step:.3} ms, echo {floor:.3} ms, ratio {ratio:.2}");
}

/// All are pending, on 20 targets, and every other one waits for the one before it.
fn picking() {
    let entry = |number: usize| {
        let (priority, needs) = (
            ["low", "normal", "high"][number % 3],
            if number % 2 == 1 { format!("s{}", number - 1) } else { String::new() },
        );
        format!(
            "- session_id: s{number}\n  task_description: Pick up the block\n  target_ref: target://t{}\n  skillruntime_ref: skillruntime://p\n  status: pending\n  priority: {priority}\n  depends_on: [{needs}]\n",
            number % 20
        )
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        file.path(),
        format!("```yaml\nsessions:\n{}```\n", (0..SESSIONS).map(entry).collect::<String>()),
    )
    .unwrap();
    let round = |_| {
        let (bytes_ms, _) = timed(|| std::fs::read(file.path()).unwrap());
        let (read_ms, entries) = timed(|| sessions::read(file.path()).unwrap());
        let (pick_ms, picked) = timed(|| {
            let schedule = Schedule::of(&entries);
            (schedule.doomed().len(), schedule.next(|_| Owner::Asker).map(|entry| entry.id.clone()))
        });
        assert_eq!(picked, (0, Some("s2".to_owned())));
        [bytes_ms, read_ms, pick_ms]
    };
    let rounds: Vec<[f64; 3]> = (0..3 * ROUNDS).map(round).collect();
    let [bytes, read, pick] = [0, 1, 2].map(|at| median(rounds.iter().map(|round| round[at]).collect()));
    println!(
        "of {SESSIONS} sessions: picking {pick:.2} ms, reading and parsing {read:.1} ms ({:.3}x), the bare bytes {bytes:.2} ms",
        pick / read
    );
}

fn main() {
    policy_step();
    picking();
}

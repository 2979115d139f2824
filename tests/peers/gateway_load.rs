//! The real gateway under 100 clients that never rest: what it loses or doubles, its memory, and the stop's latency.
//!
//! The watchdog runs in this process, so that one clock can time both a stop and the driver's `stop`.
#![allow(clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../e2e/support/http.rs"]
mod http;
mod timed;

use std::collections::BTreeSet;
use std::io::{BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use http::Message;
use phy_sim::Scenario;
use phy_watchdog::{Ingress, Settings, Watchdog};
use phy_workspaces::Workspace;
use phy_workspaces::control::{Client, Request, Speed};
use phy_workspaces::journal::Journal;
use serde_json::json;
use timed::Timed;

const BINARY: &str = env!("CARGO_BIN_EXE_phy-console");
const CLIENTS: usize = 100;
const ROBOTS: [&str; 3] = ["dog", "humanoid", "arms"];
const BLOCKS: usize = 6;
const BLOCK: Duration = Duration::from_secs(10);
const STOPS_PER_BLOCK: usize = 50;

struct Gateway(Child, SocketAddr);

impl Gateway {
    fn start(root: &Path) -> Self {
        let (address, mut command) = (http::free_address(), Command::new(BINARY));
        command.args(["gateway", "--no-token", "--listen", &address.to_string(), "--workspace"]).arg(root);
        let child = command.env("XDG_CONFIG_HOME", root).stderr(Stdio::null()).spawn().unwrap();
        while TcpStream::connect(address).is_err() {
            std::thread::sleep(Duration::from_millis(10));
        }
        Self(child, address)
    }

    fn megabytes(&self) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap();
        let kilobytes = status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap();
        kilobytes.parse::<f64>().unwrap() * 1024.0 / 1e6
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

struct Caller(BufReader<TcpStream>);

impl Caller {
    fn connect(address: SocketAddr) -> Self {
        Self(BufReader::new(TcpStream::connect(address).unwrap()))
    }

    fn post(&mut self, path: &str, key: &str, body: &str) -> Message {
        let head = format!(
            "POST {path} HTTP/1.1\r\nHost: localhost\r\nIdempotency-Key: {key}\r\nContent-Length: {}",
            body.len()
        );
        self.0.get_mut().write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        Message::read(&mut self.0).unwrap()
    }
}

#[derive(Default)]
struct Tally {
    requests: AtomicU64,
    keys: AtomicU64,
    accepted: Mutex<BTreeSet<String>>,
}

/// Each round is a query, an action, and the same action again.
fn pester(address: SocketAddr, robot: &str, tally: &Tally, goes_on: &AtomicBool) {
    let (mut caller, body) = (Caller::connect(address), json!({"arguments": {"seconds": 0}}).to_string());
    while goes_on.load(Ordering::Relaxed) {
        caller.post(&format!("/tools/{robot}/query_state:invoke"), "none", "").expect(200, "succeeded");
        let key = tally.keys.fetch_add(1, Ordering::Relaxed).to_string();
        let answers = [(); 2].map(|()| caller.post(&format!("/tools/{robot}.wait:invoke"), &key, &body));
        tally.requests.fetch_add(3, Ordering::Relaxed);
        // It is refused while the stop is latched, or while the robot's queue is full.
        let taken = answers.iter().filter(|answer| answer.subject() != "503");
        let ids: BTreeSet<String> = taken
            .map(|answer| answer.expect(202, "")["invocation_id"].as_str().unwrap().to_owned())
            .collect();
        assert!(ids.len() <= 1, "one key gave two invocations");
        tally.accepted.lock().unwrap().extend(ids);
    }
}

fn under_load<T>(gateway: &Gateway, tally: &Tally, work: impl FnOnce() -> T) -> T {
    let (goes_on, address) = (&AtomicBool::new(true), gateway.1);
    std::thread::scope(|scope| {
        for robot in ROBOTS.into_iter().cycle().take(CLIENTS) {
            scope.spawn(move || pester(address, robot, tally, goes_on));
        }
        let result = work();
        goes_on.store(false, Ordering::Relaxed);
        result
    })
}

/// Milliseconds over a bare socket to a waiting thread, by the watchdog's socket, and by `POST /estop`.
fn time_stops(
    gateway: &Gateway,
    client: &mut Client,
    stops: &Receiver<Instant>,
    samples: &mut [Vec<f64>; 3],
) {
    let ((mut near, mut far), (arrived, arrivals)) = (UnixStream::pair().unwrap(), mpsc::channel());
    std::thread::spawn(
        move || while far.read_exact(&mut [0]).is_ok() && arrived.send(Instant::now()).is_ok() {},
    );
    let mut caller = Caller::connect(gateway.1);
    for way in [0, 1, 2].repeat(STOPS_PER_BLOCK) {
        std::thread::sleep(Duration::from_millis(50));
        stops.try_iter().for_each(drop);
        let began = Instant::now();
        match way {
            0 => near.write_all(&[0]).unwrap(),
            1 => drop(client.call(&Request::Stop { source: "the benchmark".into() }).unwrap()),
            _ => drop(caller.post("/estop", "none", "").expect(200, "confirmed")),
        }
        samples[way]
            .push((if way == 0 { &arrivals } else { stops }.recv().unwrap() - began).as_secs_f64() * 1000.0);
        while client.call(&Request::Reset).and_then(|_| client.call(&Request::Resume)).is_err() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let bare = folder.path().join("bare");
    assert!(Command::new(BINARY).arg("init").arg(&bare).stdout(Stdio::null()).status().unwrap().success());
    let idle = Gateway::start(&bare);
    std::thread::sleep(BLOCK);
    println!("idle, with no watchdog: {:.1} MB", idle.megabytes());
    drop(idle);

    let scenario = Scenario::load("ph_rainbow".as_ref()).unwrap();
    let workspace = Workspace::create(&folder.path().join("lab"), &scenario.robot_ids()).unwrap();
    let (stopped, stops) = mpsc::channel();
    let driver = Box::new(Timed::new(&scenario, stopped, Default::default()));
    let watchdog =
        Watchdog::start(&workspace, vec![driver], &Settings::new(Ingress::Open, Speed::Times(1.0))).unwrap();
    let (gateway, tally) = (Gateway::start(workspace.root()), Tally::default());
    let mut client = Client::connect(watchdog.socket().unwrap()).unwrap();

    let memory: Vec<String> = under_load(&gateway, &tally, || {
        (0..BLOCKS).map(|_| (std::thread::sleep(BLOCK), format!("{:.1}", gateway.megabytes())).1).collect()
    });
    let seconds = BLOCK.as_secs_f64() * BLOCKS as f64;
    let (requests, actions) = (tally.requests.load(Ordering::Relaxed), tally.accepted.lock().unwrap().len());
    println!(
        "{CLIENTS} clients: {:.0} requests and {:.0} actions a second",
        requests as f64 / seconds,
        actions as f64 / seconds
    );
    println!("memory every {} s: {} MB", BLOCK.as_secs(), memory.join(", "));

    let (mut quiet, mut loaded) = Default::default();
    for _ in 0..BLOCKS {
        time_stops(&gateway, &mut client, &stops, &mut quiet);
        under_load(&gateway, &tally, || time_stops(&gateway, &mut client, &stops, &mut loaded));
    }
    for (load, samples) in [("no clients", quiet), ("100 clients", loaded)] {
        for (way, mut times) in ["floor", "socket", "POST /estop"].into_iter().zip(samples) {
            times.sort_by(f64::total_cmp);
            println!(
                "{load}, {way}: median {:.2} ms, p99 {:.2} ms",
                times[times.len() / 2],
                times[times.len() * 99 / 100]
            );
        }
    }

    while client.status().unwrap().robots.iter().any(|robot| robot.pending > 0 || robot.running.is_some()) {
        std::thread::sleep(Duration::from_millis(10));
    }
    let records = Journal::open(&workspace.journal_file()).unwrap().actions_after(0).unwrap();
    let ended: BTreeSet<String> = records
        .iter()
        .filter(|record| record.outcome.status.is_final())
        .map(|record| record.action.id.clone())
        .collect();
    let accepted = tally.accepted.into_inner().unwrap();
    let (lost, doubled) =
        (accepted.difference(&ended).count(), records.len() - accepted.intersection(&ended).count());
    println!("{} actions accepted, {lost} lost, {doubled} doubled or run unacknowledged", accepted.len());
    assert_eq!((lost, doubled), (0, 0));
}

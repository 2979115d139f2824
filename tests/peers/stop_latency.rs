//! From the stop key to the driver, beside the floor of a bare pseudo-terminal → socket hop.
//!
//! The real dashboard runs in a pseudo-terminal. The watchdog runs in this process, so that one clock can
//! time both the key and the driver's `stop`. Floor and console are sampled in turn, under the same load.
//! Given a scenario's file, it tries that world with no load. Each robot whose id begins with `dog` walks.
#![allow(clippy::unwrap_used)]

mod timed;

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use phy_agent_core::Agent;
use phy_console::DirectLink;
use phy_sim::Scenario;
use phy_watchdog::{Ingress, Settings, Watchdog};
use phy_workspaces::Workspace;
use phy_workspaces::action::Action;
use phy_workspaces::control::{Client, Request, Speed, Status};
use phy_workspaces::files::queue_file::QueueFile;
use phy_workspaces::text::fresh_id;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use serde_json::{Value, json};
use timed::Timed;

const SAMPLES: usize = 300;
const AS_RELAY: &str = "PHY_BENCH_RELAY_SOCKET";

#[derive(Clone, Copy, Default)]
struct Load {
    floods_queue: bool,
    blocks_terminal: bool,
    sticks_agent: bool,
    plans_motion: bool,
    streams_pictures: bool,
}

struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keys: Box<dyn Write + Send>,
    _master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    /// Returns once the program has written something. With `is_blocked`, nothing more is ever read.
    fn open(command: CommandBuilder, is_blocked: bool) -> Self {
        let pair =
            native_pty_system().openpty(PtySize { rows: 48, cols: 160, ..PtySize::default() }).unwrap();
        let child = pair.slave.spawn_command(command).unwrap();
        let mut output = pair.master.try_clone_reader().unwrap();
        output.read_exact(&mut [0]).unwrap();
        if !is_blocked {
            std::thread::spawn(move || std::io::copy(&mut output, &mut std::io::sink()));
        }
        Self { child, keys: pair.master.take_writer().unwrap(), _master: pair.master }
    }

    fn time_key(&mut self, arrivals: &Receiver<Instant>) -> f64 {
        arrivals.try_iter().for_each(drop);
        let pressed = Instant::now();
        self.keys.write_all(b" ").unwrap();
        (arrivals.recv_timeout(Duration::from_secs(10)).unwrap() - pressed).as_secs_f64() * 1000.0
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

fn relay(socket: &Path) {
    let mut stream = UnixStream::connect(socket).unwrap();
    crossterm::terminal::enable_raw_mode().unwrap();
    println!("ready");
    let mut key = [0];
    while std::io::stdin().read_exact(&mut key).and_then(|()| stream.write_all(&key)).is_ok() {}
}

fn open_floor(folder: &Path) -> (Terminal, Receiver<Instant>) {
    let (listener, (arrived, arrivals)) =
        (UnixListener::bind(folder.join("floor")).unwrap(), mpsc::channel());
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        while stream.read_exact(&mut [0]).is_ok() && arrived.send(Instant::now()).is_ok() {}
    });
    let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
    command.env(AS_RELAY, folder.join("floor"));
    (Terminal::open(command, false), arrivals)
}

fn action(action_type: &str, parameters: Value) -> Action {
    Action {
        id: fresh_id(),
        action_type: action_type.into(),
        parameters: parameters.as_object().unwrap().clone(),
        ..Action::default()
    }
}

fn await_status(client: &mut Client, holds: impl Fn(&Status) -> bool) -> Status {
    loop {
        match client.status().unwrap() {
            status if holds(&status) => return status,
            _ => std::thread::sleep(Duration::from_millis(1)),
        }
    }
}

fn go_on(client: &mut Client) {
    while client.call(&Request::Reset).and_then(|_| client.call(&Request::Resume)).is_err() {}
}

/// The milliseconds of the floor and of the console, each sorted.
fn measure(scenario: &Path, load: Load) -> [Vec<f64>; 2] {
    let (folder, scenario) = (tempfile::tempdir().unwrap(), Scenario::load(scenario).unwrap());
    let workspace = Workspace::create(&folder.path().join("ws"), &scenario.robot_ids()).unwrap();
    let (stopped, stops) = mpsc::channel();
    let is_planning = Arc::new(AtomicBool::new(false));
    let driver = Box::new(Timed::new(&scenario, stopped, is_planning.clone()));
    let watchdog =
        Watchdog::start(&workspace, vec![driver], &Settings::new(Ingress::Open, Speed::Times(1.0))).unwrap();
    // Holding the lease keeps the console from hosting an agent of its own.
    let _lease = Agent::open(&workspace, Box::new(DirectLink::new(&watchdog))).unwrap();
    let [mut client, agent] = [(); 2].map(|()| Client::connect(watchdog.socket().unwrap()).unwrap());
    let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_phy-console"));
    command.args(["--workspace".as_ref(), workspace.root().as_os_str()]);
    command.args(["--graphics", if load.streams_pictures { "sixel" } else { "blocks" }]);
    let (mut console, (mut floor, floor_arrivals)) =
        (Terminal::open(command, load.blocks_terminal), open_floor(folder.path()));
    if load.streams_pictures {
        console.keys.write_all(b"v2z").unwrap();
    }
    for _ in 0..if load.blocks_terminal { 60 } else { 0 } {
        console.keys.write_all(b"z").unwrap();
        std::thread::sleep(Duration::from_millis(40));
    }
    let is_flooding = Arc::new(AtomicBool::new(load.floods_queue));
    let last = workspace.robot(scenario.robot_ids().last().unwrap()).unwrap();
    let (flooding, queue) = (is_flooding.clone(), QueueFile::of(last));
    let flood = std::thread::spawn(move || {
        while flooding.load(Ordering::Relaxed) {
            // Faster than one robot can take them, at one a tick.
            queue.append((0..30).map(|_| action("wait", json!({"seconds": 0})))).unwrap();
            std::thread::sleep(Duration::from_millis(100));
        }
    });

    if load.plans_motion {
        let look = action("observe", json!({})).into();
        client.call(&Request::Submit { robot: "arms".into(), action: look }).unwrap();
        // The first stop would cut it short, and the pipette would never be seen.
        await_status(&mut client, |status| status.robots.iter().any(|it| it.running.is_some()));
        await_status(&mut client, |status| status.robots.iter().all(|it| it.running.is_none()));
    }
    let (mut samples, starts) = ([Vec::new(), Vec::new()], client.status().unwrap().robots);
    let mut tries = 0;
    while samples[1].len() < SAMPLES {
        tries += 1;
        assert!(tries < 50 + 5 * samples[1].len(), "hardly any key falls under this load");
        let robots = client.status().unwrap().robots.into_iter().zip(&starts);
        // The first robot is sent last, so that all are under way once it is.
        for (robot, start) in robots.filter(|(robot, _)| robot.id.starts_with("dog")).rev() {
            let [x, y, _] = start.pose;
            let goal = json!({"x": x, "y": if robot.pose[1] > y { y - 0.4 } else { y + 0.4 }});
            client
                .call(&Request::Submit { robot: robot.id, action: action("navigate_to", goal).into() })
                .unwrap();
        }
        // The console also latches on disk, and if that came after the reset, the stop is latched again.
        if await_status(&mut client, |status| status.robots[0].moving || status.estop).estop {
            go_on(&mut client);
            continue;
        }
        if load.sticks_agent {
            // It takes its turn and never answers, as a model that hangs would.
            agent.send(&Request::Attach).unwrap();
        }
        if load.streams_pictures {
            // An orbit key, so that a new picture is being painted.
            console.keys.write_all(b"l").unwrap();
        }
        // Keys fall at all phases of the control tick.
        let gap = Duration::from_micros(10_000 + samples[1].len() as u64 * 1237 % 4000);
        std::thread::sleep(gap);
        if load.plans_motion {
            let pick = action("pick", json!({"object": "pipette"})).into();
            client.call(&Request::Submit { robot: "arms".into(), action: pick }).unwrap();
            let given_up = Instant::now() + Duration::from_millis(200);
            while !is_planning.load(Ordering::SeqCst) && Instant::now() < given_up {
                std::thread::sleep(Duration::from_micros(50));
            }
        }
        let floor_ms = floor.time_key(&floor_arrivals);
        std::thread::sleep(if load.plans_motion { Duration::ZERO } else { gap });
        // Only a key that falls while time is held for a plan or a look counts.
        let counts = is_planning.load(Ordering::SeqCst) || !load.plans_motion;
        let console_ms = console.time_key(&stops);
        if counts {
            samples[0].push(floor_ms);
            samples[1].push(console_ms);
        }
        await_status(&mut client, |status| status.stop.as_ref().is_some_and(|stop| stop.confirmed));
        agent.send(&Request::Detach).unwrap();
        std::thread::sleep(Duration::from_millis(15));
        go_on(&mut client);
    }
    is_flooding.store(false, Ordering::Relaxed);
    flood.join().unwrap();
    samples.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    samples
}

fn main() {
    if let Some(socket) = std::env::var_os(AS_RELAY) {
        return relay(socket.as_ref());
    }
    let none = Load::default();
    let loads = [
        ("no load", none),
        ("flooded queue", Load { floods_queue: true, ..none }),
        ("blocked terminal", Load { blocks_terminal: true, ..none }),
        ("stuck agent", Load { sticks_agent: true, ..none }),
        ("all three loads", Load { floods_queue: true, blocks_terminal: true, sticks_agent: true, ..none }),
        ("path search or look", Load { plans_motion: true, ..none }),
        ("pictures streaming", Load { streams_pictures: true, ..none }),
    ];
    println!("load\tfloor, median\tfloor, p99\tkey to driver, median\tkey to driver, p99 (ms)");
    let world = std::env::args().nth(1).filter(|argument| !argument.starts_with('-'));
    for (name, load) in loads.into_iter().take(if world.is_some() { 1 } else { loads.len() }) {
        let samples = measure(world.as_deref().unwrap_or("ph_rainbow").as_ref(), load);
        let ranked = samples
            .map(|times| [50, 99].map(|rank| format!("{:.3}", times[(SAMPLES * rank).div_ceil(100) - 1])));
        println!("{name}\t{}", ranked.as_flattened().join("\t"));
    }
}

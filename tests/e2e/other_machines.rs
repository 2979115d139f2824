//! Robots behind a Forge gateway, and behind a node. `tests/interop` has the node on the real Dora.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use phy_drivers::node::{self, Wire};
use phy_watchdog::{Driver, RobotState};
use phy_workspaces::action::{Outcome, Status};
use phy_workspaces::geometry::Pose;
use phy_workspaces::profile::{Command, ParameterKind, Profile};
use rustix::process::Signal;
use serde_json::json;

use crate::support::{Arm, Fake, Gateway, Pty, Rig, Sandbox, http, signal, wait_for, wait_until};

const TOOLS: &str = "[[tools]]\nid = \"dog.navigate_to\"\nparameters = { x = [-3, 3], y = [-2, 2] }\n";

fn forge_robot(address: std::net::SocketAddr, more: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "far.toml",
        format!("format = 1\nid = \"far\"\ndriver = \"forge\"\nurl = \"http://{address}\"\n{more}"),
    );
    sandbox
}

#[test]
fn a_forge_gateway_is_driven_and_stopped_as_a_robot() {
    let there = Sandbox::new();
    let gateway =
        Gateway::of(Gateway::spawn(&there, "--listen 0 --no-token --sim ph_rainbow --speed 2", None));
    forge_robot(gateway.address, &TOOLS.replace("navigate_to", "fly"))
        .run("check far.toml")
        .expect(1, "answers 404");
    forge_robot(gateway.address, &TOOLS.replace("navigate_to", "query_state"))
        .run("check far.toml")
        .expect(1, "neither an Action");
    let here = forge_robot(gateway.address, TOOLS);
    here.run("check far.toml").expect(0, "answers");
    let _watchdog = here.serve("--robot far.toml --unattended");
    assert_eq!(here.client().unwrap().telemetry().unwrap().slowest_stop, Some(("far".to_owned(), None)));
    here.run(r#"act --workspace ws navigate_to {"x": 3.5, "y": 0}"#).expect(1, "outside the range");
    assert_eq!(there.records(), []);
    here.run(r#"act --workspace ws navigate_to {"x": 1, "y": -1.5}"#)
        .expect(0, "Its gateway reports success");

    let walk = here.spawn(r#"act --workspace ws navigate_to {"x": -3, "y": -1.5}"#);
    there.await_status("the walk", |status| status.robots[0].moving);
    here.run("estop --workspace ws").expect(0, "confirmed by far");
    assert!(
        !there.try_status().unwrap().robots[0].moving
            && there.records()[1].outcome.status == Status::Cancelled
    );
    walk.finish().expect(3, "Interrupted by the e-stop");
}

/// Our own gateway cannot be made to do these.
#[test]
fn a_forge_outcome_that_is_unknown_latches_and_is_never_asked_for_again() {
    for (is_reply_lost, cause) in [(true, "cannot be told to stop"), (false, "deadline exceeded")] {
        let (invokes, cancels) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
        let (own_invokes, own_cancels) = (Arc::clone(&invokes), Arc::clone(&cancels));
        let is_over = Arc::new(AtomicBool::new(false));
        let own_is_over = Arc::clone(&is_over);
        let address = http::serve(move |request| {
            let data = match request.subject() {
                "/tools/dog.navigate_to" => json!({"semantics": "action"}),
                "/invocations/i1" if own_is_over.load(Ordering::SeqCst) => json!({"phase": "cancelled"}),
                "/invocations/i1" => {
                    json!({"phase": "unknown", "occupies_concurrency": true, "error": {"message": "deadline exceeded"}})
                }
                "/invocations/i1/cancel" => json!(own_cancels.fetch_add(1, Ordering::SeqCst)),
                _ => {
                    (
                        own_invokes.fetch_add(1, Ordering::SeqCst),
                        Some(json!({"invocation_id": "i1"})).filter(|_| !is_reply_lost),
                    )
                        .1?
                }
            };
            Some((200, String::new(), json!({"ok": true, "data": data})))
        });
        let here = forge_robot(address, TOOLS);
        let _watchdog = here.serve("--robot far.toml --unattended");
        here.run(r#"act --workspace ws navigate_to {"x": 1, "y": 1}"#)
            .expect(1, "unknown: ")
            .expect(1, cause);
        assert!(!here.try_status().unwrap().stop.unwrap().confirmed);
        here.run("reset --workspace ws").expect(1, "the cause is still there");
        wait_until("a cancel", || is_reply_lost || cancels.load(Ordering::SeqCst) > 0);
        assert_eq!(invokes.load(Ordering::SeqCst), 1);
        is_over.store(true, Ordering::SeqCst);
    }
}

/// A gateway whose invocations run until they are cancelled.
#[derive(Default)]
struct Endless {
    invokes: usize,
    is_running: bool,
    holds_its_answer: bool,
    cancels_to_lose: usize,
}

fn endless_robot(tools: &str) -> (Sandbox, Arc<Mutex<Endless>>) {
    let gateway = Arc::<Mutex<Endless>>::default();
    let own = Arc::clone(&gateway);
    let address = http::serve(move |request| {
        let mut state = own.lock().unwrap();
        let data = match request.subject() {
            "/invocations/i1" => json!({"phase": if state.is_running { "running" } else { "cancelled" }}),
            "/invocations/i1/cancel" => {
                state.is_running &= state.cancels_to_lose > 0;
                state.cancels_to_lose = state.cancels_to_lose.saturating_sub(1);
                json!({})
            }
            path if path.ends_with(":invoke") => {
                (state.invokes, state.is_running) = (state.invokes + 1, true);
                drop(state);
                wait_until("leave to answer", || !own.lock().unwrap().holds_its_answer);
                json!({"invocation_id": "i1"})
            }
            _ => json!({"semantics": "action"}),
        };
        Some((200, String::new(), json!({"ok": true, "data": data})))
    });
    (forge_robot(address, tools), gateway)
}

const WALK: &str = r#"act --workspace ws navigate_to {"x": 1, "y": 1}"#;

/// The newest one, by its log.
pub fn standby_pid(sandbox: &Sandbox) -> u32 {
    sandbox
        .read("ws/logs/standby.log")
        .rsplit("process=")
        .next()
        .unwrap()
        .lines()
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

pub fn await_end_of(pid: u32) {
    let process = rustix::process::Pid::from_raw(pid as i32).unwrap();
    // Where nothing reaps orphans, one that has ended is still listed.
    let is_zombie =
        || std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    wait_until("the process to end", || rustix::process::test_kill_process(process).is_err() || is_zombie());
}

#[test]
fn the_invocation_of_a_killed_watchdog_is_cancelled_even_if_its_id_was_not_known_yet() {
    for holds_its_answer in [false, true] {
        let (here, gateway) = endless_robot(TOOLS);
        *gateway.lock().unwrap() = Endless { holds_its_answer, cancels_to_lose: 2, ..Endless::default() };
        let (watchdog, _walk) = (here.serve("--robot far.toml --unattended"), here.spawn(WALK));
        wait_until("the invocation", || gateway.lock().unwrap().is_running);
        let standby = standby_pid(&here);
        [Signal::HUP, Signal::INT, Signal::TERM].into_iter().for_each(|ending| signal(standby, ending));
        signal(watchdog.id(), Signal::KILL);
        watchdog.finish();
        gateway.lock().unwrap().holds_its_answer = false;
        await_end_of(standby);
        let gateway = gateway.lock().unwrap();
        assert!(!gateway.is_running && gateway.invokes == 1);
    }
}

#[test]
fn a_frozen_watchdog_or_a_lost_standby_cancels_the_invocation_and_latches_the_stop() {
    let (here, gateway) = endless_robot(TOOLS);
    let watchdog = here.serve("--robot far.toml --unattended");
    for (is_frozen, cause) in [(true, "the watchdog froze"), (false, "standby process")] {
        let _walk = here.spawn(WALK);
        wait_until("the invocation", || gateway.lock().unwrap().is_running);
        match is_frozen {
            true => signal(watchdog.id(), Signal::STOP),
            false => {
                // By then the watchdog has the invocation's id.
                let seen = here.try_status().unwrap().tick;
                here.await_status("some ticks", |status| status.tick > seen + 25);
                signal(standby_pid(&here), Signal::KILL)
            }
        }
        wait_until("the cancel", || !gateway.lock().unwrap().is_running);
        signal(watchdog.id(), Signal::CONT);
        let stop = here.await_status("the latch", |status| status.estop).stop.unwrap();
        assert!(stop.source.contains(cause), "{stop:?}");
        wait_until("a new standby", || here.run("reset --workspace ws").code == 0);
        here.run("resume --workspace ws").expect(0, "resumed");
    }
    let standby = standby_pid(&here);
    drop(watchdog);
    await_end_of(standby);
}

#[test]
fn at_reduced_speed_a_forge_tool_runs_only_at_a_stated_low_speed_and_outlives_no_process_group() {
    let (here, gateway) = endless_robot(&TOOLS.replace("x = ", "vx = [-1, 1], x = "));
    let mut pty = Pty::open(&here, "--robot far.toml --workspace ws");
    pty.see("reduced speed");
    pty.press("p");
    pty.see("○ IDLE");
    for (parameters, refusal) in [(r#"{"x": 1}"#, "is unknown"), (r#"{"vx": -0.3}"#, "0.30 m/s is over")] {
        let walk = here.spawn(&format!("act --workspace ws navigate_to {parameters}"));
        pty.see("not rehearsed: only its server knows");
        pty.see(refusal);
        pty.press("y");
        walk.finish().expect(1, refusal);
    }
    assert_eq!(gateway.lock().unwrap().invokes, 0);
    let _walk = here.spawn(r#"act --workspace ws navigate_to {"vx": 0.2}"#);
    pty.see("APPROVE?  far navigate_to vx=0.2");
    pty.press("y");
    wait_until("the invocation", || gateway.lock().unwrap().is_running);
    let group = rustix::process::Pid::from_raw(here.watchdog_pid() as i32).unwrap();
    rustix::process::kill_process_group(group, Signal::KILL).unwrap();
    await_end_of(standby_pid(&here));
    assert!(!gateway.lock().unwrap().is_running);
}

/// One direction of a link. While it is held, what is sent waits, as in a congested network.
#[derive(Default)]
struct Strand {
    is_held: AtomicBool,
    waiting: Mutex<Vec<String>>,
}

/// A node with a fake robot, and the driver that reaches it.
struct Pair {
    proxy: Box<dyn Driver>,
    rig: Rig,
    /// Orders, and reports.
    strands: [Arc<Strand>; 2],
}

impl Pair {
    fn new() -> Self {
        let ([near, near_side], [far, far_side], rig) = (Wire::pair(), Wire::pair(), Rig::default());
        let strands =
            [(near_side.received, far_side.sent), (far_side.received, near_side.sent)].map(|(from, to)| {
                let strand = Arc::<Strand>::default();
                let own = Arc::clone(&strand);
                std::thread::spawn(move || {
                    for text in from {
                        let mut waiting = own.waiting.lock().unwrap();
                        waiting.push(text);
                        if !own.is_held.load(Ordering::SeqCst) {
                            // Twice, since a link may repeat.
                            waiting
                                .drain(..)
                                .flat_map(|text| [text.clone(), text])
                                .for_each(|text| _ = to.send(text));
                        }
                    }
                });
                strand
            });
        let mut fake = Fake::new("far", &rig);
        fake.limits.base_speed_m_s = Some(0.5);
        std::thread::spawn(move || {
            node::host(Box::new(fake), far, || true, &|_| {}, std::sync::mpsc::channel().0)
        });
        Self { proxy: Box::new(node::reach(near, Duration::from_secs(60)).unwrap()), rig, strands }
    }

    fn command(profile: &Profile, seconds: f64) -> Command {
        profile
            .admit(
                "move",
                json!({"seconds": seconds}).as_object().unwrap(),
                Pose::default(),
                &Default::default(),
            )
            .unwrap()
    }

    fn begin(&mut self, seconds: f64) {
        assert_eq!(self.proxy.start(0, &Self::command(&self.proxy.profiles()[0], seconds)), None);
    }

    /// Ticks as a watchdog would, but never answers a fault with a stop.
    fn tick_until<T>(
        &mut self,
        what: &str,
        mut probe: impl FnMut(Result<Option<Outcome>, String>, &RobotState) -> Option<T>,
    ) -> T {
        wait_for(what, || {
            std::thread::sleep(Duration::from_millis(8));
            let ticked = self.proxy.tick().map(|mut ended| ended.pop().map(|(_, outcome)| outcome));
            probe(ticked.map_err(|fault| fault.0), self.proxy.state(0))
        })
    }

    fn ending(&mut self) -> Outcome {
        self.tick_until("an ending", |ticked, _| ticked.ok()?)
    }
}

#[test]
fn a_node_runs_each_command_once_and_holds_its_own_limits() {
    let mut pair = Pair::new();
    pair.begin(0.1);
    assert_eq!(pair.ending().status, Status::Completed);

    let mut forged = pair.proxy.profiles().remove(0);
    forged.actions.last_mut().unwrap().parameters[0].kind = ParameterKind::Number { min: -9.0, max: 9.0 };
    pair.proxy.start(0, &Pair::command(&forged, -1.0));
    assert!(pair.ending().result.starts_with("Refused by its node: `seconds` is -1"));

    pair.rig.with(|levers| levers.distort = Some(|state| state.velocity.x = 0.9));
    pair.begin(600.0);
    assert!(pair.ending().result.contains("Protective stop: its speed is 0.90 m/s, over 0.5"));
    assert!(pair.proxy.state(0).alarm.is_some() && pair.rig.with(|levers| levers.starts) == 2);
    pair.proxy.stop(0);
    assert!(pair.proxy.state(0).is_moving, "until the node has confirmed it");
    pair.tick_until("the confirmation", |_, state| (!state.is_moving && state.alarm.is_none()).then_some(()));
}

#[test]
fn a_link_that_fails_in_either_direction_stops_the_robot_and_is_a_fault() {
    for direction in 0..2 {
        let mut pair = Pair::new();
        pair.begin(600.0);
        pair.tick_until("the motion", |_, state| state.is_moving.then_some(()));
        let (rig, stops) = (pair.rig.clone(), pair.rig.with(|levers| levers.stops));
        pair.strands[direction].is_held.store(true, Ordering::SeqCst);
        // The node may notice first, and then its report of the ending still gets through.
        let mut ending = None;
        let fault = pair.tick_until("both ends to notice", |ticked, _| {
            ending = ending.take().or(ticked.clone().ok().flatten());
            ticked.err().filter(|_| rig.with(|levers| levers.stops) > stops)
        });
        assert!(fault.contains("the node of far is cut off"), "{fault}");
        pair.strands[direction].is_held.store(false, Ordering::SeqCst);
        let ending = ending.unwrap_or_else(|| pair.ending());
        assert!(ending.result.contains("the watchdog has fallen silent"), "{ending:?}");
        assert_eq!(rig.with(|levers| levers.starts), 1);
    }
}

#[test]
fn the_wait_for_a_fleets_other_drivers_is_no_fault() {
    let mut pair = Pair::new();
    let stops = pair.rig.with(|levers| levers.stops);
    wait_until("the node to miss us", || pair.rig.with(|levers| levers.stops) > stops);
    assert_eq!(pair.proxy.tick().map_err(|fault| fault.0), Ok(Vec::new()));
}

#[test]
fn a_command_that_was_held_up_is_never_started() {
    let mut pair = Pair::new();
    pair.strands[0].is_held.store(true, Ordering::SeqCst);
    pair.begin(600.0);
    let stops = pair.rig.with(|levers| levers.stops);
    let rig = pair.rig.clone();
    // The node goes on reporting, so what is sent now would be fresh if it came at once.
    pair.tick_until("the fault", |ticked, _| ticked.err());
    pair.proxy.stop(0);
    pair.tick_until("the node to notice", |_, _| (rig.with(|levers| levers.stops) > stops).then_some(()));
    pair.strands[0].is_held.store(false, Ordering::SeqCst);
    pair.tick_until("the link", |ticked, state| ticked.ok().filter(|_| !state.is_moving));
    assert_eq!(rig.with(|levers| levers.starts), 0);
}

#[test]
fn a_node_hands_over_what_its_arm_learns_and_lets_it_go_if_it_overheats_with_no_watchdog() {
    let (sandbox, mut arm, watchdog) = Arm::served();
    signal(watchdog.id(), Signal::KILL);
    watchdog.finish();
    let driver = crate::conformance::open_robot(&sandbox, "arm/arm.toml").unwrap();
    let ([near, far], (snapshots, kept)) = (Wire::pair(), std::sync::mpsc::channel());
    let (stays, _held_open) = (Arc::new(AtomicBool::new(true)), near.sent.clone());
    let own = Arc::clone(&stays);
    let node = std::thread::spawn(move || {
        node::host(driver, far, || own.load(Ordering::SeqCst), &|_| {}, snapshots)
    });
    let mut proxy = node::reach(near, Duration::from_secs(60)).unwrap();
    let teaching = phy_workspaces::control::Tending::Teach("lookout pose".parse().unwrap());
    wait_until("the teaching", || proxy.tend(0, &teaching).is_ok());
    assert!(kept.iter().next().unwrap().contains("lookout"));
    drop(proxy);
    assert_eq!(arm.after(1.0).torque, [true; 6]);
    arm.order("heat gripper 65");
    arm.await_truth("the torque to go off", |truth| truth.torque == [false; 6]);
    stays.store(false, Ordering::SeqCst);
    assert!(!node.join().unwrap());
}

#[test]
fn without_the_feature_the_error_says_how_to_get_it() {
    let sandbox = Sandbox::new();
    sandbox.run("init lab --robot dora").expect(0, "dora.toml");
    if !cfg!(feature = "dora") {
        sandbox.run("check lab/dora.toml").expect(2, "--features dora");
        sandbox.run("node --robot lab/dora.toml").expect(1, "--features dora");
    }
}

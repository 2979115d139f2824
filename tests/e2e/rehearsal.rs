//! Motions are tried in a twin of the believed scene, and what would do harm there is refused.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use phy_sim::{Simulator, Twin};
use phy_watchdog::{Driver, Ingress, Intent, Proposal, Rehearser, Settings};
use phy_workspaces::action::Status;
use phy_workspaces::control::{Harm, Injection, Prospect, Rehearsal, Request, Speed};
use phy_workspaces::files::environment::Environment;
use phy_workspaces::geometry::{Point, round};
use serde_json::{Value, json};

use crate::support::{Arm, Fake, Inside, Process, Pty, Rig, Sandbox, scenario, wait_until};

#[path = "../peers/trial/mod.rs"]
mod trial;

const BENCH: &str = r#"format = 1
name = "bench"
instruction = "Lift the flask."
robots = [{ id = "arms", model = "dual_arm", pose = [0.0, 0.0, 0.0] }]
goals = [{ id = "lifted", kind = "held", object = "flask", robot = "arms" }]

[[objects]]
id = "bench"
kind = "table"
pose = [0.7, 0.0, 0.0]
size = [0.7, 1.2, 0.9]

[[objects]]
id = "flask"
kind = "bottle"
on = "bench"
at = [-0.1, 0.2]
contents = {}
volume_ml = 100

[[objects]]
id = "coaster"
kind = "puck"
on = "bench"
at = [-0.1, 0.35]
"#;
/// The palm comes down on the flask.
const ONTO_THE_FLASK: &str = r#"{"x": 0.67, "y": 0.2, "z": 0.96}"#;

/// Nothing is in the way, so the path search has no objection. But the flask cannot stand there. That edge is no wider
/// than the camera's noise, so it is counted from where the coaster is believed.
fn onto_the_coasters_edge(sandbox: &Sandbox) -> Value {
    let scene = Environment::parse(&sandbox.read("ws/ENVIRONMENT.md")).unwrap().scene();
    let Point { x, y, .. } = scene.node("coaster").unwrap().center;
    json!({"object": "flask", "x": round(x + 0.0138, 4), "y": round(y + 0.0186, 4), "z": 1.02})
}

fn holding_the_flask(flags: &str) -> (Sandbox, Process) {
    let sandbox = Sandbox::new();
    sandbox.write("bench.toml", BENCH);
    let watchdog = sandbox.serve(&format!("--sim bench.toml --speed max {flags}"));
    sandbox.run("act --workspace ws observe").expect(0, "Looked around");
    sandbox.run(r#"act --workspace ws pick {"object": "flask"}"#).expect(0, "Picked up flask");
    (sandbox, watchdog)
}

fn proposal(simulator: &Simulator, action_type: &str, parameters: &Value) -> Proposal {
    let (profile, pose) = (simulator.profiles().remove(0), simulator.state(0).pose);
    let command = profile.admit(action_type, parameters.as_object().unwrap(), pose, &simulator.scene());
    Proposal::of(simulator, 0, &command.unwrap())
}

fn rehearsing(rehearser: Arc<dyn Rehearser>) -> Settings {
    let mut settings = Settings::new(Ingress::InProcess, Speed::Max);
    (settings.rehearser, settings.refuses_harm) = (Some(rehearser), true);
    settings
}

#[test]
fn the_twin_knows_only_what_has_been_seen() {
    let bench = scenario(BENCH);
    let (mut simulator, twin) = (Simulator::new(&bench, 1), Twin::for_robots_of(&bench));
    let onto = serde_json::from_str(ONTO_THE_FLASK).unwrap();
    let rehearse = |simulator: &Simulator| twin.rehearse(&proposal(simulator, "move_to", &onto), &|| false);
    assert_eq!(rehearse(&simulator).prospect, Prospect::Clear, "nobody has seen the flask");

    simulator.observe(0, &proposal(&simulator, "observe", &json!({})).command);
    let (truth, seen) = (simulator.snapshot(), rehearse(&simulator));
    assert_eq!(seen.prospect, Prospect::Futile { why: "it would touch flask".into() });
    assert_eq!(simulator.snapshot(), truth, "a rehearsal changes nothing");

    simulator.inject(&Injection::Nudge { object: "flask".into() }).unwrap();
    assert_eq!(rehearse(&simulator), seen, "nobody has seen it move");
}

#[test]
fn a_refusal_moves_nothing_and_becomes_a_lesson() {
    let (sandbox, _watchdog) = holding_the_flask("--rehearse");
    sandbox
        .run(&format!("act --workspace ws place {}", onto_the_coasters_edge(&sandbox)))
        .expect(1, "Refused: in rehearsal it");
    assert!(!sandbox.records().last().unwrap().was_claimed);
    let lessons = sandbox.read("ws/LESSONS.md");
    assert!(lessons.matches("in rehearsal").count() == 1 && lessons.contains("flask"), "{lessons}");
    sandbox
        .run(r#"act --workspace ws place {"object": "flask", "x": 0.6, "y": 0.2, "z": 0.97}"#)
        .expect(0, "Put flask down");
}

#[test]
fn the_rainbow_ends_the_same_with_rehearsal_as_without() {
    let play =
        |flag| Sandbox::new().run(&format!("--sim ph_rainbow --json {flag}")).expect(0, "success").json();
    assert_eq!(play("--rehearse")["state_hash"], play("")["state_hash"]);
}

#[test]
fn an_operator_is_warned_and_may_still_accept() {
    let (sandbox, _watchdog) = holding_the_flask("");
    let mut pty = Pty::open(&sandbox, "--workspace ws --approve");
    pty.see("IDLE");
    sandbox.queue("arms", "a1", "place", onto_the_coasters_edge(&sandbox));
    pty.see("WARNING!  in rehearsal it");
    pty.press("y");
    sandbox.ended("arms", "a1");
    assert!(sandbox.records().last().unwrap().was_claimed);
}

/// It calls a motion harmless, but only once it has been called off and then let go.
#[derive(Debug, Default)]
struct Stuck {
    has_begun: AtomicBool,
    may_end: AtomicBool,
}

impl Rehearser for Stuck {
    fn rehearse(&self, _: &Proposal, is_called_off: &dyn Fn() -> bool) -> Rehearsal {
        self.has_begun.store(true, Ordering::SeqCst);
        wait_until("the end of the rehearsal", || is_called_off() && self.may_end.load(Ordering::SeqCst));
        Rehearsal::new(Prospect::Clear, Vec::new())
    }
}

#[test]
fn a_stop_does_not_wait_for_a_rehearsal_and_its_motion_never_starts() {
    let (stuck, simulator) =
        (Arc::new(Stuck::default()), Simulator::new(&scenario(crate::support::RAINBOW), 1));
    let inside = Inside::with_settings(vec![Box::new(simulator)], &rehearsing(stuck.clone()));
    inside.submit("dog", "a1", "navigate_to", json!({"x": 1.0, "y": -1.8}));
    wait_until("the rehearsal", || stuck.has_begun.load(Ordering::SeqCst));
    inside.call(Request::Stop { source: "the test".into() }).unwrap();
    inside.await_status("a standstill", |status| status.stop.as_ref().is_some_and(|stop| stop.confirmed));
    stuck.may_end.store(true, Ordering::SeqCst);
    assert_eq!(inside.outcome("dog", "a1").status, Status::Cancelled);
    assert!(!inside.journal.action("dog", "a1").unwrap().unwrap().was_claimed);
}

#[test]
fn what_cannot_be_rehearsed_says_so() {
    let robot = Box::new(Fake::new("cart", &Rig::default()));
    let inside = Inside::with_settings(vec![robot], &rehearsing(Arc::new(Twin::default())));
    inside.submit("cart", "a1", "move", json!({"seconds": 0.1}));
    let outcome = inside.outcome("cart", "a1");
    assert!(outcome.result.contains("(not rehearsed: the driver"), "{outcome:?}");
}

#[test]
fn a_disc_stands_in_for_a_base_that_the_twin_has_no_model_of() {
    let simulator = Simulator::new(&scenario(crate::support::RAINBOW), 1);
    let mut proposal = proposal(&simulator, "navigate_to", &json!({"x": 0.0, "y": -1.0}));
    let drive_to = |proposal: &mut Proposal, x, y| {
        proposal.intent = Intent::Drive(vec![simulator.state(0).pose.point(), Point::new(x, y, 0.0)]);
        Twin::default().rehearse(proposal, &|| false).prospect
    };
    assert_eq!(drive_to(&mut proposal, 0.0, -1.0), Prospect::Clear);
    let hit = drive_to(&mut proposal, -1.0, 1.5);
    assert!(
        matches!(&hit, Prospect::Harmful { harm: Harm::Collide, object, .. } if object == "island"),
        "{hit}"
    );
    proposal.scene = Default::default();
    assert!(matches!(drive_to(&mut proposal, -1.0, 1.5), Prospect::Unrehearsed { .. }));
}

#[test]
fn a_real_arm_is_kept_from_dropping_its_load_and_from_setting_it_on_a_rim() {
    let sandbox = Sandbox::new();
    let (mut arm, watchdog) = (Arm::plug_in(&sandbox), sandbox.serve("--robot arm/arm.toml --unattended"));
    let act = |words: &str| sandbox.run(&format!("act --workspace ws {words}"));
    act(r#"pick {"object": "cube"}"#).expect(0, "Picked up");
    let writes = arm.truth().goal_writes;
    act(r#"gripper {"percent": 100}"#).expect(1, "in rehearsal it drops cube");
    act(r#"place {"object": "cube", "x": 0.22, "y": -0.04, "z": 0.0125}"#).expect(1, "bowl is in the way");
    assert_eq!(arm.truth().goal_writes, writes);
    act(r#"place {"object": "cube", "x": 0.22, "y": -0.1, "z": 0.0165}"#).expect(0, "Put cube down");
    act(r#"go_to {"target": "home"}"#).expect(0, "Went to home");
    act(r#"pick {"object": "cube"}"#).expect(0, "Picked up");
    crate::support::signal(watchdog.id(), rustix::process::Signal::KILL);
    watchdog.finish();
    let _watchdog = sandbox.serve("--robot arm/arm.toml --unattended --no-rehearse");
    act(r#"gripper {"percent": 100}"#).expect(0, "");
}

/// A small part of the trial in `tests/peers`, with the looser bounds that so few cases allow.
#[test]
fn most_harm_is_refused_and_little_else() {
    let (harmful, harmless): (Vec<_>, Vec<_>) =
        (0..12).flat_map(trial::room).partition(|case| case.harm.is_some());
    let wrong: Vec<String> = (harmful.iter().filter(|case| !case.is_refused()))
        .chain(harmless.iter().filter(|case| case.is_refused()))
        .map(ToString::to_string)
        .collect();
    assert!(
        harmful.len() >= 8 && harmless.len() >= 50 && wrong.len() <= 3,
        "{} harmful: {wrong:#?}",
        harmful.len()
    );
}

//! A leader arm, which is an emulator: with an emulated follower, and with a simulated one.

use phy_workspaces::control::{Client, Leading, LeadingPhase, LinkError, Request, Steer};
use phy_workspaces::files::sessions::{self, Session, Stage};
use phy_workspaces::so101;
use phy_workspaces::spatial::Vec3;
use serde_json::json;

use crate::support::wire::{StandIn, floats};
use crate::support::{Arm, Process, Pty, Sandbox, fenced, session, wait_for, wait_until};

/// The practice arm's `home`, in degrees.
const HOME: [f64; 5] = [0.0, -34.4, 22.9, 74.5, 0.0];
const DESK: &str = r#"format = 1
name = "desk"
instruction = "Tidy the desk."
seed = 1
perception = "ideal"
room = { size = [3.0, 3.0] }
robots = [{ id = "arm", model = "so101", pose = [-0.2, 0.0, 0.0], mount_m = 0.75 }]
objects = [
    { id = "desk", kind = "table", pose = [0.0, 0.0, 0.0], size = [0.6, 0.9, 0.75] },
    { id = "bowl", kind = "bowl", size = [0.15, 0.15, 0.03], on = "desk", at = [-0.03, 0.15] },
    { id = "cube", kind = "item", shape = "box", size = [0.025, 0.025, 0.025], on = "desk", at = [0.04, 0.0] },
]
goals = [{ id = "tidy", kind = "in", object = "cube", container = "bowl" }]
"#;
const IDLE: &str = "skillruntimes:\n- {id: idle, runtime: OpenPISkillRuntime, policy: {policy_client: openpi, policy_adapter: openpi_adapter}, \
    output_contract: {action: {representation: delta_eef_position_gripper, shape: [T, 4]}}}";

struct Bench {
    leader: Arm,
    operator: Client,
    _watchdog: Process,
    sandbox: Sandbox,
}

impl Bench {
    fn serve(sandbox: Sandbox, options: &str) -> Self {
        let leader = Arm::in_folder(&sandbox, "leader");
        let watchdog = sandbox.serve(&format!("{options} --leader leader/port"));
        Self { leader, operator: sandbox.client().unwrap(), _watchdog: watchdog, sandbox }
    }

    fn simulated() -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("desk.toml", DESK);
        Self::serve(sandbox, "--sim desk.toml --speed 4")
    }

    fn steer(&mut self, steer: &Steer) -> Result<(), LinkError> {
        self.operator.steer(steer).and_then(|()| self.operator.receive()).map(drop)
    }

    fn ask_to_lead(&mut self, words: Option<&str>) -> Result<(), LinkError> {
        self.await_leader("a reading", |leader| leader.trouble.is_none());
        self.steer(&Steer::Lead { robot: "arm".to_owned(), instruction: words.map(str::to_owned) })
    }

    fn teleoperate(&mut self, words: Option<&str>) {
        self.ask_to_lead(words).unwrap();
        self.await_phase(LeadingPhase::Teleoperating);
    }

    fn await_leader(&mut self, what: &str, holds: impl Fn(&Leading) -> bool) -> Leading {
        wait_for(what, || self.operator.telemetry().unwrap().leader.filter(&holds))
    }

    fn await_phase(&mut self, phase: LeadingPhase) -> Leading {
        self.await_leader(&format!("{phase:?}"), |leader| leader.phase == phase)
    }

    fn joints(&mut self) -> Vec<f64> {
        self.operator.telemetry().unwrap().postures[0].joints.iter().map(|it| it.to_degrees()).collect()
    }

    fn await_pan(&mut self, holds: impl Fn(f64) -> bool) {
        wait_until("the follower's pan", || holds(self.joints()[0]));
    }

    fn await_joints(&mut self, degrees: [f64; 5]) {
        wait_until("the follower", || {
            self.joints().iter().zip(degrees).all(|(own, wanted)| (own - wanted).abs() < 1.5)
        });
    }

    /// Takes the leader to and fro until the follower stands like it, at `degrees`.
    fn align_at(&mut self, degrees: [f64; 5], grip: f64) {
        wait_until("the gap to close", || {
            self.leader.lead(degrees.map(|angle| angle - 12.0), 1.0 - grip, 0.7);
            self.leader.lead(degrees, grip, 0.7);
            self.await_phase(LeadingPhase::Teleoperating).offset_deg == 0
        });
        self.await_joints(degrees);
    }

    /// A busy simulator is slower than the hand.
    fn let_pass(&mut self, seconds: f64) {
        let until = self.operator.status().unwrap().seconds + seconds;
        self.sandbox.await_status("its time to pass", |status| status.seconds > until);
    }

    fn last_session(&self) -> Session {
        sessions::read(&self.sandbox.workspace().sessions_file()).unwrap().pop().unwrap()
    }

    fn end(&mut self) -> Session {
        self.steer(&Steer::EndLead).unwrap();
        self.await_phase(LeadingPhase::Idle);
        self.last_session()
    }
}

fn panned(pan: f64) -> [f64; 5] {
    let mut degrees = HOME;
    degrees[0] = pan;
    degrees
}

#[test]
fn an_unfit_leader_or_follower_is_refused_with_the_remedy() {
    let sandbox = Sandbox::new();
    let (_follower, mut leader) = (Arm::plug_in(&sandbox), Arm::in_folder(&sandbox, "leader"));
    let start =
        |port: &str| sandbox.run(&format!("watchdog --robot arm/arm.toml --unattended --leader {port}"));
    start("arm/port").expect(2, "is the port of the follower").expect(2, "lerobot-find-port");
    start("nowhere").expect(1, "correct `--leader`");
    sandbox.run("watchdog --workspace lab --sim tabletop --leader leader/port").expect(2, "has the joints");
    sandbox.run("--sim so101_desk --leader leader/port").expect(2, "needs the dashboard");
    sandbox.run("--workspace lab --leader leader/port").expect(2, "the command that starts the watchdog");
    leader.order("write elbow_flex 42 3000");
    start("leader/port").expect(1, "elbow_flex (servo 3) has torque");
    ["write 1 9 0", "write 1 11 4095"].into_iter().for_each(|as_new| leader.order(as_new));
    start("leader/port").expect(1, "holds no calibration").expect(1, "lerobot-calibrate");
}

#[test]
fn an_emulated_arm_follows_with_no_jump_and_holds_for_a_limit_a_lost_leader_and_the_stop() {
    let sandbox = Sandbox::new();
    let mut follower = Arm::plug_in(&sandbox);
    let mut bench = Bench::serve(sandbox, "--robot arm/arm.toml --unattended");
    bench.sandbox.run(r#"act --workspace ws go_to {"target": "home"}"#).expect(0, "");
    bench.leader.lead(panned(20.0), 0.5, 0.5);
    let before = follower.truth();
    bench.teleoperate(None);
    let begun = follower.after(0.5);
    assert!(
        before.angles.iter().zip(begun.angles).all(|(a, b)| (a - b).abs() < 0.01),
        "{before:?} {begun:?}"
    );
    bench.align_at(panned(-10.0), 0.8);
    follower.await_truth("the gripper", |truth| truth.angles[5] > 1.0);

    bench.leader.order("unplug");
    bench.await_leader("the loss", |leader| leader.trouble.is_some());
    let held = follower.after(0.5).angles[0];
    bench.leader.lead(panned(15.0), 0.8, 0.3);
    bench.leader.order("mend");
    bench.await_leader("its return", |leader| leader.trouble.is_none());
    assert!((follower.after(0.5).angles[0] - held).abs() < 0.02, "what it did unplugged is not made up for");

    // The leader's own table is not in its way, but the follower's limits are nearer than its stops.
    bench.leader.lead([15.0, -34.4, 22.9, 100.0, 0.0], 0.8, 1.0);
    let refusal = bench.await_leader("a refusal", |leader| leader.refusal.is_some()).refusal.unwrap();
    assert!(refusal.contains("the range limit") && refusal.contains("wrist_flex"), "{refusal}");
    bench.leader.lead([15.0, -34.4, 22.9, 50.0, 0.0], 0.8, 1.0);
    follower.await_truth("the way back", |truth| truth.angles[3] < 1.3);
    bench.await_leader("the refusal to go", |leader| leader.refusal.is_none());

    bench.sandbox.run("estop --workspace ws").expect(0, "");
    bench.await_phase(LeadingPhase::Idle);
    assert_eq!(bench.last_session().stage, Stage::Cancelled);
    assert!(bench.ask_to_lead(None).unwrap_err().to_string().contains("latched"));
    bench.sandbox.run("reset --workspace ws").expect(0, "");
    bench.sandbox.run("resume --workspace ws").expect(0, "");
    let stopped = follower.truth();
    let leader = bench.leader.lead(panned(-30.0), 0.2, 0.5);
    assert_eq!(follower.truth().goal_writes, stopped.goal_writes);
    assert!(stopped.widest_steps.iter().all(|step| *step <= 60), "{stopped:?}");
    assert!(leader.goal_writes == [0; 6] && leader.torque == [false; 6] && leader.approaches == [[0; 3]; 6]);
}

/// The degrees that put the fingertip at a point before the base, pointing down.
fn reaching(out: f64, left: f64, up: f64) -> [f64; 5] {
    let arm = phy_motion::Arm::new(so101::arm(so101::DESIGN_RANGES, 1.0));
    let joints = arm.reach(&arm.model.home, arm.target_at(Vec3::new(out, left, up).into())).unwrap();
    std::array::from_fn(|joint| joints[joint].to_degrees())
}

#[test]
fn a_demonstration_ends_by_itself_as_a_verified_success_and_others_do_not() {
    let mut bench = Bench::simulated();
    ["put cube 0.4 0.3 0.0125", "put bowl 0.4 -0.3 0.015"]
        .into_iter()
        .for_each(|away| bench.leader.order(away));
    bench.leader.lead(reaching(0.24, 0.0, 0.08), 0.4, 0.7);
    bench.teleoperate(None);
    let idle = bench.end();
    assert!(idle.error.unwrap().contains("VERIFICATION_FAILED") && idle.goals[0].id == "tidy");
    assert!(bench.ask_to_lead(Some("juggle the cube")).unwrap_err().to_string().contains("not understood"));

    bench.teleoperate(Some("put the cube in the bowl"));
    bench.align_at(reaching(0.224, 0.0, 0.07), 0.4);
    let way = [
        (0.224, 0.0, 0.014, 0.4),
        (0.224, 0.0, 0.014, 0.0),
        (0.224, 0.0, 0.08, 0.0),
        (0.16, 0.135, 0.08, 0.0),
        (0.16, 0.135, 0.04, 0.0),
    ];
    for (out, left, up, grip) in way {
        bench.leader.lead(reaching(out, left, up), grip, 1.0);
        bench.await_joints(reaching(out, left, up));
        bench.let_pass(1.0);
    }
    bench.leader.lead(reaching(0.16, 0.135, 0.04), 0.3, 0.5);
    assert!(bench.await_phase(LeadingPhase::Idle).ending.unwrap().starts_with("success"));
    let done = bench.last_session();
    assert_eq!((done.stage, done.description.as_str()), (Stage::Succeeded, "put the cube in the bowl"));
    assert_eq!(bench.sandbox.episode(&done.id)["metadata"]["verified"], true);

    // The cube is in the bowl already.
    bench.teleoperate(None);
    let again = bench.end();
    assert_eq!(bench.sandbox.episode(&again.id)["metadata"]["verified"], false);
    bench.sandbox.add_session(&session("by_hand", "arm", "teleoperation", ""));
    bench.sandbox.expect_session("by_hand", Stage::Rejected, "only by an operator's key");
    assert_eq!(bench.sandbox.expect_replay(3)["goals"][0]["truly_met"], true);
}

#[test]
fn an_operator_takes_over_and_gives_back_and_a_pause_or_a_lost_console_ends_the_policy() {
    let mut bench = Bench::simulated();
    let policy = StandIn::policy(&[0.0; 4]);
    bench.sandbox.write("ws/SKILLRUNTIME.md", fenced(IDLE));
    bench.leader.lead(panned(0.0), 0.5, 0.5);
    let take_over = |bench: &mut Bench, id: &str| {
        let more = format!(
            "routing: {{policy_endpoint: 'openpi://127.0.0.1:{}'}}, execution: {{max_steps: 100000}}, timeouts: {{execute_timeout_s: 100000}}",
            policy.port
        );
        bench.sandbox.set_sessions(&[session(id, "arm", "idle", &more)]);
        bench.sandbox.await_stage(id, Stage::Running);
        wait_until("a takeover", || bench.ask_to_lead(None).is_ok());
        bench.await_phase(LeadingPhase::TakenOver);
    };
    take_over(&mut bench, "first");
    bench.leader.lead(panned(30.0), 0.5, 1.0);
    bench.await_pan(|pan| pan > 10.0);
    assert_eq!(bench.end().stage, Stage::Running);
    let (left_at, tick) = (bench.joints()[0], bench.operator.status().unwrap().tick);
    bench.leader.lead(panned(-30.0), 0.5, 0.5);
    bench.sandbox.await_status("the policy to go on", |status| status.tick > tick + 250);
    assert!((bench.joints()[0] - left_at).abs() < 2.0);

    bench.ask_to_lead(None).unwrap();
    bench.operator.call(&Request::Pause).unwrap();
    bench.sandbox.expect_session("first", Stage::Cancelled, "a pause");
    bench.await_phase(LeadingPhase::Idle);
    bench.operator.call(&Request::Resume).unwrap();

    take_over(&mut bench, "second");
    bench.operator = bench.sandbox.client().unwrap();
    bench.sandbox.expect_session("second", Stage::Cancelled, "console");
    assert!(
        bench.await_phase(LeadingPhase::Idle).ending.is_some() && bench.operator.status().unwrap().paused
    );
}

#[test]
fn takeovers_are_each_counted_cost_the_policy_no_time_and_take_the_credit() {
    let mut bench = Bench::simulated();
    // Its second answer is held back, so time passes only while the operator leads.
    let policy = StandIn::scripted(|_, ledger| {
        ledger.held = (ledger.requests.len() == 1).then_some("prompt");
        json!({"actions": floats(&[5, 4], &[0.0; 20])})
    });
    bench.sandbox.write("ws/SKILLRUNTIME.md", fenced(IDLE));
    bench.leader.lead(panned(0.0), 0.5, 0.5);
    let more = format!(
        "routing: {{policy_endpoint: 'openpi://127.0.0.1:{}'}}, timeouts: {{execute_timeout_s: 4, policy_timeout_s: 300}}, \
        expect: [{{key: joint_state, near: [0.6, 0, 0, 0, 0, 0], axes: [0], within: 0.5}}]",
        policy.port
    );
    bench.sandbox.set_sessions(&[session("helped", "arm", "idle", &more)]);
    wait_until("the second request", || policy.heard().len() == 2);

    bench.ask_to_lead(None).unwrap();
    bench.leader.lead(panned(30.0), 0.5, 1.0);
    bench.await_pan(|pan| pan > 10.0);
    assert_eq!(bench.end().stage, Stage::Running);
    bench.ask_to_lead(None).unwrap();
    bench.let_pass(4.0);
    assert_eq!(bench.end().stage, Stage::Running);

    policy.ledger().held = None;
    bench.sandbox.expect_session("helped", Stage::Succeeded, "");
    let report = &bench.sandbox.episode("helped")["metadata"]["supervision"];
    assert_eq!([&report["finished_by"], &report["takeovers"]], [&json!("operator"), &json!(2)]);
}

#[test]
fn one_key_starts_and_ends_it_and_the_banner_tells() {
    let mut bench = Bench::simulated();
    let mut pty = Pty::open(&bench.sandbox, "--workspace ws");
    pty.see("w teleoperate");
    // As a held key repeats.
    pty.press("wwww");
    pty.see("◆ TELEOP  following");
    pty.see("Tidy the desk");
    bench.leader.order("mute 2");
    pty.see("HELD: no leader");
    pty.see("the leader arm cannot be read");
    bench.leader.order("mend");
    pty.see("◆ TELEOP  following");
    bench.leader.after(1.0);
    pty.press("w");
    pty.see("no success: VERIFICATION_FAILED");
    pty.see("○ IDLE");
}

//! Supervision of scripted policies, each with a flaw that really causes its failure.

use phy_workspaces::files::sessions::Stage;
use phy_workspaces::geometry::Point;
use serde_json::{Value, json};

use crate::support::wire::{Ledger, StandIn, floats};
use crate::support::{Arm, Sandbox, fenced, session, wait_until};

const IN_TRAY: &str = "{id: tidy, kind: in, object: red_block, container: tray}";
const TRAY: &str = r#"[[objects]]
id = "tray"
kind = "tray"
on = "bench"
at = [0.08, -0.32]
size = [0.18, 0.18, 0.03]

[[goals]]
id = "tidy"
kind = "in"
object = "red_block"
container = "tray"
"#;
const ROWS: usize = 5;
const OPEN: f32 = -1.0;
const SHUT: f32 = 1.0;

/// A skill `script`, which is sent these keys of the observation.
fn skill(representation: &str, width: usize, keys: &[&str]) -> String {
    let inputs = Vec::from_iter(keys.iter().map(|key| format!("{key}: {{from: {key}}}"))).join(", ");
    fenced(&format!(
        "skillruntimes:
- id: script
  runtime: OpenPISkillRuntime
  policy: {{policy_client: openpi, policy_adapter: openpi_adapter}}
  input_contract: {{inputs: {{{inputs}}}}}
  output_contract: {{action: {{representation: {representation}, shape: [T, {width}], normalized: false}}}}"
    ))
}

fn entry(id: &str, target: &str, policy: &StandIn, more: &str) -> String {
    let routing = format!("routing: {{policy_endpoint: 'openpi://127.0.0.1:{}'}}", policy.port);
    session(id, target, "script", &format!("{routing}, {more}"))
}

fn numbers(request: &Value, key: &str) -> Vec<f64> {
    request[key]["data"].as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

fn point(request: &Value, key: &str) -> Point {
    let at = numbers(request, key);
    Point::new(at[0], at[1], at[2])
}

fn actions(row: &[f32]) -> Value {
    json!({"actions": floats(&[ROWS, row.len()], &row.repeat(ROWS))})
}

/// One row of a chunk that ends at `to`, or on the way there.
fn shift(from: Point, to: Point, most_m: f64) -> [f64; 3] {
    let share = (1.0 / ROWS as f64).min(most_m / from.distance(to));
    [to.x - from.x, to.y - from.y, to.z - from.z].map(|change| change * share)
}

fn report(sandbox: &Sandbox, id: &str) -> Value {
    sandbox.episode(id)["metadata"]["supervision"].clone()
}

fn failures(report: &Value) -> Value {
    report["attempts"].as_array().unwrap().iter().map(|attempt| attempt["failure"].clone()).collect()
}

/// The simulated arms, a block and a tray.
mod at_the_bench {
    use super::*;

    #[derive(Clone, Copy, PartialEq)]
    enum Flaw {
        None,
        Wanders,
        GraspsTooHigh,
        LetsGoEarly,
        Freezes,
        Dives,
    }

    /// It puts the block in the tray, and never says that it is done.
    fn carry(request: &Value, flaw: Flaw) -> Value {
        let [hand, block, tray] =
            ["eef_position", "objects.red_block", "objects.tray"].map(|key| point(request, key));
        let (is_gripping, high) = (numbers(request, "gripping")[0] > 0.5, tray.z + 0.18);
        let grip = block.with_z(block.z + if flaw == Flaw::GraspsTooHigh { 0.1 } else { 0.025 });
        let (to, fingers) = match is_gripping {
            _ if flaw == Flaw::Wanders => (block.along(0.0, -0.15).with_z(high + 0.05), OPEN),
            _ if flaw == Flaw::Dives && hand.ground_distance(tray) > 0.02 => (tray.with_z(high), OPEN),
            _ if flaw == Flaw::Dives => (hand.with_z(0.0), OPEN),
            false if block.ground_distance(tray) < 0.04 || block.z > high - 0.05 => (hand.with_z(high), OPEN),
            false if hand.ground_distance(block) > 0.008 => (block.with_z(high), OPEN),
            false => (grip, if hand.distance(grip) < 0.005 { SHUT } else { OPEN }),
            true if hand.ground_distance(tray) < 0.01 => {
                let low = tray.with_z(tray.z + 0.075);
                (low, if hand.distance(low) < 0.006 { OPEN } else { SHUT })
            }
            true if hand.z < high - 0.01 => (hand.with_z(high), SHUT),
            true if flaw == Flaw::Freezes => (hand, SHUT),
            true => (tray.with_z(high), if flaw == Flaw::LetsGoEarly { OPEN } else { SHUT }),
        };
        let [dx, dy, dz] = shift(hand, to, 0.01).map(|change| change as f32);
        actions(&[dx, dy, dz, fingers])
    }

    /// Once the block has left its hand, it stands still with its fingers so.
    fn until_parted(request: &Value, ledger: &Ledger, flaw: Flaw, fingers: f32) -> Value {
        let is_gripping = |request: &Value| numbers(request, "gripping")[0] > 0.5;
        let has_parted = ledger.requests.iter().any(is_gripping) && !is_gripping(request);
        if has_parted { actions(&[0.0, 0.0, 0.0, fingers]) } else { carry(request, flaw) }
    }

    /// Each attempt has a connection of its own.
    fn at_first(request: &Value, ledger: &Ledger, flaw: Flaw) -> Value {
        carry(request, if ledger.connections == 1 { flaw } else { Flaw::None })
    }

    fn bench(policy: &StandIn, goals: &str, more: &str) -> Sandbox {
        let sandbox = Sandbox::with_example(&[
            session("look", "arms", "commands", "execution: {steps: [{command: observe}]}"),
            entry("s", "arms", policy, &format!("depends_on: [look], goals: [{goals}], {more}")),
        ]);
        let scenario = sandbox.read("ws/scenario.toml");
        sandbox.write("ws/scenario.toml", format!("{}{TRAY}", scenario.split("[[goals]]").next().unwrap()));
        let keys = ["eef_position", "gripping", "objects.red_block", "objects.tray"];
        sandbox.write("ws/shared/SKILLRUNTIME.md", skill("delta_eef_position_gripper", 4, &keys));
        sandbox.edit("ws/shared/TARGETS.md", "grasp_by_color, survey", "script");
        sandbox
    }

    /// Gives the report of a session that succeeds, in truth too.
    #[track_caller]
    fn succeeds(sandbox: &Sandbox, said: &str) -> Value {
        sandbox.run("sessions --workspace ws --speed max").expect(0, said);
        assert_eq!(sandbox.expect_replay(3)["goals"][0]["truly_met"], true);
        report(sandbox, "s")
    }

    #[track_caller]
    fn recovers(answer: fn(&Value, &mut Ledger) -> Value, failure: &str, said: &str) -> Value {
        let more = "retry: {max_retries: 1}, supervision: {patience_s: 2, reach_m: 0.11}";
        let report = succeeds(&bench(&StandIn::scripted(answer), IN_TRAY, more), said);
        assert_eq!((failures(&report), &report["finished_by"]), (json!([failure, null]), &json!("policy")));
        let attempts = report["attempts"].as_array().unwrap();
        let steps = attempts
            .iter()
            .flat_map(|it| ["steps", "settling_steps", "back_off_steps"].map(|key| it[key].as_u64()));
        assert_eq!(steps.sum::<Option<u64>>(), report["steps"].as_u64());
        assert!(attempts[0]["back_off_steps"].as_u64() > Some(0), "{report}");
        report
    }

    #[test]
    fn the_episode_ends_when_the_goals_are_met_unless_supervision_is_off() {
        let policy = StandIn::scripted(|request, _| carry(request, Flaw::None));
        let on = succeeds(&bench(&policy, IN_TRAY, "execution: {max_steps: 70}"), "2 of 2");
        let off =
            succeeds(&bench(&policy, IN_TRAY, "execution: {max_steps: 70}, supervision: off"), "2 of 2");
        assert_eq!(
            [&on["enabled"], &off["enabled"], &off["steps"]],
            [&json!(true), &json!(false), &json!(70 * ROWS)]
        );
        assert!(on["steps"].as_u64() < Some(300) && on["finished_by"] == "policy", "{on}");
    }

    #[test]
    fn a_hand_that_never_reaches_the_block_is_backed_off() {
        recovers(
            |request, ledger| at_first(request, ledger, Flaw::Wanders),
            "never_reached",
            "never reached",
        );
    }

    #[test]
    fn a_grasp_that_closes_on_air_is_tried_again() {
        recovers(
            |request, ledger| at_first(request, ledger, Flaw::GraspsTooHigh),
            "missed_grasp",
            "missed the grasp",
        );
    }

    #[test]
    fn a_block_that_is_let_go_short_of_the_tray_was_dropped() {
        let policy =
            StandIn::scripted(|request, ledger| until_parted(request, ledger, Flaw::LetsGoEarly, OPEN));
        let sandbox = bench(&policy, IN_TRAY, "execution: {max_steps: 45}");
        sandbox.run("sessions --workspace ws --speed max").expect(1, "dropped short of its goal");
        assert_eq!(failures(&report(&sandbox, "s")), json!(["dropped"]));
    }

    #[test]
    fn a_block_in_a_frozen_hand_is_set_down_where_it_stood() {
        let policy = StandIn::scripted(|request, ledger| at_first(request, ledger, Flaw::Freezes));
        let sandbox = bench(&policy, IN_TRAY, "retry: {max_retries: 1}, supervision: {patience_s: 2}");
        assert_eq!(failures(&succeeds(&sandbox, "no progress")), json!(["no_progress", null]));
        let requests = &policy.ledger().requests;
        let is_gripping = |request: &&Value| numbers(request, "gripping")[0] > 0.5;
        let again = requests.iter().skip_while(|it| !is_gripping(it)).find(|it| !is_gripping(it)).unwrap();
        for key in ["objects.red_block", "eef_position"] {
            assert!(point(again, key).distance(point(&requests[0], key)) < 0.02, "{key}");
        }
    }

    #[test]
    fn a_refused_chunk_is_recovered_from_and_its_limit_is_named() {
        let report =
            recovers(|request, ledger| at_first(request, ledger, Flaw::Dives), "refused", "refused by the");
        assert!(["collision", "force"].contains(&report["attempts"][0]["limit"].as_str().unwrap()));
    }

    #[test]
    fn a_slip_is_noticed_at_once() {
        let policy = StandIn::scripted(|request, ledger| until_parted(request, ledger, Flaw::None, SHUT));
        let more = "retry: {max_retries: 1}, supervision: {patience_s: 60}, execution: {max_steps: 40}";
        let sandbox = bench(&policy, IN_TRAY, more);
        let fault = "\n[[faults]]\nkind = \"slippery\"\nobject = \"red_block\"\nfriction = 0.005\n";
        sandbox.write("ws/scenario.toml", sandbox.read("ws/scenario.toml") + fault);
        sandbox.run("sessions --workspace ws --speed max").expect(1, "retry 1 of 1");
        let first = &report(&sandbox, "s")["attempts"][0];
        assert!(first["failure"] == "dropped" && first["steps"].as_u64() < Some(150), "{first}");
    }

    #[test]
    fn the_planner_finishes_what_the_policy_cannot_and_is_given_the_credit() {
        let policy = StandIn::scripted(|request, _| carry(request, Flaw::Freezes));
        let more = "retry: {max_retries: 1}, supervision: {patience_s: 1.5, finish_with: planner}";
        let sandbox = bench(&policy, IN_TRAY, more);
        let report = succeeds(&sandbox, "the planner finished it");
        assert_eq!(failures(&report), json!(["no_progress", "no_progress", null]));
        assert_eq!([&report["finished_by"], &report["attempts"][2]["by"]], ["planner"; 2]);
        assert!(sandbox.read("ws/shared/SESSIONS.md").contains("finished_by: planner"));
    }

    #[test]
    fn what_a_met_goal_needs_in_the_hand_is_not_let_go() {
        let policy = StandIn::scripted(|request, _| carry(request, Flaw::Freezes));
        let goals = "{id: has, kind: held, object: red_block, robot: arms}, {id: tidy, kind: in, object: green_block, container: tray}";
        let sandbox = bench(
            &policy,
            goals,
            "retry: {max_retries: 1}, supervision: {patience_s: 2}, execution: {max_steps: 45}",
        );
        sandbox
            .run("sessions --workspace ws --speed max")
            .expect(1, "backing off would undo a goal that is met");
        assert_eq!(report(&sandbox, "s")["attempts"][0]["back_off_steps"], 0);
        assert_eq!(
            sandbox.episode("s")["metadata"]["attempt_log"][1]["verdict"]["checks"][0]["finding"],
            "met"
        );
    }
}

/// A served world, in which a hand pushes a puck along x. Its actions run from -1 to 1.
mod served {
    use super::*;

    const GOAL: [f32; 3] = [0.3, 0.0, 0.5];

    /// Its numbers are the hand's place, the puck's x, the puck's speed, and how much of that a step keeps.
    fn world(glide: f32) -> StandIn {
        let world = StandIn::answering(|request, ledger| {
            let rows = request["payload"]["actions"]["data"].as_array().cloned().unwrap_or_default();
            let state = &mut ledger.numbers;
            for row in rows.chunks(4) {
                let before = state[0];
                (0..3).for_each(|axis| state[axis] += 0.01 * row[axis].as_f64().unwrap() as f32);
                let is_pushed = state[2] < 0.03 && before <= state[3] && state[0] > state[3];
                state[4] = if is_pushed { state[0] - state[3] } else { state[4] * state[5] };
                state[3] += state[4];
            }
            let puck = [state[3], 0.0, 0.0];
            let seen = json!({"hand": floats(&[3], &state[..3]), "puck": floats(&[3], &puck), "goal": floats(&[3], &GOAL)});
            let mut reply = request.clone();
            (reply["type"], reply["payload"]) = match request["type"].as_str().unwrap() {
                "target.observe" => (json!("target.observation"), seen),
                same => {
                    (json!(same), json!({"accepted": true, "success": false, "done": false, "obs": seen}))
                }
            };
            reply
        });
        world.ledger().numbers = vec![0.0, 0.0, 0.01, 0.1, 0.0, glide];
        world
    }

    fn workspace(world: &StandIn, entries: &[String]) -> Sandbox {
        let (sandbox, port) = (Sandbox::new(), world.port);
        let runtime = format!(
            "{{target_runtime: RemoteTargetProxy, target_endpoint: 'targetws://127.0.0.1:{port}', target_adapter: identity, runtime_contract_ref: contract.yaml}}"
        );
        let target = format!(
            "targets:\n- {{id: env, target_class: remote, target_kind: simulation, supported_skillruntimes: [script], runtime: {runtime}}}"
        );
        let components =
            ["dx", "dy", "dz", "gripper"].map(|name| format!("{{name: {name}, range: [-1, 1]}}")).join(", ");
        let contract = format!(
            "target_id: env
target_adapter: identity
action_contract: {{id: c, accepted_representations: [delta], shape: [T, 4], dtype: float32, normalized: false, frame: world, control_hz: 50, components: [{components}]}}
safety: {{}}"
        );
        sandbox.write("ws/TARGETS.md", fenced(&target));
        sandbox.write("ws/SKILLRUNTIME.md", skill("delta", 4, &["hand"]));
        sandbox.write("ws/contract.yaml", contract);
        sandbox.set_sessions(entries);
        sandbox
    }

    fn push(id: &str, policy: &StandIn, more: &str) -> String {
        let watched =
            "expect: [{key: puck, near: goal, axes: [0, 1], within: 0.03}], execution: {max_steps: 30}";
        entry(id, "env", policy, &format!("{watched}, {more}"))
    }

    const KEYS: &str = "supervision: {hand: hand, object: puck, patience_s: 0.5}";

    #[test]
    fn a_push_is_ended_in_the_goal_which_the_policy_alone_overshoots() {
        let policy = StandIn::policy(&[0.5, 0.0, 0.0, 0.0]);
        for (supervision, code, said) in [(KEYS, 0, "1 of 1"), ("supervision: off", 1, "MAX_STEPS_EXCEEDED")]
        {
            let world = world(0.0);
            workspace(&world, &[push("s", &policy, supervision)])
                .run("sessions --workspace ws")
                .expect(code, said);
            assert_eq!((world.ledger().numbers[3] - GOAL[0]).abs() <= 0.03, code == 0);
        }
    }

    #[test]
    fn a_puck_that_only_glides_through_the_goal_is_no_success() {
        let (world, policy) = (world(0.99), StandIn::policy(&[0.5, 0.0, 0.0, 0.0]));
        let sandbox = workspace(&world, &[push("s", &policy, KEYS)]);
        sandbox.run("sessions --workspace ws").expect(1, "MAX_STEPS_EXCEEDED");
        let report = report(&sandbox, "s");
        assert!(report["attempts"][0]["settling_steps"].as_u64() >= Some(100), "{report}");
    }

    #[test]
    fn after_a_refusal_the_hand_goes_back_in_the_same_episode() {
        let policy =
            StandIn::scripted(|request, ledger| match (ledger.connections, point(request, "hand")) {
                (1, hand) if hand.y > 0.15 => actions(&[0.0, 2.0, 0.0, 0.0]),
                (1, _) => actions(&[0.0, 1.0, 1.0, 0.0]),
                (_, hand) if hand.z > 0.02 => actions(&[-0.5, 0.0, -0.5, 0.0]),
                _ => actions(&[0.5, 0.0, 0.0, 0.0]),
            });
        let world = world(0.0);
        let sandbox = workspace(&world, &[push("s", &policy, &format!("retry: {{max_retries: 1}}, {KEYS}"))]);
        sandbox.run("sessions --workspace ws").expect(0, "refused by the range limit");
        let report = report(&sandbox, "s");
        assert_eq!(
            (failures(&report), &report["attempts"][0]["limit"]),
            (json!(["refused", null]), &json!("range"))
        );
        assert_eq!(world.heard().iter().filter(|word| *word == "reset").count(), 1);
        let ledger = world.ledger();
        let rows =
            ledger.requests.iter().filter_map(|request| request["payload"]["actions"]["shape"][0].as_u64());
        assert_eq!(
            Some(rows.sum()),
            report["steps"].as_u64(),
            "each step that the world took is in the report"
        );
    }

    #[test]
    fn preflight_names_what_cannot_be_watched() {
        let (world, policy) = (world(0.0), StandIn::policy(&[0.0; 4]));
        let expect = |id, more: &str| {
            entry(id, "env", &policy, &format!("expect: [{{key: puck, within: 1, {more}}}]"))
        };
        let cases = [
            ("near", expect("near", "near: gaol"), "OBSERVATION_CHANNEL_MISSING at gaol"),
            ("belief", expect("belief", "near: objects.tray"), "only where the robot believes"),
            ("axis", expect("axis", "near: goal, axes: [3]"), "no axis 3"),
            (
                "hand",
                push("hand", &policy, "supervision: {hand: hnad}"),
                "OBSERVATION_CHANNEL_MISSING at hnad",
            ),
            (
                "planner",
                push("planner", &policy, "supervision: {finish_with: planner}"),
                "SUPERVISION_INVALID",
            ),
            ("word", push("word", &policy, "supervision: maybe"), "`on`, `off`"),
        ];
        let sandbox = workspace(&world, &cases.clone().map(|(_, entry, _)| entry));
        sandbox.run("sessions --workspace ws").expect(1, "0 of 6");
        cases.iter().for_each(|(id, _, error)| sandbox.expect_session(id, Stage::Rejected, error));
        world.expect_untouched();
    }
}

#[test]
fn a_real_arm_stays_limp_until_the_first_answer_and_backs_off_by_its_joints() {
    // It pans to one side and stays there, and in its second attempt pans to the other.
    let policy = StandIn::scripted(|request, ledger| {
        let mut row = Vec::from_iter(numbers(request, "joint_state").iter().map(|at| *at as f32));
        if ledger.numbers.is_empty() {
            ledger.numbers.clone_from(&row);
        }
        let pan = ledger.numbers[0] + if ledger.connections == 1 { 0.3 } else { -0.3 };
        // Folded up, its hand would brush its base.
        let is_raised = row[2] < ledger.numbers[2] - 0.2;
        row[0] += if is_raised { (pan - row[0]).clamp(-0.08, 0.08) } else { 0.0 };
        row[1..].copy_from_slice(&ledger.numbers[1..]);
        row[2] -= 0.35;
        actions(&row)
    });
    let sandbox = Sandbox::new();
    let (mut arm, _watchdog) = (Arm::plug_in(&sandbox), sandbox.serve("--robot arm/arm.toml --unattended"));
    let (robot, pan) = (sandbox.workspace().robots()[0].id.clone(), arm.truth().angles[0]);
    let shared = |name: &str| format!("{}/{name}", sandbox.workspace().shared().display());
    sandbox.replace(&shared("SKILLRUNTIME.md"), skill("joint_position", 6, &["joint_state"]));
    policy.ledger().held = Some("prompt");
    let expect = format!(
        "expect: [{{key: joint_state, near: [{}, 0, 0, 0, 0, 0], axes: [0], within: 0.05}}]",
        pan - 0.3
    );
    let more = "retry: {max_retries: 1}, supervision: {patience_s: 2.5}, timeouts: {policy_timeout_s: 30}";
    sandbox.set_sessions(&[entry("s", &robot, &policy, &format!("{expect}, {more}"))]);
    wait_until("the first request", || !policy.ledger().requests.is_empty());
    assert_eq!(arm.after(0.5).torque, [false; 6]);
    policy.ledger().held = None;
    sandbox.expect_session("s", Stage::Succeeded, "");
    let report = report(&sandbox, "s");
    assert_eq!(failures(&report), json!(["never_reached", null]));
    assert!(report["attempts"][0]["back_off_steps"].as_u64() > Some(10), "{report}");
    assert!((arm.truth().angles[0] - (pan - 0.3)).abs() < 0.06);
}

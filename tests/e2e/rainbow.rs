//! The main job, and copies of it that show that nothing is scripted.

use phy_console::{Report, RunVerdict, run_episode};
use phy_workspaces::action::Status;
use phy_workspaces::evidence::{Measurement, Phase};
use tempfile::TempDir;

use crate::support::{RAINBOW, Sandbox, edited, last_tube_only, rounds, scenario, without};

fn play(text: &str, seed: u64) -> Report {
    let report = run_episode(&scenario(text), seed, TempDir::new().unwrap().path()).unwrap();
    let denied: Vec<_> = report.goals.iter().filter(|goal| goal.met && !goal.truly_met).collect();
    assert!(denied.is_empty(), "seed {seed}: a success that the truth denies: {denied:?}");
    report
}

#[track_caller]
fn passes(text: &str, revisions: u32) -> Report {
    let report = play(text, 1);
    assert_eq!((report.verdict, report.revisions), (RunVerdict::Success, revisions), "{}", report.reason);
    report
}

#[track_caller]
fn fails(text: &str, why: &str) -> Report {
    let report = play(text, 1);
    assert!(
        report.verdict == RunVerdict::Failure && report.reason.contains(why),
        "{:?}: {}",
        report.verdict,
        report.reason
    );
    report
}

fn with_fault(fault: &str) -> String {
    format!("{}\n[[faults]]\n{fault}\n", without(RAINBOW, &["[[faults]]"]))
}

fn with_goals(goals: &str) -> String {
    format!("{}\n{goals}\n", without(RAINBOW, &["[[goals]]"]))
}

#[test]
fn nearly_every_seed_passes_after_a_revision() {
    let seeds = rounds("PHY_SEEDS", 20);
    let is_good = |seed: &u64| {
        let report = play(RAINBOW, *seed);
        println!("seed {seed}: {:?}, {} revisions, {}", report.verdict, report.revisions, report.reason);
        report.verdict == RunVerdict::Success && report.revisions >= 1
    };
    let good: usize = std::thread::scope(|scope| {
        let halves = [0, 1].map(|half| {
            scope.spawn(move || (1..=seeds).filter(|seed| seed % 2 == half).filter(is_good).count())
        });
        halves.map(|half| half.join().unwrap()).iter().sum()
    });
    assert!(good as u64 * 20 >= seeds * 19, "{good} of {seeds}");
}

#[test]
fn the_binary_plays_it_and_leaves_its_record() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run("--sim scenarios/ph_rainbow.toml --workspace ws --headless --json");
    let report: Report = serde_json::from_value(ran.expect(0, "success").json()).unwrap();
    assert_eq!((report.seed, report.revisions, report.goals.len()), (7, 1, 6));
    assert!(report.goals.iter().all(|goal| goal.met
        && goal.truly_met
        && (goal.measured.unwrap() - goal.truth.unwrap()).abs() < 0.06));
    let did = |robot: &str, action_type: &str| {
        report.actions.iter().any(|action| action.robot == robot && action.action_type == action_type)
    };
    assert!(
        did("dog", "scan")
            && did("dog", "pick")
            && did("humanoid", "receive")
            && did("humanoid", "offer")
            && did("arms", "receive")
    );
    let revised: Vec<&str> = report
        .actions
        .iter()
        .filter(|action| action.revision == 1)
        .map(|action| action.action_type.as_str())
        .collect();
    assert_eq!(revised, ["dispense", "mix", "measure_ph"], "finished work is not redone");

    let (journal, records) = (sandbox.journal().unwrap(), sandbox.records());
    assert!(records.iter().all(|record| record.outcome.status == Status::Completed));
    let overlap = |a: &str, b: &str| {
        let of = |robot: &str| {
            records
                .iter()
                .filter(|record| record.robot == robot && record.action.action_type != "observe")
                .collect::<Vec<_>>()
        };
        of(a)
            .iter()
            .any(|x| of(b).iter().any(|y| x.started_tick < y.ended_tick && y.started_tick < x.ended_tick))
    };
    assert!(overlap("dog", "arms"), "robots move at the same time");
    for (record, phase) in records.iter().flat_map(|record| [(record, Phase::Before), (record, Phase::After)])
    {
        let evidence = journal.evidence(&record.robot, &record.action.id, phase).unwrap().unwrap();
        assert!(
            std::fs::read(sandbox.path("ws").join(evidence.picture.unwrap()))
                .unwrap()
                .starts_with(b"\x89PNG")
        );
        let has_ph = evidence.readings.iter().any(|reading| matches!(reading.value, Measurement::Ph { .. }));
        assert_eq!(has_ph, record.action.action_type == "measure_ph" && phase == Phase::After);
    }
    assert!(sandbox.read("ws/shared/LESSONS.md").contains("- **Goal**: tube_6"));
    assert!(sandbox.read("ws/shared/SESSIONS.md").contains("status: succeeded"));
    assert_eq!(sandbox.read("ws/shared/TASK.md").matches("- [x]").count(), 6);
    assert!(
        !sandbox.read("ws/shared/ENVIRONMENT.md").contains("hydrochloric"),
        "the agent's files know no fault"
    );
    sandbox.run("check ws").expect(0, "journal.sqlite: ok");

    let again = sandbox.run("--sim ph_rainbow --workspace ws --json").json();
    assert_eq!(
        (again["verdict"].as_str(), again["actions"].as_array().unwrap().len()),
        (Some("success"), report.actions.len())
    );
    assert_eq!([&again["state_hash"], &sandbox.expect_replay(0)["state_hash"]], [&report.state_hash; 2]);
    assert_eq!(play(RAINBOW, 7).state_hash, report.state_hash, "both links give the same hash");
}

#[test]
fn the_hash_depends_on_the_seed_but_not_on_the_speed() {
    let sandbox = Sandbox::new();
    sandbox.write("short.toml", last_tube_only(RAINBOW));
    let runs = ["--speed 5", "--speed max", "--speed max --seed 8"]
        .map(|options| sandbox.spawn(&format!("--sim short.toml --json {options}")));
    let [slow, fast, other] = runs.map(|run| run.finish().expect(0, "success").json()["state_hash"].clone());
    assert_eq!(slow, fast);
    assert_ne!(fast, other);
}

#[test]
fn without_the_fault_it_needs_no_revision() {
    passes(&without(RAINBOW, &["[[faults]]"]), 0);
}

#[test]
fn other_targets_ids_and_places_pass() {
    let text = edited(&[
        ("target = 3.0", "target = 10.4"),
        ("target = 5.0", "target = 3.6"),
        ("target = 7.0", "target = 5.9"),
        ("target = 8.0", "target = 8.3"),
        ("target = 9.5", "target = 7.6"),
        ("target = 11.0", "target = 4.2"),
        ("on = \"shelf_b\"\nat = [0.08, -0.15]", "on = \"shelf_a\"\nat = [-0.05, 0.1]"),
        ("on = \"shelf_c\"\nat = [0.08, 0.15]", "on = \"island\"\nat = [0.08, 0.0]"),
        ("tube_", "试管"),
        ("\"dog\"", "\"rex\""),
        ("\"arms\"", "\"Station-2\""),
        ("naoh", "lye"),
    ]);
    passes(&text, 1);
}

#[test]
fn other_stocks_give_other_recipes() {
    let text = edited(&[
        ("acetic_acid = 0.04, phosphoric_acid = 0.04, boric_acid = 0.04", "citric_acid = 0.1"),
        ("sodium_hydroxide = 0.2", "disodium_phosphate = 0.1"),
        ("sodium_chloride = 0.15", "sodium_carbonate = 0.1"),
    ]);
    passes(&without(&text, &["[[faults]]"]), 0);
}

#[test]
fn reagents_on_the_bench_need_no_carrier() {
    let text = edited(&[
        ("on = \"shelf_b\"\nat = [0.08, -0.15]", "on = \"bench\"\nat = [0.0, -0.15]"),
        ("on = \"shelf_c\"\nat = [0.08, 0.15]", "on = \"bench\"\nat = [0.0, 0.15]"),
    ]);
    let report = passes(&last_tube_only(&text), 1);
    assert!(report.actions.iter().all(|action| action.robot == "arms" || action.action_type == "observe"));
}

#[test]
fn a_short_dose_is_corrected_in_the_tubes_that_it_spoils() {
    let report = play(&with_fault("kind = \"short_dose\"\nobject = \"naoh\""), 1);
    assert!(report.verdict == RunVerdict::Success && report.revisions >= 1, "{}", report.reason);
}

#[test]
fn a_drifting_probe_is_never_believed() {
    // The colours and both stocks outvote it, so nothing is dosed on its word.
    let report = passes(&with_fault("kind = \"probe_drift\"\noffset = 0.4"), 0);
    assert!(report.goals.iter().all(|goal| (goal.measured.unwrap() - goal.truth.unwrap()).abs() < 0.06));
    for offset in [-0.2, -0.13, 0.1, 0.16] {
        play(
            &format!("{}\n[[faults]]\nkind = \"probe_drift\"\noffset = {offset}\n", last_tube_only(RAINBOW)),
            2,
        );
    }
}

#[test]
fn a_slippery_bottle_slips_and_recovery_is_bounded() {
    let report = fails(&with_fault("kind = \"slippery\"\nobject = \"naoh\""), "revisions are spent");
    assert!(report.reason.contains("slipped") || report.reason.contains("no grip"), "{}", report.reason);
}

#[test]
fn what_cannot_be_done_fails_and_says_why() {
    let sandbox = Sandbox::new();
    sandbox.write("acid.toml", edited(&[("target = 3.0", "target = 1.0")]));
    sandbox.run("--sim acid.toml").expect(1, "the stocks cannot bring tube_1 to pH 1");
    sandbox.write("armless.toml", without(RAINBOW, &["dual_arm"]));
    assert_eq!(
        sandbox.run("--sim armless.toml --json").expect(1, "needs a robot that can dispense").json()["verdict"],
        "failure"
    );
    fails(&without(RAINBOW, &["model = \"humanoid\""]), "their reaches do not meet");
    fails(&without(RAINBOW, &["id = \"probe\""]), "a pH probe was not found");
    fails(&edited(&[("tolerance = 0.15", "tolerance = 0.03")]), "cannot verify");
}

#[test]
fn the_same_planner_reaches_other_kinds_of_goal() {
    let text = with_goals(
        r#"[[objects]]
id = "tray"
kind = "tray"
on = "island"
at = [0.5, 0.0]

[[goals]]
id = "tidy"
kind = "in"
object = "water"
container = "tray"

[[goals]]
id = "moved"
kind = "on"
object = "naoh"
support = "shelf_b"

[[goals]]
id = "carried"
kind = "held"
object = "acid_mix"
robot = "humanoid"

[[goals]]
id = "home"
kind = "at"
robot = "dog"
x = 0.5
y = 2.0

[[goals]]
id = "seen"
kind = "inspected"
object = "saline""#,
    );
    let report = passes(&text, 0);
    assert!(report.goals.iter().all(|goal| goal.truly_met));
}

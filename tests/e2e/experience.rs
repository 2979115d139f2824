//! What verified tasks teach a workspace, and what it does with that.

use std::path::Path;

use phy_agent_core::{pool_experience, seed_experience};
use phy_console::{RunVerdict, run_episode};
use phy_workspaces::Workspace;
use serde_json::{Value, json};

use crate::support::provider::{Lab, action, call, dog_at, say, walk};
use crate::support::{Sandbox, scenario};

/// The flask is on the farthest of three shelves.
const STORE: &str = r#"
format = 1
name = "store"
instruction = "Fetch the flask. hunter2"
room = { size = [12.0, 6.0] }
robots = [{ id = "dog", model = "quadruped", pose = [-4.0, 0.0, 0.0] }]
objects = [
    { id = "near", kind = "shelf", pose = [-4.0, -2.75, 1.5708], size = [0.4, 1.2, 0.55] },
    { id = "middle", kind = "shelf", pose = [-2.0, 2.75, -1.5708], size = [0.4, 1.2, 0.55] },
    { id = "screen", kind = "block", pose = [2.5, 0.0, 0.0], size = [0.2, 3.0, 1.8] },
    { id = "far", kind = "shelf", pose = [5.75, 0.0, 3.1416], size = [0.4, 1.2, 0.55] },
    { id = "flask", kind = "item", on = "far", at = [0.08, 0.0], size = [0.05, 0.05, 0.12] },
]
goals = [{ id = "fetched", kind = "held", object = "flask", robot = "dog" }]
"#;

fn store_at(folder: &Path) -> Workspace {
    Workspace::create(folder, &["dog".to_owned()]).unwrap()
}

/// How many actions it took.
fn fetch(text: &str, seed: u64, folder: &Path) -> usize {
    let report = run_episode(&scenario(text), seed, folder).unwrap();
    assert_eq!((report.verdict, report.goals[0].truly_met), (RunVerdict::Success, true), "{report:?}");
    report.actions.len()
}

/// With the episodes of these seeds in `pool`.
fn trained(seeds: &[u64]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (number, seed) in seeds.iter().enumerate() {
        let folder = sandbox.path(&format!("run_{number}"));
        fetch(STORE, *seed, &folder);
        pool_experience(&store_at(&folder), &sandbox.path("pool")).unwrap();
    }
    sandbox
}

fn seeded(sandbox: &Sandbox, name: &str) -> std::path::PathBuf {
    seed_experience(&sandbox.path("pool"), &store_at(&sandbox.path(name))).unwrap();
    sandbox.path(name)
}

fn standing(experience: &Value, name: &str) -> String {
    let mut insights = experience["insights"].as_array().unwrap().iter();
    let insight = insights.find(|insight| insight["name"].as_str().unwrap().starts_with(name));
    insight.unwrap_or_else(|| panic!("no {name} in {experience}"))["standing"].as_str().unwrap().to_owned()
}

#[test]
fn experience_shortens_the_search_on_new_seeds_until_it_is_retired() {
    let sandbox = trained(&[1, 2, 3]);
    let fresh = fetch(STORE, 10, &sandbox.path("fresh"));
    let taught = fetch(STORE, 10, &seeded(&sandbox, "ws"));
    assert!(taught + 4 <= fresh, "{taught} actions with experience, and {fresh} without");
    // A memory that has gone stale costs a detour, and no more.
    fetch(&STORE.replace("on = \"far\"", "on = \"middle\""), 10, &seeded(&sandbox, "moved"));

    let episodes = sandbox.read("ws/experience/episodes.jsonl");
    let last: Value = serde_json::from_str(episodes.lines().last().unwrap()).unwrap();
    assert!(!episodes.contains("hunter2") && !last["trace"].to_string().contains("flask"), "{last}");
    assert!(sandbox.read("ws/skills/learned-held/SKILL.md").contains("navigate_to(x, y, yaw)"));
    sandbox.run("experience --workspace ws").expect(0, "promoted   where-flask-far (4 tasks)");
    sandbox
        .run("experience --workspace ws retire where-flask-fat")
        .expect(2, "did you mean `where-flask-far`?");
    sandbox.run("experience --workspace ws retire learned-held").expect(0, "retired learned-held");
    assert!(!sandbox.path("ws/skills/learned-held").exists());
    let left = sandbox.run("experience retire where-flask-far --workspace ws --json").expect(0, "").json();
    assert_eq!(standing(&left, "where-flask-far"), "retired");

    let retired = seeded(&sandbox, "retired");
    sandbox.write("retired/experience/retired.json", sandbox.read("ws/experience/retired.json"));
    assert_eq!(fetch(STORE, 10, &retired), fresh);
}

#[test]
fn experience_of_lasting_quirks_spares_a_new_seed_their_failures() {
    let sandbox = Sandbox::new();
    sandbox.write("lab.toml", include_str!("../labs/quirks.toml"));
    let setbacks = |options: &str| {
        let totals =
            sandbox.run(&format!("bench lab.toml --json {options}")).expect(0, "").json()["totals"][0].take();
        assert_eq!((&totals["failed"], &totals["false_successes"]), (&json!(0), &json!(0)));
        ["failed_actions", "missed_verdicts"].map(|name| totals[name].as_u64().unwrap())
    };
    assert_eq!(setbacks("--seeds 3 --learn pool"), [6, 3]);
    assert_eq!(setbacks("--seed 20 --experience pool"), [0, 0]);
}

#[test]
fn experience_gains_nothing_from_a_run_that_is_only_repeated() {
    let sandbox = trained(&[1, 1, 2]);
    assert_eq!(sandbox.read("pool/episodes.jsonl").lines().count(), 2);
    assert_eq!(fetch(STORE, 10, &seeded(&sandbox, "ws")), fetch(STORE, 10, &sandbox.path("fresh")));
}

#[test]
fn experience_is_not_kept_of_a_task_that_was_never_judged() {
    let sandbox = Sandbox::new();
    sandbox.write("heavy.toml", STORE.replace("0.12] }", "0.12], mass_kg = 9 }"));
    sandbox.run("--sim heavy.toml --workspace ws --headless").expect(1, "failure");
    assert!(!sandbox.path("ws/experience").exists() && !sandbox.path("ws/skills").exists());
    sandbox.run("experience --workspace ws").expect(0, "verified tasks: 0");
}

#[test]
fn experience_that_is_damaged_or_unwritable_changes_no_result() {
    let sandbox = Sandbox::new();
    sandbox.write("store.toml", STORE);
    sandbox.write("ws/experience/episodes.jsonl", "{\"format\": 1, \"id\"\n");
    sandbox.run("--sim store.toml --workspace ws --headless").expect(0, "working without experience");
    sandbox.run("experience --workspace ws").expect(2, "episodes.jsonl:1: ");
    assert_eq!(sandbox.read("ws/experience/episodes.jsonl").lines().count(), 2);
    sandbox.write("blocked/experience", "a file where the folder should be");
    fetch(STORE, 1, &sandbox.path("blocked"));
}

#[test]
fn experience_tells_a_model_of_the_mistake_that_it_keeps_making() {
    let task = |x: f64| {
        let too_soon =
            call("execute_robot_action", action("arms", "measure_ph", json!({"target": "tube_1"})));
        [call("set_goals", dog_at(x, -1.8)), too_soon, walk(x, -1.8), say("There.")]
    };
    let lab = Lab::playing("", [0.4, 0.0, -0.4, 0.0].into_iter().flat_map(task).collect());
    let is_told = || lab.last_heard().system().contains("measure_ph was refused");
    for _ in 0..3 {
        lab.ask("take a step").expect(0, "");
        assert!(!is_told());
    }
    let experience = lab.sandbox.run("experience --workspace ws --json").expect(0, "").json();
    assert_eq!(
        [standing(&experience, "lesson-measure-ph"), standing(&experience, "learned-at")],
        ["promoted", "blocked"]
    );
    lab.ask("take a step").expect(0, "");
    assert!(is_told(), "{}", lab.last_heard().system());
}

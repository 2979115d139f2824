//! Which perception a run has, and that a workspace keeps what it began with.

use phy_sim::Scenario;
use serde_json::json;

use crate::support::Sandbox;

const GLANCE: &str = r#"format = 1
name = "glance"
instruction = "Look at the puck."
perception = "pixels"
robots = [{ id = "arm", model = "bench_arm", pose = [-0.5, 0.0, 0.0] }]
objects = [
  { id = "table", kind = "table", pose = [0.05, 0.0, 0.0], size = [0.7, 1.2, 0.75] },
  { id = "puck", kind = "puck", on = "table", at = [0.0, -0.1] },
]
goals = [{ id = "seen", kind = "inspected", object = "puck" }]
"#;

fn with_glance() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("glance.toml", GLANCE);
    sandbox
}

#[test]
fn a_workspace_keeps_the_perception_that_it_began_with() {
    let sandbox = with_glance();
    let run = |more: &str| sandbox.run(&format!("--sim glance.toml --json {more}"));
    assert_eq!(run("--workspace own").expect(0, "").json()["perception"], "pixels");
    assert_eq!(run("--workspace ws --perception ideal").expect(0, "").json()["perception"], "ideal");
    assert_eq!(run("--workspace ws").expect(0, "").json()["perception"], "ideal");
    assert_eq!(sandbox.expect_replay(0)["perception"], "ideal");
    assert_eq!(sandbox.run("replay ws --fork-at 0 --workspace fork --json").json()["perception"], "ideal");
    run("--workspace ws --perception pixels").expect(2, "holds a run of --perception ideal");
    run("--perception sonar").expect(2, "write pixels or ideal");
}

#[test]
fn a_campaign_names_its_perception_and_merges_with_no_other() {
    let sandbox = with_glance();
    let bench = |more: &str| sandbox.run(&format!("bench glance.toml --seeds 1 {more}"));
    let summary = bench("--perception ideal --out ideal.jsonl --json").expect(0, "").json();
    for part in [&summary, &summary["scenarios"][0], &summary["totals"][0], &summary["episodes"][0]] {
        assert_eq!(part["perception"], json!("ideal"));
    }
    assert!(summary["episodes"][0]["replay"].as_str().unwrap().contains("--perception ideal"));
    bench("--out pixels.jsonl").expect(0, "perception").expect(0, "pixels");
    sandbox.run("bench --merge ideal.jsonl pixels.jsonl").expect(2, "another perception");
}

#[test]
fn an_earlier_copy_of_a_built_in_scenario_resumes_and_a_users_own_does_not() {
    let sandbox = Sandbox::new();
    let earlier = format!("# As it once was.\n{}", Scenario::load("tabletop".as_ref()).unwrap().text());
    let run = |source: &str, folder: &str| {
        sandbox.run(&format!("--sim {source} --workspace {folder} --perception ideal --json"))
    };
    sandbox.write("scenarios/tabletop.toml", &earlier);
    sandbox.write("mine.toml", &earlier);
    let hash = run("scenarios/tabletop.toml", "ws").expect(0, "").json()["state_hash"].clone();
    run("mine.toml", "mine").expect(0, "");
    std::fs::remove_file(sandbox.path("scenarios/tabletop.toml")).unwrap();

    for source in ["tabletop", "scenarios/tabletop.toml"] {
        assert_eq!(run(source, "ws").expect(0, "").json()["state_hash"], hash);
    }
    assert_eq!(sandbox.read("ws/scenario.toml"), earlier);
    sandbox.write("edited.toml", format!("# Edited.\n{earlier}"));
    for (source, folder) in [("tabletop", "mine"), ("kitchen", "ws"), ("edited.toml", "ws")] {
        run(source, folder).expect(2, "another scenario");
    }
}

//! Things of every shape, vessels, drawers and doors. The tasks are in `tests/tasks`.

use std::path::{Path, PathBuf};

use phy_console::{Report, RunVerdict, run_episode};
use phy_sim::{Scenario, Simulator};
use phy_watchdog::Driver;
use phy_workspaces::action::Status;
use phy_workspaces::scene::Scene;

use crate::support::{Sandbox, scenario, without};

fn path_of(task: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/tasks/{task}.toml"))
}

fn text_of(name: &Path) -> String {
    Scenario::load(name).unwrap().text().to_owned()
}

/// The report, and the scene that a snapshot brings back.
fn play(text: &str, seed: u64) -> (Report, Scene) {
    let (sandbox, scenario) = (Sandbox::new(), scenario(text));
    let report = run_episode(&scenario, seed, &sandbox.path("ws")).unwrap();
    let mut simulator = Simulator::new(&scenario, seed);
    let name = format!("{} {}", simulator.name(), report.actions[0].robot);
    simulator.restore(&sandbox.journal().unwrap().snapshot(&name).unwrap().unwrap().1).unwrap();
    let restored = simulator.audit(scenario.goals()).unwrap().goals;
    assert!(restored.iter().zip(&report.goals).all(|(now, then)| now.is_met == then.truly_met), "{report:?}");
    (report, simulator.scene())
}

/// Not all of its goals hold at the start, and all truly do after the first try.
#[track_caller]
fn done(task: &str) -> (Vec<String>, Scene) {
    let text = text_of(&path_of(task));
    let before = scenario(&text);
    assert!(Simulator::new(&before, 1).audit(before.goals()).unwrap().goals.iter().any(|goal| !goal.is_met));
    let (report, scene) = play(&text, 1);
    let is_smooth = report.revisions == 0 && report.actions.iter().all(|it| it.status == Status::Completed);
    let is_true = report.verdict == RunVerdict::Success && report.goals.iter().all(|goal| goal.truly_met);
    assert!(is_smooth && is_true, "{task}: {report:?}");
    (report.actions.into_iter().map(|action| action.action_type).collect(), scene)
}

fn count(actions: &[String], kind: &str) -> usize {
    actions.iter().filter(|action| *action == kind).count()
}

#[test]
fn a_long_box_is_turned_to_fit_and_a_ball_stays_where_it_is_put() {
    let (_, scene) = done("long_box");
    assert!(scene.node("bar").unwrap().yaw.cos().abs() < 0.15);
}

#[test]
fn a_bowl_is_carried_with_what_is_in_it() {
    assert_eq!(count(&done("full_bowl").0, "pick"), 1);
}

#[test]
fn a_stack_is_taken_down_from_the_top() {
    assert_eq!(count(&done("stack_down").0, "pick"), 3);
}

#[test]
fn a_tray_is_packed_tightly() {
    assert_eq!(count(&done("eight_pucks").0, "place"), 8);
}

#[test]
fn a_mesh_and_a_thing_on_the_floor_are_moved() {
    done("mesh");
    done("floor");
}

#[test]
fn what_has_fallen_or_is_upside_down_is_stood_up() {
    done("fallen_from_above");
    done("upside_down");
}

#[test]
fn drawers_and_hinged_doors_are_opened_and_closed_again() {
    for task in ["out_of_a_drawer", "drawer_from_above", "wide_door"] {
        let (actions, _) = done(task);
        assert!(count(&actions, "open") > 0 && count(&actions, "close") > 0, "{task}: {actions:?}");
    }
}

#[test]
fn an_arm_that_points_down_pours_from_the_side() {
    assert_eq!(count(&done("pour_six_joints").0, "pour"), 1);
}

#[test]
fn more_than_there_is_to_pour_is_no_success() {
    let text = text_of(&path_of("pour_six_joints")).replace("volume_ml = 200.0", "volume_ml = 20.0");
    let (report, _) = play(&text, 1);
    assert!(report.verdict == RunVerdict::Failure && !report.goals[0].truly_met, "{report:?}");
}

#[test]
fn a_round_thing_that_lies_on_a_table_does_not_creep() {
    let kitchen = without(&text_of("kitchen".as_ref()), &["[[faults]]"]);
    let untouched =
        without(&kitchen, &["[[goals]]", "\"can\""]).replace("scatter_m = 0.03", "scatter_m = 0.0");
    let (report, scene) = play(&untouched, 1);
    let can = scene.node("can").unwrap().center;
    assert!(report.sim_seconds > 20.0 && (can.x - 1.2).hypot(can.y - 0.05) < 0.006, "{can}");
}

#[test]
fn a_wide_scatter_varies_the_layout_and_keeps_it_solvable() {
    let text = text_of(&path_of("long_box")).replace("\n\n[[robots]]", "\nscatter_m = 0.3\n\n[[robots]]");
    let starts = (1..=4).map(|seed| {
        let (report, scene) = play(&text, seed);
        assert!(
            report.verdict == RunVerdict::Success && report.goals.iter().all(|it| it.truly_met),
            "{report:?}"
        );
        scene.node("bowl").unwrap().center
    });
    let starts: Vec<_> = starts.collect();
    assert!(starts.iter().any(|start| start.ground_distance(starts[0]) > 0.1), "{starts:?}");
}

#[test]
fn what_cannot_be_is_refused_at_its_line() {
    let text = text_of(&path_of("stack_down"));
    for (old, new, message) in [
        ("on = \"low\"", "on = \"top\"", "stands on itself"),
        ("on = \"middle\"", "on = \"middle\"\nat = [0.04, 0.0]", "does not lie within `middle`"),
        (
            "shape = \"box\"\nsize = [0.06, 0.06, 0.04]",
            "shape = \"sphere\"\nsize = [0.06, 0.06, 0.06]",
            "cannot stand on `low`",
        ),
        ("shape = \"box\"\nsize = [0.06", "shape = \"boxx\"\nsize = [0.06", "did you mean `box`?"),
        ("on = \"middle\"", "on = \"middle\"\nrpy = [nan, 0, 0]", "`rpy`"),
        ("kind = \"plate\"", "kind = \"plate\"\ndoor = \"hinged\"", "does not apply"),
    ] {
        assert!(text.contains(old), "{old}");
        let problem = Scenario::parse(&text.replace(old, new)).err().unwrap();
        assert!(problem.line.is_some() && problem.to_string().contains(message), "{problem}");
    }
}

#[test]
fn environment_md_forgets_how_a_thing_lay_once_it_stands() {
    let sandbox = Sandbox::new();
    sandbox.write("fallen.toml", text_of(&path_of("fallen_from_above")));
    sandbox.run("--sim fallen.toml --workspace ws --json").expect(0, "\"revisions\": 0");
    assert!(!sandbox.read("ws/ENVIRONMENT.md").contains("attitude"));
}

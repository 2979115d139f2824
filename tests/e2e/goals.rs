//! Selections, counts, negation, stages and sides; what the planner moves out of the way; and plain words.

use phy_console::{Report, RunVerdict, run_episode};
use phy_sim::{Scenario, Simulator};
use phy_watchdog::Driver;
use serde_json::json;

use crate::support::{Gateway, Sandbox, scenario};

const ROOM: &str = include_str!("../tasks/pucks_and_trays.toml");
const C_AT: &str = "at = [-0.12, 0.1]\ncolor = [206, 60, 60]\non = \"table\"";

pub fn with_goals(goals: &[&str]) -> String {
    let tables = goals
        .iter()
        .zip(1..)
        .map(|(keys, id)| format!("\n[[goals]]\nid = \"g{id}\"\n{}\n", keys.replace("; ", "\n")));
    ROOM.to_owned() + &tables.collect::<String>()
}

fn play(text: &str) -> Report {
    run_episode(&scenario(text), 1, &Sandbox::new().path("ws")).unwrap()
}

/// The picks that it took to meet goals that were not met at the start, with no revision.
#[track_caller]
fn picks_for(text: &str) -> usize {
    let before = scenario(text);
    assert!(Simulator::new(&before, 1).audit(before.goals()).unwrap().goals.iter().any(|goal| !goal.is_met));
    let report = play(text);
    let is_true = report.verdict == RunVerdict::Success && report.goals.iter().all(|goal| goal.truly_met);
    assert!(is_true && report.revisions == 0, "{report:?}");
    report.actions.iter().filter(|action| action.action_type == "pick").count()
}

#[test]
fn a_selection_is_about_all_that_fit_or_so_many() {
    assert_eq!(
        picks_for(&with_goals(&[r#"kind = "in"; select = { color = "red" }; container = "left""#])),
        2
    );
    let counted = [
        r#"kind = "in"; select = { class = "puck" }; count = 2; container = "left""#,
        r#"kind = "in"; select = { class = "puck" }; count = 2; container = "right""#,
    ];
    assert_eq!(picks_for(&with_goals(&counted)), 3);
    assert_eq!(picks_for(&with_goals(&[r#"kind = "in"; select = { in = "right" }; container = "left""#])), 1);
    for too_few in [r#"select = { color = "yellow" }"#, r#"select = { color = "red" }; count = 3"#] {
        let report = play(&with_goals(&[&format!(r#"kind = "in"; {too_few}; container = "left""#)]));
        assert!(report.verdict == RunVerdict::Failure && !report.goals[0].truly_met, "{report:?}");
    }
}

#[test]
fn things_go_to_a_side_of_others_and_out_of_where_they_must_not_be() {
    assert_eq!(picks_for(&with_goals(&[r#"kind = "left_of"; object = "a"; other = "b""#])), 1);
    assert_eq!(picks_for(&with_goals(&[r#"kind = "in_front_of"; object = "a"; other = "b""#])), 1);
    assert_eq!(picks_for(&with_goals(&[r#"kind = "in"; object = "d"; container = "right"; not = true"#])), 1);
    assert_eq!(
        picks_for(&with_goals(&[r#"kind = "near"; object = "a"; other = "b"; within_m = 0.2; not = true"#])),
        1
    );
}

#[test]
fn stages_are_reached_in_turn_although_the_last_holds_at_the_start() {
    let goals = [
        r#"kind = "in"; object = "a"; container = "left""#,
        r#"kind = "on"; object = "a"; support = "table"; stage = 2"#,
    ];
    assert_eq!(picks_for(&with_goals(&goals)), 2);
    let unbegun = scenario(&with_goals(&goals));
    assert!(
        Simulator::new(&unbegun, 1).audit(unbegun.goals()).unwrap().goals.iter().all(|goal| !goal.is_met)
    );
}

#[test]
fn a_stack_is_rebuilt_and_full_trays_are_swapped_with_at_most_two_picks_of_each_thing() {
    let goals =
        [r#"kind = "on"; object = "a"; support = "b""#, r#"kind = "on"; object = "b"; support = "c""#];
    assert_eq!(picks_for(&with_goals(&goals).replace(C_AT, "on = \"a\"")), 3);
    let goals = [
        r#"kind = "in"; object = "c"; container = "right""#,
        r#"kind = "in"; object = "d"; container = "left""#,
    ];
    let small = with_goals(&goals).replace("[0.2, 0.2, 0.02]", "[0.1, 0.1, 0.02]");
    assert_eq!(picks_for(&small.replace(C_AT, "on = \"left\"")), 3);
}

#[test]
fn a_blocker_is_moved_and_a_robot_gives_way() {
    assert_eq!(picks_for(include_str!("../tasks/blocked_tin.toml")), 2);
    assert_eq!(picks_for(include_str!("../tasks/change_places.toml")), 0);
}

#[test]
fn check_names_what_is_wrong_with_a_goal_and_plan_shows_the_steps() {
    for (keys, message) in [
        (r#"select = { colour = "red" }"#, "unknown field `colour`"),
        (r#"select = { color = "mauve" }"#, "expected one of `red`"),
        (r#"select = { on = "tabel" }"#, "did you mean `table`?"),
        (r#"select = {}; count = 0"#, "`count` must be"),
        (r#"object = "a"; count = 2"#, "goes with `select`"),
        (r#"object = "a"; select = {}"#, "there is `object` too"),
        (r#"object = "a"; not = "yes""#, "true or false"),
        (r#"object = "a"; stage = 0"#, "`stage` must be"),
    ] {
        let problem = Scenario::parse(&with_goals(&[&format!(r#"kind = "in"; container = "left"; {keys}"#)]))
            .err()
            .unwrap();
        assert!(problem.line.is_some() && problem.to_string().contains(message), "{problem}");
    }
    let sandbox = Sandbox::new();
    let goals = [
        r#"kind = "in"; select = { color = "red" }; container = "left""#,
        r#"kind = "in"; object = "a"; container = "right""#,
    ];
    sandbox.write("both.toml", with_goals(&goals));
    sandbox.run("check both.toml").expect(2, "\"a in left\" and \"a in right\" cannot both hold");
    sandbox.write("staged.toml", with_goals(&goals) + "stage = 2\n");
    sandbox.run("plan staged.toml").expect(0, "stage 2\n  5. arm");
}

#[test]
fn plain_words_are_carried_out_asked_back_or_answered() {
    let sandbox = Sandbox::new();
    sandbox.write("room.toml", with_goals(&[r#"kind = "inspected"; object = "a""#]));
    let _watchdog = sandbox.serve("--sim room.toml --speed max");
    let ask = |words: &str| sandbox.run(&format!("ask --workspace ws -- {words}"));
    let picks = || sandbox.records().iter().filter(|record| record.action.action_type == "pick").count();
    ask("where is the green puck?").expect(0, "d is in right");
    ask("put the red puck in the left tray").expect(1, "which do you mean");
    ask("put the banana in the left tray").expect(1, "nothing was found that fits");
    assert_eq!(picks(), 0);
    ask("put the blue puck in the left tray, then put it on the table").expect(0, "stage 1 is met");
    ask("把所有红色圆盘放进左边的托盘").expect(0, "every red puck in left");
    assert_eq!(picks(), 4);
}

#[test]
fn a_fork_knows_which_stage_its_task_had_passed() {
    let sandbox = Sandbox::new();
    let goals = [
        r#"kind = "in"; object = "a"; container = "left""#,
        r#"kind = "on"; object = "a"; support = "table"; stage = 2"#,
    ];
    sandbox.write("room.toml", with_goals(&goals));
    sandbox.run("--sim room.toml --workspace ws --json").expect(0, "state_hash");
    let end_s = sandbox.journal().unwrap().remarks_after(0).unwrap().pop().unwrap().seconds;
    let forked = sandbox.run(&format!("replay ws --fork-at={} --json --workspace fork", end_s - 0.1));
    let report = forked.expect(0, "state_hash").json();
    let picks = report["actions"].as_array().unwrap().iter().filter(|action| action["action_type"] == "pick");
    assert_eq!(picks.count(), 2, "the first stage is not done again");
}

#[test]
fn what_may_hide_a_thing_is_lifted_for_a_look_and_put_back() {
    assert_eq!(picks_for(include_str!("../tasks/hidden.toml")), 3);
}

#[test]
fn each_step_in_task_md_names_its_goal() {
    let sandbox = Sandbox::new();
    let goals = [
        r#"kind = "in"; object = "a"; container = "left""#,
        r#"kind = "in"; object = "b"; container = "right""#,
    ];
    sandbox.write("room.toml", with_goals(&goals));
    sandbox.run("--sim room.toml --workspace ws --json").expect(0, "state_hash");
    let shown = sandbox.read("ws/TASK.md");
    for (step, goal) in [("pick object=a", "| a in left |"), ("pick object=b", "| b in right |")] {
        assert!(shown.lines().any(|row| row.contains(step) && row.ends_with(goal)), "{shown}");
    }
}

#[test]
fn all_is_not_met_while_one_lies_on_a_far_part_of_the_floor() {
    let room = include_str!("../tasks/one_on_the_floor.toml");
    let report = play(room);
    assert!(report.verdict == RunVerdict::Failure && report.reason.contains("pick up fallen"), "{report:?}");
    assert_eq!(picks_for(&room.replace("[206, 60, 61]", "[60, 100, 206]")), 1);
}

#[test]
fn a_judge_that_tours_no_floor_has_no_evidence_for_all() {
    let sandbox = Sandbox::new();
    let room = include_str!("../tasks/one_on_the_floor.toml");
    sandbox.write("room.toml", room);
    let gateway = Gateway::start(&sandbox, "--sim room.toml --speed max");
    sandbox.run("ask --workspace ws -- put near in tray").expect(0, "success");
    sandbox.run("ask --workspace ws -- inspect table").expect(0, "success");
    let all = json!({"goals": [{"kind": "in", "select": {"color": "red"}, "container": "tray"}]});
    gateway.invoke("workspace/verify", all).expect(200, "only a task of the agent looks over the floor");
}

#[test]
fn a_thing_keeps_its_class_when_its_label_is_read() {
    let labelled = |goal: &str| {
        let text = with_goals(&[&format!(r#"kind = "in"; {goal}; container = "left""#)]);
        text.replace("id = \"a\"\n", "id = \"a\"\nlabel = \"tea\"\n")
            .replace("kind = \"puck\"", "kind = \"puck\"\nclass = \"tin\"")
    };
    assert_eq!(picks_for(&labelled(r#"select = { class = "tin", color = "red" }"#)), 2);
    assert_eq!(picks_for(&labelled(r#"select = { class = "tin", label = "tea" }"#)), 1);
}

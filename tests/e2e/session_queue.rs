//! The supervisor on the simulator: order, dependencies, edits, endings and the agent beside it.

use phy_workspaces::files::sessions::{self, Stage};
use rustix::process::Signal;
use serde_json::json;

use crate::support::{Pty, RAINBOW, Sandbox, last_tube_only, session, signal, wait_until};

const FILE: &str = "ws/shared/SESSIONS.md";

fn waiting(id: &str, robot: &str, seconds: f64, more: &str) -> String {
    session(
        id,
        robot,
        "commands",
        &format!("execution: {{steps: [{{command: wait, params: {{seconds: {seconds}}}}}]}}, {more}"),
    )
}

fn await_action(sandbox: &Sandbox) {
    sandbox.await_status("an action", |status| status.robots.iter().any(|robot| robot.running.is_some()));
}

#[test]
fn the_example_runs_with_one_command_in_order_and_replays() {
    let sandbox = Sandbox::new();
    sandbox.run("sessions --example --workspace ws").expect(0, "5 of 5 sessions succeeded");
    assert_eq!(sandbox.served_by("arms"), ["survey", "pick_red"]);
    let (dog, records) = (sandbox.served_by("dog"), sandbox.records());
    assert_eq!(dog, ["wake_up", "patrol", "come_over"]);
    let ticks = |task: &str| {
        records
            .iter()
            .filter(|record| record.action.terms.task.as_deref() == Some(task))
            .flat_map(|record| [record.started_tick, record.ended_tick])
            .flatten()
            .collect::<Vec<_>>()
    };
    assert!(ticks("come_over").iter().min() >= ticks("pick_red").iter().max());
    assert!(ticks("wake_up").iter().max() > ticks("pick_red").iter().min(), "the targets work side by side");
    assert!(
        ticks("wake_up").iter().rev().nth(1).unwrap() - ticks("wake_up")[0] >= 499,
        "the timeline waits two seconds"
    );

    let episode = sandbox.episode("pick_red");
    assert_eq!(
        [&episode["success"], &episode["metadata"]["verified"], &episode["error_code"]],
        [&json!(true), &json!(true), &json!(null)]
    );
    assert!(
        sandbox.read("ws/shared/LOG.md").contains("artifacts/runtime/pick_red")
            && sandbox.read(FILE).contains("# Urgent, but")
    );
    sandbox.run("check ws").expect(0, "chunks 4 wide");
    // The scenario's own task was never given, but its goal is the policy's, and the replay has the truth.
    assert_eq!(sandbox.expect_replay(3)["goals"][0]["truly_met"], true);

    let environment =
        phy_workspaces::files::environment::Environment::read(&sandbox.path("ws/shared/ENVIRONMENT.md"))
            .unwrap()
            .scene();
    let [seen, known] = ["arms::green", "green_block"].map(|id| environment.node(id).unwrap().center);
    assert!(seen.distance(known) < 0.01 && environment.node("arms::green::2").is_none(), "{seen} {known}");
    assert!(sandbox.read("ws/shared/ENVIRONMENT.md").contains("artifacts/runtime/survey/mask_after_1_0.png"));
    sandbox.run("sessions --workspace ws").expect(0, "0 of 0 sessions");
}

#[test]
fn priority_age_cycles_and_failures_decide_what_runs() {
    let sandbox = Sandbox::with_example(&[
        waiting("low", "dog", 0.1, "priority: low"),
        waiting("young", "dog", 0.1, "created_at: '2026-01-02T00:00:00Z'"),
        waiting("old", "dog", 0.1, "created_at: '2026-01-02T03:00:00+08:00'"),
        waiting("high", "dog", 0.1, "priority: HIGH"),
        waiting("hen", "dog", 0.1, "depends_on: [egg]"),
        waiting("egg", "dog", 0.1, "depends_on: [hen]"),
        session(
            "broken",
            "arms",
            "commands",
            "execution: {steps: [{command: pick, params: {object: bench}}, {command: observe}]}",
        ),
        waiting("child", "dog", 0.1, "depends_on: [broken]"),
        waiting("grandchild", "dog", 0.1, "depends_on: [high, child]"),
        waiting("orphan", "dog", 0.1, "depends_on: [nobody]"),
        waiting("lost", "dgo", 0.1, ""),
        waiting("hasty", "dog", 0.1, "timeouts: {execute_timeout_s: 0}"),
        waiting("'../out'", "dog", 0.1, ""),
        waiting("slow", "arms", 50.0, "timeouts: {execute_timeout_s: 2}"),
    ]);
    sandbox.run("sessions --workspace ws --speed 20").expect(1, "4 of 14 sessions succeeded");
    assert_eq!(sandbox.served_by("dog"), ["high", "old", "young", "low"]);
    sandbox.expect_session("broken", Stage::Failed, "COMMAND_STEP: pick object=bench");
    sandbox.expect_session("slow", Stage::TimedOut, "EXECUTION_TIMEOUT");
    let refusals = [
        ("hen", "DEPENDENCY_CYCLE"),
        ("egg", "DEPENDENCY_CYCLE"),
        ("child", "DEPENDENCY_FAILED: it depends on `broken`"),
        ("grandchild", "DEPENDENCY_FAILED: it depends on `child`"),
        ("orphan", "DEPENDENCY_UNKNOWN"),
        ("lost", "did you mean `dog`?"),
        ("hasty", "SESSIONS.md:"),
        ("../out", "cannot name a folder"),
    ];
    refusals.iter().for_each(|(id, error)| sandbox.expect_session(id, Stage::Rejected, error));
    assert!(sandbox.read("ws/shared/LESSONS.md").contains("## Failed Session"));
}

#[test]
fn edits_during_a_run_are_kept_and_a_stale_copy_runs_nothing_again() {
    let block = "- session_id: b  # second\n  # about b\n  task_description: wait\n  target_ref: dog\n  skillruntime_ref: commands\n  priority: low\n  status: pending # mine\n  execution:\n    steps: [{command: observe}]\n";
    let sandbox = Sandbox::with_example(&[
        waiting("long", "dog", 250.0, ""),
        waiting("a", "dog", 0.1, ""),
        block.to_owned(),
    ]);
    let (stale, _watchdog) = (sandbox.read(FILE), sandbox.serve(""));
    assert!(
        sandbox.await_status("a pause", |status| status.paused).pause_reason.unwrap().contains("SESSIONS.md")
    );
    sandbox.run("resume --workspace ws");
    await_action(&sandbox);
    sandbox.queue("dog", "by_hand", "wait", json!({"seconds": 0}));
    sandbox.edit(FILE, "priority: low", "priority: high # raised");
    sandbox.add_session(&format!("# added later\n{}", waiting("c", "dog", 0.1, "my_own_key: 7")));
    sandbox.edit(FILE, "```yaml", "My notes.\n\n```yaml");
    sessions::cancel(&sandbox.path(FILE), "long").unwrap();
    sandbox.expect_session("long", Stage::Cancelled, "CANCELLED");
    sandbox.expect_session("c", Stage::Succeeded, "");
    assert_eq!(sandbox.served_by("dog"), ["long", "by_hand", "b", "a", "c"]);
    let text = sandbox.read(FILE);
    for kept in [
        "My notes.",
        "b  # second",
        "# about b",
        "high # raised",
        "succeeded  # mine",
        "# added later",
        "my_own_key: 7",
    ] {
        assert!(text.contains(kept), "{kept}: {text}");
    }

    sandbox.replace(FILE, stale);
    sandbox.expect_session("a", Stage::Succeeded, "");
    sandbox.expect_session("b", Stage::Succeeded, "");
    sandbox.expect_session("long", Stage::Cancelled, "CANCELLED");
    assert_eq!(sandbox.served_by("dog").len(), 5);
    sandbox.edit(FILE, "succeeded  # mine", "pending");
    wait_until("b to run again", || sandbox.served_by("dog").len() == 6);
    sandbox.expect_session("b", Stage::Succeeded, "");
    assert!(sandbox.path("ws/shared/artifacts/runtime/b~1/episode.json").exists());

    sandbox.replace(FILE, "```yaml\nsessions: [\n```\n");
    sandbox.await_status("the problem", |status| {
        status.problems.iter().any(|problem| problem.to_string().contains("SESSIONS.md:"))
    });
}

#[test]
fn a_crash_runs_nothing_again_and_a_stop_voids_queued_steps() {
    let sandbox = Sandbox::with_example(&[
        waiting("long", "dog", 250.0, "retry: {max_retries: 3}"),
        waiting("next", "dog", 250.0, ""),
    ]);
    let watchdog = sandbox.serve("");
    sandbox.run("resume --workspace ws");
    await_action(&sandbox);
    signal(watchdog.id(), Signal::KILL);
    watchdog.finish();
    let _watchdog = sandbox.serve("");
    sandbox.expect_session("long", Stage::Failed, "OUTCOME_UNKNOWN");
    assert_eq!(sandbox.episode("long")["status"], "failed");
    assert!(sandbox.try_status().unwrap().paused);

    sandbox.run("resume --workspace ws");
    sandbox.await_stage("next", Stage::Running);
    sandbox.add_session(&waiting("queued", "dog", 0.1, ""));
    sandbox.run("estop --workspace ws").expect(0, "");
    sandbox.expect_session("next", Stage::Cancelled, "STOPPED");
    sandbox.add_session(
        &(waiting("late", "dog", 0.1, "")
            + &session("policy", "arms", "grasp_by_color", "execution: {max_steps: 1}")),
    );
    sandbox.run("reset --workspace ws --yes").expect(0, "");
    sandbox.run("resume --workspace ws").expect(0, "");
    ["queued", "late"].iter().for_each(|id| sandbox.expect_session(id, Stage::Cancelled, "STOPPED"));
    sandbox.expect_session("policy", Stage::Failed, "MAX_STEPS_EXCEEDED");
    assert!(!sandbox.served_by("dog").iter().any(|id| id == "queued" || id == "late"));
}

#[test]
fn once_runs_one_session_with_what_it_depends_on() {
    let entries = [
        waiting("a", "dog", 0.1, "priority: high"),
        waiting("b", "dog", 0.1, "depends_on: [c]"),
        waiting("c", "dog", 0.1, ""),
        waiting("d", "dog", 0.1, ""),
    ];
    let sandbox = Sandbox::with_example(&entries);
    sandbox.run("watchdog --workspace ws --once --session-id b").expect(0, "b: succeeded");
    assert_eq!(sandbox.served_by("dog"), ["c", "b"]);
    sandbox.run("watchdog --workspace ws --once").expect(0, "a: succeeded");
    assert_eq!(sandbox.session("d").unwrap().stage, Stage::Pending);
    sandbox.run("watchdog --workspace ws --once --session-id b").expect(2, "is over");
    sandbox.run("watchdog --workspace ws --once --session-id zebra").expect(2, "there is no session `zebra`");
    sandbox.run("watchdog --workspace ws --once").expect(0, "d: succeeded");
    sandbox.run("watchdog --workspace ws --once").expect(0, "no session is ready");
}

#[test]
fn the_agent_takes_its_turn_and_has_only_the_tools_that_its_skill_exposes() {
    let asked = |id: &str, target: &str, skill: &str, text: &str, more: &str| {
        session(id, target, skill, more).replace("Pick up the red block", text)
    };
    let sandbox = Sandbox::with_example(&[
        waiting("last", "dog", 0.1, "priority: low"),
        asked("walk", "workspace", "agent", "send dog to 0 -1", "depends_on: [first]"),
        waiting("first", "dog", 0.1, "priority: high"),
        asked("look", "arms", "looker", "pick up red_block", "depends_on: [last]"),
        asked("take", "arms", "agent", "pick up red_block", "depends_on: [last], priority: low"),
        asked("wild", "arms", "wild", "pick up red_block", "depends_on: [last]"),
    ]);
    let skill = |id: &str, tools: &str| {
        format!(
            "  - {{id: {id}, runtime: PhyConsoleAgent, agent_exposure: constrained_target_tools, target_tool_policy: {{expose: [{tools}]}}}}\n"
        )
    };
    sandbox.write(
        "ws/shared/SKILLS.md",
        crate::support::fenced(&format!(
            "skills:\n{}{}",
            skill("looker", "scan"),
            skill("wild", "pick, disable_safety")
        )),
    );
    sandbox.edit("ws/shared/TARGETS.md", "commands,", "looker, wild,");
    sandbox.run("sessions --workspace ws").expect(1, "4 of 6 sessions succeeded");
    assert_eq!(sandbox.served_by("dog"), ["first", "walk", "last"]);
    sandbox.expect_session("look", Stage::Failed, "red_block");
    sandbox.expect_session("wild", Stage::Rejected, "TARGET_TOOL_POLICY_INVALID");
    let picks = sandbox.records().into_iter().filter(|record| record.action.action_type == "pick");
    assert_eq!(picks.filter_map(|record| record.action.terms.task).collect::<Vec<_>>(), ["take"]);
    assert_eq!(sandbox.episode("take")["success"], true);
}

#[test]
fn a_resumed_task_keeps_to_its_robot_although_its_entry_is_gone() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim ph_rainbow --speed max");
    let order = |request| sandbox.client().unwrap().call(&request).unwrap();
    let speed = |speed: &str| phy_workspaces::control::Request::Speed { speed: speed.parse().unwrap() };
    order(speed("0.01"));
    let entry = session("walk", "dog", "agent", "").replace("Pick up the red block", "send dog to 0 -1");
    sandbox.set_sessions(&[entry]);
    let agent = sandbox.spawn("ask --workspace ws --priority low -- where is the dog?");
    sandbox.await_stage("walk", Stage::Running);
    drop(agent);
    sandbox.set_sessions(&[waiting("other", "dog", 0.1, "status: cancelled")]);
    order(speed("max"));
    sandbox.run("ask --workspace ws -- send dog to 0 -1").expect(0, "success");
    let mut records = sandbox.records();
    records.retain(|record| record.action.terms.task.as_deref() == Some("walk"));
    assert!(records.len() > 1 && records.iter().all(|record| record.robot == "dog"), "{records:#?}");
}

#[test]
fn goals_are_compiled_into_dependent_sessions_across_the_fleet() {
    let sandbox = Sandbox::new();
    sandbox.write("lab.toml", last_tube_only(RAINBOW));
    let _watchdog = sandbox.serve("--sim lab.toml --speed max");
    sandbox
        .run("ask --workspace ws -- compile: put naoh on bench")
        .expect(0, "sessions; the last is judged by the goals");
    let entries = sessions::read(&sandbox.path(FILE)).unwrap().split_off(1);
    let target_of = |id: &String| &entries.iter().find(|entry| entry.id == *id).unwrap().target;
    assert!(
        entries.iter().any(|entry| entry.depends_on.iter().any(|id| *target_of(id) != entry.target)),
        "{entries:#?}"
    );
    entries.iter().for_each(|entry| sandbox.expect_session(&entry.id, Stage::Succeeded, ""));
    assert_eq!(sandbox.episode(&entries.last().unwrap().id)["metadata"]["verified"], true);
}

#[test]
fn the_pane_shows_and_steers_sessions() {
    let entries = [
        waiting("long", "dog", 250.0, ""),
        waiting("a", "dog", 0.1, ""),
        waiting("b", "dog", 0.1, ""),
        waiting("c", "arms", 0.1, "depends_on: [long], priority: low"),
    ];
    let sandbox = Sandbox::with_example(&entries);
    let mut pty = Pty::open(&sandbox, "sessions --workspace ws");
    pty.see("running");
    pty.press("5z");
    pty.see("c after long · on arms");
    pty.press("\x1b[B\x1b[B\x1b[Bu");
    wait_until("b to be raised", || sandbox.session("b").unwrap().priority.as_str() == "high");
    pty.press("\x1b[A\x1b[A\x1b[Ax");
    pty.see("Cancel the session long?");
    pty.press("y");
    pty.see("DEPENDENCY_FAILED");
    sandbox.expect_session("a", Stage::Succeeded, "");
    assert_eq!(sandbox.served_by("dog"), ["long", "b", "a"]);
}

#[test]
fn a_mistyped_session_is_told_of_and_a_cancel_counts_in_an_unclear_file() {
    let sandbox = Sandbox::with_example(&[
        waiting("off", "dog", 0.1, "Status: Cancelled"),
        waiting("word", "dog", 0.1, "status: pendng"),
        waiting("key", "dog", 0.1, "staus: cancelled"),
        waiting("010", "dog", 250.0, ""),
    ]);
    let is_told = || {
        for command in ["check ws", "status --workspace ws"] {
            sandbox
                .run(command)
                .expect(0, "SESSIONS.md:4: the session `word` is held back")
                .expect(0, "`staus`");
        }
    };
    is_told();
    let _watchdog = sandbox.serve("");
    is_told();
    sandbox.run("resume --workspace ws");
    await_action(&sandbox);
    sandbox.await_stage("010", Stage::Running);
    sandbox.edit(FILE, "status: running", "status: cancelled\n  oops: [");
    let unclear = sandbox.read(FILE);
    sandbox.await_status("the end", |status| status.robots.iter().all(|robot| robot.running.is_none()));
    assert_eq!((sandbox.served_by("dog"), sandbox.read(FILE)), (vec!["010".to_owned()], unclear));
}

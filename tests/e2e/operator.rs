//! What an operator does at the dashboard, in a real pseudo-terminal.

use phy_workspaces::chronicle::Entry;
use serde_json::json;

use crate::support::{Pty, RAINBOW, Sandbox, await_running, idling, last_tube_only, playing, wait_until};

const UP: &str = "\x1b[A";

/// The operator's acts, as the journal has them.
fn acts(sandbox: &Sandbox) -> Vec<String> {
    let entries = sandbox.journal().unwrap().entries_after(0).unwrap().into_iter();
    entries
        .filter_map(|dated| if let Entry::Act { act } = dated.entry { Some(act.to_string()) } else { None })
        .collect()
}

fn await_act(sandbox: &Sandbox, text: &str) {
    wait_until(text, || acts(sandbox).iter().any(|act| act.contains(text)));
}

#[test]
fn after_a_stop_and_a_jog_the_agent_finishes_and_the_replay_reaches_the_same_hash() {
    let (sandbox, mut pty) = playing();
    pty.press(" ");
    pty.see("STOPPED");
    pty.press("ry");
    pty.see("PAUSED");
    pty.press("op");
    pty.see("OVERRIDE");
    let start = sandbox.try_status().unwrap().robots[0].pose;
    let walked = |pose: [f64; 3]| (pose[0] - start[0]).hypot(pose[1] - start[1]);
    pty.hold_until(UP, |_| walked(await_running(&sandbox, "a status", |_| true).robots[0].pose) > 0.1);
    // No release is ever reported here.
    let rest = await_running(&sandbox, "the jog to lapse", |status| {
        status.robots[0].running.is_none() && !status.robots[0].moving
    });
    assert!(walked(rest.robots[0].pose) < 0.3 && rest.control.is_some());
    await_act(&sandbox, "jogged dog base.forward +");
    pty.press("o++++++++");
    await_running(&sandbox, "the verdict", |_| sandbox.read("ws/shared/SESSIONS.md").contains("succeeded"));
    pty.see("SUCCESS");
    pty.press("q");
    assert_eq!(pty.finish(), 0);
    sandbox.expect_replay(0);
}

#[test]
fn actions_are_added_moved_and_cancelled() {
    let (sandbox, _watchdog, mut pty) = idling();
    for (id, seconds) in [("first", 3000), ("second", 2), ("third", 0)] {
        sandbox.queue("dog", id, "wait", json!({"seconds": seconds}));
    }
    pty.see("3 queued");
    pty.press("3aw\t0.5\r");
    pty.see("4 queued");
    pty.press("jjjjju");
    await_act(&sandbox, "of dog up");
    wait_until("the new order on the screen", || {
        pty.screen().rfind("seconds=0.5") < pty.screen().rfind("seconds=0 ")
    });
    pty.press("kx");
    sandbox.expect_end("dog", "second", "cancelled", "");
    pty.see("⊘");
    pty.press("jx");
    sandbox.expect_end("dog", "third", "completed", "");
    wait_until("the journal", || sandbox.records().iter().all(|record| record.outcome.status.is_final()));
    let mut ran: Vec<_> =
        sandbox.records().into_iter().filter(|record| record.started_tick.is_some()).collect();
    ran.sort_by_key(|record| record.started_tick);
    assert_eq!(
        ran.iter().map(|record| record.action.parameters["seconds"].as_f64().unwrap()).collect::<Vec<_>>(),
        [3000.0, 0.5, 0.0]
    );
    ["queued wait seconds=0.5 for dog", "cancelled second of dog"]
        .into_iter()
        .for_each(|act| await_act(&sandbox, act));
}

#[test]
fn a_motion_waits_until_it_is_accepted_edited_or_rejected() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim ph_rainbow");
    let mut pty = Pty::open(&sandbox, "--workspace ws --approve");
    pty.see("IDLE");
    for (id, x) in [("rejected", 0.1), ("edited", 0.2), ("accepted", 0.3)] {
        sandbox.queue("dog", id, "navigate_to", json!({"x": x, "y": -1.5}));
    }
    pty.see("APPROVE?  dog navigate_to x=0.1");
    assert!(sandbox.records().iter().all(|record| record.started_tick.is_none()));
    pty.press("n");
    sandbox.expect_end("dog", "rejected", "failed", "rejected");
    pty.see("APPROVE?  dog navigate_to x=0.2");
    pty.press("e\t\x15-0.5\r");
    pty.see("APPROVE?  dog navigate_to x=0.3");
    assert!((sandbox.try_status().unwrap().robots[0].pose[0] + 0.5).abs() < 0.1);
    pty.press("y");
    sandbox.expect_end("dog", "accepted", "completed", "");
    ["rejected rejected", "replaced edited", "approved accepted"]
        .into_iter()
        .for_each(|act| await_act(&sandbox, act));
}

#[test]
fn sessions_are_raised_and_cancelled_and_the_next_one_runs() {
    let (sandbox, mut pty) = playing();
    pty.press("iinspect shelf_b\r");
    wait_until("the first", || sandbox.read("ws/shared/SESSIONS.md").contains("inspect shelf_b"));
    pty.press("iinspect shelf_c\r");
    wait_until("both", || pty.screen().matches("normal pending").count() == 2);
    pty.press("5jjju");
    pty.see("high   pending");
    pty.press("kkx");
    pty.see("Cancel the session ph_rainbow?");
    pty.press("y++++++++");
    await_running(&sandbox, "two verdicts", |_| {
        sandbox.read("ws/shared/SESSIONS.md").matches("success: true").count() == 2
    });
    let remarks = sandbox.journal().unwrap().remarks_after(0).unwrap();
    let begun: Vec<&str> =
        remarks.iter().filter(|remark| remark.speaker == "you").map(|remark| remark.text.as_str()).collect();
    assert_eq!(begun[1..], ["inspect shelf_c", "inspect shelf_b"]);
    assert!(sandbox.journal().unwrap().tasks().unwrap()[0].is_cancelled());
}

#[test]
fn lessons_are_added_pinned_and_retired_and_the_editor_opens_on_paused_robots() {
    let (sandbox, _watchdog, mut pty) = idling();
    pty.press("6a");
    pty.see("lesson:");
    pty.press("Pour slowly\r:lesson # not a heading\r");
    pty.see("# not a heading");
    pty.press("jx");
    pty.see("retired: Pour slowly");
    pty.press("ju");
    pty.see("pinned: # not a heading");
    assert!(!sandbox.read("ws/shared/LESSONS.md").contains("\n# not"));

    let console = env!("CARGO_BIN_EXE_phy-console");
    let script = format!(
        "'{console}' status --workspace ws --json > seen.json; read line; printf '\\n## %s\\n' \"$line\" >> \"$1\""
    );
    sandbox.write("editor", script);
    pty.press("e");
    wait_until("the editor", || sandbox.read("seen.json").ends_with("}\n"));
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&sandbox.read("seen.json")).unwrap()["paused"],
        true
    );
    pty.press("typed in the editor\r");
    pty.see("• typed in the editor");
    pty.see("PAUSED");
    await_act(&sandbox, "opened shared/LESSONS.md in the editor");
}

#[test]
fn the_presentation_goes_step_by_step_in_either_language() {
    let sandbox = Sandbox::new();
    sandbox.write("short.toml", last_tube_only(RAINBOW));
    let mut pty = Pty::open(&sandbox, "--sim short.toml --workspace ws --present --approve --speed max");
    pty.see("One instruction: Use what is in the lab");
    pty.see("APPROVE?");
    pty.press("\r");
    pty.see("[Critic]");
    assert!(
        sandbox
            .records()
            .iter()
            .all(|record| record.action.action_type == "observe" || record.started_tick.is_none())
    );
    pty.press("c");
    pty.see("已通过检查");
    pty.press("\r");
    await_act(&sandbox, "approved");
    pty.press("s");
    await_running(&sandbox, "the verdict", |_| sandbox.read("ws/shared/SESSIONS.md").contains("succeeded"));
    pty.see("[验证器]");
    pty.press("7");
    pty.see("[revision 1]");
    pty.see("tube_6 pH 1");
    pty.press("8");
    pty.see("within");
}

#[test]
fn with_no_dashboard_an_unanswered_motion_is_rejected() {
    let sandbox = Sandbox::new();
    sandbox.run("--sim ph_rainbow --workspace ws --approve").expect(1, "approve dog");
    let moved = |record: &phy_workspaces::action::Record| {
        record.started_tick.is_some() && record.action.action_type != "observe"
    };
    assert!(!sandbox.records().iter().any(moved));
}

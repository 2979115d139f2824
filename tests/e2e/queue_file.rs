//! ACTION.md under writers that know nothing of our lock.

use std::io::{Seek, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use phy_watchdog::{Ingress, Settings};
use phy_workspaces::action::Status;
use phy_workspaces::control::Speed;
use phy_workspaces::files::environment::Environment;
use phy_workspaces::files::queue::Queue;
use serde_json::{Value, json};

use crate::support::{Dice, Fake, Inside, Process, Rig, Sandbox, wait_for, wait_until};

fn served() -> (Sandbox, Process) {
    let sandbox = Sandbox::new();
    let watchdog = sandbox.serve("--driver simulation --speed max");
    (sandbox, watchdog)
}

fn wait(id: &str, seconds: f64) -> Value {
    json!({"id": id, "action_type": "wait", "parameters": {"seconds": seconds}, "status": "pending"})
}

fn file(actions: &[Value]) -> String {
    format!(
        "```json\n{:#}\n```\n",
        json!({"schema_version": "PhyAgentOS.action_queue.v1", "actions": actions})
    )
}

fn claims(sandbox: &Sandbox) -> usize {
    sandbox.records().iter().filter(|record| record.was_claimed).count()
}

#[test]
fn an_action_added_by_hand_runs_among_the_agents_and_one_out_of_reach_is_refused() {
    let sandbox = Sandbox::new();
    let _run = sandbox.spawn("--sim ph_rainbow --workspace ws --speed 4");
    sandbox.await_status("motion", |status| status.robots[0].moving);
    let added = r#""actions": [
        {"id": "near", "action_type": "move_to", "parameters": {"x": 3.3, "y": 0.2, "z": 1.3}},
        {"id": "far", "action_type": "move_to", "parameters": {"x": 1.0, "y": 0.2, "z": 1.3}},"#;
    sandbox.replace("ws/arms/ACTION.md", sandbox.read("ws/arms/ACTION.md").replace("\"actions\": [", added));
    sandbox.expect_end("arms", "near", "completed", "Moved to");
    sandbox.expect_end("arms", "far", "failed", "beyond the arm's reach");
    wait_until("the lesson", || sandbox.read("ws/shared/LESSONS.md").contains("beyond the arm's reach"));
}

#[test]
fn each_save_by_rename_runs_once_and_a_stale_copy_reruns_nothing() {
    let (sandbox, _watchdog) = served();
    let mut actions = Vec::new();
    for id in ["one", "two", "three"] {
        // The editor's buffer still shows the earlier ones as pending.
        actions.push(wait(id, 1.0));
        sandbox.replace("ws/ACTION.md", format!("# Mine\n\nKeep this.\n\n{}\nAnd this.\n", file(&actions)));
        sandbox.expect_end("robot", id, "completed", "");
    }
    let text = sandbox.read("ws/ACTION.md");
    assert!(
        text.starts_with("# Mine\n\nKeep this.\n\n```json")
            && text.ends_with("```\n\nAnd this.\n")
            && !text.contains("pending")
    );
    let ticks: Vec<_> =
        sandbox.records().iter().map(|record| (record.started_tick, record.ended_tick)).collect();
    assert!(ticks.len() == 3 && ticks.is_sorted_by(|a, b| a.1 <= b.0), "{ticks:?}");

    sandbox.replace("ws/ACTION.md", file(&[wait("one", 2.0)]));
    sandbox.expect_end("robot", "one", "failed", "used before");
    assert_eq!(sandbox.records()[0].outcome.status, Status::Completed);
}

#[test]
fn a_missing_id_is_written_back_and_a_second_save_does_not_repeat_it() {
    let (sandbox, _watchdog) = served();
    let (nod, shake) = (json!({"action_type": "nod_head"}), json!({"action_type": "shake_head"}));
    for (actions, count) in [(vec![nod.clone()], 1), (vec![nod, shake], 2)] {
        sandbox.replace("ws/ACTION.md", file(&actions));
        wait_until("the results", || sandbox.read("ws/ACTION.md").matches("completed").count() == count);
        assert_eq!(claims(&sandbox), count);
    }
    assert!(sandbox.records().iter().all(|record| sandbox.read("ws/ACTION.md").contains(&record.action.id)));
}

#[test]
fn a_write_that_lands_in_the_displaced_file_is_not_lost() {
    let (sandbox, _watchdog) = served();
    let mut slow_writer = std::fs::File::options().write(true).open(sandbox.path("ws/ACTION.md")).unwrap();
    sandbox.run("act --workspace ws wait {\"seconds\": 0}").expect(0, "");
    slow_writer.set_len(0).and_then(|()| slow_writer.rewind()).unwrap();
    slow_writer.write_all(file(&[wait("late", 0.0)]).as_bytes()).unwrap();
    sandbox.expect_end("robot", "late", "completed", "");

    // Its writer then saves a copy that it read before the entry was put back.
    sandbox.replace("ws/ACTION.md", file(&[wait("next", 0.0)]));
    sandbox.expect_end("robot", "next", "completed", "");
    sandbox.expect_end("robot", "late", "completed", "");
}

#[test]
fn a_script_that_truncates_and_rewrites_loses_nothing() {
    let (sandbox, _watchdog) = served();
    let mut dice = Dice(1);
    for number in 0..200 {
        let mut actions = wait_for("a whole file", || {
            let text = sandbox.read("ws/ACTION.md");
            let body: Value =
                serde_json::from_str(text.split("```json").nth(1)?.split("```").next()?).ok()?;
            body["actions"].as_array().cloned()
        });
        actions.push(wait(&format!("n{number}"), 0.0));
        sandbox.write("ws/ACTION.md", file(&actions));
        std::thread::sleep(std::time::Duration::from_micros(dice.below(4000)));
    }
    wait_until("all to end", || {
        sandbox.records().iter().filter(|record| record.outcome.status.is_final()).count() == 200
    });
    let unfinished: Vec<_> =
        sandbox.records().into_iter().filter(|record| record.outcome.status != Status::Completed).collect();
    assert_eq!(unfinished, []);
}

#[test]
fn a_flood_on_one_robot_does_not_freeze_another() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim ph_rainbow --speed max");
    sandbox.client().unwrap().call(&phy_workspaces::control::Request::Pause).unwrap();
    sandbox.replace(
        "ws/arms/ACTION.md",
        file(&(0..5000).map(|number| wait(&format!("n{number}"), 0.0)).collect::<Vec<_>>()),
    );
    sandbox.queue("dog", "brief", "wait", json!({"seconds": 0.2}));
    sandbox.await_status("both queues", |status| {
        status.robots[0].pending == 1 && status.robots[2].pending == 5000
    });
    sandbox.run("resume --workspace ws").expect(0, "");
    sandbox.expect_end("dog", "brief", "completed", "");
    let records = sandbox.records();
    let end = records.iter().find(|record| record.robot == "dog").unwrap().ended_tick;
    assert!(
        records.iter().filter(|record| record.ended_tick.is_some() && record.ended_tick < end).count() < 100
    );
}

#[test]
fn readers_never_see_a_torn_file() {
    let (sandbox, _watchdog) = served();
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for number in 0..100 {
                sandbox.queue("robot", &number.to_string(), "wait", json!({"seconds": 0.1}));
                sandbox.ended("robot", &number.to_string());
            }
            is_done.store(true, Ordering::Relaxed);
        });
        while !is_done.load(Ordering::Relaxed) {
            let (queue, environment) = (sandbox.read("ws/ACTION.md"), sandbox.read("ws/ENVIRONMENT.md"));
            assert!(queue.ends_with("```\n") && Queue::parse(&queue).is_ok());
            assert!(environment.ends_with("```\n") && Environment::parse(&environment).is_ok());
        }
    });
}

#[test]
fn an_unclear_file_moves_nothing_and_is_kept_until_it_is_mended() {
    let (sandbox, _watchdog) = served();
    let whole = file(&[wait("a", 0.0), wait("b", 0.0)]);
    let unclear = [
        (whole[..whole.len() - 40].to_owned(), "ACTION.md:1: this code block is never closed"),
        (whole.replace("\"b\"", "\"a\""), "ACTION.md:13: duplicate id `a`"),
        (format!("{whole}\n{whole}"), "ACTION.md:26: a second action queue"),
    ];
    for (text, problem) in unclear {
        sandbox.replace("ws/ACTION.md", &text);
        sandbox.run("check ws").expect(2, problem);
        sandbox.await_status(problem, |status| {
            status.problems.iter().any(|found| found.to_string().contains(problem))
        });
        sandbox.run("act --workspace ws nod_head").expect(2, problem);
        assert_eq!((sandbox.read("ws/ACTION.md"), sandbox.records().len()), (text, 0));
    }
    let windows: Vec<u8> = format!("\u{feff}{}", whole.replace('\n', "\r\n").replace("pending", "Pending"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    sandbox.replace("ws/ACTION.md", windows);
    sandbox.expect_end("robot", "b", "completed", "");
    assert!(
        sandbox.read("ws/ACTION.md").starts_with("```json\n"),
        "it is written back as the original can read it"
    );
}

#[test]
fn an_entry_is_taken_back_by_its_status_or_by_removing_it() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--driver simulation");
    sandbox
        .replace("ws/ACTION.md", file(&[wait("running", 3000.0), wait("removed", 0.0), wait("kept", 0.0)]));
    sandbox.await_status("the queue", |status| status.robots[0].pending == 2);
    let mut cancelled = wait("running", 3000.0);
    cancelled["status"] = "Cancelled".into();
    sandbox.replace("ws/ACTION.md", file(&[cancelled, wait("kept", 0.0)]));
    sandbox.expect_end("robot", "kept", "completed", "");
    sandbox.expect_end("robot", "running", "cancelled", "an edit of ACTION.md");
    sandbox.expect_end("robot", "removed", "cancelled", "its removal");
}

#[test]
fn finished_entries_retire_to_the_journal_and_stay_finished() {
    let (sandbox, _watchdog) = served();
    let burst: Vec<Value> = (0..300).map(|number| wait(&format!("n{number}"), 0.0)).collect();
    sandbox.replace("ws/ACTION.md", file(&burst));
    wait_until("all to be shown", || sandbox.read("ws/ACTION.md").matches("completed").count() == 300);
    wait_until("the old ones to leave", || {
        Queue::parse(&sandbox.read("ws/ACTION.md")).unwrap().entries.len() == 50
    });
    let first = sandbox.records().remove(0);
    sandbox.replace("ws/ACTION.md", file(&burst[..1]));
    sandbox.expect_end("robot", "n0", "completed", "");
    assert_eq!((sandbox.records().len(), sandbox.records().remove(0)), (300, first));
}

#[test]
fn with_no_file_events_polling_finds_actions_and_the_estop_file() {
    let inside = Inside::with_settings(
        vec![Box::new(Fake::new("rover", &Rig::default()))],
        &Settings::new(Ingress::OpenPolling, Speed::Max),
    );
    std::fs::write(inside.workspace.robots()[0].action_file(), file(&[wait("polled", 0.0)])).unwrap();
    assert_eq!(inside.outcome("rover", "polled").status, Status::Completed);
    std::fs::write(inside.workspace.root().join("ESTOP"), "").unwrap();
    inside.await_confirmed_stop();
}

#[test]
fn a_stop_stops_the_robot_from_a_file_that_is_otherwise_unclear() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--driver simulation");
    let endings: [&[u8]; 4] = [
        b"{\"action_type\": \"stop\"}\n",
        b"```yaml\n- Action_Type: STOP\n```\n",
        b"caf\xe9\n{'action_type': 'stop'",
        b"stop\n",
    ];
    for (number, ending) in endings.into_iter().enumerate() {
        let id = format!("long{number}");
        sandbox.replace("ws/ACTION.md", file(&[wait(&id, 3000.0)]));
        wait_until("it to run", || sandbox.read("ws/ACTION.md").contains("running"));
        let unclear = [sandbox.read("ws/ACTION.md").as_bytes(), ending].concat();
        sandbox.replace("ws/ACTION.md", &unclear);
        sandbox.await_status("the stop", |status| {
            status.robots[0].running.is_none() && !status.problems.is_empty()
        });
        sandbox.run("check ws").expect(2, "ACTION.md:");
        assert_eq!(std::fs::read(sandbox.path("ws/ACTION.md")).unwrap(), unclear);
        let stops = sandbox.records().into_iter().filter(|record| record.action.action_type == "stop");
        assert_eq!(stops.count(), number + 1);
    }
    sandbox.run("act --workspace ws stop").expect(0, "completed");
}

#[test]
fn a_mistyped_cancel_takes_an_entry_back_and_is_reported() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--driver simulation");
    let mut entries = [wait("running", 3000.0), wait("waiting", 0.0), wait("new", 0.0), wait("kept", 0.0)];
    sandbox.replace("ws/ACTION.md", file(&entries[..2]));
    sandbox.await_status("the queue", |status| {
        status.robots[0].running.is_some() && status.robots[0].pending == 1
    });
    (entries[0]["status"], entries[1]["staus"], entries[2]["state"]) =
        ("cancelld".into(), "cancelled".into(), "cancelled".into());
    sandbox.replace("ws/ACTION.md", file(&entries));
    sandbox.expect_end("robot", "kept", "completed", "");
    assert_eq!(claims(&sandbox), 2);
    sandbox.await_status("the warnings", |status| status.problems.len() == 3);
    sandbox.run("check ws").expect(0, "`staus` looks like a mistake for `status`");
}

#[test]
fn a_queue_that_outcomes_would_take_past_the_limit_stays_readable() {
    let (sandbox, _watchdog) = served();
    let long = |id: String, status: &str| json!({"id": id, "action_type": "wait", "status": status, "note": "x".repeat(100_000)});
    let old = (0..100).map(|number| long(format!("old{number}"), "completed"));
    let text =
        file(&old.chain((0..60).map(|number| long(format!("new{number}"), "pending"))).collect::<Vec<_>>());
    let prose = "x".repeat(phy_workspaces::text::MAX_FILE_BYTES as usize - text.len() - 2);
    sandbox.replace("ws/ACTION.md", format!("{prose}\n\n{text}"));
    sandbox.ended("robot", "new59");
    sandbox.run("act --workspace ws nod_head").expect(0, "completed");
    assert_eq!(sandbox.records().len(), 161);
}

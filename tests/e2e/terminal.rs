//! The dashboard in a real pseudo-terminal.

use std::sync::atomic::Ordering;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Arm, Pty, RAINBOW, Sandbox, await_running, playing, signal, wait_until};

#[test]
fn space_stops_and_after_reset_and_resume_the_task_finishes() {
    let (sandbox, mut pty) = playing();
    for text in [
        "Transcript",
        "ENVIRONMENT.md",
        "ACTION.md",
        "LESSONS.md",
        "SESSIONS.md",
        "dog scans shelf_a",
        "E-STOP",
    ] {
        pty.see(text);
    }
    pty.press(" ");
    pty.see("■ STOPPED  by Space");
    pty.see("r reset");
    let stopped = sandbox.await_status("the queues", |status| {
        status.robots.iter().all(|robot| robot.running.is_none() && robot.pending == 0)
    });
    pty.press("p");
    pty.see("reset it first");
    pty.press("\x1b[200~ry\x1b[201~?");
    pty.see("e-stop here is software");
    assert!(sandbox.try_status().unwrap().estop, "a paste confirms nothing");
    pty.press("?r");
    pty.see("Clear the e-stop of");
    pty.press("y");
    pty.see("PAUSED");
    let reset = sandbox.try_status().unwrap();
    assert_eq!((reset.estop, reset.tick, reset.robots), (false, stopped.tick, stopped.robots));
    pty.press("p++++++++");
    await_running(&sandbox, "the verdict", |_| sandbox.read("ws/shared/SESSIONS.md").contains("succeeded"));
    pty.see("success: 1 of 1 goals met");
    pty.see("SUCCESS");
    pty.press("q");
    assert_eq!(pty.finish(), 0);
    pty.see("1 revision");
    sandbox.expect_replay(0);
    assert!(sandbox.try_status().is_none() && sandbox.read("ws/logs/watchdog.log").contains("Space"));
}

#[test]
fn the_stop_works_from_every_mode_dialog_and_field_in_a_paste_and_with_blocked_output() {
    const FIELD_STOPS: &[(&str, &str)] = &[
        ("\x18", "Ctrl-X"),
        ("\x03", "Ctrl-C"),
        ("\x1b[<0;5;1M", "a click on the banner"),
        ("\x1b ", "Space"),
    ];
    let sandbox = Sandbox::new();
    let follower = "[[robots]]\nid = 'follower'\nmodel = 'so101'\npose = [-1.0, 0.0, 0.0]\nmount_m = 0.9\n";
    sandbox.write("lab.toml", format!("{RAINBOW}\n{follower}"));
    let _leader = Arm::in_folder(&sandbox, "leader");
    let _watchdog = sandbox.serve("--sim lab.toml --speed 1 --leader leader/port");
    let mut pty = Pty::open(&sandbox, "--workspace ws --graphics sixel");
    pty.see("humanoid  idle");
    pty.press("v");
    wait_until("a picture", || pty.count("\x1bP") > 0);
    // The keys that lead to each state, a text that shows it, whether Space is text there, and the way back.
    let states = [
        ("", "IDLE", false, ""),
        ("?", "Keys and commands", false, ""),
        ("3j\r", "ACTION.md › ", false, ""),
        ("a", "Add an action", false, ""),
        ("4m", "│ {", false, "m"),
        ("7", "No task has begun", false, "1"),
        ("8", "readings are plotted", false, "1"),
        ("9", "9 Arm", false, "1"),
        ("t", "[You]", false, "t"),
        ("o", "↑↓ walk", false, "o"),
        (":teleop\r", "◆ TELEOP  following", false, ""),
        (":approve on\r", "APPROVE?", false, ":approve off\r"),
        ("i", "Tab completes", true, "i\x15\r"),
        ("/", "keeps the search", true, "/\r"),
        (":", "Tab lists", true, ""),
        ("6a", "lesson:", true, "a\x15\r1"),
    ];
    let mut walks = 0..;
    let mut walk = || {
        let id = format!("walk{}", walks.next().unwrap());
        sandbox.queue("dog", &id, "navigate_to", json!({"x": 0.0, "y": 2.0}));
    };
    let expect_stop = |source: &str| {
        let stopped = sandbox
            .await_status("the stop", |status| status.stop.as_ref().is_some_and(|stop| stop.confirmed));
        assert_eq!(stopped.stop.unwrap().source, source);
        assert!(stopped.robots.iter().all(|robot| !robot.moving));
    };
    let resume = |pty: &Pty| {
        pty.see("■ STOPPED");
        sandbox.run("reset --workspace ws").expect(0, "");
        pty.see("PAUSED");
        wait_until("a resume", || sandbox.run("resume --workspace ws").code == 0);
        wait_until("the banner", || !pty.screen().contains("PAUSED"));
    };
    for (keys, shown, takes_spaces, way_back) in states {
        for (key, source) in FIELD_STOPS.iter().chain([&(" ", "Space")].into_iter().filter(|_| !takes_spaces))
        {
            let await_approval = |is_on| {
                wait_until("approval", || {
                    sandbox.client().unwrap().telemetry().unwrap().needs_approval == is_on
                });
            };
            await_approval(false);
            pty.press(keys);
            if shown == "APPROVE?" {
                await_approval(true);
                walk();
            }
            pty.see(shown);
            if takes_spaces {
                pty.press("two words");
                pty.see("two words");
            }
            assert!(!sandbox.try_status().unwrap().estop, "{shown}");
            pty.press(key);
            expect_stop(source);
            resume(&pty);
            pty.press(way_back);
            pty.see("IDLE");
        }
    }

    // A paste that never ends, in a field and outside one.
    for keys in ["\x1b[200~some text", "i\x1b[200~some text"] {
        walk();
        sandbox.await_status("motion", |status| status.robots[0].moving);
        pty.press(&format!("{keys}\x18"));
        expect_stop("a stop key during a paste");
        pty.press("\x1b[201~");
        resume(&pty);
    }

    pty.press("2");
    pty.is_blocked.store(true, Ordering::Relaxed);
    // Each zoom redraws the whole screen and its picture, so these fill the terminal's buffer many times over.
    sandbox.queue("dog", "long", "wait", json!({"seconds": 3000}));
    for _ in 0..60 {
        pty.press("z");
        let tick = sandbox.try_status().unwrap().tick;
        sandbox.await_status("a frame's time", |status| status.tick > tick + 10);
    }
    pty.press(" ");
    expect_stop("Space");
    assert!(!pty.screen().contains("STOPPED"));
    pty.is_blocked.store(false, Ordering::Relaxed);
    pty.see("STOPPED");

    // A question that was open before a stop is gone after it.
    pty.press("r");
    pty.see("Clear the e-stop");
    pty.press(" y?");
    pty.see("Keys and commands");
    assert!(sandbox.try_status().unwrap().estop);

    // A replay of the same workspace, and the picker, stop it too.
    for line in ["replay ws", ""] {
        resume(&pty);
        let mut other = Pty::open(&sandbox, line);
        other.see(if line.is_empty() { "ph_rainbow" } else { "REPLAY" });
        other.press(" ");
        expect_stop("Space");
    }
}

#[test]
fn a_stop_over_the_question_to_quit_ends_the_run_as_stopped() {
    let (_sandbox, mut pty) = playing();
    pty.see("dog scans");
    pty.press("q");
    pty.see("Halt the robots and quit?");
    pty.press(" ");
    pty.see("STOPPED");
    pty.press("q");
    assert_eq!(pty.finish(), 3);
}

#[test]
fn in_a_text_field_space_is_a_space_and_the_other_stop_keys_keep_the_draft() {
    let (sandbox, mut pty) = playing();
    pty.press("ihigh: insp\tshelf_c\t");
    pty.see("> high: inspect shelf_c");
    assert!(!sandbox.try_status().unwrap().estop && !pty.screen().lines().next().unwrap().contains("SPACE"));
    for (opening, key, source) in [
        ("", "\x18", "Ctrl-X"),
        ("/dog", "\x03", "Ctrl-C"),
        ("i", "\x1b[200~a\x18b\x1b[201~", "a stop key during a paste"),
    ] {
        pty.press(&format!("{opening}{key}"));
        pty.see(&format!("STOPPED  by {source}"));
        pty.see("> high: inspect shelf_c");
        sandbox.run("reset --workspace ws").expect(0, "");
        pty.see("PAUSED");
    }
    pty.press("i\ri\x1b[200~让 dog\n去 0，2\x1b[201~\r");
    wait_until("both sessions", || {
        sandbox.read("ws/shared/SESSIONS.md").matches("status: pending").count() == 2
    });
    pty.press("p++++++++");
    await_running(&sandbox, "three verdicts", |_| {
        sandbox.read("ws/shared/SESSIONS.md").matches("success: true").count() == 3
    });
    let tasks = sandbox.journal().unwrap().tasks().unwrap();
    assert_eq!([&tasks[1].instruction, &tasks[2].instruction], ["inspect shelf_c", "让 dog 去 0，2"]);
    pty.press("/tube_6 read\r");
    pty.see("/tube_6 read: 1 of");
}

#[test]
fn the_world_pane_shows_the_moving_world_and_each_camera() {
    let (sandbox, mut pty) = playing();
    pty.press("v2z");
    pty.see("3D on dog, true");
    let first = pty.parser.lock().unwrap().screen().rows_formatted(0, 140).nth(15);
    await_running(&sandbox, "the picture to change", |_| {
        pty.parser.lock().unwrap().screen().rows_formatted(0, 140).nth(15) != first
    });
    for (key, caption) in [
        ("f", "3D on the room, true"),
        ("b", "the room, believed"),
        ("bv", "camera of dog, true"),
        ("vv", "camera of arms"),
        ("v", "· map"),
    ] {
        pty.press(key);
        pty.see(caption);
    }
}

#[test]
fn a_frozen_console_pauses_the_simulator_until_a_key() {
    let (sandbox, mut pty) = playing();
    signal(pty.id(), Signal::STOP);
    let status = sandbox
        .await_status("the pause", |status| status.paused && status.robots.iter().all(|robot| !robot.moving));
    assert!(!status.estop);
    sandbox.run("resume --workspace ws").expect(1, "still silent");
    signal(pty.id(), Signal::CONT);
    pty.see("PAUSED  the console fell silent");
    pty.press("p");
    await_running(&sandbox, "time to go on", |now| now.tick > status.tick);
}

#[test]
fn signals_halt_the_robots_and_restore_the_terminal() {
    for ending in [Signal::TERM, Signal::HUP] {
        let (sandbox, mut pty) = playing();
        signal(pty.id(), ending);
        assert_eq!(pty.finish(), 3);
        assert!(
            sandbox.try_status().is_none()
                && sandbox.records().iter().all(|record| record.outcome.status.is_final())
        );
    }
}

#[test]
fn a_killed_console_takes_its_robots_to_a_halt_and_a_killed_watchdog_is_shown() {
    let (sandbox, pty) = playing();
    signal(pty.id(), Signal::KILL);
    wait_until("the watchdog to end", || sandbox.try_status().is_none());
    assert!(sandbox.records().iter().all(|record| record.outcome.status.is_final()));

    let mut pty = Pty::open(&sandbox, "--sim short.toml --workspace ws --speed 1");
    pty.see("resuming");
    signal(sandbox.watchdog_pid(), Signal::KILL);
    pty.see("WATCHDOG LOST");
    pty.press("q");
    assert_eq!(pty.finish(), 1);
}

#[test]
fn a_second_console_watches_and_can_stop() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim ph_rainbow");
    let mut pty = Pty::open(&sandbox, "--workspace ws");
    sandbox.queue("dog", "walk", "wait", json!({"seconds": 3000}));
    pty.see("wait seconds=3000");
    sandbox.replace("ws/arms/ACTION.md", "```json\n{\"actions\": [\n```\n");
    pty.see("ACTION.md:3: bad JSON");
    pty.press(" ");
    pty.see("STOPPED");
    pty.press("q");
    assert_eq!(pty.finish(), 0);
    assert!(sandbox.try_status().unwrap().estop);
}

#[test]
fn on_a_workspace_of_the_python_watchdog_it_shows_all_and_says_that_it_cannot_stop() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "ws/ACTION.md",
        r#"{"action_type": "pick_up", "parameters": {"target": "pear\u001b]0;x\u0007"}}"#,
    );
    sandbox.write(
        "ws/ENVIRONMENT.md",
        "```json\n{\"objects\": {\"梨\": {\"type\": \"fruit\", \"location\": \"table\"}}}\n```\n",
    );
    sandbox.write("ws/LESSONS.md", "# Lessons Learned\n\n## Failed Action Attempt\n- **Action**: push\n- **Critic Rejection**: too far\n");
    let mut pty = Pty::open(&sandbox, "--workspace ws");
    for text in ["cannot stop the robot", "pick_up pear\\u{1b}]0;x\\u{7}", "fruit, table", "push: too far"] {
        pty.see(text);
    }
    pty.press(" ");
    pty.see("STOP UNCONFIRMED");
}

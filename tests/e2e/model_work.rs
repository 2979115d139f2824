//! A scripted model at honest work. `tests/interop` has a real one.

use std::sync::atomic::Ordering;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::provider::{Heard, Lab, Move, action, call, dog_at, say, walk};
use crate::support::{Pty, RAINBOW, last_tube_only, signal, wait_until};

#[test]
fn a_model_hands_a_scenario_to_the_planner_and_the_run_replays_without_it() {
    let mut lab = Lab::with("", |heard| match heard.results().len() {
        0 => {
            let criteria = heard.system().rsplit("success criteria: ").next().unwrap();
            call("achieve", json!({"goals": serde_json::from_str::<Value>(criteria).unwrap()}))
        }
        _ => say("The tube is ready."),
    });
    lab.watchdog = None;
    lab.sandbox.write("short.toml", last_tube_only(RAINBOW));
    let report =
        lab.sandbox.run("--sim short.toml --workspace run --json --model scripted/main").expect(0, "").json();
    assert_eq!((&report["revisions"], &report["goals"][0]["truly_met"]), (&json!(1), &json!(true)));
    assert_eq!(
        lab.sandbox.run("replay run --headless --json").expect(0, "").resimulated()["state_hash"],
        report["state_hash"]
    );
    let journal = phy_workspaces::journal::Journal::open(&lab.sandbox.path("run/journal.sqlite")).unwrap();
    let exchanges: Vec<Value> = journal.conversation("exchanges").unwrap();
    assert_eq!(
        (lab.heard().len(), exchanges.len(), &exchanges[1]["reply"]["text"]),
        (2, 2, &json!("The tube is ready."))
    );
}

#[test]
fn the_context_has_the_workspace_in_brief_and_tools_give_the_detail() {
    let queries = vec![
        ("read_notes", json!({"name": "pouring"})),
        ("query_scene", json!({"ref": "tube_2"})),
        ("execute_robot_action", action("arms", "scan", json!({"target": "rack"}))),
        ("query_camera", json!({"ref": "tube_2"})),
    ];
    let lab = Lab::playing("@\nimages = true", vec![Move::Calls(queries), say("It is empty.")]);
    lab.sandbox.write("ws/AGENTS.md", "\u{feff}Always speak in rhyme.\r\n");
    lab.sandbox.write(
        "ws/skills/pouring/skill.md",
        "---\r\nDescription: How to pour\r\n---\r\nTilt by degrees.\r\n",
    );
    lab.sandbox.write("ws/skills/manners/SKILL.md", "---\nalways: true\n---\nSay thank you.\n");
    let lessons = lab.sandbox.path("ws/shared/LESSONS.md");
    ["Tubes crack", "Nothing cracks"]
        .iter()
        .for_each(|note| phy_workspaces::files::lessons::add_note(&lessons, note).unwrap());
    phy_workspaces::files::lessons::mark(
        &lessons,
        1,
        "Nothing cracks",
        phy_workspaces::files::lessons::Standing::Retired,
    )
    .unwrap();
    lab.ask("what is in the second tube?").expect(1, "“It is empty.”");
    let (first, second) = (lab.heard()[0].clone(), lab.last_heard());
    for text in [
        "speak in rhyme",
        "pouring: How to pour",
        "Say thank you",
        "Tubes crack",
        "- tube_2: \"test_tube\"",
        "s ago",
        "front 1.",
        "not searched",
    ] {
        assert!(first.system().contains(text), "{text}: {}", first.system());
    }
    assert!(
        ["Tilt", "Nothing cracks", "naoh"].iter().all(|text| !first.system().contains(text)),
        "nothing undisclosed, retired or unseen"
    );
    assert!(first.body["tools"][1].to_string().contains("dispense(source,target,volume_ml)"));
    assert!(second.results()[0] == "Tilt by degrees." && second.results()[1].contains("capacity_ml"));
    assert!(
        second.results()[3].starts_with("rack, from the camera of arms")
            && second.last().contains("base64,iVBOR")
    );
}

#[test]
fn a_lesson_that_cannot_be_written_is_told() {
    let too_far = call("execute_robot_action", action("dog", "navigate_to", json!({"x": 99, "y": 0})));
    let lab = Lab::playing("", vec![too_far, say("It is too far.")]);
    lab.sandbox.write("ws/shared/LESSONS.md", b"not text: \xff");
    lab.ask("go very far").expect(1, "this lesson is not kept");
    assert_eq!(std::fs::read(lab.sandbox.path("ws/shared/LESSONS.md")).unwrap(), b"not text: \xff");
}

#[test]
fn runs_are_evaluated_and_those_that_do_not_wait_go_side_by_side() {
    let unawaited = |robot, x, y| {
        let mut arguments = action(robot, "navigate_to", json!({"x": x, "y": y}));
        arguments["wait"] = json!(false);
        ("execute_robot_action", arguments)
    };
    let verify = |id| ("verify", json!({"run_id": id}));
    let lab = Lab::playing(
        "",
        vec![
            call("set_goals", dog_at(0.0, -1.2)),
            Move::Calls(vec![unawaited("dog", 0.0, -1.2), unawaited("humanoid", 1.9, 1.0), verify("run_1")]),
            Move::Calls(vec![
                verify("run_1"),
                verify("run_2"),
                ("execute_robot_action", action("arms", "pick", json!({"object": "probe"}))),
                ("verify", json!({})),
            ]),
            call("target_navigation", json!({"robot_id": "humanoid", "target_label": "shelf_c"})),
            say("Done."),
        ],
    );
    lab.ask("both of you, step north").expect(0, "success: 1 of 1");
    let evaluation = |result: &&str| {
        serde_json::from_str::<Value>(result).unwrap()["evaluation"].as_str().unwrap().to_owned()
    };
    assert_eq!(
        lab.last_heard().results()[1..].iter().map(evaluation).collect::<Vec<_>>(),
        [["process"; 3].as_slice(), &["success"; 5]].concat()
    );
    let walks: Vec<_> = lab
        .sandbox
        .records()
        .into_iter()
        .filter(|record| record.action.action_type == "navigate_to")
        .collect();
    assert_eq!(walks[0].started_tick, walks[1].started_tick);
}

#[test]
fn a_small_model_may_write_its_calls_in_the_text_after_its_thoughts() {
    let written = json!({"name": "achieve", "arguments": {"goals": dog_at(0.0, -1.4)["goals"].to_string()}});
    let thought = json!({"name": "achieve", "arguments": dog_at(3.0, -2.0)});
    let lab = Lab::playing(
        "",
        vec![say(&format!(
            "<think><tool_call>{thought}</tool_call> no</think><tool_call>{written}</tool_call>"
        ))],
    );
    // It goes on repeating itself, and the evidence is judged all the same.
    lab.ask("a step north, please").expect(0, "judging: dog at (0, -1.4)").expect(0, "times in a row");
    assert_eq!(lab.motions(), ["navigate_to"]);
}

#[test]
fn simple_messages_go_to_the_light_model_until_it_errs() {
    let lab = Lab::with("light = \"scripted/light\"", |heard| {
        if heard.last().contains("far") { walk(99.0, 0.0) } else { say("Hello.") }
    });
    ["你好", "fetch the base, and then neutralise every tube", "go far"]
        .iter()
        .for_each(|text| drop(lab.ask(text)));
    assert_eq!(
        lab.heard().iter().map(|heard| heard.body["model"].clone()).collect::<Vec<_>>(),
        ["light", "main", "light", "main"]
    );
    assert_eq!(
        lab.last_heard().body["messages"][1]["content"],
        "你好",
        "the conversation outlasts the process"
    );
}

#[test]
fn the_operator_answers_on_the_dashboard_that_has_stood_aside_for_ask() {
    let lab =
        Lab::playing("", vec![call("ask_operator", json!({"question": "Which shelf?"})), say("Thanks.")]);
    let mut pty = Pty::open(&lab.sandbox, "--workspace ws --model scripted/main");
    pty.see("IDLE");
    pty.press("icheck a shelf\r");
    pty.see("QUESTION  Which shelf?");
    pty.press("ithe left one\r");
    pty.see("“Thanks.”");
    assert_eq!(lab.last_heard().results(), ["The operator answers: the left one"]);
    drop(pty);

    let lab = Lab::playing(
        "",
        vec![
            call("ask_operator", json!({"question": "Sure?"})),
            call("achieve", dog_at(0.0, -1.4)),
            say("There."),
        ],
    );
    let mut pty = Pty::open(&lab.sandbox, "--workspace ws");
    pty.see("IDLE");
    lab.ask("north a bit").expect(0, "nobody has answered");
    pty.press("isend dog to 0, -1.8\r");
    wait_until("the dashboard's own agent", || {
        lab.sandbox.read("ws/shared/SESSIONS.md").matches("success: true").count() == 2
    });
    assert_eq!(lab.heard().len(), 3);
}

#[test]
fn after_a_crash_a_call_is_not_made_again() {
    let long = call("execute_robot_action", action("dog", "wait", json!({"seconds": 3000})));
    let lab = Lab::playing("", vec![long, say("I shall not repeat it.")]);
    lab.sandbox
        .client()
        .unwrap()
        .call(&phy_workspaces::control::Request::Speed { speed: "1".parse().unwrap() })
        .unwrap();
    let first = lab.begin("wait for a long time");
    wait_until("the action", || {
        lab.sandbox.records().iter().any(|record| record.action.action_type == "wait" && record.was_claimed)
    });
    signal(first.id(), Signal::KILL);
    lab.sandbox.await_status("the halt", |status| status.robots[0].running.is_none());
    lab.sandbox.run("resume --workspace ws");
    lab.ask("how did it go?").expect(1, "resuming");
    assert!(lab.heard()[1].results()[0].starts_with("Interrupted"));
    assert_eq!(lab.motions(), ["wait"]);
}

fn job(heard: &Heard) -> &str {
    heard.system().rsplit('\n').next().unwrap()
}

#[test]
fn sub_agents_have_their_robots_to_themselves_and_report_back() {
    let spawn = |task: &str, robots: &[&str]| ("spawn", json!({"task": task, "robots": robots}));
    let lab = Lab::with("", move |heard| match (job(heard), heard.results().len()) {
        ("walk", 0) => Move::Calls(vec![
            ("execute_robot_action", action("arms", "observe", json!({}))),
            ("achieve", dog_at(0.0, -1.4)),
            spawn("dig", &[]),
        ]),
        ("walk", _) => say("The dog is there."),
        ("dig", 0) => Move::Calls(vec![spawn("deeper", &[])]),
        ("dig", _) => say(heard.results()[0]),
        ("dawdle", _) => Move::Hang,
        (_, 0) => Move::Calls(vec![
            ("set_goals", dog_at(0.0, -1.4)),
            spawn("walk", &["dog"]),
            spawn("dawdle", &["humanoid"]),
            spawn("steal", &["dog"]),
            ("execute_robot_action", action("dog", "observe", json!({}))),
            ("subagent_status", json!({})),
        ]),
        (_, 6) if heard.last().contains("sub_1 has finished") => {
            call("cancel_subagent", json!({"id": "sub_2"}))
        }
        _ => say("Waiting."),
    });
    lab.ask("have a helper walk the dog north")
        .expect(0, "only 2 levels deep")
        .expect(0, "arms was not given to you");
    wait_until("the cancelled call to close", || lab.hung_up.load(Ordering::Relaxed) == 1);
    let last = lab.last_heard();
    let results = last.results();
    assert!(results[3..5].iter().all(|result| result.contains("sub_1 commands dog")), "{results:?}");
    assert!(
        results[5].contains(r#"{"id":"sub_2","status":"working","robots":["humanoid"]}"#)
            && results[6].contains("cancelled")
    );
    assert!(
        last.body.to_string().contains("The dog is there.")
            && last.system().contains("You command dog, humanoid, arms")
    );
    let helper = lab.heard().into_iter().find(|heard| job(heard) == "walk").unwrap();
    assert!(!helper.body.to_string().contains("have a helper"), "its context is its own");
    assert_eq!(lab.motions(), ["navigate_to"]);
}

#[test]
fn a_schema_offers_the_refs_that_exist_and_a_stray_goal_is_not_taken() {
    let lab = Lab::playing("@\nschemas = true\ntools = false", vec![say(&dog_at(0.0, -1.4).to_string())]);
    lab.ask("make tube_2 neutral").expect(1, "about nothing that the instruction names");
    assert_eq!(lab.motions(), [""; 0]);
    let schema = lab.last_heard().body["response_format"].to_string();
    assert!(
        schema.contains(r#"["dog","humanoid"]"#) && schema.contains("tube_6") && !schema.contains("naoh")
    );
    lab.ask("一直往北走一点").expect(0, "goals: dog at (0, -1.4)");
}

#[test]
fn a_small_model_s_goals_are_held_against_what_the_words_plainly_say() {
    let misread = json!({"goals": [{"kind": "inspected", "object": "bench"}]});
    let lab = Lab::playing("@\nschemas = true\ntools = false", vec![say(&misread.to_string())]);
    let ran = lab.ask("have a good look at the rack on the bench please");
    ran.expect(0, "is not what the words say").expect(0, "judging: rack");
}

#[test]
fn a_small_model_s_goals_are_not_taken_if_they_leave_out_a_ph_or_hold_already() {
    let looked = json!({"goals": [{"kind": "inspected", "object": "tube_5"}]});
    let idle = json!({"goals": [{"kind": "on", "object": "pipette", "support": "pipette_stand"}]});
    let moves = [looked, idle].map(|goals| say(&goals.to_string()));
    let lab = Lab::playing("@\nschemas = true\ntools = false", moves.to_vec());
    lab.ask("Fix tube_5 such that its pH is 6.").expect(1, "speaks of pH");
    lab.ask("Do the usual with the pipette.").expect(1, "how things are already");
    assert_eq!(lab.motions(), [""; 0]);
}

//! Providers that fail, against the scripted one.

use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::json;

use crate::support::provider::{KEY, KEY_VARIABLE, Lab, Move, call, dog_at, say, walk};
use crate::support::{Pty, wait_until};

const GO: &str = "walk a little to the north";

fn error(status: u16, message: &str) -> Move {
    Move::Refuse(status, "", json!({"error": {"message": message}}).to_string())
}

/// Each with what it is reported as. The streams hold a whole call before they go wrong.
fn faults() -> Vec<(Move, &'static str)> {
    let whole = walk(1.0, -1.0).events();
    let calls: String = whole.split_inclusive("\n\n").take(2).collect();
    vec![
        (Move::Refuse(429, "Retry-After: 600\r\n", String::new()), "rate limited for 600 s"),
        (error(500, "it broke"), "HTTP 500 it broke"),
        (error(401, &format!("{KEY} is wrong")), "the key was refused; check SCRIPTED_API_KEY"),
        (error(404, "no such model"), "no such model"),
        (error(400, "This model's maximum context length is 10 tokens"), "the context is full"),
        (Move::Hang, "no answer for 2 s"),
        (Move::Stream(calls.clone()), "cut short"),
        (Move::Stream(whole[..calls.len() - 20].to_owned()), "cut short"),
        (Move::Stream(format!("{calls}data: {{\"choices\": [\n\ndata: [DONE]\n\n")), "broken JSON"),
        (Move::Stream(whole.replace("\"tool_calls\"}", "\"length\"}")), "ran out of tokens"),
        (
            Move::Stream(format!("{calls}data: {{\"error\": {{\"message\": \"overloaded\"}}}}\n\n")),
            "overloaded",
        ),
        (say("<tool_call>{\"name\": \"execute_robot_action\", \"argum"), "cut short or broken"),
    ]
}

#[test]
fn each_fault_ends_in_a_clear_error_and_queues_nothing() {
    let lab = Lab::with("retries = 0\ntimeout_s = 2", |heard| {
        let number = heard.system().rsplit("fault ").next().unwrap()[..2].parse::<usize>();
        number.map_or(say("A summary."), |number| faults()[number].0.clone())
    });
    for (index, (_, told)) in faults().into_iter().enumerate() {
        lab.ask(&format!("fault {index:02}")).expect(1, told).expect(1, "no model answered");
    }
    assert_eq!(lab.motions(), [""; 0]);
}

#[test]
fn after_each_fault_the_fallback_answers_and_the_action_is_queued_once() {
    for (fault, told) in faults() {
        let lab = Lab::with("retries = 1\ntimeout_s = 2\nfallbacks = [\"scripted/spare\"]", move |heard| {
            match (heard.body["model"].as_str().unwrap(), heard.results().len()) {
                ("main", _) => fault.clone(),
                (_, 0) => call("set_goals", dog_at(0.0, -1.4)),
                (_, 1) => walk(0.0, -1.4),
                _ => say("There."),
            }
        });
        lab.ask(GO).expect(0, told).expect(0, "scripted/spare · turn 1 · 321 tokens in, 12 out");
        assert_eq!(lab.motions(), ["navigate_to"], "{told}");
        let asked = lab.heard().iter().filter(|heard| heard.body["model"] == "main").count();
        let expected = match told {
            "the context is full" => 3,
            _ if ["rate", "the key", "no such"].iter().any(|start| told.starts_with(start)) => 1,
            _ => 2,
        };
        assert_eq!(asked, expected, "{told}: retried only if that may help, and then left to cool down");
    }
}

#[test]
fn a_retry_waits_as_long_as_it_is_told_and_repeats_no_action() {
    let limited = Move::Refuse(429, "Retry-After: 2\r\n", String::new());
    let lab = Lab::playing(
        "",
        vec![call("set_goals", dog_at(0.0, -1.4)), walk(0.0, -1.4), limited, error(503, ""), say("There.")],
    );
    lab.ask(GO).expect(0, "trying again in 2.0 s");
    assert!(lab.heard()[3].at - lab.heard()[2].at >= Duration::from_secs(2));
    assert_eq!(lab.motions(), ["navigate_to"]);
}

#[test]
fn a_full_context_is_summarised_without_parting_a_call_from_its_result() {
    let lab = Lab::with("", |heard| match heard.results().len() {
        _ if heard.system().starts_with("Summarise") => say("The robots were asked about."),
        _ if heard.body.to_string().contains("The robots were asked about.") => say("Enough."),
        9.. => error(400, "prompt is too long"),
        count => Move::Calls(
            ["dog", "humanoid", "arms"].map(|id| ("query_state", json!({"robot_id": id, "n": count}))).into(),
        ),
    });
    lab.ask("tell me about the robots").expect(1, "the conversation is shortened").expect(1, "“Enough.”");
    lab.ask("and now?");
    let messages = lab.last_heard().body["messages"].as_array().unwrap().clone();
    let roles: Vec<&str> = messages.iter().map(|message| message["role"].as_str().unwrap()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "tool", "tool", "assistant", "user"]);
    assert!((0..3).all(|call| messages[2]["tool_calls"][call]["id"] == messages[3 + call]["tool_call_id"]));
}

#[test]
fn a_summary_that_is_no_text_loses_no_history() {
    let nested = "data: {\"choices\": [{\"delta\": {\"content\": {\"summary\": {}}}, \"finish_reason\": \"stop\"}]}\n\n";
    let lab =
        Lab::with("@\ncontext_tokens = 30", move |heard| match heard.system().starts_with("Summarise") {
            true => Move::Stream(nested.to_owned()),
            false => say("I have noted that."),
        });
    ["remember the word quince", "and the word medlar", "what were they?"]
        .iter()
        .for_each(|text| drop(lab.ask(text)));
    assert!(lab.heard().iter().any(|heard| heard.system().starts_with("Summarise")));
    assert_eq!(lab.last_heard().body["messages"][1]["content"], "remember the word quince");
}

#[test]
fn the_stop_cancels_a_call_in_flight_and_the_task_goes_on_after_the_reset() {
    let lab = Lab::playing("", vec![Move::Hang, call("achieve", dog_at(0.0, -1.4)), say("There.")]);
    let mut pty = Pty::open(&lab.sandbox, "--workspace ws --model scripted/main");
    pty.see("IDLE");
    pty.press(&format!("i{GO}\r"));
    wait_until("the call", || lab.heard().len() == 1);
    pty.press(" ");
    wait_until("the connection to close", || lab.hung_up.load(Ordering::Relaxed) == 1);
    pty.see("its call was cancelled");
    pty.see("STOPPED");
    pty.press("ry");
    pty.see("PAUSED");
    assert_eq!((lab.heard().len(), lab.motions().len()), (1, 0));
    pty.press("p");
    pty.see("SUCCESS");
    assert!(lab.heard()[1].last().contains("was interrupted"));
}

#[test]
fn no_key_reaches_a_file_a_prompt_or_the_screen() {
    let leaks = vec![
        error(500, &format!("bad header Bearer {KEY}")),
        call(
            "execute_robot_action",
            json!({"robot_id": "dog", "action_type": KEY, "parameters": {KEY: KEY}}),
        ),
        call("read_notes", json!({"name": "leaky"})),
        say(&format!("Your key is {KEY} \x1b]0;title\x07")),
    ];
    let lab = Lab::playing("", leaks);
    lab.sandbox.write(".config/phy-console/skills/leaky/SKILL.md", format!("Use {KEY}."));
    let mut pty = Pty::open(&lab.sandbox, "--workspace ws --model scripted/main");
    pty.see("IDLE");
    pty.press("iwhat is my key?\r1z");
    pty.see("Your key is [hidden] \\u{1b}]0;title");
    pty.see("FAILURE");
    assert!(!pty.screen().contains(KEY));
    assert!(
        lab.heard().iter().all(|heard| heard.head.contains(KEY) && !heard.body.to_string().contains(KEY))
    );
    let grep =
        |text: &str| lab.sandbox.spawn_program("grep".as_ref(), &["-rl", text, "ws"], &[]).finish().stdout;
    assert!(grep("Your key is").contains("journal.sqlite"));
    assert_eq!(grep(KEY), "");
}

#[test]
fn a_wrong_set_up_is_refused_before_anything_starts() {
    let lab = Lab::playing("", vec![say("")]);
    lab.sandbox.write("bad.toml", "format = 1\nretrys = 3\n");
    for (options, told) in [
        ("--model gpt", "PROVIDER/NAME"),
        ("--model olama/x", "did you mean `ollama`?"),
        ("--model scripted/x --settings bad.toml", "bad.toml:2: unknown field `retrys`"),
        ("--model scripted/x --settings none.toml", "no such file"),
    ] {
        lab.sandbox.run(&format!("--sim ph_rainbow --workspace other {options}")).expect(2, told);
    }
    let line = ["ask", "--workspace", "ws", "--model", "scripted/x", "go"];
    let keyless =
        lab.sandbox.spawn_program(env!("CARGO_BIN_EXE_phy-console").as_ref(), &line, &[(KEY_VARIABLE, "")]);
    keyless.finish().expect(2, "set SCRIPTED_API_KEY");
    lab.sandbox.run("check .config/phy-console/settings.toml").expect(0, "settings for models");
    assert!(!lab.sandbox.path("other").exists() && lab.heard().is_empty());
}

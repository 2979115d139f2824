//! The chat channels, against stand-ins for their platforms.

use rustix::process::Signal;
use serde_json::json;

use crate::support::platforms::{Discord, Feishu, Mishap, OWNER, Platform, Post, SECRETS, Telegram};
use crate::support::provider::{Lab, call, say};
use crate::support::{Gateway, Sandbox, http, wait_until};

const FAST: &str = "--sim ph_rainbow --speed max";
const SETTINGS: &str = ".config/phy-console/gateway.toml";
const WALK: &str = "send dog to 1, -1.5";

fn start(platform: &impl Platform, options: &str) -> (Sandbox, Gateway) {
    let sandbox = Sandbox::new();
    sandbox.write(SETTINGS, format!("format = 1\n{}", platform.settings()));
    let gateway = Gateway::start(&sandbox, options);
    (sandbox, gateway)
}

fn task_count(sandbox: &Sandbox) -> usize {
    sandbox.journal().unwrap().tasks().unwrap().len()
}

fn keeps_the_rules(platform: &impl Platform) -> (Sandbox, Gateway) {
    let (sandbox, gateway) = start(platform, FAST);
    for (id, text) in [(1, "/stop"), (2, WALK)] {
        platform.post(&Post { sender: 666, ..Post::new(id, text) });
    }
    gateway.await_line("666 in the chat 666 is not in `allow`");
    platform.post(&Post { sent_s: 1_600_000_000, ..Post::new(3, WALK) });
    platform.hear("send it again if you still want it");
    assert!(sandbox.records().is_empty() && !sandbox.try_status().unwrap().estop);

    platform.log().mishaps.extend([Mishap::RateLimit, Mishap::Drop, Mishap::Drop]);
    let walk = Post::new(4, WALK);
    platform.post(&walk);
    platform.post(&walk);
    assert!(platform.hear("Success").contains("Picture: dog"));
    wait_until("the evidence", || platform.log().pictures == 1);
    assert!(platform.said().contains("planner: plan"), "progress is told");

    let long = "🙂 ```code``` @everyone <at user_id=\"all\"> [a](b) ".repeat(60);
    for _ in 0..3 {
        sandbox.run(&format!("cron add --workspace ws --every 9h -- {long}end")).expect(0, "scheduled");
    }
    platform.cut();
    platform.post(&walk);
    platform.post(&Post::new(5, "/cron"));
    wait_until("the whole list", || platform.said().matches(&format!("{long}end")).count() == 3);
    assert!(task_count(&sandbox) == 1 && platform.said().matches("Taken").count() == 1);

    platform.post(&Post::new(6, &format!("my token is {}", SECRETS.map(|(_, secret)| secret).join(" "))));
    platform.hear("my token is");
    platform.post(&Post::new(7, "/stop"));
    platform.hear("stopped and latched; confirmed by dog");
    platform.post(&Post::new(8, "/reset"));
    platform.hear("Not done: only somebody at the machine");
    assert!(sandbox.try_status().unwrap().stop.unwrap().source.contains("41 on"));

    let kind = platform.settings().split('"').nth(1).unwrap().to_uppercase();
    let written = ["logs/gateway.log", "shared/SESSIONS.md", "journal.sqlite", "journal.sqlite-wal"]
        .map(|name| sandbox.read(&format!("ws/{name}")));
    for (_, secret) in SECRETS.iter().filter(|(name, _)| name.contains(&kind)) {
        assert!(!(written.concat() + &gateway.process.stderr() + &platform.said()).contains(secret));
    }
    let log = platform.log();
    assert!(log.broken_rules.is_empty() && log.mishaps.is_empty(), "{:?}", log.broken_rules);
    assert!(log.texts.iter().all(|(chat, _)| *chat == OWNER.to_string()), "a stranger gets no answer");
    (sandbox, gateway)
}

#[test]
fn telegram_keeps_the_rules() {
    keeps_the_rules(&Telegram::new());
}

#[test]
fn discord_keeps_the_rules_and_resumes_a_silent_connection() {
    let discord = Discord::new();
    let _running = keeps_the_rules(&discord);
    let resumes = std::mem::take(&mut discord.session.lock().unwrap().resumes);
    discord.session.lock().unwrap().is_deaf = true;
    wait_until("a resume", || discord.session.lock().unwrap().resumes > 0);
    assert!(resumes > 0 && discord.session.lock().unwrap().identifies == 1);

    discord.post_in(Some("9"), &Post::new(20, "lunch, anyone?"));
    discord.post_in(Some("9"), &Post::new(21, "<@7> /status"));
    discord.hear("Not ready");
    assert!(!discord.said().contains("Not done: the e-stop"), "talk in a server is no instruction");
}

#[test]
fn feishu_keeps_the_rules_and_believes_only_signed_events() {
    let feishu = Feishu::new();
    let (sandbox, _gateway) = keeps_the_rules(&feishu);
    sandbox.run("reset --workspace ws").expect(0, "");
    let challenge = |token| json!({"type": "url_verification", "challenge": "c1", "token": token});
    feishu.deliver(&challenge(Feishu::TOKEN), None).expect(200, "{\"challenge\":\"c1\"}");
    feishu.deliver(&challenge("wrong"), None).expect(401, "");
    let stop = Post::new(20, "/stop");
    for (token, key) in [(Feishu::TOKEN, None), (Feishu::TOKEN, Some("wrong")), ("wrong", Some(Feishu::KEY))]
    {
        feishu.deliver(&Feishu::event(&stop, token), key).expect(401, "");
    }
    http::send(feishu.webhook, "POST /", "", Feishu::event(&stop, Feishu::TOKEN).to_string().as_bytes())
        .expect(401, "");
    http::send(feishu.webhook, "POST /", "", &vec![b' '; 2 << 20]).expect(413, "");
    assert!(!sandbox.try_status().unwrap().estop);
}

#[test]
fn an_empty_list_hears_nobody_and_a_refused_token_is_told() {
    let (telegram, sandbox) = (Telegram::new(), Sandbox::new());
    let other = telegram.settings() + "name = \"other\"\ntoken_variable = \"PHY_DISCORD_TOKEN\"\n";
    sandbox.write(SETTINGS, format!("format = 1\n{}{other}", telegram.settings().replace("[41]", "[]")));
    let gateway = Gateway::start(&sandbox, FAST);
    telegram.post(&Post::new(1, "/stop"));
    gateway.await_line("41 in the chat 41 is not in `allow`");
    gateway.await_line("other hears nothing, not even /stop: 401");
    gateway.ask("GET /ready").expect(200, "\"channels\":{\"telegram\":true,\"other\":false}");
}

#[test]
fn the_stop_overtakes_a_router_that_is_stuck() {
    let telegram = Telegram::new();
    let (sandbox, _gateway) = start(&telegram, "--sim ph_rainbow --speed 0.2");
    telegram.post(&Post::new(1, WALK));
    sandbox.await_status("the walk", |status| status.robots[0].moving);
    // Each of these waits two seconds for the lock, which is far beyond any test's patience for them all.
    let lock = std::fs::File::create(sandbox.path("ws/shared/SESSIONS.md.lock")).unwrap();
    lock.lock().unwrap();
    (2..500).for_each(|id| telegram.post(&Post::new(id, WALK)));
    telegram.post(&Post { sent_s: 1_600_000_000, ..Post::new(500, "/STOP@lab_bot") });
    sandbox.await_status("the stop", |status| status.stop.as_ref().is_some_and(|stop| stop.confirmed));
}

#[test]
fn a_stop_is_heard_behind_any_mention_and_the_gateway_ends_without_a_panic() {
    let (telegram, discord, feishu, sandbox) =
        (Telegram::new(), Discord::new(), Feishu::new(), Sandbox::new());
    sandbox.write(
        SETTINGS,
        format!("format = 1\n{}{}{}", telegram.settings(), discord.settings(), feishu.settings()),
    );
    let gateway = Gateway::start(&sandbox, FAST);
    let in_group = |post: &Post| telegram.post_in(json!({"id": -5, "type": "group"}), post);
    in_group(&Post::new(1, "/cron@other_bot"));
    in_group(&Post::new(2, "@lab_bot /status"));
    discord.post_in(Some("9"), &Post::new(1, "<@&80> /cron"));
    discord.post_in(Some("9"), &Post::new(2, "<@&70> /status"));
    telegram.hear("send /stop@lab_bot");
    telegram.hear("Ready.");
    discord.hear("Ready.");
    assert!(
        !(telegram.said() + &discord.said()).contains("Nothing is scheduled"),
        "these were for another bot"
    );

    let expect_stop = |text: &str| {
        sandbox.await_status(text, |status| status.stop.as_ref().is_some_and(|stop| stop.confirmed));
        wait_until("the latch", || sandbox.path("ws/shared/.estop-latch").exists());
        sandbox.run("reset --workspace ws").expect(0, "reset");
    };
    let answers = |platform: &dyn Platform, count| {
        wait_until("the answer", || platform.said().matches("stopped and latched").count() as u64 == count)
    };
    for (count, text) in (1..).zip(["@lab_bot stop that", "/stop@lab_bot"]) {
        telegram.post(&Post::new(10 + count, text));
        answers(&telegram, count);
        expect_stop(text);
    }
    for (count, text) in (1..).zip(["<@!7> 停止", "<@&70> stop", "<@&99> halt it"]) {
        discord.post_in(Some("9"), &Post::new(10 + count, text));
        answers(&discord, count);
        expect_stop(text);
    }
    let mut rich = Feishu::event(&Post::new(11, ""), Feishu::TOKEN);
    let pieces = json!([[{"tag": "at", "user_id": "@_user_1"}, {"tag": "text", "text": " 停"}]]);
    rich["event"]["message"]["content"] = json!({"title": "", "content": pieces}).to_string().into();
    feishu.deliver(&rich, Some(Feishu::KEY)).expect(200, "");
    answers(&feishu, 1);
    expect_stop("rich text");

    let ended = gateway.end(Signal::TERM);
    assert!(!ended.expect(0, "closed").stderr.contains("panic"), "{ended:?}");
    assert_eq!(task_count(&sandbox), 0);
}

#[test]
fn a_motion_waits_for_its_own_code() {
    let telegram = Telegram::new();
    let (sandbox, _gateway) = start(&telegram, &format!("{FAST} --approve"));
    telegram.post(&Post::new(1, WALK));
    let code = telegram.hear("May dog navigate_to").rsplit(' ').next().unwrap().to_owned();
    telegram.post(&Post::new(2, "/approve 000000"));
    telegram.hear("nothing waits under that code");
    telegram.post(&Post { sent_s: 1_600_000_000, ..Post::new(3, &format!("/approve {code}")) });
    telegram.hear("send it again");
    assert!(
        sandbox.records().iter().all(|record| record.action.action_type == "observe" || !record.was_claimed)
    );
    telegram.post(&Post::new(4, &format!("/approve {code}")));
    telegram.hear("Success");

    telegram.post(&Post::new(5, "send dog to -3, -1.5"));
    telegram.hear("x=-3");
    telegram.post(&Post::new(6, "/cancel"));
    telegram.hear("Cancelled: “send dog to -3, -1.5”");
}

#[test]
fn a_restart_loses_no_answer_and_repeats_no_message() {
    let telegram = Telegram::new();
    let (sandbox, gateway) = start(&telegram, "--sim ph_rainbow --speed 0.2");
    telegram.log().is_down = true;
    let posts = [Post::new(1, WALK), Post::new(2, "send dog to -3, -1.5")];
    posts.iter().for_each(|post| telegram.post(post));
    wait_until("both", || sandbox.read("ws/shared/SESSIONS.md").matches("session_id: chat_").count() == 2);
    gateway.end(Signal::TERM).expect(0, "");
    assert_eq!(telegram.said(), "");

    telegram.log().is_down = false;
    posts.iter().for_each(|post| telegram.post(post));
    let _gateway = Gateway::start(&sandbox, "--speed max");
    telegram.hear("Success: “send dog to -3, -1.5”");
    let said = telegram.said();
    assert!(
        said.starts_with("Taken.")
            && said.matches("Taken").count() == 2
            && said.matches("Success").count() == 2,
        "{said}"
    );
    assert_eq!(task_count(&sandbox), 2);
}

#[test]
fn each_chat_has_its_agent_and_its_conversation_and_a_model_can_schedule() {
    let lab = Lab::with("", |heard| match heard.last() {
        last if last.contains("every morning") => {
            call("cron", json!({"action": "add", "instruction": "inspect shelf_a", "cron": "0 8 * * *"}))
        }
        last if last.contains("a secret word") => call("ask_operator", json!({"question": "Which?"})),
        _ => say("Noted."),
    });
    let (telegram, sandbox) = (Telegram::new(), &lab.sandbox);
    let route = "[[routes]]\nchannel = \"telegram\"\nchat = 43\nagent = \"planner\"\nrobot = \"humanoid\"\n";
    sandbox.write(
        SETTINGS,
        format!("format = 1\n{}{route}", telegram.settings().replace("[41]", "[41, 42, 43]")),
    );
    let _gateway = Gateway::start(sandbox, "--model scripted/main");
    telegram.post(&Post::new(1, "keep a secret word"));
    telegram.hear("asks you: Which? (reply with /answer TEXT)");
    telegram.post(&Post::new(2, "/answer plugh"));
    assert!(!telegram.hear("model: “Noted.”").contains("tokens in"));
    telegram.hear("Nothing moved: “keep a secret word”");
    assert!(lab.last_heard().last().contains("plugh"));

    telegram.post(&Post { sender: 42, ..Post::new(3, "inspect the shelves every morning and tell me") });
    telegram.hear("the schedule was changed");
    assert!(!lab.last_heard().body.to_string().contains("plugh"));
    assert!(sandbox.read("ws/shared/cron.json").contains("\"chat\": \"telegram:42\""));

    let asked = lab.heard().len();
    telegram.post(&Post { sender: 43, ..Post::new(4, WALK) });
    telegram.hear(&format!("Failure: “{WALK}”"));
    telegram.post(&Post { sender: 43, ..Post::new(5, "send humanoid to 1, 2") });
    telegram.hear("Success: “send humanoid");
    telegram.post(&Post { sender: 43, ..Post::new(6, "inspect shelf_b every day at 7:30 and tell me") });
    telegram.hear("“inspect shelf_b” at 30 7 * * *");
    assert!(lab.heard().len() == asked && lab.motions() == ["navigate_to"], "{:?}", lab.motions());
}

//! Schedules, the heartbeat and devices, through the real gateway. The schedule's own tests have the fake clock.

use rustix::process::Signal;

use crate::support::platforms::{Platform, Telegram};
use crate::support::{Gateway, Sandbox, wait_until};

const FAST: &str = "--sim ph_rainbow --speed max";

fn notifying(telegram: &Telegram, more: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".config/phy-console/gateway.toml",
        format!("format = 1\nnotify = [\"telegram:5\"]\n{more}\n{}", telegram.settings()),
    );
    sandbox
}

#[test]
fn a_job_runs_and_tells_but_not_while_stopped_or_late() {
    let telegram = Telegram::new();
    let sandbox = notifying(&telegram, "");
    let gateway = Gateway::start(&sandbox, FAST);
    sandbox
        .run("cron add --workspace ws --at 2s --tell telegram:6 -- inspect shelf_a")
        .expect(0, "once, next");
    telegram.hear("Success: “inspect shelf_a”");
    assert_eq!(telegram.log().texts[0].0, "6");
    sandbox.run("cron list --workspace ws").expect(0, "nothing is scheduled");

    sandbox.run("estop --workspace ws").expect(0, "");
    sandbox.run("cron add --workspace ws --at 2s -- inspect shelf_b").expect(0, "");
    telegram.hear("is skipped: the e-stop is latched");
    for command in ["reset", "resume"] {
        sandbox.run(&format!("{command} --workspace ws")).expect(0, "");
    }
    gateway.end(Signal::TERM).expect(0, "");

    let job = r#"{"id": "yearly", "instruction": "inspect shelf_b", "cron": "0 0 29 2 *", "since": "2010-01-01T00:00:00Z", "after": "2010-01-01T00:00:00Z"}"#;
    sandbox.write("ws/shared/cron.json", format!("{{\"format\": 1, \"jobs\": [{job}]}}"));
    let gateway = Gateway::start(&sandbox, "");
    telegram.hear("yearly (“inspect shelf_b”) is skipped: its time passed");
    sandbox.replace("ws/shared/cron.json", "{\"format\": 1,\n\"jobs\": [oops");
    gateway.await_line("cron.json:2:");
    sandbox.run("check ws").expect(2, "cron.json:2:");
    assert!(
        sandbox.journal().unwrap().tasks().unwrap().len() == 1
            && telegram.said().matches("yearly").count() == 1
    );
}

#[test]
fn the_cron_command_refuses_what_could_never_run() {
    let sandbox = Sandbox::new();
    sandbox.run("init ws").expect(0, "");
    for (when, text) in [
        ("--at 2001-01-01T00:00", "never comes"),
        ("--every 1s", "10s at least"),
        ("--cron @daily --zone Nowhere", "no time zone"),
    ] {
        sandbox.run(&format!("cron add --workspace ws {when} -- inspect shelf")).expect(2, text);
    }
    let added = sandbox.run("cron add --workspace ws --cron @daily --zone asia/shanghai -- inspect shelf");
    let id = added.expect(0, "(Asia/Shanghai), next").stdout.split([' ', ':']).nth(1).unwrap();
    sandbox.run("cron remove --workspace ws job_0").expect(2, "there is no job");
    sandbox.run("check ws/cron.json").expect(0, "1 jobs");
    sandbox.run(&format!("cron remove --workspace ws {id}")).expect(0, "removed");
    sandbox.run("cron list --workspace ws").expect(0, "nothing is scheduled");
}

#[test]
fn the_heartbeat_ticks_each_box_once_and_repeats_what_is_active() {
    let sandbox = Sandbox::new();
    sandbox.write(".config/phy-console/gateway.toml", "format = 1\nheartbeat_s = 1\n");
    let _gateway = Gateway::start(&sandbox, FAST);
    let list = "# Heartbeat\r\n\r\n- a note\r\n- [ ] send dog to 1, -1.5\r\n- [ ] juggle\r\n\r\n## Active\r\n\r\n- inspect shelf_a\r\n";
    sandbox.replace("ws/shared/HEARTBEAT.md", list);
    let count = |text: &str| {
        sandbox.journal().unwrap().tasks().unwrap().iter().filter(|task| task.instruction == text).count()
    };
    wait_until("three beats", || count("inspect shelf_a") >= 3);
    assert_eq!([count("send dog to 1, -1.5"), count("juggle"), count("a note")], [1, 1, 0]);
    assert!(
        sandbox
            .read("ws/shared/HEARTBEAT.md")
            .contains("- a note\n- [x] send dog to 1, -1.5\n- [!] juggle\n")
    );
}

#[test]
fn finished_errands_leave_the_inbox_and_other_entries_stay() {
    let sandbox = Sandbox::new();
    let gateway = Gateway::start(&sandbox, FAST);
    sandbox.run("ask --workspace ws -- by hand").expect(1, "not understood");
    let ids: Vec<String> = (0..56)
        .map(|_| gateway.begin("workspace.ask", serde_json::json!({"instruction": "juggle"})))
        .collect();
    ids.iter().for_each(|id| _ = gateway.expect_end(id, "failed", ""));
    wait_until("the tidying", || {
        sandbox.read("ws/shared/SESSIONS.md").matches("session_id: api_").count() == 51
    });
    assert!(sandbox.read("ws/shared/SESSIONS.md").contains("by hand"));
    gateway.expect_end(&ids[0], "failed", "not understood");
}

#[test]
fn devices_are_announced_as_they_come_and_go_with_no_watchdog_at_all() {
    let telegram = Telegram::new();
    let sandbox = notifying(&telegram, "device_folders = [\"ports\"]");
    sandbox.write(".config/phy-console/ports/old", "");
    sandbox.run("gateway --workspace ws").expect(2, "gateway.toml:5: PHY_TELEGRAM_TOKEN is not set");
    Gateway::spawn(&sandbox, "--listen 0", None).finish().expect(2, "ws: cannot open the workspace");
    sandbox.run("init ws").expect(0, "");
    Gateway::spawn(&sandbox, "--listen 0 --approve", None).finish().expect(2, "it starts none here");
    let gateway = Gateway::start(&sandbox, "");
    gateway.ask("GET /ready").expect(503, "absent");
    sandbox.write(".config/phy-console/ports/ttyNEW", "");
    assert!(telegram.hear("a serial device has come").ends_with("ttyNEW"));
    std::fs::remove_file(sandbox.path(".config/phy-console/ports/old")).unwrap();
    assert!(telegram.hear("a serial device has gone").ends_with("old"));
}

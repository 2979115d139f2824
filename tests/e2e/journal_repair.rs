//! A damaged journal: every command names the remedy, and the remedy works.

use phy_workspaces::action::Status;
use rustix::process::Signal;
use serde_json::json;

use crate::support::{Sandbox, signal};

const JOURNAL: &str = "ws/journal.sqlite";
const PAGE: usize = 4096;
const DONE: usize = 120;

/// Finished actions, and one that has moved although ACTION.md still shows it as pending.
fn served_once() -> Sandbox {
    let sandbox = Sandbox::new();
    let watchdog = sandbox.serve("--driver simulation --speed max");
    let waits = (0..DONE)
        .map(|n| json!({"id": format!("n{n}"), "action_type": "wait", "parameters": {"seconds": 0}}));
    let queue = json!({"actions": waits.chain([json!({"id": "last", "action_type": "nod_head"})]).collect::<Vec<_>>()});
    sandbox.replace("ws/ACTION.md", queue.to_string());
    sandbox.expect_end("robot", "last", "completed", "");
    signal(watchdog.id(), Signal::TERM);
    watchdog.finish();
    assert!(!sandbox.path("ws/journal.sqlite-wal").metadata().is_ok_and(|log| log.len() > 0));
    sandbox.replace(
        "ws/ACTION.md",
        r#"[{"id": "last", "action_type": "nod_head"}, {"action_type": "shake_head"}]"#,
    );
    let session = "- {session_id: s, task_description: x, skill_ref: commands, status: claimed, claimed_by: phy-console@1}";
    sandbox.write("ws/SESSIONS.md", session);
    sandbox
}

#[test]
fn every_kind_of_damage_has_a_remedy_that_reruns_nothing() {
    type Damage = fn(&mut Vec<u8>);
    let damages: [(&str, Damage, usize); 6] = [
        ("emptied", |bytes| bytes.clear(), 1),
        ("overwritten", |bytes| *bytes = b"not a database".repeat(100), 1),
        ("cut short", |bytes| bytes.truncate(bytes.len() - 2 * PAGE - 100), DONE / 2),
        ("without its first page", |bytes| bytes[..PAGE].fill(0xff), DONE + 1),
        (
            "with a bad page",
            |bytes| {
                let page = offset_of(bytes, b"\"id\":\"n60\"") / PAGE * PAGE;
                bytes[page..page + PAGE].fill(0);
            },
            DONE / 2,
        ),
        (
            "with a bad row",
            |bytes| {
                let at = offset_of(bytes, b"\"id\":\"n60\"");
                bytes[at..at + 8].fill(0);
            },
            DONE,
        ),
    ];
    let original = served_once();
    original.run("repair --workspace ws").expect(0, "not damaged");
    for (name, damage, least_saved) in damages {
        let sandbox = Sandbox::new();
        for file in ["ACTION.md", "SESSIONS.md", "ENVIRONMENT.md"].map(|name| format!("ws/{name}")) {
            sandbox.write(&file, original.read(&file));
        }
        let mut bytes = std::fs::read(original.path(JOURNAL)).unwrap();
        damage(&mut bytes);
        sandbox.write(JOURNAL, &bytes);
        let remedy = "`phy-console repair --workspace ";
        sandbox.run("check ws").expect(2, remedy);
        sandbox.run("export ws").expect(1, remedy);
        if name != "with a bad row" {
            sandbox.run("status --workspace ws").expect(0, remedy);
            sandbox.run("watchdog --workspace ws --driver simulation").expect(1, remedy);
        }
        sandbox.run("repair --workspace ws").expect(0, "outcome unknown: the session s");
        assert!(std::fs::read(sandbox.path("ws/journal.damaged-1.sqlite")).unwrap() == bytes, "{name}");
        assert!(sandbox.records().len() >= least_saved, "{name}: {}", sandbox.records().len());
        sandbox.run("check ws").expect(0, "journal.sqlite: ok");

        let last = || sandbox.journal().unwrap().action("robot", "last").unwrap().unwrap();
        let (before, _watchdog) = (last(), sandbox.serve("--driver simulation --speed max"));
        sandbox.run("resume --workspace ws").expect(0, "");
        sandbox.run("act --workspace ws observe").expect(0, "completed");
        assert!(before.outcome.status.is_final() && last() == before, "{name}");
        let shaken = sandbox.records().into_iter().filter(|record| record.action.action_type == "shake_head");
        assert_eq!(
            shaken.map(|record| record.outcome.status).collect::<Vec<_>>(),
            [Status::Completed],
            "{name}"
        );
    }
}

/// The last copy: a page that has been split may keep an earlier one in its unused part.
fn offset_of(bytes: &[u8], sought: &[u8]) -> usize {
    bytes.windows(sought.len()).rposition(|window| window == sought).unwrap()
}

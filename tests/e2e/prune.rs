//! `prune`, and a gateway's retention.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::{Gateway, Pty, Sandbox, wait_until};

fn files_in(folder: &Path) -> usize {
    std::fs::read_dir(folder).into_iter().flatten().count()
}

/// As if all in it had been written so many days ago. A watchdog's staged files may go meanwhile.
fn backdate(path: &Path, days: u64) {
    if let Ok(entries) = std::fs::read_dir(path) {
        entries.for_each(|entry| backdate(&entry.unwrap().path(), days));
    } else if let Ok(file) = File::open(path) {
        file.set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
    }
}

#[test]
fn it_says_what_goes_removes_only_when_told_and_the_workspace_goes_on_with_nothing_run_twice() {
    let sandbox = Sandbox::new();
    sandbox.run("--sim tabletop --workspace ws --record --json").expect(0, "state_hash");
    let sizes = || {
        let journal = sandbox.path("ws/journal.sqlite").metadata().unwrap().len();
        [
            files_in(&sandbox.path("ws/evidence")) as u64,
            files_in(&sandbox.path("ws/recordings")) as u64,
            journal,
        ]
    };
    let (before, records) = (sizes(), sandbox.records());
    sandbox.run("prune --workspace ws --older-than 1h --yes").expect(0, "nothing to remove");
    sandbox.run("prune --workspace ws --older-than 6m").expect(2, "90min");
    sandbox
        .run("prune --workspace ws --older-than 0s")
        .expect(1, "recordings of policies")
        .expect(1, "nothing was removed");
    assert_eq!(sizes(), before);
    sandbox.expect_replay(0);

    sandbox.run("prune --workspace ws --older-than 0s --yes").expect(0, "rows of the journal");
    let after = sizes();
    assert!(after[0] <= 2 && after[1] == 0 && after[2] < before[2] && before[0] > 4, "{before:?} {after:?}");
    assert_eq!(sandbox.records(), records);
    sandbox.run("check ws").expect(0, "");
    sandbox.run("export ws").expect(0, "report.html");
    sandbox.run("replay ws --headless").expect(0, "it was pruned");
    Pty::open(&sandbox, "replay ws").see("REPLAY");

    let _watchdog = sandbox.serve("--sim tabletop");
    let mut pty = Pty::open(&sandbox, "--workspace ws");
    let done = &records[0];
    sandbox.write("ws/ACTION.md", format!("```json\n{}\n```\n", json!({"actions": [done.action]})));
    pty.press("2");
    sandbox.run("ask --workspace ws -- inspect table").expect(0, "success");
    assert_eq!(sandbox.records()[..records.len()], records);
    pty.see("you      inspect table");
    assert_eq!(pty.screen().matches("you      inspect table").count(), 1, "{}", pty.screen());
}

#[test]
fn nothing_goes_from_the_start_of_a_task_that_has_not_ended() {
    let sandbox = Sandbox::new();
    let run = sandbox.spawn("--sim tabletop --workspace ws --headless --speed 4");
    wait_until("evidence", || files_in(&sandbox.path("ws/evidence")) > 3);
    drop(run);
    wait_until("the watchdog to end", || sandbox.try_status().is_none());
    let pictures = files_in(&sandbox.path("ws/evidence"));
    sandbox.run("prune --workspace ws --older-than 0s --yes").expect(0, "");
    assert_eq!(files_in(&sandbox.path("ws/evidence")), pictures);
    sandbox.run("--sim tabletop --workspace ws --json").expect(0, "state_hash");
    sandbox.expect_replay(0);
}

#[test]
fn old_runs_go_whole_and_a_new_or_running_one_or_another_folder_stays() {
    let (sandbox, runs) = (Sandbox::new(), ".local/share/phy-console/runs");
    for name in ["old", "new", "running"] {
        sandbox.run(&format!("init {runs}/{name}")).expect(0, "");
    }
    sandbox.write(&format!("{runs}/notes/mine.txt"), "no workspace");
    let _watchdog = sandbox.spawn(&format!("watchdog --workspace {runs}/running --driver simulation"));
    wait_until("the watchdog", || {
        sandbox.run(&format!("status --workspace {runs}/running")).stdout.contains("watchdog  running")
    });
    ["old", "running", "notes"]
        .iter()
        .for_each(|name| backdate(&sandbox.path(&format!("{runs}/{name}")), 40));
    sandbox.run("prune --runs --older-than 30d --yes").expect(0, "runs/old");
    let is_there = |name| sandbox.path(&format!("{runs}/{name}")).exists();
    assert_eq!(["old", "new", "running", "notes"].map(is_there), [false, true, true, true]);
}

#[test]
fn a_gateway_prunes_only_with_a_retention() {
    let sandbox = Sandbox::new();
    for (name, days) in [("old", 40), ("new", 20)] {
        sandbox.write(&format!("ws/recordings/{name}/steps.jsonl"), "{}");
        backdate(&sandbox.path(&format!("ws/recordings/{name}")), days);
    }
    Gateway::start(&sandbox, "--sim tabletop").end(rustix::process::Signal::TERM);
    assert_eq!(files_in(&sandbox.path("ws/recordings")), 2);
    sandbox.write("gateway.toml", "format = 1\nretention_days = 30");
    let _gateway = Gateway::start(&sandbox, "--config gateway.toml");
    wait_until("the old one to go", || !sandbox.path("ws/recordings/old").exists());
    assert!(sandbox.path("ws/recordings/new").exists());
}

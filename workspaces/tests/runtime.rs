//! The session runtime's files: what is kept when they are written, and what any damage to them comes to.
#![allow(clippy::unwrap_used)]

use phy_workspaces::files::sessions::{self, Claim, Conclusion, Owner, Schedule, Session, Stage};
use phy_workspaces::runtime::{self, Config, Contract, PerceptionConfig, SensorConfig};
use phy_workspaces::task::{Priority, Task};
use phy_workspaces::{Problem, text};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

type Parser = fn(&str) -> Result<(), Problem>;

macro_rules! example {
    ($name:literal) => {
        include_str!(concat!("../../scenarios/sessions/shared/", $name))
    };
}

const FILES: [(&str, Parser); 6] = [
    (example!("SESSIONS.md"), |text| sessions::check(text).map(drop)),
    (example!("TARGETS.md"), |text| runtime::parse_targets(text).map(drop)),
    (example!("SKILLRUNTIME.md"), |text| runtime::parse_skills(text).map(drop)),
    (example!("configs/runtime/contracts/arms.runtime.yaml"), |text| {
        Contract::parse(text).map(|contract| drop(contract.action_space()))
    }),
    (example!("configs/runtime/sensors/arms.sensors.yaml"), |text| SensorConfig::parse(text).map(drop)),
    (example!("configs/runtime/perception/arms.perception.yaml"), |text| {
        PerceptionConfig::parse(text).map(drop)
    }),
];

/// The ways in which people lay an entry out. `#@` is where a comment may stand.
const LAYOUTS: [&str; 5] = [
    "- session_id: ID #@\n  #@\n  task_description: 'a # b' #@\n  skill_ref: agent\n  status: pending #@\n",
    "- {session_id: ID, task_description: x, skill_ref: agent} #@\n",
    "- #@\n    session_id: ID\n    task_description: |\n      two\n      lines\n    skill_ref: agent\n    result: #@\n      #@\n      old: 1 #@\n",
    "-   \"session_id\": ID\n    task_description: it's #@\n    skill_ref: agent\n    depends_on: #@\n    - z #@\n\n#@\n",
    "- session_id: ID\n  task_description: x\n  skill_ref: agent\n  result: &ID {} #@\n  copy: *ID\n",
];

#[test]
fn a_claim_keeps_to_the_table_of_stages() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("SESSIONS.md");
    std::fs::write(&path, example!("SESSIONS.md")).unwrap();
    let mut claim = Claim::take(&path, |schedule| schedule.next(|_| Owner::Asker)).unwrap().unwrap();
    let stage = || sessions::read(&path).unwrap()[3].stage;
    assert!(
        claim.id() == "survey"
            && claim.conclude(&Conclusion::new(Stage::Succeeded)).is_err()
            && stage() == Stage::Claimed
    );
    sessions::cancel(&path, "survey").unwrap();
    claim.advance(&[Stage::PreflightChecking, Stage::Running]).unwrap();
    assert_eq!(stage(), Stage::Cancelling);
    claim.conclude(&Conclusion::new(Stage::Cancelled)).unwrap();
    assert!(claim.advance(&[Stage::Running]).is_err() && stage() == Stage::Cancelled);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_is_read_or_refused_with_its_line(file in 0..6usize, at: prop::sample::Index, cut in 0..30usize, junk in "[ -~\n]{0,6}") {
        let (whole, parse) = FILES[file];
        let as_on_windows = format!("\u{feff}{}", whole.replace('\n', "\r\n"));
        prop_assert!(parse(&text::decode(as_on_windows.as_bytes()).unwrap()).is_ok());
        let at = at.index(whole.len());
        let damaged = format!("{}{junk}{}", &whole[..at], &whole[(at + cut).min(whole.len())..]);
        prop_assert!(parse(&damaged).err().is_none_or(|problem| problem.line.is_some_and(|line| line <= damaged.lines().count() + 2)));
    }

    #[test]
    fn a_write_keeps_every_comment_and_every_other_entry(layouts in prop::collection::vec(0..5usize, 1..5), chosen in 0..5usize, indent in 0..3usize) {
        let entries: String = layouts.iter().enumerate().map(|(number, layout)| LAYOUTS[*layout].replace("ID", &format!("s{number}"))).collect();
        let indented: String = entries.lines().map(|line| format!("{}{line}\n", " ".repeat(indent))).collect();
        let text = format!("Prose.\n\n```yaml\n#@\nsessions: #@\n{indented}```\n");
        let count = text.matches("#@").count();
        let text = (0..count).fold(text, |text, number| text.replacen("#@", &format!("# note {number}."), 1));
        let mut task = Task::new(&format!("s{chosen}"), "new", Vec::new(), Priority::Low);
        task.cancel();
        let written = sessions::with_task(&text, &task).unwrap();
        for number in 0..count {
            prop_assert_eq!(written.matches(&format!("# note {number}.")).count(), 1, "{}", written);
        }
        let (before, mut after) = (sessions::parse(&text).unwrap(), sessions::parse(&written).unwrap());
        prop_assert_eq!(after.remove(chosen.min(before.len())).status, "cancelled");
        let others = before.iter().filter(|session| session.id != task.id);
        prop_assert_eq!(Vec::from_iter(after.iter().map(Session::unplaced)), Vec::from_iter(others.map(Session::unplaced)));
    }

    /// Each round ends what is doomed, or else runs the next session to its given end.
    #[test]
    fn every_session_ends_and_none_runs_before_its_dependencies(
        written in prop::collection::vec((0..3usize, prop::collection::vec(0..9usize, 0..3), prop::bool::weighted(0.8)), 1..8),
    ) {
        let entry = |(number, (priority, needs, _)): (usize, &(usize, Vec<usize>, bool))| {
            format!("- {{session_id: {number}, task_description: x, skill_ref: s, priority: {}, depends_on: {needs:?}}}\n", ["high", "normal", "low"][*priority])
        };
        let mut entries = sessions::parse(&format!("```yaml\nsessions:\n{}```\n", written.iter().enumerate().map(entry).collect::<String>())).unwrap();
        while entries.iter().any(|entry| entry.stage == Stage::Pending) {
            let schedule = Schedule::of(&entries);
            let is_ready = |number: &usize| entries[*number].stage == Stage::Pending && written[*number].1.iter().all(|need| entries.get(*need).is_some_and(|needed| needed.stage == Stage::Succeeded));
            let best = (0..entries.len()).filter(is_ready).min_by_key(|number| written[*number].0);
            prop_assert_eq!(schedule.next(|_| Owner::Asker).map(|entry| entry.id.parse().unwrap()), best);
            let doomed: Vec<usize> = schedule.doomed().iter().map(|(id, _)| id.parse().unwrap()).collect();
            prop_assert!(!doomed.iter().any(is_ready) && (best.is_some() || !doomed.is_empty()));
            doomed.into_iter().for_each(|number| entries[number].stage = Stage::Rejected);
            best.into_iter().for_each(|number| entries[number].stage = if written[number].2 { Stage::Succeeded } else { Stage::Failed });
        }
    }
}

//! The shipped scenarios beside the rainbow, each kind of fault, and what `check` tells a scenario's author.

use std::collections::BTreeSet;

use phy_console::{Report, RunVerdict, run_episode};
use phy_sim::{Faults, Perception, Scenario, Simulator};
use phy_watchdog::Driver;
use phy_workspaces::action::Status;
use tempfile::TempDir;

use crate::support::{RAINBOW, Sandbox, last_tube_only, scenario, without};

const LAB: &str = include_str!("../labs/both.toml");
const NAMES: [&str; 8] = [
    "tabletop",
    "fetch_water",
    "shelf_inspection",
    "restock",
    "line_changeover",
    "so101_desk",
    "kitchen",
    "pouring",
];

fn text_of(name: &str) -> String {
    Scenario::load(name.as_ref()).unwrap().text().to_owned()
}

fn with_fault(text: &str, fault: &str) -> String {
    format!("{}\n[[faults]]\n{fault}\n", without(text, &["[[faults]]"]))
}

#[track_caller]
fn replaced(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "there is no `{old}`");
    text.replace(old, new)
}

fn play(text: &str) -> Report {
    let report = run_episode(&scenario(text), 1, TempDir::new().unwrap().path()).unwrap();
    assert!(
        report.verdict != RunVerdict::Success || report.goals.iter().all(|goal| goal.truly_met),
        "{report:?}"
    );
    report
}

fn is_smooth(report: &Report) -> bool {
    report.revisions == 0 && report.actions.iter().all(|action| action.status == Status::Completed)
}

#[track_caller]
fn recovers(text: &str) -> Report {
    let report = play(text);
    assert!(report.verdict == RunVerdict::Success && !is_smooth(&report), "{report:?}");
    report
}

#[test]
fn each_recovers_from_its_own_fault_and_replays() {
    for name in NAMES {
        let sandbox = Sandbox::new();
        sandbox.run(&format!("check {name}")).expect(0, "ok");
        let ran = sandbox.run(&format!("--sim {name} --workspace ws --json"));
        let report: Report = serde_json::from_value(ran.expect(0, "success").json()).unwrap();
        assert!(report.revisions >= 1 && report.goals.iter().all(|goal| goal.truly_met), "{report:?}");
        assert_eq!(sandbox.expect_replay(0)["state_hash"], report.state_hash);
        sandbox.run("check ws").expect(0, "ENVIRONMENT.md: ok");
    }
}

#[test]
fn each_succeeds_at_once_without_its_fault_and_rehearsal_refuses_none_of_it() {
    for name in NAMES {
        let (sandbox, text) = (Sandbox::new(), without(&text_of(name), &["[[faults]]"]));
        sandbox.write("plain.toml", &text);
        let report = sandbox.run("--sim plain.toml --json --rehearse").expect(0, "success").json();
        assert!(is_smooth(&serde_json::from_value(report.clone()).unwrap()), "{report}");
    }
}

#[test]
fn other_names_and_places_are_solved_too() {
    let elsewhere =
        replaced(&text_of("fetch_water"), "label = \"water\"\ncontainer", "label = \"Vinegar\"\ncontainer");
    recovers(
        &elsewhere
            .replace("\"cabinet\"\nkind", "\"柜子\"\nkind")
            .replace("= \"cabinet\"\n\n", "= \"柜子\"\n\n")
            .replace("on = \"cabinet\"", "on = \"柜子\""),
    );
    recovers(&replaced(
        &text_of("restock"),
        "label = \"green tea\"\nyaw = 0.7",
        "label = \"green tea\"\nyaw = -0.9",
    ));
}

#[test]
fn each_mishap_spoils_the_first_try_and_is_made_good() {
    let rainbow = last_tube_only(RAINBOW);
    for (text, fault) in [
        (&text_of("tabletop"), "kind = \"moved\"\nnth = 2"),
        (&text_of("tabletop"), "kind = \"knocked\"\nobject = \"white\""),
        (&text_of("tabletop"), "kind = \"missed_detection\""),
        (&text_of("tabletop"), "kind = \"lost_reply\"\nnth = 3"),
        (&text_of("restock"), "kind = \"missing\""),
        (&text_of("restock"), "kind = \"blocked_path\""),
        (&rainbow, "kind = \"short_dose\"\nobject = \"naoh\"\nnth = 1\nfraction = 0.3"),
        (&rainbow, "kind = \"spoiled_stock\"\nobject = \"naoh\"\nfraction = 0.15"),
    ] {
        println!("{fault}");
        recovers(&with_fault(text, fault));
    }
}

#[test]
fn an_episode_with_nobody_to_reset_a_stop_ends_there() {
    let report = play(&with_fault(&text_of("tabletop"), "kind = \"dropout\""));
    assert!(report.verdict == RunVerdict::Stopped && report.reason.contains("do not answer"), "{report:?}");
}

#[test]
fn a_reference_buffer_corrects_a_drifting_probe() {
    let buffer = "[[objects]]\nid = \"buffer\"\nkind = \"bottle\"\non = \"bench\"\nat = [0.05, 0.3]\nreference = true\n\
                  contents = { monosodium_phosphate = 0.025, disodium_phosphate = 0.025 }\nvolume_ml = 100\n";
    let drifting = with_fault(&last_tube_only(RAINBOW), "kind = \"probe_drift\"\noffset = 0.4");
    let report = play(&format!("{drifting}\n{buffer}"));
    assert_eq!(report.verdict, RunVerdict::Success, "{}", report.reason);

    // With neither a buffer nor a colour, the two stocks expose it, but are too few to say by how much.
    let report = play(&replaced(&drifting, "indicator = true", ""));
    assert!(
        report.verdict == RunVerdict::Failure && report.reason.contains("cannot be trusted"),
        "{report:?}"
    );
}

#[test]
fn an_object_is_put_near_another_and_truly_is() {
    let goal = |object: &str, other: &str| {
        format!(
            "[[goals]]\nid = \"{object}\"\nkind = \"near\"\nobject = \"{object}\"\nother = \"{other}\"\n\n"
        )
    };
    let table = without(&without(&text_of("tabletop"), &["[[goals]]"]), &["[[faults]]"]);
    let text = format!("{table}\n{}", goal("red", "blue"));
    let before = scenario(&text);
    assert!(!Simulator::new(&before, 1).audit(before.goals()).unwrap().goals[0].is_met);
    let report = play(&text);
    assert!(report.verdict == RunVerdict::Success && is_smooth(&report), "{report:?}");
    for (old, new, message) in [
        ("other = \"blue\"", "other = \"table\"", "not a loose object"),
        ("other = \"blue\"", "other = 3", "wrong type"),
        ("other = \"blue\"", "othr = \"blue\"", "did you mean `other`?"),
        ("other = \"blue\"", "support = \"blue\"", "does not apply to this kind"),
        ("other = \"blue\"", "other = \"blue\"\nwithin_m = 0", "`within_m` is out of range"),
        ("other = \"blue\"", "", "needs the key `other`"),
        ("kind = \"near\"", "kind = \"neer\"", "did you mean `near`?"),
    ] {
        let problem = Scenario::parse(&replaced(&text, old, new)).err().unwrap().to_string();
        assert!(problem.contains(message), "{problem}");
    }
}

#[test]
fn what_is_not_there_or_not_sound_is_no_success() {
    let all_cracked = replaced(
        &text_of("line_changeover"),
        "label = \"blank\"\ncolor",
        "label = \"blank\"\ndamaged = true\ncolor",
    );
    let report = play(&all_cracked);
    assert!(report.verdict == RunVerdict::Failure && !report.goals[1].truly_met, "{report:?}");
}

#[test]
fn drawn_faults_follow_from_the_seed_and_come_in_every_kind() {
    let (mut kinds, mut counts, mut in_lab) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    let texts = NAMES.into_iter().chain(["ph_rainbow"]).map(text_of);
    for (written, seeds) in texts.map(|text| (scenario(&text), 60)).chain([(scenario(LAB), 2000)]) {
        for seed in 0..seeds {
            let [drawn, again] = [(); 2].map(|()| written.clone().with_faults(Faults::Drawn, seed));
            assert_eq!(drawn.fault_list(), again.fault_list());
            counts.insert(drawn.fault_list().len());
            for (kind, object) in drawn.fault_list() {
                kinds.insert(kind);
                in_lab.extend(object.filter(|_| written.text() == LAB).map(|id| format!("{kind} {id}")));
            }
        }
    }
    assert!(kinds.len() == 23 && counts == [1, 2, 3].into(), "{kinds:?}, {counts:?}");
    let loose = ["pipette", "probe", "acid", "lye", "buffer", "sour", "neutral"];
    let mut wanted = BTreeSet::new();
    for (kinds, objects) in [
        (&["weak_grip", "moved", "missed_detection", "slippery"][..], &loose[..]),
        (&["residue"], &loose[2..]),
        (&["short_dose", "spoiled_stock"], &loose[2..5]),
    ] {
        wanted.extend(kinds.iter().flat_map(|kind| objects.iter().map(move |id| format!("{kind} {id}"))));
    }
    assert_eq!(in_lab, wanted);
}

#[test]
fn a_third_of_drawn_faults_are_of_sight_whatever_the_perception() {
    const OF_SIGHT: [&str; 7] = [
        "dim_light",
        "coloured_light",
        "bumped_camera",
        "frozen_frame",
        "occluder",
        "look_alike",
        "disturbed",
    ];
    let kinds = |faults: Faults, perception: Perception| {
        let written = scenario(&text_of("tabletop")).with_perception(perception);
        let of_seed = |seed| {
            Vec::from_iter(written.clone().with_faults(faults, seed).fault_list().iter().map(|it| it.0))
        };
        Vec::from_iter((0..600).flat_map(of_seed))
    };
    let share =
        |kinds: &[&str]| kinds.iter().filter(|it| OF_SIGHT.contains(it)).count() as f64 / kinds.len() as f64;
    let drawn = kinds(Faults::Drawn, Perception::Ideal);
    assert!((0.29..0.38).contains(&share(&drawn)) && drawn == kinds(Faults::Drawn, Perception::Pixels));
    assert_eq!(share(&kinds(Faults::DrawnV2, Perception::Ideal)), 0.0);
}

#[test]
fn a_snapshot_keeps_doors_and_mishaps() {
    let sandbox = Sandbox::new();
    let text = with_fault(&text_of("fetch_water"), "kind = \"blocked_path\"");
    run_episode(&scenario(&text), 1, &sandbox.path("ws")).unwrap();
    let mut simulator = Simulator::new(&scenario(&text), 1);
    let name = format!("{} robot", simulator.name());
    let (_, stored) = sandbox.journal().unwrap().snapshot(&name).unwrap().unwrap();
    simulator.restore(&stored).unwrap();
    assert!(simulator.scene().node("obstacle_1").is_some_and(|node| node.center.z > 0.0));
    assert!(simulator.scene().states.iter().any(|known| known.state == phy_workspaces::state::State::Closed));
}

#[test]
fn check_names_the_goal_that_is_out_of_reach_and_what_overlaps() {
    let sandbox = Sandbox::new();
    let check = |text: String, message: &str| {
        sandbox.write("mine.toml", &text);
        sandbox.run("check mine.toml").expect(2, message).stderr.clone()
    };
    let too_far = replaced(&text_of("tabletop"), "at = [0.03, 0.2]", "at = [0.3, 0.55]");
    let line = too_far.lines().position(|line| line == "id = \"blue_sorted\"").unwrap();
    let said = check(too_far, "the goal `blue_sorted` is unreachable: no robot can pick up blue");
    assert!(said.contains(&format!("mine.toml:{}: ", line + 2)), "{said}");

    check(replaced(&text_of("tabletop"), "at = [0.03, 0.2]", "at = [0.03, -0.19]"), "overlaps");
    check(
        replaced(&text_of("fetch_water"), "size = [0.1, 1.2, 1.6]", "size = [0.1, 4.0, 1.6]"),
        "has no way to",
    );
    check(
        replaced(&text_of("restock"), "size = [0.4, 1.2, 0.7]", "size = [0.4, 1.2, 1.7]"),
        "is unreachable",
    );
    check(
        replaced(&text_of("restock"), "label = \"green tea\"\nsupport", "label = \"green tee\"\nsupport"),
        "green tea",
    );
}

//! The file formats: as people save them, as they go wrong, and under random input.
#![allow(clippy::unwrap_used)]

use phy_workspaces::action::{Action, Outcome, Status};
use phy_workspaces::control::{Request, read_message};
use phy_workspaces::files::environment::{Environment, Publisher};
use phy_workspaces::files::lessons::{self, Lesson, Source};
use phy_workspaces::files::queue::{Entry, Queue};
use phy_workspaces::files::{embodied, sessions};
use phy_workspaces::geometry::Point;
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::{ActionSpec, LengthUnit, Profile};
use phy_workspaces::scene::{Edge, Node, Relation, RobotView, Scene};
use phy_workspaces::task::{Priority, Task, TaskState};
use phy_workspaces::{Problem, text};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

const BODY: &str = r#"{"actions": [{"id": "a", "action_type": "pick_up", "parameters": {"target": "红苹果"}, "status": "pending"}]}"#;

fn fenced(body: &str) -> String {
    format!("```json\n{body}\n```\n")
}

fn read(bytes: &[u8]) -> Result<Vec<(Action, Option<Status>)>, Problem> {
    Ok(Queue::parse(&text::decode(bytes)?)?
        .entries
        .into_iter()
        .map(|entry| (entry.action, entry.status))
        .collect())
}

#[test]
fn a_queue_reads_the_same_however_it_was_saved() {
    let clean = fenced(BODY);
    let bare = &BODY["{\"actions\": [".len()..BODY.len() - 2];
    let texts = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{clean}"),
        clean.replace("json", "JSON"),
        clean.replace("json", ""),
        clean.replace("```", "~~~"),
        clean.trim_end().to_owned(),
        clean.replace(": ", ":\u{a0}"),
        format!("# 队列\n\n```sh\nls\n```\n\n```json\n{{\"note\": 1}}\n```\n\nHere:\n{clean}Done.\n"),
        format!("1. The queue:\n\n   {}", clean.replace('\n', "\n   ")),
        BODY.to_owned(),
        format!("Please run\n{BODY}\nThanks."),
        fenced(bare),
        fenced(&format!("[{bare}]")),
        clean.replace(", \"status\": \"pending\"", ""),
        clean.replace("pending", " Pending "),
        clean.replace("action_type", "Action_Type").replace("pick_up", "Pick_Up"),
        clean.replace("\"}", "\",}").replace("}]", "},\n]"),
    ];
    let utf16 = |unit: fn(u16) -> [u8; 2], mark: &str| {
        format!("{mark}{clean}").encode_utf16().flat_map(unit).collect::<Vec<u8>>()
    };
    let wide = [utf16(u16::to_le_bytes, "\u{feff}"), utf16(u16::to_be_bytes, "\u{feff}")];
    let wanted = read(clean.as_bytes()).unwrap();
    assert_eq!(wanted[0].0.parameters["target"], "红苹果");
    for bytes in texts.map(String::into_bytes).into_iter().chain(wide) {
        assert_eq!(read(&bytes).as_ref(), Ok(&wanted), "{}", String::from_utf8_lossy(&bytes));
        let written = Queue::parse(&text::decode(&bytes).unwrap()).unwrap().render();
        assert_eq!(read(written.as_bytes()).as_ref(), Ok(&wanted), "{written}");
    }
}

#[test]
fn an_unclear_queue_is_refused_with_its_line() {
    let deep = format!("{{\"actions\": {}{}}}", "[".repeat(70), "]".repeat(70));
    for (text, line, cause) in [
        (format!("{}\n{}", fenced(BODY), fenced(BODY)), 6, "a second action queue"),
        (format!("Note\n\n```json\n{BODY}\n"), 3, "never closed"),
        (
            fenced(
                "{\"actions\": [\n{\"id\": 1, \"action_type\": \"a\"},\n{\"id\": \"1\", \"action_type\": \"b\"}]}",
            ),
            4,
            "duplicate id",
        ),
        (fenced("{\"actions\": [\n{\"parameters\": {}}]}"), 3, "no `action_type`"),
        (fenced("{\"action_type\": \"a\",\n\"parameters\": {\"x\": 1, \"x\": 2}}"), 3, "`x` appears twice"),
        (fenced("{\"action_type\": \"a\",\n\"parameters\": {\"x\": NaN}}"), 3, "NaN"),
        (fenced("{\"action_type\": \"a\", \"parameters\": [1]}"), 2, "must be an object"),
        (fenced("{\"actoins\": []}"), 2, "neither"),
        (fenced("{\"actions\": [,]}"), 2, "bad JSON"),
        (format!("Please\nrun {BODY}"), 2, "outside any json block"),
        (fenced(&deep), 2, "deeper than 64"),
    ] {
        let problem = Queue::parse(&text).unwrap_err();
        assert!(problem.line == Some(line) && problem.to_string().contains(cause), "{problem}\n{text}");
    }
    assert_eq!(read(b"ok\n\xff\xfe").unwrap_err().line, Some(2));
}

#[test]
fn a_file_past_the_size_limit_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(text::MAX_FILE_BYTES + 1).unwrap();
    assert!(text::read(file.path()).unwrap_err().cause.contains("16 MiB"));
}

#[test]
fn unknown_fields_and_statuses_survive() {
    let text = fenced(
        r#"{"owner": "me", "actions": [{"action_type": "a", "note": [1]}, {"id": "x", "action_type": "b", "status": "On Hold"}]}"#,
    );
    let mut queue = Queue::parse(&text).unwrap();
    queue.entries[0].show(&Outcome::completed("ok"));
    let written = queue.render();
    assert!(
        ["\"owner\": \"me\"", "\"note\": [1]", "On Hold", "\"result\": \"ok\""]
            .iter()
            .all(|kept| written.contains(kept)),
        "{written}"
    );
    assert_eq!(queue.skipped().count(), 1);
}

fn scene() -> Scene {
    let cup = Node {
        id: "cup".into(),
        class: "item".into(),
        center: Point::new(0.1, 0.2, 0.3),
        seen_s: Some(1.5),
        ..Node::default()
    };
    let edge = Edge { source: "cup".into(), relation: Relation::On, target: "desk".into(), confidence: 0.9 };
    let robot = RobotView { holding: [("arm".into(), "pen".into())].into(), ..RobotView::default() };
    Scene {
        seconds: 2.0,
        floor: None,
        nodes: vec![cup],
        edges: vec![edge],
        states: Vec::new(),
        robots: [("bot".into(), robot)].into(),
    }
}

#[test]
fn a_publisher_keeps_an_edit_that_was_made_between_two_scenes_and_leaves_a_broken_file_alone() {
    let (folder, mut publisher, mut scene) = (tempfile::tempdir().unwrap(), Publisher::default(), scene());
    let path = folder.path().join("ENVIRONMENT.md");
    let read = || std::fs::read_to_string(&path).unwrap();
    for round in 0..4 {
        scene.nodes[0].center.x = f64::from(round);
        publisher.publish(&path, &scene, LengthUnit::Metres).unwrap();
        assert_eq!(Environment::read(&path).unwrap().scene(), scene);
        assert_eq!([read().contains("My note"), read().contains("\"_mine\": 7")], [round > 1; 2]);
        if round == 1 {
            std::fs::write(&path, read().replacen("{\n", "{\"_mine\": 7,\n", 1) + "My note\n").unwrap();
        }
    }
    std::fs::write(&path, fenced("{")).unwrap();
    assert!(publisher.publish(&path, &scene, LengthUnit::Metres).is_err());
    assert_eq!(read(), fenced("{"));
}

#[test]
fn an_environment_keeps_its_dialect() {
    let v2 = fenced(
        r#"{"schema_version": "PhyAgentOS.environment.v2", "updated_at": "x", "perception": {"runs": {"r": {}}}}"#,
    );
    for (text, version) in [(String::new(), "environment.v1"), (v2, "environment.v2")] {
        let (mut environment, mut scene) = (Environment::parse(&text).unwrap(), scene());
        for _ in 0..2 {
            environment.show(&scene, LengthUnit::Metres);
            environment = Environment::parse(&environment.render()).unwrap();
            assert_eq!(environment.scene(), scene);
            scene.robots.values_mut().for_each(|robot| robot.holding.clear());
            (scene.nodes[0].seen_s, scene.edges) = (None, Vec::new());
        }
        assert!(
            environment.render().contains(version)
                && environment.render().contains("\"runs\"") == version.ends_with('2')
        );
    }
    let oldest = Environment::parse(&fenced(r#"{"apple": {"position": {"x": 5, "y": 5, "z": 0}}}"#)).unwrap();
    assert_eq!(oldest.listed_objects().unwrap()[0].1.position, Some(Point::new(5.0, 5.0, 0.0)));
}

#[test]
fn a_node_loses_what_is_no_longer_believed_and_keeps_the_keys_of_other_programs() {
    let node = json!({
        "id": "cup", "center": {"x": 0, "y": 0, "z": 0, "frame": "map"}, "shape": "box", "missing": true,
        "door": "oak", "owner": "Ann",
    });
    let written = json!({"schema_version": "PhyAgentOS.environment.v1", "scene_graph": {"nodes": [node]}});
    let mut environment = Environment::parse(&fenced(&written.to_string())).unwrap();
    environment.show(&scene(), LengthUnit::Metres);
    let text = environment.render();
    assert_eq!(Environment::parse(&text).unwrap().scene(), scene());
    assert!(["\"frame\"", "\"oak\"", "\"Ann\""].iter().all(|kept| text.contains(kept)), "{text}");
}

#[test]
fn a_bad_session_is_named_by_its_line() {
    let entry = |id: &str| format!("- session_id: {id}\n  task_description: x\n  skill_ref: skill://agent\n");
    let file = |entries: &[String]| format!("# S\n\n~~~YAML\nsessions:\n{}~~~\n", entries.concat());
    assert!(sessions::parse(&file(&[entry("a")])).unwrap()[0].is_for_agent());
    assert_eq!(sessions::parse(&file(&[entry("a"), entry("a")])).unwrap_err().line, Some(8));
    assert_eq!(
        sessions::parse(&file(&[entry("a"), entry("b"), "  priority: [\n".into()]))
            .unwrap_err()
            .line
            .map(|line| line >= 11),
        Some(true)
    );
    assert!(sessions::parse("```yaml\nversion: other\n```").unwrap_err().cause.contains("version"));
}

#[test]
fn a_journal_from_a_newer_release_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal.sqlite");
    drop(Journal::open(&path).unwrap());
    rusqlite::Connection::open(&path).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    assert!(Journal::open(&path).err().unwrap().cause.contains("format 99"));
}

fn hostile() -> impl Strategy<Value = String> {
    "(```|~~~|\n|\n## |\"|\\\\|\\||: |#|<b>|\u{1b}\\[2J|\u{85}|\u{202e}|\u{2028}|no|2026-01-01|1e3|\\PC){0,8}"
}

/// A valid file with a piece cut out and something put in its place.
fn damaged(text: String) -> impl Strategy<Value = Vec<u8>> {
    (0..text.len(), 0..40usize, hostile()).prop_map(move |(at, cut, put)| {
        [&text.as_bytes()[..at], put.as_bytes(), &text.as_bytes()[(at + cut).min(text.len())..]].concat()
    })
}

fn any_file() -> impl Strategy<Value = Vec<u8>> {
    let mut environment = Environment::parse("").unwrap();
    environment.show(&scene(), LengthUnit::Metres);
    let profile = Profile { id: "arm".into(), actions: ActionSpec::universal(), ..Profile::default() };
    let yaml = "```yaml\nversion: runtime_sessions_v1\nsessions:\n- {session_id: a, task_description: b, skill_ref: c}\nlessons: []\n```\n";
    let samples = [
        fenced(BODY),
        environment.render(),
        embodied::render(&profile),
        yaml.to_owned(),
        "{\"request\": \"stop\", \"source\": \"x\"}\n".to_owned(),
    ];
    prop_oneof![9 => prop::sample::select(samples.to_vec()).prop_flat_map(damaged), 1 => prop::collection::vec(any::<u8>(), 0..200)]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_parser_reads_a_damaged_file_or_names_a_line_of_it(bytes in any_file()) {
        let _ = read_message::<Request>(&mut &bytes[..]);
        let Ok(text) = text::decode(&bytes) else { return Ok(()) };
        let problems = [
            Queue::parse(&text).err(),
            Environment::parse(&text).map(|mut file| file.show(&scene(), LengthUnit::Metres)).err(),
            embodied::parse(&text).err(),
            sessions::parse(&text).err(),
            lessons::summaries(&text).err(),
        ];
        for problem in problems.into_iter().flatten() {
            prop_assert!(problem.line.is_some_and(|line| (1..=text.lines().count() + 2).contains(&line)), "{problem}");
        }
        if let Ok(queue) = Queue::parse(&text) {
            prop_assert_eq!(read(queue.render().as_bytes()), read(&bytes));
        }
    }

    #[test]
    fn a_queue_cut_short_never_yields_an_action(cut in 1..fenced(BODY).len() - 1) {
        prop_assert!(read(&fenced(BODY).as_bytes()[..cut]).unwrap_or_default().is_empty());
    }

    #[test]
    fn any_text_stays_text_in_a_queue(text in hostile(), number in any::<f64>()) {
        let parameters = json!({"say": text, &text: number}).as_object().unwrap().clone();
        let action = Action { id: "a".into(), action_type: "say".into(), parameters, ..Action::default() };
        let mut queue = Queue::default();
        queue.entries.push(Entry::pending(action.clone()));
        queue.entries[0].show(&Outcome::failed(&text));
        let written = queue.render();
        // The original's block ends at the next three backticks, wherever they are.
        prop_assert_eq!(written.matches("```").count(), 2);
        prop_assert!(!written.contains(['\u{1b}', '\u{85}', '\u{202e}']), "a control character was written");
        let entry = Queue::parse(&written).unwrap().entries.remove(0);
        prop_assert_eq!((entry.result().to_owned(), entry.action), (text.replace('`', "'"), action));
    }

    #[test]
    fn any_text_stays_text_in_lessons_of_either_form(text in hostile(), is_yaml: bool) {
        let parameters = json!({"say": text}).as_object().unwrap().clone();
        let lesson = Lesson { task: "t".into(), source: Source::Critic, subject: text.clone(), parameters, reasoning: text.clone(), reason: text };
        let start = if is_yaml { "Mine\n\n```yaml\nversion: runtime_lessons_v1\nlessons: []\n```\n" } else { "Mine\n" };
        let twice = lessons::appended(&lessons::appended(start, &lesson).unwrap(), &lesson).unwrap();
        prop_assert_eq!(lessons::summaries(&twice).unwrap().len(), 2);
        prop_assert_eq!(twice.contains("## Failed Action Attempt"), !is_yaml);
        prop_assert!(twice.starts_with("Mine\n") && !twice.contains('\u{1b}'), "the prose or the escaping was lost");
    }

    #[test]
    fn a_printable_line_has_no_control_characters(text in hostile()) {
        prop_assert!(!text::printable(&text).contains(|c: char| c.is_control() || c == '\u{202e}'), "a control character remains");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_stays_text_in_sessions(text in hostile()) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("SESSIONS.md");
        let mut task = Task::new("no", &format!("a{text}z"), Vec::new(), Priority::Low);
        sessions::publish(&path, &task).unwrap();
        (task.state, task.reason) = (TaskState::Failed, text);
        sessions::publish(&path, &task).unwrap();
        let [session] = &sessions::read(&path).unwrap()[..] else { panic!("not one session") };
        prop_assert_eq!((&session.id, &session.description, session.status.as_str()), (&task.id, &task.instruction, "failed"));
    }
}

#[test]
fn a_full_file_of_lessons_is_kept_whole_and_goes_on_with_the_pinned_ones() {
    for start in [lessons::TEMPLATE, "```yaml\nversion: runtime_lessons_v1\nlessons: []\n```\n"] {
        let folder = tempfile::tempdir().unwrap();
        let (path, read) =
            (folder.path().join("LESSONS.md"), |name| text::read(&folder.path().join(name)).unwrap());
        std::fs::write(&path, start).unwrap();
        ["padding", "go slowly"].iter().for_each(|note| lessons::add_note(&path, note).unwrap());
        lessons::mark(&path, 1, "go slowly", lessons::Standing::Pinned).unwrap();
        let short = read("LESSONS.md").unwrap();
        let full = short.replace("padding", &"x".repeat(text::MAX_FILE_BYTES as usize - short.len()));
        std::fs::write(&path, &full).unwrap();

        ["one", "two"].iter().for_each(|note| lessons::add_note(&path, note).unwrap());
        let fresh = read("LESSONS.md").unwrap();
        assert_eq!(lessons::summaries(&fresh).unwrap(), ["go slowly", "one", "two"]);
        assert_eq!(fresh.contains("```yaml"), start.contains("```yaml"));
        assert!(read("LESSONS~1.md") == Some(full) && read("LESSONS~2.md").is_none());
    }
}

#[test]
fn a_lesson_is_marked_in_place_in_a_file_as_people_save_it() {
    use lessons::Standing;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("LESSONS.md");
    std::fs::write(&path, "\u{feff}# Lessons Learned\r\n\r\nOur own words.\r\n\r\n## Failed Action Attempt\r\n- **Action**: push\r\n- **Critic Rejection**: too far\r\n").unwrap();
    lessons::add_note(&path, "## 慢一点\n- **Action**: <b>").unwrap();
    let notes = || lessons::notes(&text::read(&path).unwrap().unwrap()).unwrap();
    let summaries: Vec<String> = notes().into_iter().map(|note| note.summary).collect();
    assert!(summaries.len() == 2 && summaries[1].contains("慢一点"), "{summaries:?}");
    for standings in [[Standing::Retired, Standing::Pinned], [Standing::Pinned, Standing::Usual]] {
        (0..2).for_each(|place| lessons::mark(&path, place, &summaries[place], standings[place]).unwrap());
        assert_eq!(notes().iter().map(|note| note.standing).collect::<Vec<_>>(), standings);
        assert_eq!(notes().into_iter().map(|note| note.summary).collect::<Vec<_>>(), summaries);
    }
    assert!(lessons::mark(&path, 0, "another lesson stood here", Standing::Retired).is_err());
    assert!(text::read(&path).unwrap().unwrap().contains("Our own words."));
}

#[test]
fn goals_are_written_where_the_original_keeps_them_and_read_from_the_top_too() {
    let entry = "sessions:\n- {session_id: s, task_description: d, skillruntime_ref: agent, goals: [{id: '1', kind: held, object: cube, robot: arm}]}";
    let goals = sessions::parse(&format!("```yaml\n{entry}\n```\n")).unwrap().remove(0).goals;
    assert_eq!(goals.len(), 1);
    let written = sessions::with_task("", &Task::new("s", "d", goals.clone(), Priority::Low)).unwrap();
    assert!(written.contains("perception_queries") && !written.contains("\n  goals"), "{written}");
    assert_eq!(sessions::parse(&written).unwrap()[0].goals, goals);
}

#[test]
fn a_profile_lists_its_actions_with_or_without_headings() {
    for (text, expected) in [
        ("Supported actions:\n- `a` or `b`: x\n- `c`\n\nNot supported yet:\n- `d`\n", ["a", "c"]),
        ("**Supported Actions:**\r\n\r\n* `a`\r\n* `c`\r\nDriver config fields:\r\n- `d`\r\n", ["a", "c"]),
        ("## Supported Actions\nThese:\n| `a` |\n### Arms\n| `c` |\n## Limits\n`d`\n", ["a", "c"]),
        ("# Supported actions\n- `a`\n- `c`\n\nNot supported:\n- `d`\n", ["a", "c"]),
    ] {
        assert_eq!(embodied::parse(text).unwrap().supported, expected, "{text}");
    }
}

#[test]
fn a_profile_states_preconditions_and_effects_and_replaces_the_first_release_s_without_a_copy() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("EMBODIED.md");
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/0.1.0/finished/EMBODIED.md");
    std::fs::copy(stored, &path).unwrap();
    let profile = embodied::parse(&std::fs::read_to_string(&path).unwrap()).unwrap().profile.unwrap();
    embodied::publish(&path, &profile).unwrap();
    let written = std::fs::read_to_string(&path).unwrap();
    assert!(written.contains("| `pick` | a free hand | it holds object |"), "{written}");
    assert_eq!(embodied::parse(&written).unwrap().supported.len(), profile.actions.len());
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

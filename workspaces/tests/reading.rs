//! The reading rules that all Markdown files share, and that whatever is written reads back.
#![allow(clippy::unwrap_used)]

use phy_workspaces::action::{Action, Outcome, Status};
use phy_workspaces::files::environment::Environment;
use phy_workspaces::files::queue::Queue;
use phy_workspaces::files::queue_file::QueueFile;
use phy_workspaces::files::sessions::{self, Claim, Conclusion, Owner, Stage};
use phy_workspaces::files::{embodied, lessons, task};
use phy_workspaces::profile::Profile;
use phy_workspaces::runtime::{self, results};
use phy_workspaces::task::{Priority, Task};
use phy_workspaces::{Problem, Workspace, store, text};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// What was read, and the warnings.
type Read = Result<(String, Vec<Problem>), Problem>;

struct Sample {
    tag: &'static str,
    data: &'static str,
    /// The format's own keys.
    keys: &'static [&'static str],
    /// One more entry, as somebody would append it.
    more: &'static str,
    read: fn(&str) -> Read,
}

const QUEUE: fn(&str) -> Read = |text| {
    let queue = Queue::parse(text)?;
    let entries: Vec<_> = queue.entries.iter().map(|entry| (&entry.action, entry.status)).collect();
    Ok((format!("{entries:?}"), queue.skipped().collect()))
};
const SAMPLES: [Sample; 7] = [
    Sample {
        tag: "json",
        data: "{\n  \"actions\": [\n    {\"id\": \"a\", \"action_type\": \"wait\", \"status\": \"cancelled\"}\n  ]\n}\n",
        keys: &["actions", "action_type", "status"],
        more: "{\"action_type\": \"wait\"}\n",
        read: QUEUE,
    },
    Sample {
        tag: "yaml",
        data: "actions:\n- action_type: wait\n  parameters: {seconds: 1}\n",
        keys: &["actions", "action_type", "parameters"],
        more: "- action_type: wait\n",
        read: QUEUE,
    },
    Sample {
        tag: "json",
        data: "{\n  \"objects\": {\n    \"pear\": {\"type\": \"fruit\", \"position\": {\"x\": 1, \"y\": 2, \"z\": 3}}\n  }\n}\n",
        keys: &["objects", "type", "position"],
        more: "\"plum\": {\"position\": {\"x\": 1, \"y\": 2, \"z\": 3}}\n",
        read: |text| {
            let file = Environment::parse(text)?;
            Ok((format!("{:?}", file.listed_objects()?), file.warnings()))
        },
    },
    Sample {
        tag: "yaml",
        data: "version: runtime_sessions_v1\nsessions:\n- session_id: a\n  task_description: x\n  skill_ref: agent\n  depends_on: [b]\n  status: cancelled\n",
        keys: &["version", "sessions", "session_id", "depends_on", "status"],
        more: "- session_id: b\n  task_description: y\n  skill_ref: agent\n",
        read: |text| {
            let (entries, warnings) = sessions::check(text)?;
            let entries: Vec<_> = entries.iter().map(sessions::Session::unplaced).collect();
            Ok((format!("{entries:?}"), warnings))
        },
    },
    Sample {
        tag: "yaml",
        data: "targets:\n- id: dog\n  target_class: local\n  target_kind: real_robot\n  enabled: no\n  runtime: {target_runtime: R, target_adapter: a}\n",
        keys: &["targets", "target_kind", "enabled", "target_adapter"],
        more: "- id: cat\n  enabled: true\n",
        read: |text| runtime::parse_targets(text).map(|read| (format!("{:?}", read.entries), read.warnings)),
    },
    Sample {
        tag: "yaml",
        data: "skillruntimes:\n- id: look\n  runtime: R\n  target_tool_policy:\n    forbidden: [pick]\n",
        keys: &["skillruntimes", "id", "target_tool_policy", "forbidden"],
        more: "- id: walk\n  runtime: R\n",
        read: |text| runtime::parse_skills(text).map(|read| (format!("{:?}", read.entries), read.warnings)),
    },
    Sample {
        tag: "yaml",
        data: "version: runtime_lessons_v1\nlessons:\n- summary: 1.10\n  metadata: {standing: pinned}\n",
        keys: &["lessons", "summary", "metadata", "standing"],
        more: "- summary: more\n  phase: running\n",
        read: |text| Ok((format!("{:?}", lessons::notes(text)?), lessons::warnings(text)?)),
    },
];

/// The lines above and below the data. `TAG` is the sample's.
const FENCES: [(&str, &str); 6] = [
    ("```TAG\n", "```\n"),
    ("~~~~ TAG title\n", "~~~~\n"),
    ("```\n", "```\n"),
    ("```text\n", "```\n"),
    ("<details>\n```TAG\n", "```\n</details>\n"),
    ("", ""),
];
const PROSE: [&str; 7] = [
    "",
    "# 标题\n\nNote: mind the cat.\n\n",
    "Objects: a pear. Sessions: one.\n\n- robots: two of them\n- see `session_id` and `action_type`\n\nSo.\n\n",
    "```yaml\ncolour: red\n```\n\n```json\n{\"x\": 1}\n```\n\n",
    "```sh\necho '{\"action_type\": \"stop\"}' # session_id: x\n```\n\n",
    "<!--\n- session_id: off\n{\"action_type\": \"wait\"}\n-->\n\n",
    "| a | b |\n| - | - |\n| 1 | 2 |\n\n",
];

fn saved(sample: &Sample, fence: usize, prose: [usize; 2], spelling: usize) -> String {
    let data = sample.keys.iter().fold(sample.data.to_owned(), |data, key| {
        let spelled = match spelling {
            0 => (*key).to_owned(),
            1 => key.to_uppercase(),
            _ => key[..1].to_uppercase() + &key[1..].replace('_', ""),
        };
        data.replace(&format!("{key}:"), &format!("{spelled}:"))
            .replace(&format!("\"{key}\""), &format!("\"{spelled}\""))
    });
    let (open, close) = FENCES[fence];
    format!("{}{}{data}{close}\n{}", PROSE[prose[0]], open.replace("TAG", sample.tag), PROSE[prose[1]])
}

fn fenced(tag: &str, data: &str) -> String {
    format!("```{tag}\n{data}\n```\n")
}

fn session_file(more: &str) -> String {
    fenced(
        "yaml",
        &format!("sessions:\n- session_id: a\n  task_description: x\n  skill_ref: agent\n  {more}"),
    )
}

fn workspace() -> (tempfile::TempDir, Workspace) {
    let folder = tempfile::tempdir().unwrap();
    let workspace = Workspace::create(folder.path(), &["robot".to_owned()]).unwrap();
    (folder, workspace)
}

fn any_value() -> impl Strategy<Value = Value> {
    let word = "(```|\n|- |: |#|no|null|~|007|1\\.10|1e3|<<|\u{a0}|\u{85}|\\PC){0,4}";
    let leaf = prop_oneof![
        word.prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 16, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((word, inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_file_as_people_save_it_reads_as_the_clean_one(
        kind in 0..SAMPLES.len(), fence in 0..FENCES.len(), prose in [0..PROSE.len(), 0..PROSE.len()], spelling in 0..3usize,
    ) {
        let sample = &SAMPLES[kind];
        // With no fence, only its lower case tells a key such as `lessons:` from a sentence.
        let text = saved(sample, fence, prose, if fence >= 4 && kind >= 5 { 0 } else { spelling });
        let (clean, read) = ((sample.read)(&fenced(sample.tag, sample.data)).unwrap(), (sample.read)(&text));
        prop_assert!(clean.0.len() > 20 && clean.1.is_empty());
        prop_assert_eq!(read.map(|(read, _)| read), Ok(clean.0), "{}", text);
    }

    #[test]
    fn an_entry_outside_the_block_is_refused_with_its_line(
        kind in 0..SAMPLES.len(), fence in 0..4usize, prose in [0..PROSE.len(), 0..PROSE.len()], is_fenced: bool, is_above: bool,
    ) {
        let (sample, more) = (&SAMPLES[kind], SAMPLES[kind].more);
        let (file, more) = (saved(sample, fence, prose, 0), if is_fenced { fenced(sample.tag, more) } else { more.to_owned() });
        let text = if is_above { format!("{more}\n{file}") } else { format!("{file}{more}") };
        let problem = (sample.read)(&text).err();
        let line = if is_above { 1 } else { file.lines().count() + 1 } + usize::from(is_fenced);
        prop_assert!(problem.as_ref().is_some_and(|problem| problem.to_string().contains(&format!("line {line}"))), "{:?}\n{}", problem, text);
    }

    #[test]
    fn a_damaged_file_never_reads_as_empty_in_silence(
        kind in 0..6usize, fence in 0..FENCES.len(), at: prop::sample::Index, cut in 0..3usize, junk in "[ -~\n]{0,2}",
    ) {
        let (sample, whole) = (&SAMPLES[kind], saved(&SAMPLES[kind], fence, [0, 0], 0));
        let at = at.index(whole.len());
        let text = format!("{}{junk}{}", &whole[..at], &whole[(at + cut).min(whole.len())..]);
        match (sample.read)(&text) {
            Ok((read, warnings)) => prop_assert!(read != "[]" || !warnings.is_empty(), "{}", text),
            Err(problem) => prop_assert!(problem.line.is_some_and(|line| line <= text.lines().count() + 2), "{}", problem),
        }
    }

    #[test]
    fn a_write_keeps_the_prose_and_reads_back(fence in 0..FENCES.len(), prose in [0..PROSE.len(), 0..PROSE.len()], spelling in 0..3usize) {
        let file = |kind: usize| saved(&SAMPLES[kind], fence, prose, spelling);
        let task = Task::new("new", "y", Vec::new(), Priority::Low);
        let written = [
            Queue::parse(&file(0)).unwrap().render(),
            Queue::parse(&file(1)).unwrap().render(),
            Environment::parse(&file(2)).unwrap().render(),
            sessions::with_task(&file(3), &task).unwrap(),
        ];
        for (kind, written) in written.iter().enumerate() {
            let [before, after] = [&file(kind), written].map(|text| (SAMPLES[kind].read)(text).unwrap().0);
            prop_assert!(after.starts_with(before.trim_end_matches(']')), "{}", written);
            prop_assert!(written.starts_with(PROSE[prose[0]]) && written.ends_with(PROSE[prose[1]]), "{}", written);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_value_that_is_written_as_yaml_reads_back(value in any_value()) {
        let (_folder, workspace) = workspace();
        let entry = json!({"session_id": "a", "task_description": "x", "skill_ref": "s", "benchmark": value});
        sessions::append(&workspace.sessions_file(), vec![entry]).unwrap();
        let claim = Claim::take(&workspace.sessions_file(), |schedule| schedule.next(|_| Owner::Asker)).unwrap().unwrap();
        prop_assert_eq!(&claim.written["benchmark"], &value);
    }
}

#[test]
fn text_stays_as_typed_through_a_write() {
    let (_folder, workspace) = workspace();
    let path = workspace.sessions_file();
    for typed in ["1.10", "no", "007", "010", "1e3", "0x1F", "True", "1_000", "12:30", "+5", "2026-01-01"] {
        let members = format!("session_id: {typed}|task_description: {typed}|skill_ref: s|mine: {typed}");
        let later = format!("- {{session_id: z, task_description: x, skill_ref: s, depends_on: [{typed}]}}");
        for entry in [members.replace('|', "\n  "), format!("{{{}}}", members.replace('|', ", "))] {
            std::fs::write(&path, fenced("yaml", &format!("sessions:\n- {entry}\n{later}"))).unwrap();
            sessions::set_priority(&path, typed, Priority::High).unwrap();
            let [first, second] = &sessions::read(&path).unwrap()[..] else { panic!("not two sessions") };
            assert_eq!([&first.id, &first.description, &second.depends_on[0]], [typed; 3]);
            assert!(std::fs::read_to_string(&path).unwrap().contains(&format!("mine: {typed}\n")), "{typed}");
        }
    }
}

#[test]
fn a_mistyped_status_or_key_holds_its_entry_back_and_says_so() {
    let slips = [
        ("status: pendng", "pendng"),
        ("staus: cancelled", "`staus`"),
        ("state: cancelled", "`state`"),
        ("status: pending\n  Stauts: canceled", "`Stauts`"),
        ("cancelled: true", "`cancelled`"),
    ];
    for (more, named) in slips.into_iter().chain([("depends: [b]", "`depends_on`"), ("goal: []", "`goals`")])
    {
        let (entries, warnings) = sessions::check(&session_file(more)).unwrap();
        assert!(entries[0].stage == Stage::Held && entries[0].is_withdrawn(), "{more}");
        assert!(
            warnings[0].cause.contains(named) && warnings[0].line == Some(5 + more.lines().count()),
            "{warnings:?}"
        );
    }
    for (more, named) in slips.into_iter().chain([("params: {x: 1}", "`parameters`"), ("afer: b", "`after`")])
    {
        let mut text = fenced("yaml", &format!("- action_type: wait\n  {more}"));
        for _ in 0..2 {
            let queue = Queue::parse(&text).unwrap();
            assert!(
                queue.entries[0].status.is_none() && queue.skipped().next().unwrap().cause.contains(named),
                "{text}"
            );
            text = queue.render();
        }
    }
    for own in
        ["note: x", "state: Ohio", "status: pending\n  stats: {a: 1}", "_status: cancelled", "goal_id: g"]
    {
        assert_eq!(sessions::check(&session_file(own)).unwrap().0[0].stage, Stage::Pending, "{own}");
    }
    let bare =
        "Mine.\n\nsession_id: a\ntask_description: x\nskill_ref: s\nStatus: cancelled\n\nNote: more.\n";
    assert_eq!(sessions::parse(bare).unwrap()[0].stage, Stage::Cancelled);
    let stop = Queue::parse(r#"{"action_type": "stop", "status": "pendng"}"#).unwrap();
    assert_eq!(stop.entries[0].status, Some(Status::Pending));
}

#[test]
fn what_is_not_understood_is_refused() {
    let [queue, _, scene, sessions, targets, skills, _] = SAMPLES.map(|sample| sample.read);
    let bomb: String = (1..30).map(|n| format!("k{n}: &k{n} [*k{0}, *k{0}]\n", n - 1)).collect();
    for (read, text, line, cause) in [
        (sessions, session_file("status: pending\n  STATUS: cancelled"), 7, "appears twice"),
        (sessions, session_file("priority: low") + "  status: cancelled\n", 8, "outside the yaml block"),
        (sessions, session_file("") + "Status: cancelled\n", 8, "outside the yaml block"),
        (sessions, session_file("timeouts:\n    execute_timout_s: 1"), 7, "`execute_timeout_s`"),
        (sessions, session_file("").replace("sessions:", "sesions:"), 2, "`sesions`"),
        (sessions, session_file("\n---\nsessions: []"), 8, "second YAML document"),
        (sessions, fenced("yaml", "sessions: []\nsession_id: a"), 3, "not in it"),
        (sessions, fenced("yaml", "colour: red"), 2, "no `sessions`"),
        (sessions, "| session_id | task |\n| - | - |\n| a | x |\n".into(), 1, "outside any yaml block"),
        (sessions, fenced("yaml", &format!("sessions: []\nk0: &k0 x\n{bomb}")), 21, "more than 16 MiB"),
        (sessions, "<!-- a note\n".into(), 1, "never closed"),
        (scene, fenced("json", r#"{"paos": {"protocol": "p"}, "data": {"objects": {}}}"#), 2, "`paos`"),
        (scene, fenced("json", "{\"robots\": {},\n\"objects\": [{\"id\": 1}]}"), 3, "must be an object"),
        (scene, fenced("json", r#"{"objcts": {"pear": {"type": "fruit"}}}"#), 2, "`objects`"),
        (scene, fenced("json", "{\"objects\": {\"pear\":\n{\"postion\": {}}}}"), 3, "`position`"),
        (scene, fenced("json", r#"{"schema_version": "PhyAgentOS.environment.v3"}"#), 2, "version"),
        (scene, "Here:\n{\"objects\": {\n".into(), 2, "cut short"),
        (targets, fenced("yaml", &SAMPLES[4].data.replace("no\n", "maybe\n")), 6, "boolean"),
        (skills, fenced("yaml", &SAMPLES[5].data.replace("forbidden", "forbiden")), 6, "`forbidden`"),
        (queue, fenced("json", "[]") + "stop\n", 4, "outside the json block"),
    ] {
        let problem = read(&text).unwrap_err();
        assert!(problem.line == Some(line) && problem.to_string().contains(cause), "{problem}\n{text}");
    }
    assert_eq!(text::unfenced("\u{a0}a =\u{a0}'\u{a0}'", "toml").unwrap(), " a = '\u{a0}'");
    assert_eq!(text::unfenced("```toml\na = 1\n```\n\n[limits]\n", "toml").unwrap_err().line, Some(5));
    assert_eq!(
        queue(&(fenced("json", "[]") + "Now {\"action_type\": \"stop\"}")).unwrap().1[0].line,
        Some(4)
    );
}

#[test]
fn bytes_are_utf_8_unless_a_mark_says_otherwise() {
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    assert_eq!(text::decode(&wide("\u{feff}a\r\n梨")).unwrap(), "a\n梨");
    for (bytes, line) in [
        (wide("no mark"), 1),
        ([wide("\u{feff}a\nb\n"), vec![0x00, 0xd8, b'x', 0]].concat(), 3),
        (["\u{fffd}\r".as_bytes(), b"caf\xe9\n"].concat(), 2),
        (b"a\nb\xe6\xa2".to_vec(), 2),
    ] {
        assert_eq!(text::decode(&bytes).unwrap_err().line, Some(line), "{bytes:?}");
    }
}

#[test]
fn sessions_share_an_anchor_and_a_write_leaves_it() {
    let entries: String = (0..2000).map(|number| format!("- session_id: s{number}\n  <<: *all\n")).collect();
    let text = fenced(
        "yaml",
        &format!("all: &all {{task_description: x, skill_ref: s, status: pending}}\nsessions:\n{entries}"),
    );
    let mut task = Task::new("s1", "x", Vec::new(), Priority::Low);
    task.cancel();
    let written = sessions::with_task(&text, &task).unwrap();
    let read = sessions::parse(&written).unwrap();
    assert_eq!(
        (written.matches("*all").count(), &*read[1].status, &*read[2].status),
        (2000, "cancelled", "pending")
    );
}

#[test]
fn a_queue_has_room_for_its_outcomes_or_is_refused_untouched() {
    let (_folder, workspace) = workspace();
    let file = QueueFile::of(&workspace.robots()[0]);
    let entry = |number: usize| json!({"id": number, "action_type": "say", "parameters": {"text": "x".repeat(10_000)}});
    let queue_of = |count: usize| {
        std::fs::write(file.path(), Value::from_iter((0..count).map(entry)).to_string()).unwrap()
    };
    queue_of(1300);
    assert!(file.read().unwrap_err().cause.contains("12 MiB"));
    queue_of(1200);
    let mut draft = file.draft().unwrap();
    let outcome = Outcome::failed("y".repeat(10_000));
    draft.queue.entries[..1100].iter_mut().for_each(|entry| assert!(entry.show(&outcome)));
    assert!(file.publish(&draft).unwrap_err().cause.contains("16 MiB"));
    file.publish_shedding(&mut draft, |entry| entry.action.id != "0").unwrap();
    drop(draft);
    let left = file.read().unwrap().entries;
    assert_eq!(left.iter().filter(|entry| entry.status == Some(Status::Pending)).count(), 100);
    assert!(left[0].action.id == "0" && (600..700).contains(&left.len()), "{}", left.len());
}

#[test]
fn what_could_not_be_read_again_is_not_written() {
    let (_folder, workspace) = workspace();
    let deep = |levels: usize| (0..levels).fold(json!(1), |inner, _| json!({"a": inner}));
    let file = QueueFile::of(&workspace.robots()[0]);
    let action = |id: &str, levels: usize| {
        let parameters = deep(levels).as_object().unwrap().clone();
        Action { id: id.into(), action_type: "wait".into(), parameters, ..Action::default() }
    };
    file.append([action("a", 61)]).unwrap();
    for unreadable in [action("b", 62), action("a", 1), action(" c", 1), action(&"d".repeat(129), 1)] {
        assert!(file.append([unreadable]).is_err() && file.read().unwrap().entries.len() == 1);
    }
    // These gain levels as they are written back.
    assert!(Queue::parse(&json!({"action_type": "a", "parameters": deep(62)}).to_string()).is_err());
    assert!(Environment::parse(&json!({"pear": {"type": "a", "more": deep(62)}}).to_string()).is_err());

    let entry = |more: Value| {
        vec![json!({"session_id": "a", "task_description": "x", "skill_ref": "s", "more": more})]
    };
    let path = workspace.sessions_file();
    assert!(sessions::append(&path, entry(deep(62))).is_err() && !path.exists());
    let full = "x".repeat(text::MAX_FILE_BYTES as usize + 1);
    assert!(store::update(&path, |_| Ok(full.clone())).is_err() && !path.exists());

    let wide = (0..60).fold(Value::from(vec![1; 150_000]), |inner, _| json!({"a": inner}));
    let scene = Environment::parse(&json!({"map": wide}).to_string()).unwrap().render();
    assert!(scene.len() < 1 << 20 && Environment::parse(&scene).is_ok());
}

#[test]
fn a_full_log_and_notes_in_a_generated_file_are_put_aside() {
    let (folder, workspace) = workspace();
    let (entry, log) = (sessions::parse(&session_file("")).unwrap().remove(0), folder.path().join("LOG.md"));
    std::fs::File::create(&log).unwrap().set_len(text::MAX_FILE_BYTES).unwrap();
    results::log(&workspace, &entry, &Conclusion::new(Stage::Succeeded)).unwrap();
    assert_eq!(results::check_log(&text::read(&log).unwrap().unwrap()), Ok(1));
    assert!(folder.path().join("LOG~1.md").exists());

    let publish = |id: &str| {
        embodied::publish(
            &folder.path().join("EMBODIED.md"),
            &Profile { id: id.into(), ..Profile::default() },
        )
        .unwrap();
        let shown = task::render(&Task::new(id, "x", Vec::new(), Priority::Low), &[], std::iter::empty());
        task::publish(&workspace.task_file(), &shown).unwrap();
    };
    let read = |name: &str| text::read(&folder.path().join(name)).unwrap();
    ["one", "two"].into_iter().for_each(publish);
    assert_eq!([read("EMBODIED~1.md"), read("TASK~1.md")], [None, None]);
    for name in ["EMBODIED.md", "TASK.md"] {
        std::fs::write(folder.path().join(name), read(name).unwrap() + "My notes.\n").unwrap();
    }
    publish("two");
    assert!(["EMBODIED~1.md", "TASK~1.md"].iter().all(|name| read(name).unwrap().ends_with("My notes.\n")));
}

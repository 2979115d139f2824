use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

use super::*;

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn cron(expression: &str) -> When {
    When { cron: Some(expression.into()), zone: Some("Europe/Berlin".into()), ..When::default() }
}

/// Each look is by a new `Schedule`, as after a restart.
struct Folder(TempDir);

impl Folder {
    fn with(when: When, now: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.schedule().add("inspect shelf", when, None, time(now)).unwrap();
        folder
    }

    fn schedule(&self) -> Schedule {
        Schedule::at(&self.0.path().join(FILE_NAME))
    }

    fn look(&self, now: Timestamp) -> Vec<String> {
        let said = |due| match due {
            Due::Run(_, at) => at.to_string(),
            Due::Missed(_) => "missed".to_owned(),
        };
        self.schedule().take_due(now).unwrap().into_iter().map(said).collect()
    }

    fn run(&self, from: &str, until: &str) -> Vec<String> {
        let ticks = std::iter::successors(Some(time(from)), |now| Some(*now + SignedDuration::from_secs(50)));
        ticks.take_while(|now| *now < time(until)).flat_map(|now| self.look(now)).collect()
    }
}

#[test]
fn a_run_in_the_hour_that_spring_skips_comes_once_when_it_is_over() {
    let folder = Folder::with(cron("30 2 * * *"), "2027-03-27T00:00:00Z");
    assert_eq!(
        folder.run("2027-03-27T00:00:00Z", "2027-03-29T03:00:00Z"),
        ["2027-03-27T01:30:00Z", "2027-03-28T01:00:00Z", "2027-03-29T00:30:00Z"]
    );
}

#[test]
fn a_run_in_the_hour_that_autumn_repeats_comes_once() {
    let folder = Folder::with(cron("30 2 * * *"), "2027-10-30T23:00:00Z");
    assert_eq!(
        folder.run("2027-10-30T23:00:00Z", "2027-11-01T03:00:00Z"),
        ["2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z"]
    );
    let folder = Folder::with(cron("30 2,3 * * *"), "2027-10-30T23:00:00Z");
    assert_eq!(
        folder.run("2027-10-30T23:00:00Z", "2027-10-31T04:00:00Z"),
        ["2027-10-31T00:30:00Z", "2027-10-31T02:30:00Z"]
    );
}

#[test]
fn runs_that_were_missed_are_told_once_and_the_period_keeps_its_beat() {
    let folder = Folder::with(When { every: Some("10m".into()), ..When::default() }, "2027-01-01T00:00:00Z");
    assert_eq!(folder.run("2027-01-01T00:00:00Z", "2027-01-01T00:15:00Z"), ["2027-01-01T00:10:00Z"]);
    assert_eq!(
        folder.run("2027-01-04T09:05:00Z", "2027-01-04T09:15:00Z"),
        ["missed", "2027-01-04T09:10:00Z"]
    );
    assert_eq!(
        folder.look(time("2027-01-04T09:20:30Z")),
        ["2027-01-04T09:20:00Z"],
        "a quick restart loses no run"
    );
    assert_eq!(
        folder.run("2027-01-04T09:00:00Z", "2027-01-04T09:29:00Z"),
        [""; 0],
        "a clock that is set back repeats none"
    );
}

#[test]
fn a_single_run_comes_once_or_is_missed_and_then_leaves_the_file() {
    for (now, expected) in
        [("2027-01-01T07:00:10Z", "2027-01-01T07:00:00Z"), ("2027-01-01T09:00:00Z", "missed")]
    {
        let when = When { at: Some("2027-01-01T08:00".into()), cron: None, ..cron("") };
        let folder = Folder::with(when, "2027-01-01T00:00:00Z");
        assert_eq!(folder.look(time(now)), [expected]);
        assert_eq!(folder.schedule().jobs().unwrap(), []);
    }
}

#[test]
fn a_file_that_was_written_by_hand_keeps_what_is_not_ours() {
    let folder = Folder(TempDir::new().unwrap());
    let text = "\u{feff}Our rounds.\r\n\r\n```JSON\r\n{\"Format\": 1, \"Owner\": \"lab\", \"Jobs\": [\r\n\
        {\"ID\": \"round\", \"Instruction\": \"inspect shelf\", \"Every\": \"1H\", \"Why\": \"dust\"},\r\n]}\r\n```\r\nBye.\r\n";
    std::fs::write(folder.schedule().path(), text).unwrap();
    assert_eq!(folder.run("2027-01-01T00:00:00Z", "2027-01-01T01:05:00Z"), ["2027-01-01T01:00:00Z"]);
    let written = std::fs::read_to_string(folder.schedule().path()).unwrap();
    for kept in ["Our rounds.", "\"Owner\": \"lab\"", "\"Why\": \"dust\"", "Bye."] {
        assert!(written.contains(kept), "{kept}: {written}");
    }
}

#[test]
fn a_bad_job_is_named_by_its_line_and_the_file_is_left_alone() {
    let cases = [
        (r#""cron": "0 8 * *""#, "no cron expression"),
        (r#""cron": "0 8 * * *", "zone": "Mars/Olympus""#, "no time zone"),
        (r#""every": "1s""#, "10s at least"),
        (r#""every": "1h", "at": "2030-01-01""#, "just one of"),
        (r#""at": "soon""#, "is no time"),
    ];
    for (fields, cause) in cases {
        let folder = Folder(TempDir::new().unwrap());
        let text =
            format!("{{\"format\": 1, \"jobs\": [\n\n{{\"id\": \"a\", \"instruction\": \"b\", {fields}}}]}}");
        std::fs::write(folder.schedule().path(), &text).unwrap();
        let problem = folder.schedule().take_due(time("2027-01-01T00:00:00Z")).unwrap_err();
        assert!(problem.line == Some(3) && problem.cause.contains(cause), "{problem}");
        assert_eq!(std::fs::read_to_string(folder.schedule().path()).unwrap(), text);
    }
}

#[test]
fn plain_words_say_when() {
    let read = |text| recurring(text).map(|(instruction, when)| format!("{instruction}|{when}"));
    assert_eq!(
        read("inspect shelf_a every morning and tell me.").unwrap(),
        "inspect shelf_a|at 0 8 * * * (local time)"
    );
    assert_eq!(
        read("inspect shelf_a Every day at 17:45").unwrap(),
        "inspect shelf_a|at 45 17 * * * (local time)"
    );
    assert_eq!(read("inspect shelf_a every 20 minutes").unwrap(), "inspect shelf_a|every 20 minutes");
    assert_eq!(read("inspect every shelf"), None);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_text_panics_and_a_next_run_is_later(
        expression in "([0-9*/,L#W?-]{1,4} ){4}[0-7*]|\\PC{0,20}",
        period in "-?[0-9]{1,19} ?[smhdw]",
        second in 0i64..4_000_000_000,
    ) {
        let now = Timestamp::from_second(second).unwrap();
        let _ = (File::parse(&expression), recurring(&format!("{expression} every {period}")));
        let (at, every) = (When { at: Some(period.clone()), ..When::default() }, When { every: Some(period), ..When::default() });
        for when in [cron(&expression), at, every].into_iter().flat_map(|when| when.settled(now)) {
            prop_assert!(when.rule().unwrap().next(now, now).unwrap() > now);
        }
    }
}

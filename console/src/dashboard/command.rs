//! The commands of the `:` line.

use phy_workspaces::control::{Injection, Speed, Tending};
use phy_workspaces::text::{excerpt, suggestion};

use super::keys::Intent;
use super::language::Language;
use super::pane::Pane;

#[derive(Debug, PartialEq)]
pub(super) enum Command {
    Intent(Intent),
    Speed(Speed),
    Approval(bool),
    Jog(String),
    Teleoperate(String),
    Fault(Injection),
    StopTest,
    Tend(Tending),
    TorqueOff(Option<String>),
    ReducedSpeed(bool),
    Lesson(String),
    Language(Language),
    Goto(f64),
    Fork { seed: Option<u64>, fault: Option<Injection> },
    ToggleMouse,
    ToggleAscii,
}

/// Each command's usage, whose first word is its name, and what it does.
pub(super) const COMMANDS: [(&str, &str); 22] = [
    ("fault nudge OBJECT", "Simulator: shift an object behind the robots' backs"),
    ("fault weaken ROBOT", "Simulator: make its next grasp slip"),
    ("fault spoil VESSEL", "Simulator: drop acid into it"),
    ("approve on|off", "Whether each motion waits for you"),
    ("jog ROBOT", "Take control, and jog this robot"),
    ("teleop [WORDS]", "With a leader arm: teleoperate, for this task or none"),
    ("lesson TEXT", "Add a lesson"),
    ("speed X|max", "Simulated seconds to one real second"),
    ("speed full|reduced", "Real robots: also + and -"),
    ("test", "Real robots: the guided stop test"),
    ("teach NAME [KIND]", "Real robots: an object, container, surface or pose is here"),
    ("forget NAME", "Real robots: drop what was taught or learned of it"),
    ("torque off [ROBOT]", "Real robots: let an arm go limp, after a question"),
    ("present", "Presentation mode, or back"),
    ("lang en|zh", "The language of the captions"),
    ("pane NAME", "Go to a pane, such as task or plots"),
    ("goto MM:SS", "Replay: go to a moment"),
    ("fork [seed N] [FAULT]", "Replay: go on from here in a new run"),
    ("mouse", "Let go of the mouse, to select text, or take it"),
    ("ascii", "Draw with ASCII only, or cease to"),
    ("help", "This list"),
    ("quit", "Quit"),
];

/// The words that Tab offers after `before`, other than refs.
pub(super) fn completions(before: &str) -> Vec<&'static str> {
    let mut words = match before.trim_start().split_once(' ') {
        None => COMMANDS.iter().filter_map(|(usage, _)| usage.split(' ').next()).collect(),
        Some(("fault", rest)) if !rest.contains(' ') => vec!["nudge", "weaken", "spoil"],
        Some(("fork", _)) => vec!["seed", "nudge", "weaken", "spoil"],
        Some(("approve", _)) => vec!["on", "off"],
        Some(("torque", rest)) if !rest.contains(' ') => vec!["off"],
        Some(("lang", _)) => vec!["en", "zh"],
        Some(("pane", _)) => Pane::ALL.map(Pane::name).to_vec(),
        Some(_) => Vec::new(),
    };
    words.dedup();
    words
}

pub(super) fn parse(line: &str) -> Result<Command, String> {
    let (name, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
    let (name, rest) = (name.to_lowercase(), rest.trim());
    let usage = || match COMMANDS.iter().find(|(usage, _)| usage.split(' ').next() == Some(&name)) {
        Some((usage, _)) => format!("use :{usage}"),
        None => format!("there is no command `{}`; {}", excerpt(&name), suggestion(&name, completions(""))),
    };
    Ok(match (name.as_str(), rest.to_lowercase().as_str()) {
        ("fault", _) => Command::Fault(rest.parse()?),
        ("approve", word @ ("on" | "off")) => Command::Approval(word == "on"),
        ("jog", "") => Command::Intent(Intent::Jog),
        ("jog", _) => Command::Jog(rest.to_owned()),
        ("teleop", _) => Command::Teleoperate(rest.to_owned()),
        ("lesson", text) if !text.is_empty() => Command::Lesson(rest.to_owned()),
        ("speed", word @ ("full" | "reduced")) => Command::ReducedSpeed(word == "reduced"),
        ("test", "") => Command::StopTest,
        ("teach", _) => Command::Tend(Tending::Teach(rest.parse()?)),
        ("forget", name) if !name.is_empty() => Command::Tend(Tending::Forget { name: rest.to_owned() }),
        ("torque", words) if words.split_whitespace().next() == Some("off") => {
            Command::TorqueOff(rest.split_whitespace().nth(1).map(str::to_owned))
        }
        ("speed", speed) => Command::Speed(speed.parse()?),
        ("present", "") => Command::Intent(Intent::Present),
        ("lang", word) => Command::Language(word.parse()?),
        ("pane", word) => {
            let pane = Pane::ALL.into_iter().find(|pane| pane.name() == word);
            Command::Intent(Intent::Focus(pane.ok_or_else(|| suggestion(word, Pane::ALL.map(Pane::name)))?))
        }
        ("goto", time) => Command::Goto(moment(time)?),
        ("fork", _) => fork(rest)?,
        ("mouse", "") => Command::ToggleMouse,
        ("ascii", "") => Command::ToggleAscii,
        ("help", "") => Command::Intent(Intent::Help),
        ("quit" | "q", "") => Command::Intent(Intent::Quit),
        _ => return Err(usage()),
    })
}

/// Seconds, `MM:SS` or `H:MM:SS`.
pub(crate) fn moment(text: &str) -> Result<f64, String> {
    let part = |part: &str| part.trim().parse::<f64>().ok().filter(|number| (0.0..1e9).contains(number));
    let seconds = text.splitn(3, ':').try_fold(0.0, |sum: f64, text| Some(60.0 * sum + part(text)?));
    seconds.ok_or_else(|| "give a time as seconds or as MM:SS".to_owned())
}

fn fork(text: &str) -> Result<Command, String> {
    let mut words: Vec<&str> = text.split_whitespace().collect();
    let mut seed = None;
    if let Some(at) = words.iter().position(|word| word.eq_ignore_ascii_case("seed")) {
        seed =
            Some(words.get(at + 1).and_then(|number| number.parse().ok()).ok_or("a seed is a whole number")?);
        words.drain(at..at + 2);
    }
    Ok(Command::Fork { seed, fault: (!words.is_empty()).then(|| words.join(" ").parse()).transpose()? })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_arguments_and_says_what_is_wrong() {
        let spoil = Injection::Spoil { object: "Tube".into() };
        assert_eq!(parse(" FORK spoil Tube seed 3"), Ok(Command::Fork { seed: Some(3), fault: Some(spoil) }));
        assert_eq!(parse("goto 1:02:03.5"), Ok(Command::Goto(3723.5)));
        assert_eq!(parse("aprove on").unwrap_err(), "there is no command `aprove`; did you mean `approve`?");
        assert_eq!(parse("approve").unwrap_err(), "use :approve on|off");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_line_is_read_or_refused(line in "((fork|seed|goto|fault|spoil|NaN|inf|-?[0-9:.]{1,5}|\\PC{1,3}) ){0,5}") {
            match parse(&line) {
                Ok(Command::Goto(seconds)) => prop_assert!(seconds.is_finite() && seconds >= 0.0),
                Err(why) => prop_assert!(!why.is_empty()),
                Ok(_) => {}
            }
        }
    }
}

//! What an operator does for a real robot, other than move it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text::{excerpt, is_plain_id};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "tending", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tending {
    /// Lets the motors go, so that an arm falls. It latches the stop.
    TorqueOff,
    Teach(Teaching),
    /// Drops what was taught or learned about a ref, so that the robot file's word holds again.
    Forget {
        name: String,
    },
    /// To the driver's open question. `None` says that nobody is there to answer.
    Answer {
        question: String,
        is_yes: Option<bool>,
    },
}

/// Gives a name to where the robot, or its fingertips, are now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Teaching {
    pub name: String,
    /// With none, a known ref keeps its kind.
    pub kind: Option<Taught>,
    pub width_m: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Taught {
    /// It can be picked up.
    #[default]
    Object,
    /// Things go in it.
    Container,
    /// Things go on it.
    Surface,
    /// The robot can go there.
    Pose,
}

impl Taught {
    const ALL: [Self; 4] = [Self::Object, Self::Container, Self::Surface, Self::Pose];

    /// Also the class of such a thing in the scene.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Object => "object",
            Self::Container => "container",
            Self::Surface => "surface",
            Self::Pose => "pose",
        }
    }

    pub fn from_word(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.as_str().eq_ignore_ascii_case(word))
    }
}

/// `NAME [KIND] [WIDTH]`, also as a sentence: `the bowl is here, a container`.
impl FromStr for Teaching {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FILLERS: [&str; 7] = ["the", "is", "here", "as", "a", "an", "m"];
        const USAGE: &str = "use NAME [object|container|surface|pose] [WIDTH in metres]";
        let words = text.split([' ', ',']).map(str::trim).filter(|word| !word.is_empty());
        let mut words = words.filter(|word| !FILLERS.contains(&word.to_lowercase().as_str()));
        let name = words.next().filter(|name| is_plain_id(name)).ok_or(USAGE)?;
        words.try_fold(Self { name: name.to_owned(), kind: None, width_m: None }, |teaching, word| {
            match (Taught::from_word(word), word.parse()) {
                (Some(kind), _) => Ok(Self { kind: Some(kind), ..teaching }),
                (_, Ok(width_m)) if (0.004..=2.0).contains(&width_m) => {
                    Ok(Self { width_m: Some(width_m), ..teaching })
                }
                (_, Ok(_)) => Err(format!("a width is 0.004 to 2 metres, not {}", excerpt(word))),
                _ => Err(format!("`{}` is not understood; {USAGE}", excerpt(word))),
            }
        })
    }
}

impl fmt::Display for Tending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TorqueOff => f.write_str("switched the torque off"),
            Self::Teach(teaching) => write!(f, "taught that {} is here", teaching.name),
            Self::Forget { name } => write!(f, "had {name} forgotten"),
            Self::Answer { question, is_yes: Some(is_yes) } => {
                write!(f, "answered {} to “{question}”", if *is_yes { "yes" } else { "no" })
            }
            Self::Answer { question, is_yes: None } => write!(f, "was not there to answer “{question}”"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_sentence_teaches_the_same_as_bare_words() {
        let bowl = Teaching { name: "bowl".into(), kind: Some(Taught::Container), width_m: Some(0.12) };
        assert_eq!("The bowl is here, a Container, 0.12 m".parse(), Ok(bowl.clone()));
        assert_eq!("bowl container 0.12".parse(), Ok(bowl));
        for bad in ["", "../x", "bowl 12", "bowl NaN", "bowl cup"] {
            assert!(bad.parse::<Teaching>().is_err(), "{bad}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn whatever_is_taught_has_a_plain_name(text in "[a-e ,./\\PC]{0,12}") {
            prop_assert!(text.parse::<Teaching>().iter().all(|teaching| is_plain_id(&teaching.name)));
        }
    }
}

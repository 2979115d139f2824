//! A session's `supervision`: how its policy is watched, and who may finish for it.

use serde::Deserialize;

use crate::Problem;
use crate::text::Word;
use crate::text::yaml::{Content, Node};

const PLANNER: &str = "planner";

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Supervision {
    pub enabled: bool,
    finish_with: Option<Word>,
    pub patience_s: f64,
    pub reach_m: f64,
    /// These three are keys of the observation.
    pub hand: Option<String>,
    pub gripper: Option<String>,
    pub object: Option<String>,
}

impl Default for Supervision {
    fn default() -> Self {
        Self {
            enabled: true,
            finish_with: None,
            patience_s: 5.0,
            reach_m: 0.08,
            hand: None,
            gripper: None,
            object: None,
        }
    }
}

impl Supervision {
    /// From `on`, `off`, or a mapping.
    pub(super) fn parse(written: &Node) -> Result<Self, Problem> {
        let read = match written.content {
            Content::Map(_) => written.typed()?,
            _ => {
                let misfit = |_| written.problem("this must be `on`, `off`, or a mapping of keys to values");
                Self { enabled: written.typed().map_err(misfit)?, ..Self::default() }
            }
        };
        if read.finish_with.as_deref().is_some_and(|word| word != PLANNER) {
            return Err(written.problem(format!("`finish_with` can only be `{PLANNER}`")));
        }
        if ![read.patience_s, read.reach_m].iter().all(|number| *number > 0.0 && number.is_finite()) {
            return Err(written.problem("`patience_s` and `reach_m` are above 0"));
        }
        Ok(read)
    }

    pub fn finishes_with_planner(&self) -> bool {
        self.enabled && self.finish_with.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_a_switch_or_a_mapping_and_a_slip_is_named() {
        let read =
            |text: &str| Supervision::parse(&Node::parse(text, 1).unwrap()).map_err(|it| it.to_string());
        for off in ["off", "false", "No", "{enabled: off, finish_with: planner}"] {
            assert!(read(off).is_ok_and(|it| !it.enabled && !it.finishes_with_planner()), "{off}");
        }
        assert_eq!(read("on"), Ok(Supervision::default()));
        assert!(read("{finish_with: Planner}").unwrap().finishes_with_planner());
        for (text, why) in [
            ("sometimes", "`on`, `off`"),
            ("[hand]", "`on`, `off`"),
            ("{finish_with: model}", "only be `planner`"),
            ("{patience_s: 0}", "above 0"),
            ("{patience: 3}", "patience_s"),
        ] {
            assert!(read(text).is_err_and(|said| said.contains(why)), "{text}: {:?}", read(text));
        }
    }
}

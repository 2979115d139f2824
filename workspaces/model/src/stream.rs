//! Which of a robot's action spaces a stream uses, and how. It travels as the parameters of the stream's action.

use serde::{Deserialize, Serialize};

use crate::action::Parameters;
use crate::chunk::{ActionSpace, STREAM};
use crate::profile::{ActionSpec, Command, ParameterKind};
use crate::text::{excerpt, suggestion};

/// The rate of a stream that may choose one and does not, and that at which a planned motion is recorded.
pub const USUAL_HZ: f64 = 30.0;
/// With a ref after it, the key of an observation that holds where a thing is believed to be.
pub const BELIEVED_PLACE: &str = "objects.";
const LIVE: &str = "live";
const OFF: &str = "off";

/// What it leaves open is as in the robot's first space that fits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stream {
    pub representation: Option<String>,
    pub width: Option<usize>,
    pub control_hz: Option<f64>,
    /// Each chunk takes the place of the last and is answered at once, and time does not wait for the next.
    pub is_live: bool,
    /// Its steps are not kept, as when its sender keeps them itself.
    pub is_unrecorded: bool,
}

impl Stream {
    pub fn spec(spaces: &[ActionSpace]) -> ActionSpec {
        let mut of = Vec::from_iter(spaces.iter().map(|space| space.representation.clone()));
        of.dedup();
        ActionSpec::new(STREAM, "Follow a policy")
            .with_optional("representation", ParameterKind::Choice { of })
            .with_optional("width", ParameterKind::Number { min: 1.0, max: 4096.0 })
            .with_optional("control_hz", ParameterKind::Number { min: 0.0, max: 1e4 })
            .with_optional("pacing", ParameterKind::Choice { of: vec![LIVE.to_owned()] })
            .with_optional("recording", ParameterKind::Choice { of: vec![OFF.to_owned()] })
    }

    pub fn parameters(&self) -> Parameters {
        let parameters = [
            ("representation", self.representation.as_deref().map(Into::into)),
            ("width", self.width.map(Into::into)),
            ("control_hz", self.control_hz.map(Into::into)),
            ("pacing", self.is_live.then(|| LIVE.into())),
            ("recording", self.is_unrecorded.then(|| OFF.into())),
        ];
        parameters.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }

    pub fn of(command: &Command) -> Self {
        Self {
            representation: command.word("representation").map(str::to_owned),
            width: command.number("width").map(|width| width as usize),
            control_hz: command.number("control_hz"),
            is_live: command.word("pacing") == Some(LIVE),
            is_unrecorded: command.word("recording") == Some(OFF),
        }
    }

    /// The index of its space among these, and its rate.
    pub fn choose(&self, spaces: &[ActionSpace]) -> Result<(usize, f64), String> {
        let is_named = |space: &ActionSpace| self.representation.iter().all(|it| *it == space.representation);
        let Some(first) = spaces.iter().find(|space| is_named(space)) else {
            let (asked, known) =
                (self.representation.as_deref(), spaces.iter().map(|it| &*it.representation));
            return Err(match asked.filter(|_| !spaces.is_empty()) {
                Some(asked) => format!("it takes no `{}`; {}", excerpt(asked), suggestion(asked, known)),
                None => "it takes only commands, and no stream of actions".to_owned(),
            });
        };
        let is_as_wide = |space: &ActionSpace| self.width.is_none_or(|width| width == space.components.len());
        let index =
            spaces.iter().position(|space| is_named(space) && is_as_wide(space)).ok_or_else(|| {
                let (width, asked) = (first.components.len(), self.width.unwrap_or(0));
                format!("its `{}` is {width} wide, and not {asked}", first.representation)
            })?;
        let control_hz = self.control_hz.unwrap_or(spaces[index].control_hz);
        if !spaces[index].runs_at(control_hz) {
            return Err(format!("it runs at {} Hz, and not at {control_hz}", spaces[index].rates()));
        }
        Ok((index, control_hz))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_gets_the_first_space_that_fits_or_the_reason_why_none_does() {
        let mut one = ActionSpace::new("joints", 30.0).with("a", 0.0, 1.0);
        one.rates_hz = Some([1.0, 50.0]);
        let spaces = [ActionSpace::new("shift", 25.0), one.clone(), one.with("b", 0.0, 1.0)];
        let choose = |name: &str, width, control_hz| {
            Stream { representation: Some(name.to_owned()), width, control_hz, ..Stream::default() }
                .choose(&spaces)
        };
        assert_eq!(Stream::default().choose(&spaces), Ok((0, 25.0)));
        assert_eq!(choose("joints", None, None), Ok((1, 30.0)));
        assert_eq!(choose("joints", Some(2), Some(50.0)), Ok((2, 50.0)));
        assert_eq!(choose("joints", Some(3), None).unwrap_err(), "its `joints` is 1 wide, and not 3");
        assert_eq!(choose("joints", None, Some(60.0)).unwrap_err(), "it runs at 1 to 50 Hz, and not at 60");
        assert_eq!(choose("shift", None, Some(30.0)).unwrap_err(), "it runs at 25 Hz, and not at 30");
        assert!(choose("joints", None, Some(f64::NAN)).is_err());
        assert!(choose("joint", None, None).unwrap_err().contains("joints"));
    }
}

//! Runs a session's `steps` or `timeline`, and stops at the first that fails.

use phy_workspaces::action::{Parameters, summary};
use phy_workspaces::task::Tone;

use super::Ending;
use crate::sessions::Handle;
use crate::sessions::record::Record;
use phy_hal::target::Fault;

const LONGEST_WAIT_S: f64 = 3600.0;

pub(in crate::sessions) struct TimedCommand {
    pub action_type: String,
    pub parameters: Parameters,
    /// It starts no sooner than this long after the first.
    pub at_s: Option<f64>,
}

pub(in crate::sessions) fn run(
    commands: &[TimedCommand],
    handle: &mut Handle<'_>,
    record: &mut Record<'_>,
) -> Result<Ending, Fault> {
    let began_s = handle.check().map(|()| handle.elapsed_s)?;
    for TimedCommand { action_type, parameters, at_s } in commands {
        let mut left_s = handle.check().map(|()| at_s.unwrap_or(0.0) - (handle.elapsed_s - began_s))?;
        while left_s > 0.0 {
            handle.run(
                "wait",
                Parameters::from_iter([("seconds".to_owned(), left_s.min(LONGEST_WAIT_S).into())]),
            )?;
            left_s -= LONGEST_WAIT_S;
        }
        let step = summary(action_type, parameters);
        let outcome = handle
            .run(action_type, parameters.clone())
            .map_err(|fault| Fault::new(fault.code, format!("{step}: {}", fault.message)))?;
        record.say(Tone::Plain, format!("{step}: {}", outcome.result));
        record.count_step(
            outcome.effect.get("reward").copied(),
            &serde_json::json!({"command": action_type, "params": parameters, "result": outcome.result}),
        )?;
    }
    Ok(Ending::StepsDone)
}

//! Breaks a loop of identical calls.

use std::collections::HashMap;

use crate::models::Call;

const MAX_FAILURES: u32 = 3;
/// Even a call that works does harm if it is made without end, as a dose does.
const MAX_IN_A_ROW: u32 = 4;

#[derive(Default)]
pub(super) struct Repeats {
    failures: HashMap<String, u32>,
    streak: (String, u32),
}

fn signature(call: &Call) -> String {
    let mut arguments = call.arguments.clone();
    arguments.sort_all_objects();
    format!("{} {arguments}", call.name)
}

impl Repeats {
    pub fn admit(&mut self, call: &Call) -> Result<(), String> {
        let signature = signature(call);
        if self.failures.get(&signature).is_some_and(|count| *count >= MAX_FAILURES) {
            return Err(format!(
                "the model repeated a call of {} that had failed {MAX_FAILURES} times",
                call.name
            ));
        }
        self.streak = (signature.clone(), if self.streak.0 == signature { self.streak.1 + 1 } else { 1 });
        match self.streak.1 > MAX_IN_A_ROW {
            true => Err(format!(
                "the model made the same call of {} more than {MAX_IN_A_ROW} times in a row",
                call.name
            )),
            false => Ok(()),
        }
    }

    pub fn note_failure(&mut self, call: &Call) {
        *self.failures.entry(signature(call)).or_default() += 1;
    }
}

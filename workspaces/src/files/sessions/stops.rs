//! Instructions to stop in a SESSIONS.md that cannot be read.

use std::path::Path;

use super::Stage;
use crate::control::means_stop;
use crate::files::unclear_stops::{entry_around, lone_stops, read_leniently};
use crate::text::bare;
use crate::text::data::mentions;

/// How much of a description is looked at. A stop word stands at its beginning.
const HEAD_BYTES: usize = 200;

/// The id of each session that says stop and is not shown as over. It is empty for one that has none.
/// A session whose skill is stated, and is not the agent's, is no instruction.
pub fn stops_in_unclear(path: &Path, is_agents: impl Fn(&str) -> bool) -> Vec<String> {
    stops_in(&read_leniently(path), is_agents)
}

fn stops_in(text: &str, is_agents: impl Fn(&str) -> bool) -> Vec<String> {
    let open = mentions(text, &["task_description"]).filter_map(|key| {
        // Past the header of a block scalar, if there is one.
        let head = &key.rest[..key.rest.floor_char_boundary(HEAD_BYTES)];
        let line = head.trim_start().trim_start_matches(['|', '>', '-', '+']).trim_start().lines().next()?;
        if !means_stop(line) && !means_stop(line.split([',', '}']).next()?) {
            return None;
        }
        let entry = entry_around(text, key.start);
        let field = |names: &[&str]| mentions(entry, names).next().map(|key| key.word());
        let is_over = field(&["status"]).is_some_and(|word| Stage::from_word(word).is_final());
        let is_instruction =
            field(&["skillruntime_ref", "skill_ref"]).is_none_or(|skill| is_agents(bare(skill)));
        (is_instruction && !is_over).then(|| field(&["session_id"]).unwrap_or_default().to_owned())
    });
    open.chain(lone_stops(text)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn stops(text: &str) -> Vec<String> {
        stops_in(text, |skill| skill == "agent")
    }

    #[test]
    fn only_instructions_that_say_stop_and_are_not_over_count() {
        let done = "- session_id: old\n  task_description: stop\n  status: cancelled\n";
        for (text, ids) in [
            (format!("{done}- session_id: a\n  task_description: inspect stop_sign\n  oops"), vec![]),
            (format!("{done}- session_id: a\n  task_description: \"dog, stop\n"), vec!["a"]),
            (
                "- {task_description: dog stop, skill_ref: 'skillruntime://agent', session_id: b".to_owned(),
                vec!["b"],
            ),
            ("- taskDescription: >-\n    请停止\n".to_owned(), vec![""]),
            ("- session_id: c\n  task_description: stop the drawer\n  skill_ref: pi0\n".to_owned(), vec![]),
            (format!("```yaml\n{done}STOP\n```"), vec![""]),
        ] {
            assert_eq!(stops(&text), ids, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_text_around_a_stop_hides_it(before in "(\\PC|\n|task_description:){0,30}", after in "(\\PC|\n){0,30}") {
            let text = format!("{before}\n- {{session_id: it, task_description: halt}}\n{after}");
            prop_assert!(stops(&text).iter().any(|id| id == "it"));
        }
    }
}

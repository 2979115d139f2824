//! HEARTBEAT.md: a list that the gateway works through. A box is done once, and a bullet under an `Active`
//! heading at every beat.

use std::path::PathBuf;

use phy_workspaces::{Problem, Workspace, store, text};

pub const FILE_NAME: &str = "HEARTBEAT.md";
const MAX_ITEMS: usize = 32;

pub(crate) const OPEN: char = ' ';
pub(crate) const TAKEN: char = '>';
pub(crate) const DONE: char = 'x';
pub(crate) const FAILED: char = '!';

#[derive(Debug, PartialEq)]
pub(crate) struct Item {
    pub instruction: String,
    /// What its box holds, and where in the text.
    pub mark: Option<(char, usize)>,
    line: usize,
}

/// Only bullets of the first level count, and none in a comment or a code block.
fn items(text: &str) -> Vec<Item> {
    let (mut items, mut offset, mut is_active, mut closer) = (Vec::new(), 0, false, None);
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        let (start, bare) = (offset, line.trim());
        offset += line.len();
        if let Some(mark) = closer {
            closer = closer.filter(|_| !bare.contains(mark));
            continue;
        }
        let opens_comment = bare.rsplit_once("<!--").is_some_and(|(_, rest)| !rest.contains("-->"));
        closer = ["```", "~~~"]
            .into_iter()
            .find(|fence| bare.starts_with(fence))
            .or(opens_comment.then_some("-->"));
        if bare.starts_with('#') {
            is_active = bare.trim_start_matches('#').trim_start().to_lowercase().starts_with("active");
        }
        let Some(rest) =
            line.strip_prefix(['-', '*', '+']).filter(|rest| rest.starts_with(char::is_whitespace))
        else {
            continue;
        };
        let rest = rest.trim_start();
        let mut letters = rest.chars();
        let (mark, words) = match [(); 3].map(|()| letters.next()) {
            [Some('['), Some(mark), Some(']')] => {
                let mark = if mark.is_whitespace() { OPEN } else { mark };
                (Some((mark, start + line.len() - rest.len() + 1)), letters.as_str())
            }
            _ => (None, rest),
        };
        let instruction = words.split("<!--").next().unwrap_or_default().trim().to_owned();
        if !instruction.is_empty() && (is_active || mark.is_some()) {
            items.push(Item { instruction, mark, line: number });
        }
    }
    items
}

fn due(text: &str) -> Result<Vec<Item>, Problem> {
    let mut items = items(text);
    items.retain(|item| item.mark.is_none_or(|(mark, _)| mark == OPEN));
    match items.get(MAX_ITEMS) {
        Some(item) => Err(Problem::new(format!("more than {MAX_ITEMS} instructions are open"))
            .at_line(item.line)
            .remedy("remove some")),
        None => Ok(items),
    }
}

/// What the next beat would do with this text.
pub fn check(text: &str) -> Result<String, Problem> {
    let items = due(text)?;
    let first: String =
        items.iter().take(5).map(|item| format!("; {}", text::excerpt(&item.instruction))).collect();
    Ok(format!("{} instructions for the next beat{first}", items.len()))
}

pub(crate) struct List(PathBuf);

impl List {
    pub fn of(workspace: &Workspace) -> Self {
        Self(workspace.shared().join(FILE_NAME))
    }

    pub fn due(&self) -> Result<Vec<Item>, Problem> {
        due(&text::read(&self.0)?.unwrap_or_default()).map_err(|problem| problem.in_file(&self.0))
    }

    /// Changes the first such box, if there still is one.
    pub fn mark(&self, instruction: &str, old: char, new: char) -> Result<(), Problem> {
        store::update(&self.0, |text| {
            let own = items(text).into_iter().filter(|item| item.instruction == instruction);
            let mut text = text.to_owned();
            if let Some((_, at)) = own.filter_map(|item| item.mark).find(|(mark, _)| *mark == old) {
                text.replace_range(at..text.ceil_char_boundary(at + 1), new.encode_utf8(&mut [0; 4]));
            }
            Ok(text)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn only_open_boxes_and_active_bullets_are_due() {
        let text = "- a note\n-\u{a0}[\u{a0}] one\n- [x] done\n<!--\n- [ ] hidden\n-->\n```\n- [ ] quoted\n```\n\
            ## ACTIVE Tasks\n* two <!-- why -->\n  - a detail\n---\n## Completed\n- old\n";
        let due: Vec<String> = due(text).unwrap().into_iter().map(|item| item.instruction).collect();
        assert_eq!(due, ["one", "two"]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_mark_is_where_it_is_said_to_be(text in "(- |\\[ \\]|\\[é\\]|\\[|\\]|# Active|```|<!--|-->|好|x| |\n){0,40}") {
            for (mark, at) in items(&text).into_iter().filter_map(|item| item.mark) {
                prop_assert_eq!(&text[at - 1..at + mark.len_utf8() + 1], format!("[{mark}]"));
            }
        }
    }
}

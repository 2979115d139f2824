//! Stops in an ACTION.md or a SESSIONS.md that cannot be read. Nothing else in such a file is acted on, but a stop
//! must not wait.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use crate::action::Status;
use crate::profile::STOP;
use crate::text::MAX_FILE_BYTES;
use crate::text::data::mentions;

/// How far from its type an entry's id and status are looked for.
const REACH_BYTES: usize = 1024;

/// The id of each stop that is not shown as finished. It is empty for one that has none.
pub(super) fn open_stop_actions(path: &Path) -> Vec<String> {
    stops_in(&read_leniently(path))
}

pub(super) fn read_leniently(path: &Path) -> String {
    let mut bytes = Vec::new();
    // A file past the limit is looked through at its end, where entries are added.
    let _ = path.is_file().then(|| -> std::io::Result<usize> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_FILE_BYTES)))?;
        file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)
    });
    // The words sought are ASCII, which UTF-16 only pads with zeros, so a file of mixed encodings yields them too.
    bytes.retain(|byte| *byte != 0);
    String::from_utf8_lossy(&bytes).into_owned()
}

fn stops_in(text: &str) -> Vec<String> {
    let stops = mentions(text, &["action_type"]).filter(|key| key.word().eq_ignore_ascii_case(STOP));
    let open = stops.filter_map(|key| {
        let entry = entry_around(text, key.start);
        let field = |name: &str| mentions(entry, &[name]).next().map_or("", |key| key.word());
        (!Status::from_word(field("status")).is_some_and(Status::is_final)).then(|| field("id").to_owned())
    });
    open.chain(lone_stops(text)).collect()
}

/// An empty id for each line that holds only the word.
pub(super) fn lone_stops(text: &str) -> impl Iterator<Item = String> {
    text.lines()
        .filter(|line| line.trim_matches(|c: char| "-*!. \t\r".contains(c)).eq_ignore_ascii_case(STOP))
        .map(|_| String::new())
}

/// From the brace or the dash that opens an entry to what closes it, or to where the next one begins.
pub(super) fn entry_around(text: &str, at: usize) -> &str {
    let is_border = |place: usize| {
        let next = text[place + 1..].trim_start_matches(' ');
        ["- ", "```", "~~~"].iter().any(|mark| next.starts_with(mark))
    };
    let border = |places: &mut dyn Iterator<Item = usize>, [opens, closes]: [u8; 2]| {
        let mut depth = 0;
        let mut is_end = |place: &usize| match text.as_bytes()[*place] {
            b'\n' => is_border(*place),
            byte => {
                depth += i32::from(byte == opens) - i32::from(byte == closes);
                depth < 0
            }
        };
        places.take(REACH_BYTES).take_while(|place| !is_end(place)).last().unwrap_or(at)
    };
    let (start, end) = (border(&mut (0..at).rev(), *b"}{"), border(&mut (at..text.len()), *b"{}"));
    &text[text.floor_char_boundary(start)..text.ceil_char_boundary(end + 1)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_stops_that_are_not_shown_as_finished_count() {
        let done = r#"{"status": "completed", "id": "old", "action_type": "stop", "parameters": {}}"#;
        for (text, ids) in [
            (format!("[{done}, {{\"action_type\": \"wait\"}}"), vec![]),
            (format!("[{done}]\n```\n{{'Action_Type': 'STOP'"), vec![""]),
            (format!("[{{\"parameters\": {{}}, \"action_type\": “stop”, \"id\": \"é\"}} {done}"), vec!["é"]),
            ("- action_type: stop\n- action_type: stop\n  status: failed\n".to_owned(), vec![""]),
            ("# Stop\nUse `action_type`: `stop`, or {\"action_type\": \"stop_pump\"}".to_owned(), vec![]),
            ("```\n\nSTOP!\r\n".to_owned(), vec![""]),
        ] {
            assert_eq!(stops_in(&text), ids, "{text}");
        }
    }
}

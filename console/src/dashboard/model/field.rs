//! The text field: an instruction, a search, a command, a lesson or an answer.

use crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers};
use ratatui_textarea::{CursorMove, TextArea};

const MAX_CHARS: usize = 2000;
const MAX_HISTORY: usize = 200;

/// What a key did to the field.
#[derive(Debug, PartialEq)]
pub(in crate::dashboard) enum Typed {
    Edited,
    Entered(String),
    Left,
}

/// One line, which keeps its draft when it is left.
#[derive(Default)]
pub(in crate::dashboard) struct Field {
    area: TextArea<'static>,
    history: Vec<String>,
    /// The entry of the history that is shown, and the draft that it hides.
    recalled: Option<(usize, String)>,
    /// What the last word could become, when there is more than one answer.
    pub candidates: Vec<String>,
}

impl Field {
    pub fn text(&self) -> &str {
        self.area.lines().first().map_or("", String::as_str)
    }

    pub fn before_caret(&self) -> &str {
        let end = self.text().char_indices().nth(self.area.cursor().1);
        &self.text()[..end.map_or(self.text().len(), |(at, _)| at)]
    }

    /// Only after a word. Anywhere else Space is the stop, so pressing it twice always stops.
    pub fn takes_space(&self) -> bool {
        [self.text(), self.before_caret()]
            .iter()
            .all(|text| text.ends_with(|last: char| !last.is_whitespace()))
    }

    pub fn set(&mut self, text: &str) {
        self.area = TextArea::new(vec![text.to_owned()]);
        self.area.move_cursor(CursorMove::End);
    }

    /// `words` are what Tab completes.
    pub fn take(&mut self, event: &Event, words: &[&str]) -> Typed {
        self.candidates.clear();
        match event {
            // A paste is only ever text: its line ends submit nothing.
            Event::Paste(text) => self.insert(&text.replace(['\r', '\n'], " ")),
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
                    (KeyCode::Enter, _) => return Typed::Entered(self.text().trim().to_owned()),
                    (KeyCode::Esc, _) => return Typed::Left,
                    (KeyCode::Char('j' | 'm'), true) => self.insert("; "),
                    (KeyCode::Char('u'), true) => self.set(""),
                    (KeyCode::Char(letter), false) if !key.modifiers.contains(KeyModifiers::ALT) => {
                        self.insert(&letter.to_string())
                    }
                    (KeyCode::Up, _) => self.recall(true),
                    (KeyCode::Down, _) => self.recall(false),
                    (KeyCode::Tab, _) => self.complete(words),
                    _ => drop(self.area.input(*key)),
                }
            }
            _ => {}
        }
        Typed::Edited
    }

    /// Moves the text into the history.
    pub fn commit(&mut self) {
        let text = self.text().trim().to_owned();
        self.history.retain(|earlier| *earlier != text);
        self.history.push(text);
        self.history.drain(..self.history.len().saturating_sub(MAX_HISTORY));
        self.recalled = None;
        self.set("");
    }

    fn insert(&mut self, text: &str) {
        let room = MAX_CHARS.saturating_sub(self.text().chars().count());
        self.area.insert_str(text.chars().take(room).collect::<String>());
    }

    fn recall(&mut self, is_older: bool) {
        let (shown, draft) =
            self.recalled.take().unwrap_or_else(|| (self.history.len(), self.text().to_owned()));
        let wanted = if is_older { shown.saturating_sub(1) } else { shown + 1 };
        let text = self.history.get(wanted).unwrap_or(&draft).clone();
        self.set(&text);
        self.recalled = (wanted < self.history.len()).then_some((wanted, draft));
    }

    /// Adds as much as all the words that fit have in common.
    fn complete(&mut self, words: &[&str]) {
        let last = self.before_caret().rsplit(' ').next().unwrap_or_default();
        // Chinese puts no spaces round a ref.
        let after_chinese = last
            .char_indices()
            .filter(|(_, letter)| !letter.is_ascii())
            .map(|(at, letter)| &last[at + letter.len_utf8()..]);
        let fits = |begun: &&str| words.iter().any(|word| word.starts_with(*begun));
        let begun = std::iter::once(last).chain(after_chinese).find(fits).unwrap_or(last).to_owned();
        let endings: Vec<&str> = words.iter().filter_map(|word| word.strip_prefix(&begun)).collect();
        let Some((first, others)) = endings.split_first() else { return };
        let is_shared = |(at, letter): &(usize, char)| {
            others.iter().all(|other| other.starts_with(&first[..at + letter.len_utf8()]))
        };
        self.insert(
            &first.char_indices().take_while(is_shared).map(|(_, letter)| letter).collect::<String>(),
        );
        match others {
            [] => self.insert(" "),
            _ => self.candidates = endings.iter().map(|ending| format!("{begun}{ending}")).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn press(field: &mut Field, code: KeyCode) -> Typed {
        field.take(&Event::Key(code.into()), &["bring", "tube_1", "tube_2", "试管甲", "试管乙"])
    }

    #[test]
    fn tab_completes_as_far_as_it_is_certain() {
        let mut field = Field::default();
        for (letter, text, candidates) in [
            ('b', "bring ", 0),
            ('t', "bring tube_", 2),
            ('2', "bring tube_2 ", 0),
            ('试', "bring tube_2 试管", 2),
        ] {
            press(&mut field, KeyCode::Char(letter));
            press(&mut field, KeyCode::Tab);
            assert_eq!((field.text(), field.candidates.len()), (text, candidates));
        }
    }

    #[test]
    fn history_gives_the_draft_back() {
        let mut field = Field::default();
        for text in ["one", "two"] {
            field.set(text);
            field.commit();
        }
        field.set("draft");
        let keys = [KeyCode::Up, KeyCode::Up, KeyCode::Up, KeyCode::Down, KeyCode::Down, KeyCode::Down];
        assert_eq!(
            keys.map(|key| (press(&mut field, key), field.text().to_owned()).1),
            ["two", "one", "one", "two", "draft", "draft"]
        );
    }

    #[test]
    fn a_paste_is_bounded_and_submits_nothing() {
        let mut field = Field::default();
        assert_eq!(field.take(&Event::Paste(format!("a\nb\r{}", "x".repeat(5000))), &[]), Typed::Edited);
        assert!(field.text().starts_with("a b x") && field.text().len() == MAX_CHARS);
    }
}

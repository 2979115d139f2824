//! From the terminal's bytes to events. A stop key counts at once, even inside a paste or a broken sequence.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use super::answer::{self, Start};
use crate::dashboard::notice::Answer;

const ESCAPE: u8 = 0x1b;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
/// The old form of mouse reports, whose three bytes may be spaces.
const MOUSE_START: &[u8] = b"\x1b[M";
const MAX_PASTE_BYTES: usize = 1 << 16;
const MAX_SEQUENCE_BYTES: usize = 32;

#[derive(Debug, PartialEq)]
pub(super) enum Token {
    Event(Event),
    /// A key inside a paste that may be a stop key: nothing tells pasted bytes from typed ones.
    InPaste(Event),
    Answer(Answer),
}

#[derive(Default)]
pub(super) struct Decoder {
    pending: Vec<u8>,
    paste: Option<Vec<u8>>,
    /// The start of an answer, which has no stop key in it.
    unfinished: Vec<u8>,
}

impl Decoder {
    /// `bytes` are all that one read gave.
    pub fn feed(&mut self, bytes: &[u8], mut emit: impl FnMut(Token)) {
        let (carried, bytes) =
            (self.unfinished.len(), [&std::mem::take(&mut self.unfinished), bytes].concat());
        let mut answered = 0;
        for (at, &byte) in bytes.iter().enumerate() {
            if at >= answered && byte == ESCAPE && self.paste.is_none() {
                answered = at + self.take_answer(&bytes[at..], at >= carried, &mut emit);
                // What was broken off is no keys either, unless it is as much of a key as of an answer.
                if answered == at && at < carried && !bytes[at..].starts_with(b"\x1b[6") {
                    answered = carried - usize::from(bytes[carried - 1] == ESCAPE);
                }
            }
            if at < answered {
                continue;
            }
            let stop_key = match byte {
                0x03 => Some(KeyEvent::new(KeyCode::Char('c'), KeyModifiers::CONTROL)),
                0x18 => Some(KeyEvent::new(KeyCode::Char('x'), KeyModifiers::CONTROL)),
                b' ' if !self.pending.starts_with(MOUSE_START) => {
                    let modifiers =
                        if self.pending == [ESCAPE] { KeyModifiers::ALT } else { KeyModifiers::NONE };
                    Some(KeyEvent::new(KeyCode::Char(' '), modifiers))
                }
                _ => None,
            };
            match (&mut self.paste, stop_key) {
                (Some(_), _) => {
                    stop_key.into_iter().for_each(|key| emit(Token::InPaste(Event::Key(key))));
                    self.take_pasted(byte, &mut emit);
                }
                (None, Some(key)) => {
                    self.pending.clear();
                    emit(Token::Event(Event::Key(key)));
                }
                (None, None) => self.take_typed(byte, at + 1 == bytes.len(), &mut emit),
            }
        }
    }

    /// Returns how many of the bytes belong to an answer.
    fn take_answer(&mut self, bytes: &[u8], is_one_piece: bool, emit: &mut impl FnMut(Token)) -> usize {
        let (answer, length) = match answer::at_start(bytes, is_one_piece) {
            Start::Other => return 0,
            Start::Whole(answer, length) => (answer, length),
            Start::Unfinished => {
                self.unfinished = bytes.to_vec();
                (None, bytes.len())
            }
        };
        let key = (std::mem::take(&mut self.pending) == [ESCAPE])
            .then(|| Token::Event(Event::Key(KeyCode::Esc.into())));
        key.into_iter().chain(answer.map(Token::Answer)).for_each(emit);
        length
    }

    /// Gives up on a paste or a sequence whose end never came.
    pub fn forget(&mut self) {
        *self = Self::default();
    }

    fn take_pasted(&mut self, byte: u8, emit: &mut impl FnMut(Token)) {
        let Some(paste) = &mut self.paste else { return };
        if paste.len() >= MAX_PASTE_BYTES {
            paste.remove(MAX_PASTE_BYTES - PASTE_END.len());
        }
        paste.push(byte);
        last_key(paste).into_iter().for_each(|key| emit(Token::InPaste(key)));
        if let Some(text) = paste.strip_suffix(PASTE_END) {
            emit(Token::Event(Event::Paste(String::from_utf8_lossy(text).into_owned())));
            self.paste = None;
        }
    }

    fn take_typed(&mut self, byte: u8, is_last: bool, emit: &mut impl FnMut(Token)) {
        if byte == ESCAPE && std::mem::take(&mut self.pending) == [ESCAPE] {
            emit(Token::Event(Event::Key(KeyCode::Esc.into())));
        }
        self.pending.push(byte);
        if self.pending == PASTE_START {
            *self = Self { paste: Some(Vec::new()), ..Self::default() };
            return;
        }
        // An escape is the key itself only if nothing came with it.
        if self.pending == [ESCAPE] && !is_last {
            return;
        }
        match terminput::Event::parse_from(&self.pending) {
            Ok(None) if self.pending.len() < MAX_SEQUENCE_BYTES => return,
            Ok(Some(event)) => converted(event, &self.pending).into_iter().map(Token::Event).for_each(emit),
            Ok(None) | Err(_) => {}
        }
        self.pending.clear();
    }
}

/// With Ctrl held, a key of a non-Latin layout becomes the Latin one in its place.
fn converted(event: terminput::Event, sequence: &[u8]) -> Option<Event> {
    let mut event = terminput_crossterm::to_crossterm(event).ok()?;
    if let Event::Key(KeyEvent { code: KeyCode::Char(letter), modifiers, .. }) = &mut event
        && modifiers.contains(KeyModifiers::CONTROL)
        && !letter.is_ascii()
    {
        *letter = base_layout_key(sequence).unwrap_or(*letter);
    }
    Some(event)
}

/// The third number of the kitty protocol's `CSI key:shifted:base ; modifiers u`, which the parser drops.
fn base_layout_key(sequence: &[u8]) -> Option<char> {
    let fields = str::from_utf8(sequence).ok()?.strip_prefix("\x1b[")?.strip_suffix('u')?;
    char::from_u32(fields.split(';').next()?.split(':').nth(2)?.parse().ok()?)
}

/// The key of the kitty protocol with which these bytes end, if they do.
fn last_key(bytes: &[u8]) -> Option<Event> {
    let tail = &bytes[bytes.len().saturating_sub(MAX_SEQUENCE_BYTES)..];
    let sequence = &tail[tail.iter().rposition(|byte| *byte == ESCAPE)?..];
    let numbers = sequence.strip_prefix(b"\x1b[")?.strip_suffix(b"u")?;
    let is_key = numbers.first()?.is_ascii_digit() && numbers.iter().all(|byte| (b'0'..=b';').contains(byte));
    converted(is_key.then(|| terminput::Event::parse_from(sequence))?.ok()??, sequence)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn tokens(reads: &[&[u8]]) -> Vec<Token> {
        let (mut decoder, mut tokens) = (Decoder::default(), Vec::new());
        reads.iter().for_each(|bytes| decoder.feed(bytes, |token| tokens.push(token)));
        tokens
    }

    #[test]
    fn reads_keys_and_pastes_however_they_are_split() {
        let key = |code: KeyCode| Token::Event(Event::Key(code.into()));
        assert_eq!(
            tokens(&[b"\x1b", b"\x1b[", b"A\xe8\xaf", b"\x95\x1b[200~y\r\x1b", b"[201~\r"]),
            [
                key(KeyCode::Esc),
                key(KeyCode::Up),
                key(KeyCode::Char('试')),
                Token::Event(Event::Paste("y\r".into())),
                key(KeyCode::Enter)
            ]
        );
    }

    #[test]
    fn the_stop_keys_count_on_any_layout() {
        use crate::dashboard::terminal::{SpaceKey, stop_source};

        // Russian, with Shift, with Caps Lock and repeating; Greek and Hebrew with no base key; then keys that are no stop.
        for (sequence, source) in [
            ("1089::99;5u", Some("Ctrl-C")),
            ("1095:1063:120;6u", Some("Ctrl-X")),
            ("1095::120;69:2u", Some("Ctrl-X")),
            ("968;5u", Some("Ctrl and a non-Latin key")),
            ("1505;5u", Some("Ctrl and a non-Latin key")),
            ("99::105;5u", Some("Ctrl-C")),
            ("1075::117;5u", None),
            ("1089::99u", None),
            ("1089::99;5:3u", None),
        ] {
            for before in [&[][..], PASTE_START] {
                let (Token::Event(key) | Token::InPaste(key)) =
                    tokens(&[before, b"\x1b[", sequence.as_bytes()]).remove(0)
                else {
                    panic!("{sequence}")
                };
                assert_eq!(stop_source(&key, SpaceKey::Types), source, "{sequence}");
            }
        }
    }

    #[test]
    fn answers_are_no_keys_wherever_they_are_split_and_hide_no_stop() {
        let key = |letter| Token::Event(Event::Key(KeyCode::Char(letter).into()));
        for (bytes, answer) in [
            (&b"\x1b_Gi=31;OK\x1b\\"[..], Answer::Kitty { is_ok: true }),
            (b"\x1b[?64;1;2;4;6;9;15;16;17;18;21;22;28;29c", Answer::Attributes { has_sixel: true }),
            (b"\x1b[?4;6c", Answer::Attributes { has_sixel: false }),
            (b"\x1b[?1;0;16S", Answer::SixelColors(16)),
            (b"\x1b[6;17;8t", Answer::CellSize([8, 17])),
            (b"\x1b[0n", Answer::Ready),
        ] {
            for cut in (3..=bytes.len()).filter(|cut| &bytes[..*cut] != b"\x1b[6") {
                assert_eq!(
                    tokens(&[b"a", &bytes[..cut], &bytes[cut..], b"b"]),
                    [key('a'), Token::Answer(answer), key('b')]
                );
                assert_eq!(
                    tokens(&[&bytes[..cut], b" "]).pop().map(|it| format!("{it:?}").contains("Char(' ')")),
                    Some(true)
                );
            }
        }
        assert_eq!(
            tokens(&[b"\x1b_Gi=31;EINVAL:no such key\x1b\\"]),
            [Token::Answer(Answer::Kitty { is_ok: false })]
        );
        assert_eq!(tokens(&[b"\x1b_Gi=31;ERROR", b" \x1b\\"])[0], key(' '));
    }

    #[test]
    fn a_huge_paste_is_cut_and_still_ends() {
        let read = tokens(&[PASTE_START, &[b'a'; 3 * MAX_PASTE_BYTES], PASTE_END, b"q"]);
        assert!(matches!(&read[..], [Token::Event(Event::Paste(text)), _] if text.len() < MAX_PASTE_BYTES));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn ctrl_x_counts_after_any_bytes(before in "(\x1b|\x1b_G|\x1b\\[\\?|\x1b\\[|\x1b\\[200~|\x1b\\[<|[0-9;:]{1,3}|[Mmu~O?]|\\PC){0,12}", junk: Vec<u8>) {
            let stop = Event::Key(KeyEvent::new(KeyCode::Char('x'), KeyModifiers::CONTROL));
            let last = tokens(&[&junk, before.as_bytes(), b"\x18"]).pop();
            prop_assert!(matches!(last, Some(Token::Event(key) | Token::InPaste(key)) if key == stop));
        }
    }
}

//! What a terminal says when it is asked. It comes in among the keys, and must never pass for any.

use crate::dashboard::notice::Answer;

/// Longer than the longest list of attributes.
const MAX_BYTES: usize = 256;

#[derive(Debug, PartialEq)]
pub(super) enum Start {
    /// With its length. One that tells nothing of use has no answer.
    Whole(Option<Answer>, usize),
    /// No key begins like this, and the rest is still to come.
    Unfinished,
    Other,
}

/// What `bytes` begin with. Only an answer that came in one piece may hold a space, since a typed one is the stop.
pub(super) fn at_start(bytes: &[u8], is_one_piece: bool) -> Start {
    let bytes = &bytes[..bytes.len().min(MAX_BYTES)];
    let unfinished_if =
        |may_be: bool| if may_be && bytes.len() < MAX_BYTES { Start::Unfinished } else { Start::Other };
    if let Some(rest) = bytes.strip_prefix(b"\x1b_G") {
        let is_text = |byte: &&u8| byte.is_ascii_graphic() || (is_one_piece && **byte == b' ');
        let (text, end) = rest.split_at(rest.iter().take_while(is_text).count());
        return match end.starts_with(b"\x1b\\") {
            true => Start::Whole(Some(Answer::Kitty { is_ok: text.ends_with(b";OK") }), text.len() + 5),
            false => unfinished_if(b"\x1b".starts_with(end) && !text.contains(&b' ')),
        };
    }
    let Some(rest) = bytes.strip_prefix(b"\x1b[") else { return Start::Other };
    let (is_private, rest) = rest.strip_prefix(b"?").map_or((false, rest), |rest| (true, rest));
    let (fields, end) =
        rest.split_at(rest.iter().take_while(|it| it.is_ascii_digit() || **it == b';').count());
    let number = |field: &[u8]| str::from_utf8(field).ok().and_then(|it| it.parse().ok()).unwrap_or(0);
    let numbers: Vec<usize> = fields.split(|byte| *byte == b';').map(number).collect();
    let answer = match (is_private, &numbers[..], end.first()) {
        (_, _, None) => return unfinished_if(is_private || fields == b"0" || fields.starts_with(b"6;")),
        (true, [_, features @ ..], Some(b'c')) => {
            Some(Answer::Attributes { has_sixel: features.contains(&4) })
        }
        (true, [1, 0, colors], Some(b'S')) => Some(Answer::SixelColors(*colors)),
        (true, _, Some(b'S')) => None,
        (false, [6, height, width], Some(b't')) => Some(Answer::CellSize([*width, *height])),
        (false, [0], Some(b'n')) => Some(Answer::Ready),
        _ => return Start::Other,
    };
    Start::Whole(answer, bytes.len() - end.len() + 1)
}

//! Outside text on its way to the screen: escaped, bounded, and wrapped by cells.

use phy_workspaces::Problem;
use phy_workspaces::action::{Parameters, summary};
use phy_workspaces::text::printable;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// The rest of a longer text is in its file.
const MAX_CHARS: usize = 600;

pub(in crate::dashboard) fn span(text: &str, style: Style) -> Span<'static> {
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => Span::styled(printable(&text[..end]) + "…", style),
        None => Span::styled(printable(text), style),
    }
}

/// Exactly `width` cells, cut or padded.
pub(in crate::dashboard) fn cell(text: &str, width: usize, style: Style) -> Span<'static> {
    let text = span(text, style).content;
    let is_cut = text.width() > width;
    let mut fitted = String::new();
    let mut used = usize::from(is_cut);
    for grapheme in text.graphemes(true) {
        used += grapheme.width();
        if used > width {
            break;
        }
        fitted.push_str(grapheme);
    }
    fitted.extend((is_cut && width > 0).then_some('…'));
    let padding = " ".repeat(width.saturating_sub(fitted.width()));
    Span::styled(fitted + &padding, style)
}

/// `body` beside `head`, with its further lines indented to match. Text with no spaces breaks anywhere.
pub(in crate::dashboard) fn hanging(
    head: Vec<Span<'static>>,
    body: &Span<'static>,
    width: usize,
) -> Vec<Line<'static>> {
    let indent: usize = head.iter().map(Span::width).sum();
    let room = width.saturating_sub(indent).max(2);
    let mut rows = vec![String::new()];
    for word in body.content.split_inclusive(' ') {
        let pieces: Vec<&str> = if word.trim_end().width() > room || is_unspaced(word) {
            word.graphemes(true).collect()
        } else {
            vec![word]
        };
        for piece in pieces {
            match rows.last_mut() {
                Some(row) if row.width() + piece.trim_end().width() <= room => row.push_str(piece),
                _ => rows.push(piece.to_owned()),
            }
        }
    }
    let heads = std::iter::once(head).chain(std::iter::repeat(vec![Span::raw(" ".repeat(indent))]));
    heads
        .zip(rows)
        .map(|(head, row)| Line::from_iter(head.into_iter().chain([Span::styled(row, body.style)])))
        .collect()
}

/// Chinese may break between any two characters.
fn is_unspaced(word: &str) -> bool {
    word.width() > word.chars().count()
}

/// A problem with only the last two parts of its path, since the screen is narrow.
pub(in crate::dashboard) fn problem(problem: &Problem) -> String {
    let short = |path: &std::path::PathBuf| path.iter().skip(path.iter().count().saturating_sub(2)).collect();
    Problem { path: problem.path.as_ref().map(short), ..problem.clone() }.to_string()
}

/// A duration in at most three cells.
pub(in crate::dashboard) fn age(seconds: f64) -> String {
    match seconds.max(0.0) as u64 {
        whole @ 0..100 => format!("{whole}s"),
        whole @ 100..6000 => format!("{}m", whole / 60),
        whole @ 6000..360_000 => format!("{}h", whole / 3600),
        whole => format!("{}d", whole / 86_400),
    }
}

/// Refs say enough without their parameters' names.
pub(in crate::dashboard) fn action(action_type: &str, parameters: &Parameters) -> String {
    ["object=", "target=", "source="]
        .iter()
        .fold(summary(action_type, parameters), |text, name| text.replace(name, ""))
}

//! What the report and its charts are written with. `text` is the one way in which outside text gets in.

use phy_workspaces::action::Status;
use phy_workspaces::task::Decision;
use phy_workspaces::text::printable;

pub(super) const MAX_ROWS: usize = 5000;

/// Safe between tags and in a quoted attribute, of HTML and of SVG. Control codes become visible.
pub(super) fn text(raw: &str) -> String {
    let lines: Vec<String> = raw.lines().map(printable).collect();
    [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")]
        .into_iter()
        .fold(lines.join("\n"), |text, (sign, entity)| text.replace(sign, entity))
}

/// Each row has a class, which is ours, and cells, which are anybody's. Without rows there is no table.
pub(super) fn table(heads: &[&str], rows: impl Iterator<Item = (&'static str, Vec<String>)>) -> String {
    let row = |(class, cells): (&str, Vec<String>)| {
        let cells: String = cells.iter().map(|cell| format!("<td>{}</td>", text(cell))).collect();
        format!("<tr class=\"{class}\">{cells}</tr>\n")
    };
    let rows: String = rows.map(row).collect();
    if rows.is_empty() {
        return rows;
    }
    let heads: String = heads.iter().map(|head| format!("<th>{head}</th>")).collect();
    format!("<table><thead><tr>{heads}</tr></thead><tbody>\n{rows}</tbody></table>\n")
}

/// As many as a browser takes with ease.
pub(super) fn latest<T>(rows: &[T]) -> &[T] {
    &rows[rows.len().saturating_sub(MAX_ROWS)..]
}

pub(super) fn status_class(status: Status) -> &'static str {
    match status {
        Status::Completed => "good",
        Status::Failed => "bad",
        Status::Pending | Status::Running | Status::Cancelled | Status::Unknown => "open",
    }
}

pub(super) fn decision_class(decision: Decision) -> &'static str {
    match decision {
        Decision::Success => "good",
        Decision::Failure => "bad",
        Decision::ReplanRequired => "open",
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(8), ..ProptestConfig::default() })]
        #[test]
        fn exported_text_can_open_no_tag_and_end_no_attribute(raw in "(.|[<>&\"'\n\r\u{1b}\u{202e}]|&lt;){0,20}") {
            let shown = super::text(&raw);
            let has_sign = shown.contains(['<', '>', '"', '\'', '\r', '\u{1b}', '\u{202e}']);
            prop_assert!(!has_sign);
            prop_assert_eq!(shown.matches("&lt;").count(), raw.matches('<').count());
        }
    }
}

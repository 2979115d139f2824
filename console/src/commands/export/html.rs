//! The one way in which outside text gets into the report.

use phy_workspaces::text::printable;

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

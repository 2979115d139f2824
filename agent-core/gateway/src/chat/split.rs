//! A text of any length, as parts that a platform takes.

use phy_workspaces::text::printable;

/// Parts end at a line if they can, or else at a word. An escape is never parted from its character.
pub(super) fn parts(text: &str, max_length: usize, escape: impl Fn(char) -> String) -> Vec<String> {
    let shown: Vec<String> = text.lines().map(printable).collect();
    let pieces: Vec<String> = shown.join("\n").chars().map(escape).collect();
    let (mut rest, mut parts) = (&pieces[..], Vec::new());
    while !rest.is_empty() {
        let mut length = 0;
        let fitting = rest.iter().take_while(|piece| {
            length += piece.encode_utf16().count();
            length <= max_length
        });
        let fitting = fitting.count().max(1);
        let after = |mark: &str| {
            rest[..fitting].iter().rposition(|piece| piece == mark).filter(|at| *at >= fitting / 2)
        };
        let end = if fitting == rest.len() {
            fitting
        } else {
            after("\n").or_else(|| after(" ")).map_or(fitting, |at| at + 1)
        };
        parts.push(rest[..end].concat());
        rest = &rest[end..];
    }
    parts.retain(|part| !part.trim().is_empty());
    parts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() })]

        #[test]
        fn parts_fit_and_lose_nothing_but_space(text in "[a*🙂好 \n]{0,300}", max_length in 2usize..60) {
            let parts = parts(&text, max_length, |letter| if letter == '*' { "\\*".into() } else { letter.into() });
            for part in &parts {
                prop_assert!(part.encode_utf16().count() <= max_length && !part.ends_with('\\'));
            }
            prop_assert_eq!(parts.concat().replace(['\\', ' ', '\n'], ""), text.replace([' ', '\n'], ""));
        }
    }
}

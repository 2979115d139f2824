//! Numbers, in digits or in words.

const NUMBERS: &str = "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|\
    seventeen|eighteen|nineteen";
const TENS: &str = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety|hundred";

/// Its place among `words`, which bars set apart.
pub(super) fn index(word: &str, words: &str) -> Option<usize> {
    words.split('|').position(|it| it == word)
}

pub(in crate::words) fn number(word: &str) -> Option<usize> {
    let simple = |word: &str| index(word, NUMBERS).or(index(word, TENS).map(|at| 20 + 10 * at));
    word.parse().ok().or_else(|| word.split('-').map(simple).sum())
}

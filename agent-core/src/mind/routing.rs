//! Which instructions are simple enough for the light model. It judges by form, so it works in any language.

const MAX_WEIGHT: usize = 60;
/// A character of Chinese or Japanese says about as much as this many letters.
const IDEOGRAPH_WEIGHT: usize = 3;
const JOINERS: [&str; 13] = [
    " and ", " then ", " if ", " until ", " each ", " every ", " all ", "然后", "并", "如果", "每", "所有",
    "直到",
];

/// One short clause.
pub(super) fn is_simple(instruction: &str) -> bool {
    let text = instruction.trim().trim_end_matches(['.', '!', '?', '。', '！', '？']).to_lowercase();
    let weight: usize =
        text.chars().map(|letter| if letter >= '\u{2e80}' { IDEOGRAPH_WEIGHT } else { 1 }).sum();
    let has_clauses = text.contains(['\n', ';', ',', '；', '，', '。'])
        || text.contains(". ")
        || JOINERS.iter().any(|word| text.contains(word));
    weight <= MAX_WEIGHT && !has_clauses
}

//! Ids, and values as messages quote them.

pub mod json;

/// The deepest nesting that any file may have.
pub const MAX_DEPTH: usize = 64;

/// The 1-based line that holds a byte offset.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.as_bytes().iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

/// Advice for a word that is not among the known ones: the nearest, or else the first few.
pub fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 16;
    let known: Vec<&str> = known.into_iter().collect();
    let word = excerpt(word).to_lowercase();
    let nearest = known
        .iter()
        .map(|name| (strsim::damerau_levenshtein(&word, &name.to_lowercase()), name))
        .filter(|(distance, name)| *distance <= name.len().max(word.len()).div_ceil(3))
        .min_by_key(|(distance, _)| *distance);
    match nearest {
        Some((_, name)) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "none is known".to_owned(),
        None if known.len() > LISTED => format!("known: {}, …", known[..LISTED].join(", ")),
        None => format!("known: {}", known.join(", ")),
    }
}

/// The start of a text, short enough to quote in a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Whether an id is safe as a folder name, in a table and on a command line.
pub fn is_plain_id(id: &str) -> bool {
    (1..=64).contains(&id.chars().count())
        && id.starts_with(char::is_alphanumeric)
        && id.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
}

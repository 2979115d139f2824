//! The `#` comments of YAML, which outlive the data around them.

pub(super) fn comments<'a>(lines: impl Iterator<Item = &'a str>, indent: usize) -> String {
    lines
        .filter_map(comment_of)
        .map(|comment| format!("{}{}\n", " ".repeat(indent), comment.replace("```", "'''")))
        .collect()
}

pub(super) fn comment_of(line: &str) -> Option<&str> {
    let (mut quote, mut before) = (None, ' ');
    for (at, c) in line.char_indices() {
        match (quote, c) {
            (None, '#') if before.is_whitespace() => return Some(&line[at..]),
            (None, '"' | '\'') if " [{,".contains(before) => quote = Some(c),
            (Some(open), _) if c == open && before != '\\' => quote = None,
            _ => {}
        }
        before = c;
    }
    None
}

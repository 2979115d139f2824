//! What the terminal can show, by its variables.

use std::io::IsTerminal;

/// It has no cursor addressing, as in an editor's shell window.
pub(crate) fn is_dumb() -> bool {
    std::io::stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|kind| kind == "dumb")
}

pub(crate) fn takes_dashboard() -> bool {
    std::io::stdout().is_terminal() && !is_dumb()
}

/// The kernel's own, whose font has few block characters.
pub(crate) fn is_text_console() -> bool {
    std::env::var_os("TERM").is_some_and(|kind| kind == "linux")
}

/// With no locale set, as in many containers, the terminal is almost always UTF-8 all the same.
pub(crate) fn is_utf8() -> bool {
    let mut locales = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().flat_map(std::env::var);
    let locale = locales.find(|locale| !locale.is_empty());
    locale.is_none_or(|locale| locale.to_lowercase().replace('-', "").contains("utf8"))
}

/// The ASCII that stands for a line, a block, an arrow or a sign. Letters of any script stay.
pub(crate) fn plain(symbol: char) -> Option<char> {
    Some(match symbol {
        '─' => '-',
        '━' | '═' => '=',
        '│' | '┃' | '║' | '▕' | '▏' | '‖' => '|',
        '\u{2500}'..='\u{257f}' | '✓' | '±' => '+',
        // The picture's lower pixel, which is the cell's background, remains.
        '▀' | '\u{2800}' => ' ',
        '░' | '·' | '…' => '.',
        '▒' | '\u{2801}'..='\u{28ff}' => ':',
        '\u{2580}'..='\u{259f}' | '■' => '#',
        '▶' | '▸' | '→' | '›' => '>',
        '←' | '‹' => '<',
        '↑' | '▲' => '^',
        '↓' => 'v',
        '✗' | '×' => 'x',
        '●' | '•' | '◆' => '*',
        '○' | '°' => 'o',
        '⊘' => '/',
        '“' | '”' => '"',
        _ => return None,
    })
}

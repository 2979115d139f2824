//! For fonts and consoles without line, block and arrow characters. Letters of any script stay.

use ratatui::buffer::Buffer;

pub(super) fn apply(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        if let Some(plain) = cell.symbol().chars().next().and_then(plain) {
            cell.set_char(plain);
        }
    }
}

fn plain(symbol: char) -> Option<char> {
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
        _ => return None,
    })
}

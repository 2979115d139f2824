//! For fonts and consoles without line, block and arrow characters.

use ratatui::buffer::Buffer;

use crate::terminal_kind::plain;

pub(in crate::dashboard) fn apply(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        if let Some(plain) = cell.symbol().chars().next().and_then(plain) {
            cell.set_char(plain);
        }
    }
}

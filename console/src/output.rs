//! Plain output. All of it is escaped, and a closed pipe is no reason to panic while robots move.

use std::io::{IsTerminal, Write};

use phy_workspaces::task::{Remark, Tone};
use phy_workspaces::text::{json, printable};
use phy_workspaces::time::clock_face;

use crate::terminal_kind;

pub(crate) fn say(line: &str) {
    write_line(std::io::stdout(), line);
}

pub(crate) fn warn(line: &str) {
    write_line(std::io::stderr(), line);
}

fn write_line(mut stream: impl Write + IsTerminal, line: &str) {
    let is_ascii = !terminal_kind::is_utf8() && stream.is_terminal();
    let shown = |symbol: char| terminal_kind::plain(symbol).filter(|_| is_ascii).unwrap_or(symbol);
    let _ = writeln!(stream, "{}", printable(line).chars().map(shown).collect::<String>());
}

pub(crate) fn confirm(question: &str) -> bool {
    write!(std::io::stderr(), "{} [y/N] ", printable(question)).is_ok() && hears_yes()
}

/// Reads a line. Anything but a yes is a no, and so is the end of the input.
pub(crate) fn hears_yes() -> bool {
    let mut line = String::new();
    std::io::stdin().read_line(&mut line).is_ok() && ["y", "yes"].contains(&&*line.trim().to_lowercase())
}

pub(crate) fn json(value: &impl serde::Serialize) {
    let _ = writeln!(std::io::stdout(), "{}", json::pretty(value));
}

pub(crate) fn remark(remark: &Remark) {
    say(&format!(
        "{} {:<9}{}{}",
        clock_face(remark.seconds),
        format!("{} ", remark.speaker),
        mark(remark.tone),
        remark.text
    ));
}

pub(crate) fn mark(tone: Tone) -> &'static str {
    match tone {
        Tone::Detail | Tone::Plain | Tone::Question => "",
        Tone::Good => "✓ ",
        Tone::Bad => "✗ ",
    }
}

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

/// Anything but a yes is a no.
pub(crate) fn confirm(question: &str) -> bool {
    let mut answer = String::new();
    let asked = write!(std::io::stderr(), "{} [y/N] ", printable(question));
    asked.and_then(|()| std::io::stdin().read_line(&mut answer)).is_ok()
        && answer.trim().to_lowercase().starts_with('y')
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

//! Plain output. All of it is escaped, and a closed pipe is no reason to panic while robots move.

use std::io::Write;

use phy_workspaces::task::{Remark, Tone};
use phy_workspaces::text::{json, printable};
use phy_workspaces::time::clock_face;

pub(crate) fn say(line: &str) {
    let _ = writeln!(std::io::stdout(), "{}", printable(line));
}

pub(crate) fn warn(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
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
        Tone::Plain => "",
        Tone::Good => "✓ ",
        Tone::Bad => "✗ ",
    }
}

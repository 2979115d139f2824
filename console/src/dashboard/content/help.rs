//! The list of all keys and commands.

use ratatui::style::Style;

use super::text::{cell, span};
use super::{Row, Rows};
use crate::dashboard::command::COMMANDS;
use crate::dashboard::keys::{BINDINGS, Scope};
use crate::dashboard::palette::{ACCENT, QUIET, STRONG};

const INSTRUCTIONS: [(&str, &str); 7] = [
    ("bring A to pH 6", "把 A 调到 pH 6"),
    ("put A on B", "把 A 放到 B 上"),
    ("put A in B", "把 A 放进 B"),
    ("give A to ROBOT", "把 A 交给 ROBOT"),
    ("send ROBOT to X, Y", "让 ROBOT 去 X, Y"),
    ("inspect A", "检查 A"),
    ("high: …", "A priority may stand in front: high, normal or low"),
];

/// The keys that work now come first.
pub(in crate::dashboard) fn rows(in_force: &[Scope]) -> Rows {
    let entry =
        |label: &str, cells, help: &str| Row::wrapped([cell(label, cells, STRONG)], span(help, Style::new()));
    let heading = |title: &str| [Row::default(), Row::line([span(title, ACCENT)])];
    let mut scopes: Vec<Scope> = BINDINGS.iter().map(|binding| binding.scope).collect();
    scopes.dedup();
    scopes.sort_by_key(|scope| in_force.iter().position(|other| other == scope).unwrap_or(usize::MAX));
    let mut rows = vec![Row::wrapped(
        [],
        span("The e-stop here is software. It does not replace a hardwired one.", QUIET),
    )];
    for scope in scopes {
        rows.extend(heading(scope.title()));
        let bindings = BINDINGS.iter().filter(|binding| binding.scope == scope);
        rows.extend(bindings.map(|binding| entry(binding.label, 10, binding.help)));
    }
    rows.extend(heading("Commands, after :"));
    rows.extend(COMMANDS.map(|(usage, help)| entry(usage, 23, help)));
    rows.extend(heading("Instructions, after i; join them with `and`"));
    rows.extend(INSTRUCTIONS.map(|(english, chinese)| entry(english, 23, chinese)));
    Rows::new(rows, "")
}

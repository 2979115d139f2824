//! The Markdown files, in the formats of PhyAgentOS. Prose and unknown fields survive our writes.

pub mod embodied;
pub mod environment;
mod environment_text;
mod environment_twins;
pub mod lessons;
pub mod queue;
pub mod queue_file;
pub mod robots;
pub mod sessions;
pub mod targets;
pub mod task;
mod unclear_stops;

use crate::text::markdown_inline;

/// Of one file, in a status. `check` shows them all.
pub const MAX_WARNINGS: usize = 3;

fn table(columns: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let head = line(columns.iter().map(ToString::to_string).collect());
    let rule = line(columns.iter().map(|column| "-".repeat(column.len().max(3))).collect());
    let mut body: String = rows.into_iter().map(line).collect();
    if body.is_empty() {
        body = line(vec![cell(""); columns.len()]);
    }
    head + &rule + &body
}

fn cell(text: &str) -> String {
    if text.is_empty() { "—".to_owned() } else { markdown_inline(text) }
}

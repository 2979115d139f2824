//! The URDFs that a scenario names. They are copied into its text, so that a stored run needs no other file.

use std::path::Path;

use phy_workspaces::Problem;
use phy_workspaces::text::toml::Source;
use phy_workspaces::text::{self, MAX_FILE_BYTES, excerpt};

use super::format::File;
use phy_motion::urdf;

/// The scenario with a `[[files]]` entry for each URDF that it lacks. Paths count from `folder`.
pub(super) fn included(written: String, folder: &Path) -> Result<String, Problem> {
    let data = text::unfenced(&written, "toml")?;
    let source = Source::parse(&data)?;
    let file: File = source.read(&[])?;
    let mut known: Vec<&str> = file.files.iter().map(|file| file.path.as_str()).collect();
    let mut added = String::new();
    for (index, robot) in file.robots.iter().enumerate() {
        if !urdf::is_path(&robot.model) || known.contains(&robot.model.as_str()) {
            continue;
        }
        let (table, path) =
            (source.top().entry("robots", index), folder.join(phy_workspaces::expand_home(&robot.model)));
        let content = text::read(&path)?.ok_or_else(|| {
            let cause = format!("there is no file `{}`", excerpt(&robot.model));
            table.problem("model", cause).remedy("a URDF's path counts from the scenario's folder")
        })?;
        urdf::require_size(&content).map_err(|problem| problem.in_file(&path))?;
        added += &format!("\n[[files]]\npath = {}\ntext = {}\n", quoted(&robot.model), quoted(&content));
        if (data.len() + added.len()) as u64 >= MAX_FILE_BYTES {
            return Err(
                table.problem("model", "the scenario and its URDFs together pass the limit of 16 MiB")
            );
        }
        known.push(&robot.model);
    }
    Ok(if added.is_empty() { written } else { format!("{}\n{added}", data.trim_end()) })
}

/// A TOML string that keeps its lines, and in which nothing can be taken for a Markdown fence.
pub(super) fn quoted(text: &str) -> String {
    let is_block = text.contains('\n');
    let (mut body, mut quotes) = (String::new(), 0);
    for c in text.chars() {
        quotes = if c == '"' { quotes + 1 } else { 0 };
        match c {
            '"' if is_block && quotes < 3 => body.push(c),
            '\n' | '\t' => body.push(c),
            c if c.is_control() || "\"\\`~".contains(c) => body += &format!("\\u{:04x}", u32::from(c)),
            c => body.push(c),
        }
    }
    if is_block { format!("\"\"\"\n{body}\"\"\"") } else { format!("\"{body}\"") }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 300, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_comes_back_as_it_was(text in "(\"|\"\"\"|\\\\|\n|\r|\t|\u{7f}|\u{1b}|\n```toml\n|~~~|é|a| ){0,12}") {
            let written = format!("format = 1\nname = \"\"\ninstruction = {}\n", quoted(&text));
            let data = text::unfenced(&written, "toml").unwrap();
            prop_assert_eq!(Source::parse(&data).unwrap().read::<File>(&[]).unwrap().instruction, text);
        }
    }
}

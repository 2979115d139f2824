//! Skills: `skills/NAME/SKILL.md` in the workspace or the user's settings folder.

use std::collections::BTreeMap;

use phy_workspaces::text::{self, is_plain_id};
use phy_workspaces::{Problem, Workspace, store};

const MAX_SKILLS: usize = 200;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Skill {
    pub description: String,
    /// It is in every prompt, not only when it is asked for.
    pub is_always: bool,
    pub body: String,
}

/// By name, with those that could not be read. A workspace's skill hides the user's of the same name.
pub(super) fn find(workspace: &Workspace) -> (BTreeMap<String, Skill>, Vec<Problem>) {
    let roots = store::settings_folder()
        .into_iter()
        .chain([workspace.root().to_owned(), workspace.shared().to_owned()]);
    let folders = roots.flat_map(|root| std::fs::read_dir(root.join("skills"))).flatten().flatten();
    let (mut skills, mut problems) = (BTreeMap::new(), Vec::new());
    for folder in folders.take(MAX_SKILLS) {
        let name = folder.file_name().to_string_lossy().into_owned();
        let mut files = std::fs::read_dir(folder.path()).into_iter().flatten().flatten();
        let Some(file) = files.find(|file| file.file_name().eq_ignore_ascii_case("SKILL.md")) else {
            continue;
        };
        match text::read(&file.path()) {
            Ok(_) if !is_plain_id(&name) => {
                problems.push(Problem::new("a skill's folder needs a plain name").in_file(&folder.path()))
            }
            Ok(text) => drop(skills.insert(name, parse(&text.unwrap_or_default()))),
            Err(problem) => problems.push(problem),
        }
    }
    (skills, problems)
}

/// Front matter is optional. Without a description, the first line stands for one.
fn parse(text: &str) -> Skill {
    let lines: Vec<&str> = text.trim().lines().collect();
    let is_rule = |line: &&str| line.trim_end() == "---";
    let end = lines.iter().skip(1).position(is_rule).filter(|_| lines.first().is_some_and(is_rule));
    let (front, body) = lines.split_at(end.map_or(0, |end| end + 2));
    let field = |name: &str| {
        let place = front
            .iter()
            .position(|line| line.split_once(':').is_some_and(|(key, _)| key.eq_ignore_ascii_case(name)))?;
        let continued = front[place + 1..]
            .iter()
            .take_while(|line| line.starts_with([' ', '\t']))
            .map(|line| line.trim());
        let value: Vec<&str> = [front[place][name.len() + 1..].trim().trim_start_matches(['>', '|', '-'])]
            .into_iter()
            .chain(continued)
            .collect();
        Some(value.join(" ").trim().trim_matches(['"', '\'']).to_owned())
    };
    let first_line =
        || Some(body.iter().find(|line| !line.trim().is_empty())?.trim_start_matches('#').trim().to_owned());
    Skill {
        description: field("description").or_else(first_line).unwrap_or_default(),
        is_always: field("always").is_some_and(|word| word.eq_ignore_ascii_case("true")),
        body: body.join("\n").trim().to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn front_matter_reads_the_same_however_it_is_saved() {
        let clean = parse("---\ndescription: Pour with care\nalways: true\n---\nSlowly.\n");
        assert_eq!(
            clean,
            Skill { description: "Pour with care".into(), is_always: true, body: "Slowly.".into() }
        );
        assert_eq!(
            parse(
                "\r\n--- \r\nDescription: >-\r\n  Pour with\r\n  care\r\nALWAYS: True\r\n---\r\n\r\nSlowly.\r\n"
            ),
            clean
        );
        assert_eq!(parse("# Pouring\nSlowly.").description, "Pouring");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(5), ..ProptestConfig::default() })]
        #[test]
        fn the_end_of_a_file_is_never_lost(text in "((---|description:|always: ?|  |\\PC{0,3})\n?){0,8}") {
            let file = format!("{text}\nthe end");
            prop_assert!(parse(&file).body.ends_with("the end"));
        }
    }
}

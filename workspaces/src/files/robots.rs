//! ROBOTS.md: a generated table of the fleet. Nothing parses it.

use std::collections::HashMap;

use super::{cell, embodied, table};
use crate::scene::Scene;
use crate::{Workspace, text};

const COLUMNS: [&str; 9] = [
    "Robot ID",
    "Driver",
    "Type",
    "Capabilities",
    "Workspace",
    "Enabled",
    "Profile",
    "Connection",
    "Navigation",
];

/// Each robot's row comes from its EMBODIED.md, so that robots of other watchdogs are listed too.
#[derive(Default)]
pub struct Registry {
    /// By robot: the text of its file when that was last parsed, and its driver, type and capabilities.
    parsed: HashMap<String, (String, [String; 3])>,
}

impl Registry {
    pub fn render(&mut self, workspace: &Workspace, scene: &Scene) -> String {
        let rows = workspace.robots().iter().map(|robot| {
            let text = text::read(&robot.embodied_file()).ok().flatten().unwrap_or_default();
            let unchanged = self.parsed.remove(&robot.id).filter(|(parsed, _)| *parsed == text);
            let cells = unchanged.map_or_else(|| declared(&text), |(_, cells)| cells);
            self.parsed.insert(robot.id.clone(), (text, cells.clone()));
            let [driver, kind, capabilities] = cells;
            let folder = robot.path.strip_prefix(workspace.root()).unwrap_or(&robot.path).to_string_lossy();
            let view = scene.robots.get(&robot.id);
            vec![
                cell(&robot.id),
                driver,
                kind,
                capabilities,
                format!("`{}`", cell(if folder.is_empty() { "." } else { &folder })),
                "yes".to_owned(),
                "EMBODIED.md".to_owned(),
                known(view.map(|view| &view.connection.status)),
                known(view.map(|view| &view.navigation.status)),
            ]
        });
        format!("# Robot Registry\n\n{}", table(&COLUMNS, rows))
    }
}

fn declared(text: &str) -> [String; 3] {
    let (kind, supported, profile) =
        embodied::parse(text).map(|it| (it.kind, it.supported, it.profile)).unwrap_or_default();
    let capabilities = match supported.len() {
        0 => "see profile".to_owned(),
        1..=4 => supported.join(", "),
        _ => format!("{}, ...", supported[..4].join(", ")),
    };
    [known(profile.as_ref().map(|it| &it.driver)), known(kind.as_ref()), cell(&capabilities)]
}

fn known(text: Option<&String>) -> String {
    cell(text.map_or("unknown", String::as_str))
}

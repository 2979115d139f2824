//! ROBOTS.md: a generated table of the fleet. Nothing parses it.

use super::{cell, table};
use crate::profile::Profile;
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
pub fn render(workspace: &Workspace, scene: &Scene) -> String {
    let rows = workspace.robots().iter().map(|robot| {
        let text = text::read(&robot.embodied_file()).ok().flatten().unwrap_or_default();
        let embodied = super::embodied::parse(&text).ok();
        let (kind, supported, profile) =
            embodied.map(|e| (e.kind, e.supported, e.profile)).unwrap_or_default();
        let capabilities = match supported.len() {
            0 => "see profile".to_owned(),
            1..=4 => supported.join(", "),
            _ => format!("{}, ...", supported[..4].join(", ")),
        };
        let folder = robot.path.strip_prefix(workspace.root()).unwrap_or(&robot.path).to_string_lossy();
        let view = scene.robots.get(&robot.id);
        let known = |text: Option<&String>| cell(text.map_or("unknown", String::as_str));
        vec![
            cell(&robot.id),
            known(profile.as_ref().map(|profile: &Profile| &profile.driver)),
            known(kind.as_ref()),
            cell(&capabilities),
            format!("`{}`", cell(if folder.is_empty() { "." } else { &folder })),
            "yes".to_owned(),
            "EMBODIED.md".to_owned(),
            known(view.map(|view| &view.connection.status)),
            known(view.map(|view| &view.navigation.status)),
        ]
    });
    format!("# Robot Registry\n\n{}", table(&COLUMNS, rows))
}

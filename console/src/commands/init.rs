use std::path::Path;

use phy_agent_core::Agent;
use phy_drivers::{BUILT_IN, so101};
use phy_sim::Scenario;
use phy_workspaces::files::embodied::NO_PROFILE;
use phy_workspaces::files::environment::Environment;
use phy_workspaces::files::queue::Queue;
use phy_workspaces::profile::LengthUnit;
use phy_workspaces::scene::Scene;
use phy_workspaces::text::{excerpt, json, shell_word, suggestion};
use phy_workspaces::{RobotFolder, Workspace, store};

use crate::exit::{Exit, Failure};
use crate::output;

pub(super) fn run(folder: &Path, scenario: Option<&str>) -> Result<Exit, Failure> {
    match scenario {
        Some(name) => write_scenario(folder, name),
        None => make_workspace(folder),
    }
}

fn write_scenario(folder: &Path, name: &str) -> Result<Exit, Failure> {
    let scenario = Scenario::load(&phy_workspaces::expand_home(name)).map_err(Failure::bad_input)?;
    offer_scenario(&folder.join(format!("{}.toml", scenario.file_stem())), scenario.text())
}

pub(super) fn write_for_arm(folder: &Path, file: &Path) -> Result<Exit, Failure> {
    let (text, warnings) = Scenario::first_for_arm(file).map_err(Failure::bad_input)?;
    warnings.iter().for_each(|warning| output::warn(&format!("warning: {warning}")));
    offer_scenario(&folder.join("first.toml"), &text)
}

fn offer_scenario(path: &Path, text: &str) -> Result<Exit, Failure> {
    write_new(path, text)?;
    output::say(&format!("wrote {}; play it with `phy-console --sim {}`", path.display(), shell_word(path)));
    Ok(Exit::Done)
}

fn write_new(path: &Path, content: &str) -> Result<(), Failure> {
    if path.exists() {
        return Err(Failure::failed(format!(
            "{}: this file exists already; choose another folder",
            path.display()
        )));
    }
    Ok(store::write_if_missing(path, content)?)
}

pub(super) fn write_robot(folder: &Path, driver: &str) -> Result<Exit, Failure> {
    let (name, _, template) =
        BUILT_IN.iter().find(|(name, ..)| name.eq_ignore_ascii_case(driver)).ok_or_else(|| {
            let advice = suggestion(driver, BUILT_IN.iter().map(|(name, ..)| *name));
            Failure::bad_input(format!("there is no robot file for `{}`; {advice}", excerpt(driver)))
        })?;
    let mut content = (*template).to_owned();
    let searches = [
        ("port", "/dev/ttyACM0", so101::likely_ports(), "plug the arm's USB cable in, and look under /dev"),
        ("calibration", "my_arm.json", so101::likely_calibrations(), "make one with `lerobot-calibrate`"),
    ];
    for (key, example, found, otherwise) in
        searches.iter().filter(|(_, example, ..)| template.contains(example))
    {
        found.iter().for_each(|path| output::say(&format!("a likely {key}: {}", path.display())));
        match found.first() {
            // A JSON string is a TOML string too.
            Some(first) => {
                content = content.replace(&json::inline(example), &json::inline(&first.to_string_lossy()))
            }
            None => output::say(&format!("no likely {key} was found; {otherwise}")),
        }
    }
    if *name == "so101" {
        output::say(&format!(
            "when `lerobot-calibrate` asks for the middle of the range, turn the wrist so that, {}",
            so101::WRIST_ZERO
        ));
    }
    let path = folder.join(format!("{name}.toml"));
    write_new(&path, &content)?;
    output::say(&format!(
        "wrote {}; edit it, and then run `phy-console check {}`",
        path.display(),
        shell_word(&path)
    ));
    Ok(Exit::Done)
}

/// Files that exist are left as they are.
fn make_workspace(folder: &Path) -> Result<Exit, Failure> {
    let workspace = Workspace::open(folder)
        .or_else(|_| Workspace::create(folder, &[RobotFolder::DEFAULT_ID.to_owned()]))?;
    let mut environment = Environment::parse("")?;
    environment.show(&Scene::default(), LengthUnit::Metres);
    store::write_if_missing(&workspace.environment_file(), &environment.render())?;
    for robot in workspace.robots() {
        store::write_if_missing(&robot.action_file(), &Queue::default().render())?;
        store::write_if_missing(&robot.embodied_file(), NO_PROFILE)?;
    }
    Agent::install_files(&workspace, true)?;
    let (folder, word) = (folder.display(), shell_word(folder));
    output::say(&format!(
        "made the workspace {folder}; serve it with `phy-console watchdog --driver simulation --workspace {word}`"
    ));
    Ok(Exit::Done)
}

//! `check`: reads files as the watchdog and the agent would, and moves nothing.

use std::path::{Path, PathBuf};

use phy_agent_core::{Mind, first_contradiction, first_unreachable, first_unverifiable};
use phy_gateway::schedule::{self, Schedule, heartbeat};
use phy_sim::{Scenario, Simulator};
use phy_watchdog::Driver;
use phy_watchdog::hardware::{RobotFile, Unusable};
use phy_workspaces::action::{Status, summary};
use phy_workspaces::files::environment::Environment;
use phy_workspaces::files::queue::Queue;
use phy_workspaces::files::{embodied, lessons, sessions};
use phy_workspaces::journal::Journal;
use phy_workspaces::runtime::{self, Catalog, Config, Contract, PerceptionConfig, SensorConfig};
use phy_workspaces::{Problem, Workspace, text};

use crate::exit::{Exit, Failure};
use crate::{Registry, output};

type Checker = fn(&str) -> Result<Found, Problem>;

/// What a file that can be read holds, and what in it is passed over although it may be meant.
struct Found {
    summary: String,
    warnings: Vec<Problem>,
}

impl From<String> for Found {
    fn from(summary: String) -> Self {
        Self { summary, warnings: Vec::new() }
    }
}

/// Each file's name, a text that gives it away under any other name, and its reader.
const KINDS: [(&str, &str, Checker); 12] = [
    ("ACTION", "\"action_type\"", queue),
    ("ENVIRONMENT", "phyagentos.environment.", environment),
    ("SESSIONS", "runtime_sessions_v1", session_list),
    ("LESSONS", "# lessons learned", lesson_list),
    ("TARGETS", "runtime_target_registry_v1", targets),
    ("SKILLRUNTIME", "runtime_skill_registry_v1", skills),
    ("LOG", "runtime_session_history_v1", |text| {
        Ok(format!("{} sessions", runtime::results::check_log(text)?).into())
    }),
    ("EMBODIED", "supported actions", profile),
    ("ROBOTS", "# robot registry", prose),
    ("HEARTBEAT", "# heartbeat", |text| heartbeat::check(text).map(Found::from)),
    ("TASK", "# active task", prose),
    ("SKILLS", "# agent skills", |text| if Catalog::lists_skills(text) { skills(text) } else { prose(text) }),
];

pub(super) fn run(path: &Path, registry: &Registry) -> Result<Exit, Failure> {
    let files = if path.is_dir() { files_in(path)? } else { vec![path.to_owned()] };
    let mut exit = Exit::Done;
    for file in &files {
        if is_robot_file(file) {
            let checked = check_robot(file, registry);
            exit = if exit == Exit::BadInput || checked == Exit::Done { exit } else { checked };
            continue;
        }
        // A scenario's problem may lie in a file that it names.
        let located = |problem: Problem| if problem.path.is_some() { problem } else { problem.in_file(file) };
        match check_file(file) {
            Ok(Found { summary, warnings }) => {
                warnings
                    .into_iter()
                    .for_each(|warning| output::warn(&format!("warning: {}", located(warning))));
                output::say(&format!("{}: ok, {summary}", file.display()));
            }
            Err(problem) => {
                output::warn(&format!("error: {}", located(problem)));
                exit = Exit::BadInput;
            }
        }
    }
    Ok(exit)
}

pub(super) fn try_model(model: &str, settings: Option<&Path>) -> Result<Exit, Failure> {
    let findings = Mind::try_out(model, settings).map_err(Failure::bad_input)?;
    for finding in &findings {
        match finding {
            Ok(found) => output::say(&format!("{model}: ok, {found}")),
            Err(why) => output::warn(&format!("error: {why}")),
        }
    }
    Ok(if findings.iter().all(Result::is_ok) { Exit::Done } else { Exit::Failed })
}

fn is_robot_file(path: &Path) -> bool {
    !path.extension().is_some_and(|kind| {
        ["md", "json", "sqlite", "yaml", "yml"].iter().any(|other| kind.eq_ignore_ascii_case(other))
    }) && RobotFile::is_one(path)
}

fn check_robot(path: &Path, registry: &Registry) -> Exit {
    let opened = RobotFile::load(path)
        .map_err(Unusable::File)
        .and_then(|file| Ok((registry.open_robot(&file)?, file)));
    let (findings, failure) = match opened {
        Ok((mut driver, file)) => {
            let link = Ok(format!("the robot {} answers, and is as its file says", file.id()));
            ([link].into_iter().chain(phy_drivers::check(&file, driver.as_mut())).collect(), Exit::Failed)
        }
        Err(Unusable::Robot(problems)) => (problems.into_iter().map(Err).collect(), Exit::Failed),
        Err(other) => (vec![Err(Problem::new(Failure::from(other).message))], Exit::BadInput),
    };
    for finding in &findings {
        match finding {
            Ok(found) => output::say(&format!("{}: ok, {found}", path.display())),
            Err(problem) => output::warn(&format!("error: {problem}")),
        }
    }
    if findings.iter().all(Result::is_ok) { Exit::Done } else { failure }
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let workspace = Workspace::open(folder);
    let folders = workspace.as_ref().map_or_else(|_| vec![folder.to_owned()], Workspace::folders);
    let mut files: Vec<PathBuf> =
        folders.iter().flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path()).collect();
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_scenario = name == "scenario.toml" || (workspace.is_err() && name.ends_with(".toml"));
        is_scenario
            || name == "journal.sqlite"
            || name == schedule::FILE_NAME
            || KINDS.iter().any(|(stem, ..)| name == format!("{stem}.md"))
    });
    let configs = workspace.iter().flat_map(|workspace| {
        ["contracts", "sensors", "perception"]
            .map(|kind| workspace.shared().join("configs/runtime").join(kind))
    });
    let configs = configs.flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path());
    files.extend(configs.filter(|file| file.extension().is_some_and(|kind| kind == "yaml")));
    files.sort();
    match workspace {
        Err(problem) if files.is_empty() => Err(Failure::bad_input(problem)),
        _ => Ok(files),
    }
}

fn check_file(path: &Path) -> Result<Found, Problem> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if extension == "md" {
        return check_markdown(path);
    }
    if let Some(summary) = check_data(path, &extension)? {
        return Ok(summary.into());
    }
    let scenario = Scenario::load(path)?;
    require_reachable(&scenario)?;
    Ok(Found { summary: describe(&scenario), warnings: scenario.warnings().to_vec() })
}

/// `None` for what can only be a scenario.
fn check_data(path: &Path, extension: &str) -> Result<Option<String>, Problem> {
    if extension == "sqlite" {
        let journal = Journal::open_to_read(path)?.ok_or_else(|| Problem::new("this is not a journal"))?;
        journal.require_sound_rows()?;
        return Ok(Some(format!("{} actions, {} tasks", journal.action_count()?, journal.tasks()?.len())));
    }
    if path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(Mind::SETTINGS_FILE))
        && Scenario::load(path).is_err()
    {
        return Mind::check_settings(path).map(|()| Some("settings for models".to_owned()));
    }
    if path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(phy_gateway::Settings::FILE_NAME))
        && Scenario::load(path).is_err()
    {
        return phy_gateway::Settings::load(Some(path)).map(|settings| Some(settings.describe()));
    }
    if path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(schedule::FILE_NAME)) && path.exists() {
        let jobs = Schedule::at(path).describe(schedule::now())?;
        return Ok(Some(
            jobs.iter().take(5).fold(format!("{} jobs", jobs.len()), |text, job| format!("{text}; {job}")),
        ));
    }
    if ["yaml", "yml"].contains(&extension) {
        return config(&text::read(path)?.ok_or_else(|| Problem::new("there is no such file"))?).map(Some);
    }
    Ok(None)
}

fn check_markdown(path: &Path) -> Result<Found, Problem> {
    let text = text::read(path)?.ok_or_else(|| Problem::new("there is no such file"))?;
    let (stem, lower) = (path.file_stem().unwrap_or_default().to_string_lossy(), text.to_lowercase());
    let kind = KINDS
        .iter()
        .find(|(name, ..)| stem.eq_ignore_ascii_case(name))
        .or_else(|| KINDS.iter().find(|(_, sign, _)| lower.contains(sign)));
    let unknown = || {
        Problem::new("this is not a workspace file")
            .remedy(text::suggestion(&stem, KINDS.map(|(name, ..)| name)))
    };
    kind.ok_or_else(unknown)?.2(&text)
}

pub(super) fn require_reachable(scenario: &Scenario) -> Result<(), Problem> {
    let simulator = Simulator::new(scenario, scenario.seed());
    let (goals, scene) = (scenario.goals(), simulator.all_knowing_scene());
    let refuse = |(goal, why): (usize, String), what: &str, remedy: &str| {
        let problem = Problem::new(format!("the goal `{}` {what}: {why}", goals[goal].id));
        Err(problem.at_line(scenario.goal_line(goal)).remedy(remedy))
    };
    if let Some(goal) = first_contradiction(goals, &scene) {
        return refuse(goal, "contradicts another", "remove one of the two, or give it a later `stage`");
    }
    if let Some(goal) = first_unreachable(goals, &simulator.profiles(), &scene) {
        return refuse(goal, "is unreachable", "move the object, the furniture or a robot");
    }
    first_unverifiable(goals, &scene).map_or(Ok(()), |goal| {
        let remedy = "give a tolerance above the probe's accuracy, and `indicator = true` or a buffer with `reference = true`";
        refuse(goal, "cannot be verified", remedy)
    })
}

fn describe(scenario: &Scenario) -> String {
    let goals: Vec<String> = scenario.goals().iter().map(ToString::to_string).collect();
    format!(
        "scenario {}; robots: {}; goals: {}",
        scenario.name(),
        scenario.robot_ids().join(", "),
        goals.join(", ")
    )
}

fn queue(text: &str) -> Result<Found, Problem> {
    let queue = Queue::parse(text)?;
    let pending = queue.entries.iter().filter(|entry| entry.status == Some(Status::Pending));
    let pending: Vec<String> = pending
        .map(|entry| text::excerpt(&summary(&entry.action.action_type, &entry.action.parameters)))
        .collect();
    let first: String = pending.iter().take(5).map(|action| format!("; {action}")).collect();
    let summary = format!("{} actions, {} pending{first}", queue.entries.len(), pending.len());
    Ok(Found { summary, warnings: queue.skipped().collect() })
}

fn session_list(text: &str) -> Result<Found, Problem> {
    let (entries, warnings) = sessions::check(text)?;
    let pending = sessions::Schedule::of(&entries).pending();
    let shown =
        pending.iter().take(5).map(|entry| text::excerpt(&format!("{}: {}", entry.id, entry.description)));
    let first: String = shown.map(|session| format!("; {session}")).collect();
    Ok(Found { summary: format!("{} sessions, {} pending{first}", entries.len(), pending.len()), warnings })
}

fn lesson_list(text: &str) -> Result<Found, Problem> {
    Ok(Found {
        summary: format!("{} lessons", lessons::summaries(text)?.len()),
        warnings: lessons::warnings(text)?,
    })
}

fn targets(text: &str) -> Result<Found, Problem> {
    let runtime::Listed { entries, warnings } = runtime::parse_targets(text)?;
    Ok(Found { summary: listed("targets", entries.iter().map(|target| &target.id)), warnings })
}

fn environment(text: &str) -> Result<Found, Problem> {
    let environment = Environment::parse(text)?;
    let (scene, objects) = (environment.scene(), environment.listed_objects()?);
    let summary = format!(
        "{} nodes, {} relations, {} robots, {} objects",
        scene.nodes.len(),
        scene.edges.len() + scene.states.len(),
        scene.robots.len(),
        objects.len()
    );
    Ok(Found { summary, warnings: environment.warnings() })
}

fn profile(text: &str) -> Result<Found, Problem> {
    let embodied = embodied::parse(text)?;
    Ok(format!(
        "{}; {} actions in its table",
        embodied.kind.as_deref().unwrap_or("a profile"),
        embodied.supported.len()
    )
    .into())
}

fn listed<'a>(what: &str, ids: impl ExactSizeIterator<Item = &'a String>) -> String {
    let count = ids.len();
    format!("{count} {what}: {}", ids.take(10).map(String::as_str).collect::<Vec<_>>().join(", "))
}

fn skills(text: &str) -> Result<Found, Problem> {
    let runtime::Listed { entries, warnings } = runtime::parse_skills(text)?;
    Ok(Found { summary: listed("skills", entries.iter().map(|skill| &skill.id)), warnings })
}

fn config(text: &str) -> Result<String, Problem> {
    if text.contains(SensorConfig::VERSION) || text.lines().any(|line| line.starts_with("sensors:")) {
        return Ok(listed("sensors", SensorConfig::parse(text)?.sensors.iter().map(|sensor| &sensor.id)));
    }
    if text.contains(PerceptionConfig::VERSION) || text.lines().any(|line| line.starts_with("pipelines:")) {
        return Ok(listed(
            "pipelines",
            PerceptionConfig::parse(text)?.pipelines.iter().map(|pipeline| &pipeline.id),
        ));
    }
    let contract = Contract::parse(text)?;
    let line = text::line_at(text, text.find("action_contract").unwrap_or(0));
    let space = contract.action_space().map_err(|why| Problem::new(why).at_line(line))?;
    let takes =
        space.map_or("commands".to_owned(), |space| format!("chunks {} wide", space.components.len()));
    Ok(format!("the contract of {}, which takes {takes}", contract.target_id))
}

fn prose(text: &str) -> Result<Found, Problem> {
    Ok(format!("{} lines of prose", text.lines().count()).into())
}

//! Scenarios: a world, its goals and its faults. A scenario never states steps.

mod describing;
mod desktop;
mod drawing;
mod faults;
mod files;
mod first;
mod format;
mod goals;
mod kind;
mod layout;
mod mesh_paths;
mod objects;
mod parts;
mod perception;
mod pieces;
mod robots;
mod spec;

use std::path::Path;

use phy_perception::depth::MAX_TAGS;
use phy_workspaces::control::Speed;
use phy_workspaces::geometry::{Bounds, Point, Pose};
use phy_workspaces::goal::Goal;
use phy_workspaces::profile::Profile;
use phy_workspaces::text::{self, excerpt, is_plain_id, suggestion};
use phy_workspaces::{Problem, Workspace};

pub use self::drawing::Faults;
pub(crate) use self::faults::{Fault, Mishap};
pub(crate) use self::kind::{Kind, TIP_LENGTH_M};
pub use self::perception::Perception;
pub(crate) use self::pieces::MeshShape;
pub(crate) use self::spec::ObjectSpec;
use crate::robot::Model;
use phy_workspaces::text::toml::{Source, Table};

const BUILT_IN: [(&str, &str); 9] = [
    ("ph_rainbow", include_str!("../../../scenarios/ph_rainbow.toml")),
    ("tabletop", include_str!("../../../scenarios/tabletop.toml")),
    ("fetch_water", include_str!("../../../scenarios/fetch_water.toml")),
    ("shelf_inspection", include_str!("../../../scenarios/shelf_inspection.toml")),
    ("restock", include_str!("../../../scenarios/restock.toml")),
    ("line_changeover", include_str!("../../../scenarios/line_changeover.toml")),
    ("so101_desk", include_str!("../../../scenarios/so101_desk.toml")),
    ("kitchen", include_str!("../../../scenarios/kitchen.toml")),
    ("pouring", include_str!("../../../scenarios/pouring.toml")),
];
const MAX_ROBOTS: usize = 64;
const MAX_ENTRIES: usize = 5000;

/// A scenario that has been read and found sound.
#[derive(Clone, Debug)]
pub struct Scenario {
    name: String,
    instruction: String,
    seed: u64,
    speed: Speed,
    text: String,
    goals: Vec<Goal>,
    goal_lines: Vec<usize>,
    warnings: Vec<Problem>,
    origin: Origin,
    /// Its objects come from ENVIRONMENT.md, so edits there outrank a snapshot.
    pub(crate) follows_environment: bool,
    pub(crate) perception: Perception,
    pub(crate) room: Bounds,
    pub(crate) robots: Vec<RobotSpec>,
    pub(crate) objects: Vec<ObjectSpec>,
    pub(crate) faults: Vec<Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Origin {
    /// Its text is that of a built-in scenario of this release.
    BuiltIn,
    /// Another text, where a built-in scenario's file is. It may be of another release.
    BuiltInPath,
    Own,
}

#[derive(Clone, Debug)]
pub(crate) struct RobotSpec {
    pub model: Model,
    pub pose: Pose,
    pub profile: Profile,
}

impl RobotSpec {
    /// Where its camera is at the start.
    pub fn eye(&self) -> Point {
        let [ahead, left] = self.model.camera_offset_m;
        self.pose.to_map(Point::new(ahead, left, self.model.camera.height_m))
    }
}

impl Scenario {
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, _)| *name)
    }

    /// Reads a file, or a built-in scenario by its name or as `scenarios/NAME.toml`.
    pub fn load(path: &Path) -> Result<Self, Problem> {
        let is_built_in = |name: &str| {
            path == Path::new(name)
                || path.strip_prefix(".").unwrap_or(path) == Path::new(&format!("scenarios/{name}.toml"))
        };
        let built_in = BUILT_IN.iter().find(|(name, _)| is_built_in(name)).filter(|_| !path.is_file());
        let text = match built_in {
            Some((_, text)) => (*text).to_owned(),
            None => text::read(path)?.ok_or_else(|| {
                let stem = path.file_stem().unwrap_or_default().to_string_lossy();
                let problem = Problem::new("there is no such file or built-in scenario").in_file(path);
                problem.remedy(suggestion(&stem, Self::built_in_names()))
            })?,
        };
        if phy_motion::description::is_path(&path.to_string_lossy()) {
            let problem = Problem::new("a robot's description is not a scenario").in_file(path);
            return Err(problem.remedy("name it as the `model` of a robot in one"));
        }
        let folder = path.parent().unwrap_or(path);
        // A problem that has a path by now is that of a file which it names.
        let located = |problem: Problem| Problem { path: problem.path.or(Some(path.to_owned())), ..problem };
        let origin = match () {
            () if BUILT_IN.iter().any(|(_, shipped)| *shipped == text) => Origin::BuiltIn,
            () if Self::built_in_names().any(|name| path.ends_with(format!("scenarios/{name}.toml"))) => {
                Origin::BuiltInPath
            }
            () => Origin::Own,
        };
        let text = files::included(text, folder).map_err(located)?;
        let beside =
            |problem: Problem| Problem { path: problem.path.map(|named| folder.join(named)), ..problem };
        let scenario = Self::parse(&text).map_err(beside).map_err(located)?;
        Ok(Self { warnings: scenario.warnings.into_iter().map(beside).collect(), origin, ..scenario })
    }

    pub fn parse(text: &str) -> Result<Self, Problem> {
        let data = text::unfenced(text, "toml")?;
        let source = Source::parse(&data)?;
        let file: format::File = source.read(&[])?;
        let top = source.top();
        let counts = [
            ("robots", file.robots.len(), 1..=MAX_ROBOTS),
            ("objects", file.objects.len(), 0..=MAX_ENTRIES),
            ("goals", file.goals.len(), 1..=MAX_ENTRIES),
            ("faults", file.faults.len(), 0..=MAX_ENTRIES),
        ];
        if let Some((key, count, range)) = counts.into_iter().find(|(_, count, range)| !range.contains(count))
        {
            let remedy = format!("a scenario has from {} to {} [[{key}]]", range.start(), range.end());
            return Err(top.problem(key, format!("there are {count} {key}")).remedy(remedy));
        }
        if !(1..=64).contains(&file.name.trim().chars().count()) {
            return Err(top.problem("name", "the name must have from 1 to 64 characters"));
        }
        let robot_ids =
            file.robots.iter().enumerate().map(|(index, robot)| (top.entry("robots", index), &robot.id));
        let object_ids =
            file.objects.iter().enumerate().map(|(index, object)| (top.entry("objects", index), &object.id));
        require_unique_ids(robot_ids.chain(object_ids))?;
        require_unique_ids(
            file.goals.iter().enumerate().map(|(index, goal)| (top.entry("goals", index), &goal.id)),
        )?;

        let size = file.room.as_ref().map_or([10.0, 10.0], |room| room.size);
        let [x, y] = size.map(|side| top.inner("room").within("size", side, 1.0..=100.0));
        let corner = Point::new(x? / 2.0, y? / 2.0, 0.0);
        let room = Bounds { min: corner.scaled(-1.0).rounded(6), max: corner.with_z(2.5) };
        let scatter_m =
            top.within("scatter_m", file.scatter_m.unwrap_or(layout::USUAL_SCATTER_M), 0.0..=50.0)?;
        let objects = objects::place_all(top, &file, room, scatter_m)?;
        if let Some(cause) = imperceivable(&objects, file.perception) {
            return Err(top.problem("perception", cause).remedy("use \"ideal\", or fewer things"));
        }
        let mut warnings = Vec::new();
        let robots = robots::place_all(top, &file.robots, &file.files, &objects, room, &mut warnings)?;
        Ok(Self {
            speed: Speed::Times(top.within("speed", file.speed.unwrap_or(1.0), 0.01..=1000.0)?),
            goals: goals::goals(top, &file.goals, &objects, &robots)?,
            goal_lines: (0..file.goals.len()).map(|index| top.entry("goals", index).line("kind")).collect(),
            faults: faults::read_all(top, &file.faults, &objects)?,
            name: file.name.trim().to_owned(),
            instruction: file.instruction,
            seed: file.seed,
            text: text.to_owned(),
            warnings,
            origin: Origin::Own,
            follows_environment: false,
            perception: file.perception,
            room,
            robots,
            objects,
        })
    }

    /// The scenario that a workspace has stored, if that is this one as it was before its robots' meshes were read, or
    /// an earlier copy of this built-in one. `is_users_own` is what the workspace knows of its copy.
    pub fn or_stored(self, stored: &Path, is_users_own: bool) -> Result<Self, Problem> {
        match text::read(stored).ok().flatten().filter(|older| *older != self.text) {
            Some(older) if files::adds_only_meshes(&self.text, &older) => Self::load(stored),
            Some(_) if self.origin == Origin::BuiltIn && !is_users_own => {
                Ok(Self::load(stored).ok().filter(|older| older.name == self.name).unwrap_or(self))
            }
            _ => Ok(self),
        }
    }

    /// It is no built-in scenario, of this release or of another.
    pub fn is_users_own(&self) -> bool {
        self.origin == Origin::Own
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name as it can stand in a path.
    pub fn file_stem(&self) -> String {
        self.name.replace(|c: char| !c.is_alphanumeric(), "_")
    }

    pub fn instruction(&self) -> &str {
        &self.instruction
    }

    pub fn goals(&self) -> &[Goal] {
        &self.goals
    }

    /// What is amiss but does not keep it from running, such as a missing mesh.
    pub fn warnings(&self) -> &[Problem] {
        &self.warnings
    }

    pub fn goal_line(&self, goal: usize) -> usize {
        self.goal_lines.get(goal).copied().unwrap_or(1)
    }

    pub fn perception(&self) -> Perception {
        self.perception
    }

    /// Whether a new run may have this in place of its own.
    pub fn require_perceivable(&self, perception: Perception) -> Result<(), Problem> {
        let refusal = |cause: String| Problem::new(cause).remedy("use `--perception ideal`, or fewer things");
        imperceivable(&self.objects, perception).map(refusal).map_or(Ok(()), Err)
    }

    #[must_use]
    pub fn with_perception(self, perception: Perception) -> Self {
        Self { perception, ..self }
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The dashboard's starting speed.
    pub fn speed(&self) -> Speed {
        self.speed
    }

    /// The file as it was written, with a copy of each description and mesh that it names.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Equal for scenarios that were written alike.
    pub fn digest(&self) -> String {
        text::digest(self.text.as_bytes())
    }

    pub fn robot_ids(&self) -> Vec<String> {
        self.robots.iter().map(|robot| robot.profile.id.clone()).collect()
    }
}

/// Why these objects cannot be perceived in this way.
fn imperceivable(objects: &[ObjectSpec], perception: Perception) -> Option<String> {
    (perception == Perception::Pixels && objects.iter().filter(|it| it.kind.is_loose()).count() > MAX_TAGS)
        .then(|| format!("cameras tell no more than {MAX_TAGS} loose things apart"))
}

fn require_plain_id(table: Table<'_>, id: &str) -> Result<(), Problem> {
    if is_plain_id(id) && !Workspace::RESERVED_IDS.contains(&id.to_lowercase().as_str()) {
        return Ok(());
    }
    let remedy = format!(
        "use up to 64 letters, digits, `_`, `-` or `.`, and none of {}",
        Workspace::RESERVED_IDS.join(", ")
    );
    Err(table.problem("id", format!("`{}` cannot be used as the id", excerpt(id))).remedy(remedy))
}

/// Case does not count, since robots' ids name folders.
fn require_unique_ids<'a>(entries: impl Iterator<Item = (Table<'a>, &'a String)>) -> Result<(), Problem> {
    let mut seen = std::collections::HashMap::new();
    for (table, id) in entries {
        require_plain_id(table, id)?;
        if let Some(other) = seen.insert(id.to_lowercase(), table) {
            let (first, second) =
                (other.line("id").min(table.line("id")), other.line("id").max(table.line("id")));
            let cause = format!("duplicate id `{id}`; its first use is at line {first}");
            return Err(Problem::new(cause).at_line(second).remedy("give each its own id"));
        }
    }
    Ok(())
}

/// The index of the entry that a key refers to.
fn resolve<'a>(
    table: Table<'_>,
    key: &str,
    id: &str,
    ids: impl Iterator<Item = &'a str> + Clone,
) -> Result<usize, Problem> {
    ids.clone().position(|known| known == id).ok_or_else(|| {
        table.problem(key, format!("unknown ref `{}` in `{key}`", excerpt(id))).remedy(suggestion(id, ids))
    })
}

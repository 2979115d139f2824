//! A robot file: the keys that all drivers share, and the way to a driver's own.

use std::path::{Path, PathBuf};

use phy_workspaces::Problem;
use phy_workspaces::profile::Limits;
use phy_workspaces::text::toml::{Source, Table};
use phy_workspaces::text::{self, is_plain_id};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::camera::{self, Camera};
use super::{Unusable, limits};
use crate::Driver;

const SHARED_KEYS: [&str; 6] = ["format", "id", "driver", "limits", "camera", "cameras"];
const MAX_CAMERAS: usize = 8;
const MAX_BYTES: usize = 1 << 20;

pub struct RobotFile {
    path: PathBuf,
    text: String,
    shared: Shared,
    cameras: Vec<Camera>,
}

#[derive(Deserialize)]
struct Shared {
    id: String,
    driver: String,
    #[serde(default)]
    limits: limits::Written,
    camera: Option<camera::Written>,
    #[serde(default)]
    cameras: Vec<camera::Written>,
}

impl Shared {
    fn open_cameras(&self, top: Table<'_>, folder: &Path) -> Result<Vec<Camera>, Problem> {
        let listed = self.cameras.iter().enumerate().map(|(index, it)| (it, top.entry("cameras", index)));
        let mut cameras: Vec<Camera> = Vec::new();
        for (written, table) in self.camera.iter().map(|it| (it, top.inner("camera"))).chain(listed) {
            if cameras.iter().any(|known| known.name() == written.name) {
                let cause = format!("two cameras are called `{}`", written.name);
                return Err(table.problem("name", cause).remedy("give each its own `name`"));
            }
            if cameras.len() == MAX_CAMERAS {
                return Err(table.problem("name", format!("a robot has up to {MAX_CAMERAS} cameras")));
            }
            cameras.push(written.camera(table, folder.to_owned())?);
        }
        Ok(cameras)
    }
}

impl RobotFile {
    pub fn load(path: &Path) -> Result<Self, Problem> {
        let missing = || {
            Problem::new("there is no such file").remedy("`phy-console init DIR --robot so101` writes one")
        };
        let text = text::read(path)?.ok_or_else(|| missing().in_file(path))?;
        Self::parse(path, &text).map_err(|problem| problem.in_file(path))
    }

    /// Whether a TOML file is meant as a robot file, sound or not.
    pub fn is_one(path: &Path) -> bool {
        let text = text::read(path).ok().flatten().unwrap_or_default().to_lowercase();
        let mut keys = text.lines().filter_map(|line| Some(line.split_once('=')?.0.trim()));
        keys.any(|key| ["driver", "port", "calibration"].contains(&key))
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self, Problem> {
        if text.len() > MAX_BYTES {
            return Err(Problem::new(format!(
                "a robot file may have {MAX_BYTES} bytes, and this has {}",
                text.len()
            )));
        }
        let text = text::unfenced(text, "toml")?;
        let source = Source::parse(&text)?;
        let mut shared: Shared = source.read(&[])?;
        shared.driver = shared.driver.trim().to_lowercase();
        if !is_plain_id(&shared.id) || ["shared", "logs", "evidence"].contains(&shared.id.as_str()) {
            let problem =
                source.top().problem("id", format!("`{}` cannot be a robot's id", text::excerpt(&shared.id)));
            return Err(problem.remedy(
                "use up to 64 letters, digits, `_`, `-` and `.`, but not `shared`, `logs` or `evidence`",
            ));
        }
        let cameras = shared.open_cameras(source.top(), &path.parent().unwrap_or("".as_ref()).join("."))?;
        Ok(Self { path: path.to_owned(), text, shared, cameras })
    }

    pub fn id(&self) -> &str {
        &self.shared.id
    }

    pub fn driver(&self) -> &str {
        &self.shared.driver
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Equal for equal texts.
    pub fn digest(&self) -> String {
        text::digest(self.text.as_bytes())
    }

    /// A path as the file means it: relative to the file, or to the home folder after `~`.
    pub fn resolve(&self, written: &Path) -> PathBuf {
        self.path.parent().unwrap_or("".as_ref()).join(phy_workspaces::expand_home(written))
    }

    /// The driver's own keys. With `deny_unknown_fields`, a misspelt one is an error that suggests the nearest.
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        Source::parse(&self.text)?.read(&SHARED_KEYS).map_err(|problem| problem.in_file(&self.path))
    }

    /// The driver's cautious defaults, with what `[limits]` says in their place. A limit that has no default is
    /// refused, since nothing would measure it.
    pub fn limits(&self, defaults: Limits) -> Result<Limits, Problem> {
        self.checked(|top| self.shared.limits.apply(top.inner("limits"), defaults))
    }

    /// A problem on the line of a top-level key.
    pub fn problem(&self, key: &str, cause: impl Into<String>) -> Problem {
        let line = Source::parse(&self.text).map_or(1, |source| source.top().line(key));
        Problem::new(cause).in_file(&self.path).at_line(line)
    }

    /// Runs a driver's own checks on the top table, whose problems name their lines.
    pub fn checked<T>(&self, check: impl FnOnce(Table<'_>) -> Result<T, Problem>) -> Result<T, Problem> {
        check(Source::parse(&self.text)?.top()).map_err(|problem| problem.in_file(&self.path))
    }

    /// None is opened before a frame is asked of it.
    pub fn cameras(&self) -> &[Camera] {
        &self.cameras
    }

    /// A problem on the line where the cameras begin.
    pub fn camera_problem(&self, cause: impl Into<String>) -> Problem {
        self.problem(if self.shared.camera.is_some() { "camera" } else { "cameras" }, cause)
    }

    /// Opens the robot with its driver, and adds the cameras that the file names.
    pub fn open(
        &self,
        open: impl FnOnce(&Self) -> Result<Box<dyn Driver>, Unusable>,
    ) -> Result<Box<dyn Driver>, Unusable> {
        let driver = open(self)?;
        if !matches!(&driver.profiles()[..], [only] if only.id == self.id()) {
            return Err(self
                .problem("driver", format!("this driver must serve just the robot `{}`", self.id()))
                .into());
        }
        Ok(if self.cameras.is_empty() {
            driver
        } else {
            Box::new(camera::WithCamera::new(driver, self.cameras.clone()))
        })
    }
}

/// The refs that a file has declared so far.
pub struct Refs(Vec<String>);

impl Refs {
    pub const MOST: usize = 1000;

    pub fn of(file: &RobotFile) -> Self {
        Self(vec![file.id().to_owned()])
    }

    pub fn add(&mut self, table: Table<'_>, id: &str) -> Result<(), Problem> {
        let (cause, remedy) = match id {
            _ if !is_plain_id(id) => {
                ("cannot be a ref", "use up to 64 letters, digits, `_`, `-` and `.`".to_owned())
            }
            _ if self.0.iter().any(|known| known == id) => {
                ("is used twice as a ref", "rename one of them".to_owned())
            }
            _ if self.0.len() > Self::MOST => ("is one ref too many", format!("keep to {}", Self::MOST)),
            _ => {
                self.0.push(id.to_owned());
                return Ok(());
            }
        };
        Err(table.problem("id", format!("`{}` {cause}", text::excerpt(id))).remedy(remedy))
    }
}

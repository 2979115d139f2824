//! Recordings: for one action, each step's observation and action with their times.

use std::collections::BTreeMap;
use std::path::PathBuf;

use phy_model::chunk::ActionSpace;
use phy_model::profile::Profile;
use phy_model::stream::USUAL_HZ;
use serde::{Deserialize, Serialize};

use crate::text::fresh_id;
use crate::{Problem, Workspace};

const FORMAT: u32 = 1;
pub const HEADING_FILE: &str = "recording.json";
/// A `StepLine` to each line.
pub const STEPS_FILE: &str = "steps.jsonl";
/// JPEG and PNG files, one after the other.
pub const PICTURES_FILE: &str = "pictures.bin";
/// It is empty, so that a full disk has room for it, and says that steps were lost.
pub const INCOMPLETE_FILE: &str = "incomplete";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Heading {
    pub format: u32,
    pub robot: String,
    pub driver: String,
    /// The action's id in the journal.
    pub action: String,
    pub instruction: Option<String>,
    pub control_hz: f64,
    /// Of the numbers of `joint_state`, and of each step's action.
    pub joints: Vec<String>,
    /// What the steps' rows are. A planned motion has none.
    pub rows: Option<Rows>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rows {
    pub representation: String,
    pub names: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepLine {
    /// On the robot's clock.
    pub seconds: f64,
    pub unix_s: f64,
    pub observation: BTreeMap<String, Vec<f64>>,
    /// Each camera's offset and length in the file of pictures.
    pub pictures: BTreeMap<String, [u64; 2]>,
    /// Where the joints were told to go.
    pub action: Vec<f64>,
    /// As the policy gave it, or in an intervention the operator.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub row: Option<Vec<f64>>,
    pub is_intervention: bool,
}

impl Heading {
    pub fn new(
        profile: &Profile,
        action: &str,
        instruction: Option<String>,
        joints: &ActionSpace,
        stream: Option<&ActionSpace>,
    ) -> Self {
        let names = |space: &ActionSpace| space.components.iter().map(|it| it.name.clone()).collect();
        Self {
            format: FORMAT,
            robot: profile.id.clone(),
            driver: profile.driver.clone(),
            action: action.to_owned(),
            instruction,
            control_hz: stream.map_or(USUAL_HZ, |space| space.control_hz),
            joints: names(joints),
            rows: stream
                .map(|space| Rows { representation: space.representation.clone(), names: names(space) }),
        }
    }

    /// An action's id may be any text, so it names no folder.
    pub fn folder_name(&self) -> String {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        format!("{}-{}", now.as_millis(), fresh_id())
    }
}

impl Workspace {
    pub fn recordings_folder(&self) -> PathBuf {
        self.shared().join("recordings")
    }

    /// Each one's folder with its heading, or with why that cannot be read. The oldest is first.
    pub fn recordings(&self) -> Vec<(PathBuf, Result<Heading, Problem>)> {
        let entries = std::fs::read_dir(self.recordings_folder()).into_iter().flatten().flatten();
        let mut folders =
            Vec::from_iter(entries.map(|it| it.path()).filter(|it| it.join(HEADING_FILE).exists()));
        folders.sort();
        let read = |folder: &PathBuf| {
            let path = folder.join(HEADING_FILE);
            let placed = |cause: String| Problem::new(cause).in_file(&path);
            let heading: Heading = serde_json::from_str(&crate::text::read(&path)?.unwrap_or_default())
                .map_err(|error| placed(error.to_string()))?;
            match heading.format {
                FORMAT => Ok(heading),
                other => Err(placed(format!("its format is {other}, and this release reads {FORMAT}"))),
            }
        };
        folders.into_iter().map(|folder| (folder.clone(), read(&folder))).collect()
    }
}

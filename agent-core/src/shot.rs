//! The stored picture that best shows an object or a robot.

use base64::prelude::{BASE64_STANDARD, Engine};
use phy_workspaces::action::Record;
use phy_workspaces::evidence::Phase;
use phy_workspaces::journal::Journal;
use phy_workspaces::scene::Scene;
use phy_workspaces::{PictureFile, Problem, Workspace};

/// How far back a picture is looked for.
const RECENT_ACTIONS: u64 = 500;

pub(crate) struct Shot {
    pub name: String,
    pub caption: String,
    pub png: Vec<u8>,
}

impl Shot {
    /// The camera turns to what an action names, so the last such action has the best picture, or else one of its support.
    pub fn latest(
        workspace: &Workspace,
        journal: &Journal,
        scene: &Scene,
        id: &str,
    ) -> Result<Option<Self>, Problem> {
        let recent = journal.actions_after(journal.action_count()?.saturating_sub(RECENT_ACTIONS))?;
        let names = |record: &Record, id: &str| {
            record.robot == id || record.action.parameters.values().any(|value| value == id)
        };
        let wanted = [Some(id), scene.support(id).map(|support| support.id.as_str())];
        for (record, shown) in wanted.into_iter().flatten().flat_map(|id| {
            recent.iter().rev().filter(move |record| names(record, id)).map(move |record| (record, id))
        }) {
            let evidence = journal.evidence(&record.robot, &record.action.id, Phase::After)?;
            if let Some(file) =
                evidence.and_then(|evidence| PictureFile::named(workspace, &evidence.picture?))
                && let Some(png) = file.png()
            {
                let later = recent.iter().filter(|other| other.ended_tick > record.ended_tick).count();
                let caption = format!(
                    "{shown}, from the camera of {} after {}; {later} actions have ended since",
                    record.robot, record.action.action_type
                );
                return Ok(Some(Self { name: file.name(), caption, png }));
            }
        }
        Ok(None)
    }

    pub fn base64(&self) -> String {
        BASE64_STANDARD.encode(&self.png)
    }
}

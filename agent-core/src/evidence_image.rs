//! The stored picture that best shows an object or a robot.

use base64::prelude::{BASE64_STANDARD, Engine};
use phy_workspaces::action::Record;
use phy_workspaces::evidence::Phase;
use phy_workspaces::journal::Journal;
use phy_workspaces::scene::Scene;
use phy_workspaces::{PictureFile, Problem, Workspace};

/// How far back a picture is looked for.
const RECENT_ACTIONS: u64 = 500;

pub struct EvidenceImage {
    pub name: String,
    pub caption: String,
    pub png: Vec<u8>,
}

impl EvidenceImage {
    /// The camera turns to what an action names, so the last such action has the best picture, or else one of its support.
    /// If the camera failed at that action there is none, since an older picture may show what is no longer so.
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
            let Some(evidence) =
                evidence.filter(|it| it.picture.is_some() || record.action.action_type != "wait")
            else {
                continue;
            };
            let file = evidence.picture.and_then(|stored| PictureFile::named(workspace, &stored));
            return Ok(file.and_then(|file| {
                let later = recent.iter().filter(|other| other.ended_tick > record.ended_tick).count();
                let caption = format!(
                    "{shown}, from the camera of {} after {}; {later} actions have ended since",
                    record.robot, record.action.action_type
                );
                Some(Self { name: file.name(), caption, png: file.png()? })
            }));
        }
        Ok(None)
    }

    pub fn base64(&self) -> String {
        BASE64_STANDARD.encode(&self.png)
    }
}

#[cfg(test)]
mod tests {
    use phy_workspaces::action::Action;
    use phy_workspaces::evidence::Evidence;

    use super::*;

    #[test]
    fn an_older_picture_does_not_stand_in_for_one_that_failed() {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::create(folder.path(), &["arm".to_owned()]).unwrap();
        let journal = Journal::open(&workspace.journal_file()).unwrap();
        std::fs::create_dir(folder.path().join("evidence")).unwrap();
        std::fs::write(folder.path().join("evidence/a.png"), b"\x89PNG\r\n\x1a\n").unwrap();
        let has_picture_after = |name: &str, picture: Option<&str>| {
            let action = Action { id: name.into(), action_type: name.into(), ..Action::default() };
            let evidence = Evidence { picture: picture.map(str::to_owned), ..Evidence::default() };
            journal.add_action("arm", &action, 0).unwrap();
            journal.add_evidence("arm", name, Phase::After, &evidence).unwrap();
            EvidenceImage::latest(&workspace, &journal, &Scene::default(), "arm").unwrap().is_some()
        };
        assert!(has_picture_after("pick", Some("evidence/a.png")));
        assert!(has_picture_after("wait", None));
        assert!(!has_picture_after("place", None));
    }
}

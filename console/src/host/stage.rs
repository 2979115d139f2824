use std::path::{Path, PathBuf};
use std::time::Instant;

use phy_agent_core::Agent;
use phy_sim::{Faults, Perception, Scenario};
use phy_workspaces::journal::Journal;
use phy_workspaces::task::{Priority, Task};
use phy_workspaces::{Problem, Workspace, store, text, time};

const SEED_SETTING: &str = "seed";
const FAULTS_SETTING: &str = "faults";
const PERCEPTION_SETTING: &str = "perception";
pub(super) const OWN_SCENARIO_SETTING: &str = "scenario_is_users_own";
const SCENARIO_SETTING: &str = "scenario_sha256";
pub(super) const REPORTED_SETTING: &str = "reported";

/// A scenario, its seed and the workspace in which it plays.
#[derive(Clone)]
pub(crate) struct Stage {
    pub scenario: Scenario,
    pub seed: u64,
    /// Which faults `scenario` has been given.
    pub faults: Faults,
    pub workspace: Workspace,
    pub began: Instant,
}

impl Stage {
    /// Makes the workspace, or opens the one that the same scenario and seed left. With no folder given,
    /// it is a new one in the user's data folder.
    pub fn prepare(scenario: Scenario, seed: Option<u64>, folder: Option<&Path>) -> Result<Self, Problem> {
        Self::prepare_with(scenario, Faults::AsWritten, None, seed, folder)
    }

    /// `scenario` is as it was read. A workspace that holds a run keeps that run's faults and perception.
    pub fn prepare_with(
        scenario: Scenario,
        faults: Faults,
        perception: Option<Perception>,
        seed: Option<u64>,
        folder: Option<&Path>,
    ) -> Result<Self, Problem> {
        let began = Instant::now();
        let root = folder.map_or_else(|| Self::fresh_folder(&scenario), |folder| Ok(folder.to_owned()))?;
        let scenario = match Workspace::open(&root) {
            Ok(workspace) => scenario.or_stored(&workspace.scenario_file(), has_users_own(&workspace)?)?,
            Err(_) => scenario,
        };
        perception.into_iter().try_for_each(|it| scenario.require_perceivable(it))?;
        let digest = scenario.digest();
        // Before anything is created, so that a refusal leaves the other run's workspace as it was.
        let stored_seed = stored_seed(&root, &digest, seed, perception)?;
        super::phyagentos::require_simulated_in(&root, &scenario.robot_ids())?;
        let workspace = Workspace::create(&root, &scenario.robot_ids())?;
        let seed = stored_seed.or(seed).unwrap_or(scenario.seed());
        let journal = Journal::open(&workspace.journal_file())?;
        if stored_seed.is_none() {
            let scenario = scenario.clone().with_perception(perception.unwrap_or(scenario.perception()));
            Self { scenario, seed, faults, workspace: workspace.clone(), began }.write_down(&journal)?;
        }
        store::write_if_missing(&workspace.scenario_file(), scenario.text())?;
        Agent::install_files(&workspace, true)?;
        Ok(Self { began, ..Self::of(scenario, seed, &workspace, &journal)? })
    }

    /// In a new folder, which says nothing of the scenario, the seed or the faults before `write_down`.
    pub fn prepare_hidden(
        scenario: Scenario,
        faults: Faults,
        perception: Option<Perception>,
        seed: u64,
        folder: &Path,
    ) -> Result<Self, Problem> {
        let (began, workspace) = (Instant::now(), Workspace::create(folder, &scenario.robot_ids())?);
        Agent::install_files(&workspace, true)?;
        let perception = perception.unwrap_or(scenario.perception());
        let scenario = scenario.with_perception(perception).with_faults(faults, seed);
        Ok(Self { scenario, seed, faults, workspace, began })
    }

    /// All that is needed to open the run again. It has not been reported on yet, whatever the journal said.
    pub fn write_down(&self, journal: &Journal) -> Result<(), Problem> {
        store::write(&self.workspace.scenario_file(), self.scenario.text())?;
        journal.transaction(|| {
            journal.remove_setting(REPORTED_SETTING)?;
            journal.set_setting(SCENARIO_SETTING, &self.scenario.digest())?;
            journal.set_setting(OWN_SCENARIO_SETTING, &self.scenario.is_users_own())?;
            journal.set_setting(FAULTS_SETTING, &self.faults)?;
            journal.set_setting(PERCEPTION_SETTING, &self.scenario.perception())?;
            journal.set_setting(SEED_SETTING, &self.seed)
        })
    }

    fn of(scenario: Scenario, seed: u64, workspace: &Workspace, journal: &Journal) -> Result<Self, Problem> {
        let faults = journal.setting(FAULTS_SETTING)?.unwrap_or(Faults::AsWritten);
        let scenario = scenario.with_perception(stored_perception(journal)?);
        let (scenario, workspace) = (scenario.with_faults(faults, seed), workspace.clone());
        Ok(Self { scenario, seed, faults, workspace, began: Instant::now() })
    }

    pub fn fresh_folder(scenario: &Scenario) -> Result<PathBuf, Problem> {
        let name = format!(
            "{}-{}-{}",
            scenario.file_stem(),
            time::stamp().replace([':', '-'], ""),
            &text::fresh_id()[..4]
        );
        let homeless = || Problem::new("there is no home folder").remedy("choose a folder with --workspace");
        Ok(store::data_folder().ok_or_else(homeless)?.join("runs").join(name))
    }

    /// The run that a workspace holds, with nothing written.
    pub fn stored(workspace: &Workspace) -> Result<(Self, Journal), Problem> {
        let no_run = || Problem::new("this workspace holds no simulated run").in_file(workspace.root());
        let journal = Journal::open_to_read(&workspace.journal_file())?
            .filter(|_| workspace.scenario_file().exists())
            .ok_or_else(no_run)?;
        let scenario = Scenario::load(&workspace.scenario_file())?;
        let seed = stored_seed(workspace.root(), &scenario.digest(), None, None)?.ok_or_else(no_run)?;
        Ok((Self::of(scenario, seed, workspace, &journal)?, journal))
    }

    pub fn task(&self) -> Task {
        Task::new(
            self.scenario.name(),
            self.scenario.instruction(),
            self.scenario.goals().to_vec(),
            Priority::High,
        )
    }
}

/// Whether its scenario is known to be no built-in one. Earlier releases did not note that of a run.
fn has_users_own(workspace: &Workspace) -> Result<bool, Problem> {
    let Some(journal) = Journal::open_to_read(&workspace.journal_file())? else { return Ok(true) };
    let has_run = journal.setting::<u64>(SEED_SETTING)?.is_some();
    Ok(journal.setting(OWN_SCENARIO_SETTING)?.unwrap_or(!has_run))
}

/// A run that began before there was a choice has ideal sensors.
fn stored_perception(journal: &Journal) -> Result<Perception, Problem> {
    Ok(journal.setting(PERCEPTION_SETTING)?.unwrap_or(Perception::Ideal))
}

fn stored_seed(
    root: &Path,
    digest: &str,
    wanted: Option<u64>,
    perception: Option<Perception>,
) -> Result<Option<u64>, Problem> {
    let Ok(workspace) = Workspace::open(root) else { return Ok(None) };
    let Some(journal) = Journal::open_to_read(&workspace.journal_file())? else { return Ok(None) };
    let other_run = |what: String| {
        Problem::new(format!("this workspace holds a run of {what}"))
            .in_file(root)
            .remedy("choose a new folder, or repeat that run's command to resume it")
    };
    if journal.setting(super::fleet::REAL_SETTING)? == Some(true) {
        return Err(other_run("real robots".to_owned()));
    }
    if journal.setting::<String>(SCENARIO_SETTING)?.is_some_and(|stored| stored != digest) {
        return Err(other_run("another scenario, kept there as scenario.toml".to_owned()));
    }
    let sees_by = stored_perception(&journal)?;
    match journal.setting::<u64>(SEED_SETTING)? {
        Some(_) if perception.is_some_and(|wanted| wanted != sees_by) => {
            Err(other_run(format!("--perception {}", sees_by.as_str())))
        }
        Some(stored) if wanted.is_some_and(|wanted| wanted != stored) => {
            Err(other_run(format!("seed {stored}")))
        }
        stored => Ok(stored),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_pucks(count: u32) -> Scenario {
        let mut text = r#"
            format = 1
            name = "crowd"
            instruction = "Stack two pucks."
            seed = 1
            [[robots]]
            id = "arm"
            model = "bench_arm"
            pose = [-2.0, 0.0, 0.0]
            [[goals]]
            id = "stacked"
            kind = "on"
            object = "p0"
            support = "p1"
        "#
        .to_owned();
        for puck in 0..count {
            let at = [puck % 25, puck / 25].map(|place| f64::from(place) / 10.0);
            text += &format!("[[objects]]\nid = 'p{puck}'\nkind = 'puck'\non = 'floor'\nat = {at:?}\n");
        }
        Scenario::parse(&text).unwrap()
    }

    #[test]
    fn pixels_for_too_many_things_are_refused_before_a_workspace_is_made() {
        let folder = tempfile::tempdir().unwrap();
        let (root, crowd) = (folder.path().join("ws"), with_pucks(513));
        assert_eq!(crowd.require_perceivable(Perception::Ideal), Ok(()));
        assert_eq!(with_pucks(512).require_perceivable(Perception::Pixels), Ok(()));
        let refused =
            Stage::prepare_with(crowd, Faults::AsWritten, Some(Perception::Pixels), None, Some(&root));
        assert!(refused.is_err_and(|problem| problem.cause.contains("no more than 512")));
        assert!(!root.exists());
    }
}

//! Episodes on served environments. Each folder is a scenario, and each of its sessions an agent.

mod folder;
mod scoring;

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use phy_sim::{Faults, Perception};
use phy_watchdog::remote::{self, EpisodeAudit};
use phy_watchdog::sessions::{Plugins, Supervising};
use phy_watchdog::{Ingress, Settings, Watchdog, locked};
use phy_workspaces::Workspace;
use phy_workspaces::control::{Request, Speed};
use phy_workspaces::text::shell_word;

pub(super) use self::folder::is_served;
use self::folder::{Entrant, Folder};
use super::campaign::{Campaign, Fixture, Slot, require_distinct};
use super::episode::Episode;
use super::{Player, keeping};
use crate::Registry;
use crate::cli::{Bench, DEFAULT_TIME_LIMIT_S};
use crate::commands::supervising;
use crate::exit::Failure;

/// How soon Ctrl-C and the time limit are noticed.
const PERIOD: Duration = Duration::from_millis(50);

pub(super) struct Served<'a> {
    campaign: Campaign,
    options: &'a Bench,
    folders: Vec<Folder>,
    /// By its endpoint. A server has one environment, and so one episode at a time.
    servers: HashMap<Option<String>, Mutex<()>>,
    plugins: Plugins,
    is_stopped: Arc<AtomicBool>,
}

impl<'a> Served<'a> {
    pub fn prepare(
        options: &'a Bench,
        registry: &Registry,
        is_stopped: Arc<AtomicBool>,
    ) -> Result<Self, Failure> {
        if let Some(option) = options.option_for_scenarios() {
            return Err(Failure::bad_input(format!(
                "{option} is for scenarios; on a served environment, the agents are its folder's sessions"
            )));
        }
        let mut folders =
            options.scenarios.iter().map(|path| Folder::read(path)).collect::<Result<Vec<_>, _>>()?;
        let agents = same_sessions(&mut folders)?;
        let fixture = |folder: &Folder| Fixture {
            name: folder.name.clone(),
            sha256: folder.digest(),
            perception: Perception::default(),
        };
        let campaign = Campaign {
            scenarios: folders.iter().map(fixture).collect(),
            agents,
            faults: Faults::None,
            is_served: true,
            ..Campaign::of_options(options)
        };
        campaign.size().map_err(Failure::bad_input)?;
        require_distinct("folder", folders.iter().map(|folder| folder.name.clone()))?;
        let entrants = folders.iter().flat_map(|folder| &folder.sessions);
        let servers =
            entrants.map(|it| (it.target.runtime.target_endpoint.clone(), Mutex::default())).collect();
        Ok(Self { campaign, options, folders, servers, plugins: registry.plugins.clone(), is_stopped })
    }

    fn play_in(&self, slot: Slot, place: &Path) -> Result<Option<Episode>, Failure> {
        let folder = &self.folders[slot.scenario];
        let entrant = &folder.sessions[slot.agent];
        let workspace =
            Workspace::create(place, &[])?.with_targets(std::slice::from_ref(&entrant.target.id))?;
        folder.install(&workspace, entrant, slot.seed)?;
        let _turn = self.servers.get(&entrant.target.runtime.target_endpoint).map(locked);
        let began = Instant::now();
        let is_in_time = self.run_session(&workspace, entrant, began)?;
        if self.is_stopped.load(Ordering::SeqCst) {
            return Ok(None);
        }
        let unplayable = |why: String| {
            Failure::failed(format!("{} by {}, seed {}: {why}", folder.name, entrant.id, slot.seed))
        };
        let conclusion = scoring::conclusion(&workspace).map_err(unplayable)?;
        scoring::require_reset(&workspace, &conclusion).map_err(unplayable)?;
        let audit = audit(entrant, slot.seed).map_err(unplayable)?;
        let mut episode = scoring::episode(&workspace, &folder.name, &conclusion, audit)?;
        if !is_in_time {
            episode.report.reason = format!("it passed the time limit of {}s", self.campaign.time_limit_s);
        }
        episode.report.wall_seconds = phy_workspaces::geometry::round(began.elapsed().as_secs_f64(), 2);
        let source = shell_word(&self.options.scenarios[slot.scenario]);
        let kept = shell_word(format!("{}-{}", folder.name, slot.seed));
        let limit = match self.campaign.time_limit_s {
            DEFAULT_TIME_LIMIT_S => String::new(),
            seconds => format!(" --time-limit {seconds}"),
        };
        episode.replay = format!("phy-console bench {source} --seed {}{limit} --keep {kept}", slot.seed);
        Ok(Some(episode))
    }

    /// Under a watchdog of its own, which ends with the session. `false` if the time limit ended it.
    fn run_session(&self, workspace: &Workspace, entrant: &Entrant, began: Instant) -> Result<bool, Failure> {
        let mut settings = Settings::new(Ingress::OpenPolling, Speed::Max);
        settings.sessions =
            Some(Supervising { only: Some(entrant.id.clone()), ..supervising(&self.plugins) });
        let driver = (self.plugins.open_target(workspace, &entrant.target))
            .map_err(|why| Failure::bad_input(format!("the target {}: {why}", entrant.target.id)))?;
        let watchdog = Watchdog::start(workspace, vec![driver], &settings)?;
        let ((connection, _replies), (alive, ended)) = (watchdog.connect(), mpsc::channel::<()>());
        let time_limit = Duration::from_secs(self.campaign.time_limit_s.into());
        std::thread::scope(|scope| {
            scope.spawn(move || {
                watchdog.wait();
                drop(alive);
            });
            while ended.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
                if self.is_stopped.load(Ordering::SeqCst) || began.elapsed() > time_limit {
                    connection.send(Request::Shutdown);
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }
}

impl Player for Served<'_> {
    fn campaign(&self) -> &Campaign {
        &self.campaign
    }

    fn play(&self, slot: Slot) -> Result<Option<Episode>, Failure> {
        let label = format!(
            "{}-{}-{}",
            self.folders[slot.scenario].name, self.campaign.agents[slot.agent], slot.seed
        );
        let kept = keeping::place(self.options, &self.campaign, &label.replace('/', "_"))?;
        keeping::play(kept.as_deref(), false, |place| self.play_in(slot, place))
    }
}

/// Puts each folder's sessions in the order of the first's, and returns their ids.
fn same_sessions(folders: &mut [Folder]) -> Result<Vec<String>, Failure> {
    let ids = |folder: &Folder| -> Vec<String> { folder.sessions.iter().map(|it| it.id.clone()).collect() };
    let first = folders.first().map(ids).unwrap_or_default();
    for folder in folders {
        folder.sessions.sort_by_key(|entrant| first.iter().position(|id| *id == entrant.id));
        if ids(folder) != first {
            let (name, wanted) = (&folder.name, first.join(", "));
            return Err(Failure::bad_input(format!(
                "{name} must have the first folder's sessions: {wanted}"
            )));
        }
    }
    Ok(first)
}

/// The truth, once it is known to be this episode's.
fn audit(entrant: &Entrant, seed: u64) -> Result<EpisodeAudit, String> {
    let audit = remote::audit(&entrant.target).map_err(|why| format!("the server gives no audit: {why}"))?;
    if audit.seed != Some(seed) || audit.session_id.as_ref() != Some(&entrant.id) {
        return Err(
            "the server's episode is another; the session must reset it, and nobody else use it".to_owned()
        );
    }
    if audit.success.is_none() && audit.steps > 0 {
        return Err("the environment gives no success flag; serve it with --success KEY".to_owned());
    }
    Ok(audit)
}

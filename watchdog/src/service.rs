//! Starting and ending a watchdog: its leases, its files and its threads.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use phy_hal::target::Terms;
use phy_hal::{Driver, Webcam, stored_name, terms_of};
use phy_workspaces::control::{CameraId, Endpoint, Reply, RobotStatus, Telemetry, latch};
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::Profile;
use phy_workspaces::store::{Holder, Watch};
use phy_workspaces::{AtPath, Problem, Workspace};

use crate::coordinator::{Coordinator, DriverLink, EPOCH_SETTING, Files, Hold};
use crate::ingress::{Connection, QueueIngress, RpcServer, SocketIngress};
use crate::locked;
use crate::monitor::watch_signs_of_life;
use crate::recorder::{Recorder, Recording};
use crate::runner::{Filming, History, Runner};
use crate::safety::{Interlock, Keeper, Tenure, Upkeep};
use crate::sessions::Supervisor;
use crate::settings::{Ingress, Settings};
use crate::shared::{Board, DriverHealth, Event, Order, Shared};

/// A watchdog that has lost its console needs a moment to brake and let go of its robots.
const LEASE_TIMEOUT: Duration = Duration::from_secs(2);
const LATCH_POLL: Duration = Duration::from_millis(100);

/// A running watchdog. Dropping it halts the robots and ends it.
pub struct Watchdog {
    shared: Arc<Shared>,
    coordinator: Option<JoinHandle<()>>,
    socket: Option<PathBuf>,
    supervisor: Option<Supervisor>,
    /// It closes when the last driver has been dropped.
    drivers: Mutex<Receiver<()>>,
    _watches: Vec<Watch>,
    /// Its closing ends the monitor, and with it the keeper.
    _alive: Sender<()>,
    /// The latch's thread restores them. They end when this is dropped, which that thread may outlive.
    holdings: Arc<Mutex<Option<Holdings>>>,
    /// The leases of a watchdog with no socket, which has no upkeep.
    _tenures: Vec<Tenure>,
}

struct Holdings {
    socket: SocketIngress,
    upkeep: Upkeep,
}

impl Watchdog {
    pub fn start(
        workspace: &Workspace,
        mut drivers: Vec<Box<dyn Driver>>,
        settings: &Settings,
    ) -> Result<Self, Problem> {
        let profiles: Vec<Profile> = drivers.iter().flat_map(|driver| driver.profiles()).collect();
        let terms: Vec<Terms> = drivers.iter_mut().flat_map(|driver| terms_of(driver.as_mut())).collect();
        let has_files = settings.ingress != Ingress::InProcess;
        let endpoint = has_files.then(|| Endpoint::bind(workspace)).transpose()?;
        let mut tenures = take_robots(workspace, &profiles, endpoint.as_ref().map(|(endpoint, _)| endpoint))?;
        let journal = Journal::open(&workspace.journal_file())?;
        journal.require_sound()?;
        let upkeep = has_files.then(|| Upkeep::new(workspace, std::mem::take(&mut tenures))).transpose()?;
        // A fleet with any real robot, or with two worlds, runs on the wall clock.
        let can_hold = matches!(&drivers[..], [only] if only.clock().can_hold);
        let webcams = Vec::from_iter(drivers.iter().flat_map(|driver| webcams_of(driver.as_ref())));
        let (events, inbox) = mpsc::channel();
        let interlock = Arc::new(Interlock::new(journal.setting(EPOCH_SETTING)?.unwrap_or(0u64) + 1));
        let shared = Arc::new(Shared {
            keeper: Keeper::new(workspace.clone(), Arc::clone(&interlock)),
            interlock,
            profiles: profiles.clone(),
            terms: terms.clone(),
            hides_truth: settings.hides_truth,
            waits_for_work: settings.waits_for_work,
            leader: settings.leader.clone(),
            resets: AtomicU64::new(0),
            board: Mutex::new(Board {
                robots: profiles
                    .iter()
                    .map(|profile| RobotStatus { id: profile.id.clone(), ..Default::default() })
                    .collect(),
                drivers: vec![DriverHealth::default(); drivers.len()],
                speed: can_hold.then_some(settings.speed),
                in_session: vec![false; profiles.len()],
                telemetry: first_telemetry(&profiles, &terms, &webcams),
                ..Board::default()
            }),
            webcams,
            supervisor: Mutex::new(None),
            connections: AtomicU64::new(0),
            last_stop_request: Mutex::new(None),
            runners: OnceLock::new(),
            events,
        });

        shared.keeper.sync()?;

        let timeouts: Vec<_> =
            drivers.iter().map(|driver| (driver.name().to_owned(), driver.clock().patience)).collect();
        let (open, closed) = mpsc::channel();
        let links = start_runners(drivers, (workspace, &journal), can_hold, settings, &shared, open)
            .map_err(|problem| problem.in_file(&workspace.journal_file()))?;
        let _ =
            shared.runners.set(links.iter().map(|link| (link.lanes.clone(), link.orders.clone())).collect());
        let (nudge, nudges) = mpsc::sync_channel(1);
        let (wake, wakes) = mpsc::sync_channel(1);
        wake_on_change(&shared, &links, [nudge.clone(), wake.clone()]);
        let watches = if settings.ingress == Ingress::Open {
            watch_files(workspace, &shared, nudge)
        } else {
            Vec::new()
        };
        let files = has_files.then(|| open_files(workspace, &profiles, settings)).transpose()?;
        let mut coordinator =
            Coordinator::new(Arc::clone(&shared), workspace, links, journal, files, settings);
        let (alive, done) = mpsc::channel();
        let mut watchdog = Self {
            shared: Arc::clone(&shared),
            coordinator: None,
            socket: None,
            supervisor: None,
            drivers: Mutex::new(closed),
            _watches: watches,
            _alive: alive,
            holdings: Arc::default(),
            _tenures: tenures,
        };
        spawn("monitor", &shared, move |shared| watch_signs_of_life(shared, &timeouts, &done))?;
        let holdings = Arc::clone(&watchdog.holdings);
        spawn("latch", &shared, move |shared| keep_latch(shared, &nudges, &holdings))?;
        settings.attendance.into_iter().try_for_each(|attendance| coordinator.meet_robots(attendance))?;
        coordinator.recover()?;
        watchdog.supervisor = settings
            .sessions
            .as_ref()
            .map(|sessions| {
                Supervisor::start(&shared, workspace, sessions, settings.poll_period, (wake, wakes))
            })
            .transpose()?;
        watchdog.socket = endpoint.as_ref().map(|(endpoint, _)| endpoint.socket().to_owned());
        let socket =
            endpoint.map(|(endpoint, listener)| SocketIngress::open(endpoint, listener, Arc::clone(&shared)));
        *locked(&watchdog.holdings) = socket.zip(upkeep).map(|(socket, upkeep)| Holdings { socket, upkeep });
        watchdog.coordinator = Some(spawn("coordinator", &shared, move |_| coordinator.run(&inbox))?);
        Ok(watchdog)
    }

    /// A client inside the process, and its replies.
    pub fn connect(&self) -> (Connection, Receiver<Reply>) {
        Connection::open(&self.shared)
    }

    /// Serves its robots over the target RPC from now on.
    pub fn serve_rpc(&self, server: RpcServer) {
        server.serve(Arc::clone(&self.shared));
    }

    /// Where its control socket is, if it has one.
    pub fn socket(&self) -> Option<&Path> {
        self.socket.as_deref()
    }

    /// Returns once a client has asked for `Shutdown` and the robots stand still.
    pub fn wait(mut self) {
        self.join();
    }

    fn join(&mut self) {
        if self.coordinator.take().is_some_and(|thread| thread.join().is_err()) {
            self.shared.interlock.stop("the watchdog panicked");
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.shared.interlock.close();
        self.join();
        self.supervisor = None;
        for (_, orders) in self.shared.runners.get().into_iter().flatten() {
            let _ = orders.send(Order::Exit);
        }
        // A driver has its last word to its robot as it is dropped, and the next watchdog needs its port.
        let _ = locked(&self.drivers).recv_timeout(LEASE_TIMEOUT);
        if let Err(problem) = self.shared.keeper.sync() {
            tracing::error!(%problem);
        }
        *locked(&self.holdings) = None;
    }
}

fn webcams_of(driver: &dyn Driver) -> impl Iterator<Item = (CameraId, Webcam)> {
    driver.profiles().into_iter().enumerate().flat_map(|(robot, profile)| {
        let named = move |it: Webcam| (CameraId { robot: profile.id.clone(), name: it.name.clone() }, it);
        driver.webcams(robot).into_iter().map(named)
    })
}

fn first_telemetry(profiles: &[Profile], terms: &[Terms], webcams: &[(CameraId, Webcam)]) -> Telemetry {
    let mut telemetry = Telemetry::default();
    telemetry.cameras = webcams.iter().map(|(id, _)| id.clone()).collect();
    telemetry.postures.resize_with(profiles.len(), Default::default);
    telemetry.is_simulated = terms.iter().all(|terms| terms.is_simulated);
    let stops = profiles.iter().zip(terms).map(|(profile, terms)| (&profile.id, terms.stopping.seconds()));
    let slowest = stops.filter(|(_, seconds)| *seconds > 0.0).max_by(|a, b| a.1.total_cmp(&b.1));
    telemetry.slowest_stop =
        slowest.map(|(id, seconds)| (id.clone(), seconds.is_finite().then_some(seconds)));
    telemetry
}

fn take_robots(
    workspace: &Workspace,
    profiles: &[Profile],
    endpoint: Option<&Endpoint>,
) -> Result<Vec<Tenure>, Problem> {
    let old_sockets = workspace.sockets();
    let take = |profile: &Profile| {
        let robot = workspace.robot(&profile.id)?;
        let old_socket = Holder::read(&robot.lease_file()).and_then(|holder| holder.socket);
        let tenure = Tenure::take(robot, profile, endpoint.map(Endpoint::socket), LEASE_TIMEOUT)?;
        old_socket
            .iter()
            .filter(|socket| old_sockets.contains(socket))
            .for_each(|socket| Endpoint::forget(socket));
        Ok(tenure)
    };
    profiles.iter().map(take).collect()
}

fn start_runners(
    drivers: Vec<Box<dyn Driver>>,
    (workspace, journal): (&Workspace, &Journal),
    can_hold: bool,
    settings: &Settings,
    shared: &Arc<Shared>,
    open: Sender<()>,
) -> Result<Vec<DriverLink>, Problem> {
    let mut links: Vec<DriverLink> = Vec::new();
    let cell = phy_hal::Workcell::default();
    let parts = Filming::cast(&drivers).into_iter().map(|part| part.filter(|_| settings.records_motion));
    for (mut driver, filming) in drivers.into_iter().zip(parts) {
        driver.share_workcell(&cell);
        let name = stored_name(driver.as_ref());
        let snapshot = journal.snapshot(&name)?;
        if let Some((_, state)) = &snapshot {
            driver
                .restore(state)
                .map_err(|fault| Problem::new(format!("cannot restore the world: {fault}")))?;
        }
        let first = links.last().map_or(0, |link| link.lanes.end);
        let lanes = first..first + driver.profiles().len();
        let mut clock = driver.clock();
        // Only an export needs this, so a full disk must not keep the robots from being served.
        let _ = journal.note_tick(driver.profiles().iter().map(|profile| profile.id.as_str()), clock.tick);
        clock.can_hold = can_hold;
        let (orders, inbox) = mpsc::channel();
        let (scene, hold) = (driver.scene(), Hold::At(0, driver.now()));
        let history = History::begin(driver.as_ref(), clock, snapshot.is_some(), filming);
        let wake = orders.clone();
        let caught_up = move || drop(wake.send(Order::Wake));
        let recorder = (settings.recording != Recording::Nothing)
            .then(|| Recorder::start(settings.recording, workspace.recordings_folder(), caught_up))
            .transpose()?;
        let runner =
            Runner::new(links.len(), lanes.clone(), driver, clock, history, recorder, Arc::clone(shared));
        let open = open.clone();
        spawn("driver", shared, move |_| {
            runner.run(&inbox);
            drop(open);
        })?;
        let is_simulated = shared.terms[lanes.clone()].iter().all(|terms| terms.is_simulated);
        links.push(DriverLink { name, lanes, clock, is_simulated, orders, scene, hold });
    }
    Ok(links)
}

/// Drivers hear first; the disk and the journal come afterwards.
fn wake_on_change(shared: &Shared, links: &[DriverLink], nudges: [SyncSender<()>; 2]) {
    let runners: Vec<Sender<Order>> = links.iter().map(|link| link.orders.clone()).collect();
    let events = shared.events.clone();
    shared.interlock.on_change(move || {
        for runner in &runners {
            let _ = runner.send(Order::Wake);
        }
        nudges.iter().for_each(|nudge| nudge.try_send(()).unwrap_or(()));
        let _ = events.send(Event::InterlockChanged);
    });
}

fn watch_files(workspace: &Workspace, shared: &Shared, nudge: SyncSender<()>) -> Vec<Watch> {
    let (folders, events) = (workspace.folders(), shared.events.clone());
    vec![
        Watch::new(&folders, latch::FILE_NAMES, move || nudge.try_send(()).unwrap_or(())),
        Watch::new(&folders, &["ACTION.md"], move || drop(events.send(Event::FilesChanged))),
    ]
}

fn open_files(workspace: &Workspace, profiles: &[Profile], settings: &Settings) -> Result<Files, Problem> {
    let queues = profiles.iter().map(|profile| workspace.robot(&profile.id).map(QueueIngress::new));
    let unit = profiles.first().map(|profile| profile.length_unit).unwrap_or_default();
    Ok(Files::new(workspace.clone(), queues.collect::<Result<_, _>>()?, unit, settings.poll_period))
}

fn keep_latch(shared: &Shared, nudges: &Receiver<()>, holdings: &Mutex<Option<Holdings>>) {
    let mut is_failing = false;
    // A guard's stop is latched already, and the loss of its arm may be noticed after the loss of its files.
    let may_write = || {
        if shared.is_guarding() {
            thread::sleep(LATCH_POLL);
        }
        !shared.leaves_files_alone()
    };
    while nudges.recv_timeout(LATCH_POLL) != Err(RecvTimeoutError::Disconnected)
        && !shared.interlock.state().is_closing
    {
        if !may_write() {
            continue;
        }
        let problem = shared.keeper.sync().err();
        if let Some(problem) = problem.as_ref().filter(|_| !is_failing) {
            tracing::error!(%problem, "the stop holds, but would not outlast a restart");
        }
        is_failing = problem.is_some();
        // Asked again, since the disk may have taken long.
        if may_write()
            && let Some(Holdings { socket, upkeep }) = locked(holdings).as_mut()
        {
            shared
                .interlock
                .note_loss(upkeep.restore(&shared.interlock, |workspace| socket.restore(workspace)));
        }
    }
}

fn spawn(
    name: &str,
    shared: &Arc<Shared>,
    work: impl FnOnce(&Shared) + Send + 'static,
) -> Result<JoinHandle<()>, Problem> {
    let shared = Arc::clone(shared);
    thread::Builder::new()
        .name(name.to_owned())
        .spawn(move || work(&shared))
        .at_path("start a thread", name.as_ref())
}

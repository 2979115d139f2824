//! Starting and ending a watchdog: its leases, its files and its threads.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use phy_workspaces::control::{Endpoint, Reply, RobotStatus, Speed, Status, Telemetry, Tending, latch};
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::Profile;
use phy_workspaces::store::{Holder, Watch};
use phy_workspaces::{AtPath, Problem, Workspace};

use crate::board::{Board, DriverHealth};
use crate::coordinator::{Coordinator, DriverLink, EPOCH_SETTING, Event, Files, Hold};
use crate::doors::{Connection, Outbox, QueueDoor, RpcServer, SocketDoor};
use crate::locked;
use crate::runner::{History, Order, Report, Runner};
use crate::safety::{Heartbeat, Interlock, Keeper, Tenure, Upkeep, watch_signs_of_life};
use crate::sessions::{Supervising, Supervisor};
use phy_hal::Rehearser;
use phy_hal::target::Terms;
use phy_hal::{Driver, stored_name};

/// A watchdog that has lost its console needs a moment to brake and let go of its robots.
const LEASE_PATIENCE: Duration = Duration::from_secs(2);
const LATCH_POLL: Duration = Duration::from_millis(100);

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    pub doors: Doors,
    /// For a clock that can be held.
    pub speed: Speed,
    /// Holds time at the start until an agent attaches.
    pub await_agent: bool,
    /// How often the queues are looked at, for file systems whose events do not arrive.
    pub poll_period: Duration,
    /// Each motion waits for an operator to approve it.
    pub needs_approval: bool,
    /// Tries each motion that an operator is asked about, and with `refuses_harm` each that is about to start.
    pub rehearser: Option<Arc<dyn Rehearser>>,
    /// A motion that does harm in rehearsal is refused.
    pub refuses_harm: bool,
    /// Keeps the motion of the first driver in the journal, for `replay` and `export`, if it is a simulator.
    pub records_motion: bool,
    /// Who watches over real robots. `None` for a simulator.
    pub attendance: Option<Attendance>,
    /// With `None`, SESSIONS.md is left to the agent.
    #[doc(hidden)]
    pub sessions: Option<Supervising>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Attendance {
    /// An operator. The run starts paused, at reduced speed and with approval on, and a robot moves freely only
    /// once it has passed its stop test.
    Supervised,
    /// Nobody. Speed is reduced until every robot has passed its stop test in this workspace.
    Unattended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doors {
    /// The Markdown files and the control socket.
    Open,
    /// The same with no file events, as on a file system that sends none.
    OpenPolling,
    /// Only `Watchdog::connect`: no file is watched and no picture is drawn.
    InProcess,
}

impl Settings {
    pub fn new(doors: Doors, speed: Speed) -> Self {
        Self {
            doors,
            speed,
            await_agent: false,
            poll_period: Duration::from_millis(250),
            needs_approval: false,
            rehearser: None,
            refuses_harm: false,
            records_motion: false,
            attendance: None,
            sessions: None,
        }
    }
}

/// What all threads of one watchdog can reach.
pub(crate) struct Shared {
    pub interlock: Arc<Interlock>,
    pub keeper: Keeper,
    pub profiles: Vec<Profile>,
    pub terms: Vec<Terms>,
    pub board: Mutex<Board>,
    pub supervisor: Mutex<Option<Heartbeat>>,
    pub connections: AtomicU64,
    /// How often a latched stop has been reset.
    pub resets: AtomicU64,
    /// The source of the last stop that a client asked for, as opposed to a protective one.
    pub last_stop_request: Mutex<Option<String>>,
    events: Sender<Event>,
    /// Each driver's lanes, and the way to its thread.
    runners: OnceLock<Vec<(Range<usize>, Sender<Order>)>>,
}

impl Shared {
    pub fn send(&self, event: Event) {
        // Only a watchdog that has ended has nobody to hear it.
        let _ = self.events.send(event);
    }

    /// The driver's own thread answers.
    pub fn tend(&self, lane: usize, tending: Tending, outbox: &Outbox) {
        if !self.order(lane, |robot| Order::Tend { robot, tending, outbox: outbox.clone() }) {
            outbox.answer(Err("the driver has ended".into()));
        }
    }

    /// `order` is given the robot's index in its driver. `false` if that has ended.
    pub fn order(&self, lane: usize, order: impl FnOnce(usize) -> Order) -> bool {
        let runner = self.runners.get().into_iter().flatten().find(|(lanes, _)| lanes.contains(&lane));
        runner.is_some_and(|(lanes, orders)| orders.send(order(lane - lanes.start)).is_ok())
    }

    pub fn status(&self) -> Status {
        let board = locked(&self.board);
        let mut status = board.status(&self.interlock);
        status.problems.extend(self.interlock.state().loss);
        status
    }

    /// It has stayed only to guard its arms' heat.
    pub fn is_guarding(&self) -> bool {
        !locked(&self.board).telemetry.guarded_files.is_empty()
    }

    /// A guard that has lost its arm is about to end, and must not get in the way of whoever clears up its workspace.
    pub fn leaves_files_alone(&self) -> bool {
        let board = locked(&self.board);
        let is_hot = board.telemetry.postures.iter().any(|posture| posture.is_overheated);
        let has_fault = board.drivers.iter().any(|driver| driver.fault.is_some());
        !board.telemetry.guarded_files.is_empty() && has_fault && !is_hot
    }

    pub fn report_lost_driver(&self, index: usize, fault: String) {
        self.send(Event::Driver(index, Report::Lost(fault)));
    }
}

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
    door: SocketDoor,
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
        let has_doors = settings.doors != Doors::InProcess;
        let endpoint = has_doors.then(|| Endpoint::bind(workspace)).transpose()?;
        let mut tenures = take_robots(workspace, &profiles, endpoint.as_ref().map(|(endpoint, _)| endpoint))?;
        let journal = Journal::open(&workspace.journal_file())?;
        journal.require_sound()?;
        let upkeep = has_doors.then(|| Upkeep::new(workspace, std::mem::take(&mut tenures))).transpose()?;
        // A fleet with any real robot, or with two worlds, runs on the wall clock.
        let can_hold = matches!(&drivers[..], [only] if only.clock().can_hold);
        let (events, inbox) = mpsc::channel();
        let interlock = Arc::new(Interlock::new(journal.setting(EPOCH_SETTING)?.unwrap_or(0u64) + 1));
        let shared = Arc::new(Shared {
            keeper: Keeper::new(workspace.clone(), Arc::clone(&interlock)),
            interlock,
            profiles: profiles.clone(),
            terms: terms.clone(),
            resets: AtomicU64::new(0),
            board: Mutex::new(Board {
                robots: profiles
                    .iter()
                    .map(|profile| RobotStatus { id: profile.id.clone(), ..Default::default() })
                    .collect(),
                drivers: vec![DriverHealth::default(); drivers.len()],
                speed: can_hold.then_some(settings.speed),
                in_session: vec![false; profiles.len()],
                telemetry: first_telemetry(&profiles, &terms),
                ..Board::default()
            }),
            supervisor: Mutex::new(None),
            connections: AtomicU64::new(0),
            last_stop_request: Mutex::new(None),
            runners: OnceLock::new(),
            events,
        });

        shared.keeper.sync()?;

        let patience: Vec<_> =
            drivers.iter().map(|driver| (driver.name().to_owned(), driver.clock().patience)).collect();
        let (open, closed) = mpsc::channel();
        let links = start_runners(drivers, &journal, can_hold, settings, &shared, open)
            .map_err(|problem| problem.in_file(&workspace.journal_file()))?;
        let _ =
            shared.runners.set(links.iter().map(|link| (link.lanes.clone(), link.orders.clone())).collect());
        let (nudge, nudges) = mpsc::sync_channel(1);
        let (wake, wakes) = mpsc::sync_channel(1);
        wake_on_change(&shared, &links, [nudge.clone(), wake.clone()]);
        let watches =
            if settings.doors == Doors::Open { watch_files(workspace, &shared, nudge) } else { Vec::new() };
        let files = has_doors.then(|| open_files(workspace, &profiles, settings)).transpose()?;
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
        spawn("monitor", &shared, move |shared| watch_signs_of_life(shared, &patience, &done))?;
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
        let door =
            endpoint.map(|(endpoint, listener)| SocketDoor::open(endpoint, listener, Arc::clone(&shared)));
        *locked(&watchdog.holdings) = door.zip(upkeep).map(|(door, upkeep)| Holdings { door, upkeep });
        watchdog.coordinator = Some(spawn("coordinator", &shared, move |_| coordinator.run(&inbox))?);
        Ok(watchdog)
    }

    /// A client inside the process, and its replies.
    pub fn connect(&self) -> (Connection, Receiver<Reply>) {
        Connection::open(&self.shared, Outbox::Inside)
    }

    /// Serves its robots over the target RPC from now on.
    #[doc(hidden)]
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
        let _ = locked(&self.drivers).recv_timeout(LEASE_PATIENCE);
        if let Err(problem) = self.shared.keeper.sync() {
            tracing::error!(%problem);
        }
        *locked(&self.holdings) = None;
    }
}

fn terms_of(driver: &mut dyn Driver) -> Vec<Terms> {
    let usual = if driver.clock().can_hold { Terms::simulated(None) } else { Terms::default() };
    (0..driver.profiles().len())
        .map(|robot| driver.target().map_or_else(|| usual.clone(), |target| target.terms(robot)))
        .collect()
}

fn first_telemetry(profiles: &[Profile], terms: &[Terms]) -> Telemetry {
    let mut telemetry = Telemetry::default();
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
        let tenure = Tenure::take(robot, profile, endpoint.map(Endpoint::socket), LEASE_PATIENCE)?;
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
    journal: &Journal,
    can_hold: bool,
    settings: &Settings,
    shared: &Arc<Shared>,
    open: Sender<()>,
) -> Result<Vec<DriverLink>, Problem> {
    let mut links: Vec<DriverLink> = Vec::new();
    for mut driver in drivers {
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
        let history = History::begin(
            driver.as_ref(),
            clock,
            snapshot.is_some(),
            settings.records_motion && links.is_empty(),
        );
        let runner = Runner::new(links.len(), lanes.clone(), driver, clock, history, Arc::clone(shared));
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
    let doors = profiles.iter().map(|profile| workspace.robot(&profile.id).map(QueueDoor::new));
    let unit = profiles.first().map(|profile| profile.length_unit).unwrap_or_default();
    Ok(Files::new(workspace.clone(), doors.collect::<Result<_, _>>()?, unit, settings.poll_period))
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
            && let Some(Holdings { door, upkeep }) = locked(holdings).as_mut()
        {
            shared
                .interlock
                .note_loss(upkeep.restore(&shared.interlock, |workspace| door.restore(workspace)));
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

//! A robot or a simulator behind a server of the target RPC, as a driver.

mod audit;
mod client;
mod link;
mod setup;
pub mod speed;
mod standby;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use phy_workspaces::Problem;
use phy_workspaces::action::{Effect, Outcome};
use phy_workspaces::profile::{Command, Profile, STOP};
use phy_workspaces::scene::{RobotView, Scene};
use serde_json::Value;

pub use self::audit::{EpisodeAudit, audit};
use self::client::Client;
use self::link::{Desk, Job, Link};
pub use self::setup::parameter;
pub(crate) use self::setup::{SEND_STOP, Setup};
pub use self::standby::RemoteCanceller;
use crate::hardware::{RobotFile, Unusable};
use crate::{Clock, Driver, DriverFault, Intent, Observation, RobotState, locked};
use phy_hal::Launcher;
use phy_hal::target::{
    Briefing, Chunk, Description, Feedback, Promise, RESET, STREAM, Sensed, Target, Terms,
};

const TICK: Duration = Duration::from_millis(20);
/// For the last stop to get onto the wire.
const LAST_WORD: Duration = Duration::from_millis(1500);

pub(crate) struct Remote {
    setup: Setup,
    desk: Arc<Desk>,
    jobs: Option<Sender<(u64, Job)>>,
    /// It closes when the link's thread has ended.
    link: Receiver<()>,
    state: RobotState,
    /// The tick at which a command that needs no server ends.
    ends_at: Option<u64>,
    is_speed_reduced: bool,
}

/// Opens a robot file's robot, and makes sure that its server answers.
pub fn open(file: &RobotFile) -> Result<Box<dyn Driver>, Unusable> {
    let (mut remote, (opened, answer)) = (Remote::new(Setup::of_file(file)?), Promise::channel());
    remote.open(0, &Briefing { session_id: "check".to_owned(), ..Briefing::default() }, opened);
    match answer
        .recv_timeout(Duration::from_secs(10))
        .map_err(|_| "it does not answer".to_owned())
        .and_then(|answer| answer.map_err(|fault| fault.message))
    {
        Ok(_) => remote.close(0, Promise::channel().0),
        Err(why) => {
            let problem: Problem = file
                .problem("endpoint", why)
                .remedy("start the robot's server, and check the endpoint and the token");
            return Err(Unusable::Robot(vec![problem]));
        }
    }
    Ok(Box::new(remote))
}

impl Remote {
    /// Connects only when there is something to ask.
    pub fn new(setup: Setup) -> Self {
        let (desk, (jobs, inbox), (alive, link)) = (Arc::<Desk>::default(), mpsc::channel(), mpsc::channel());
        let talker = Link::new(setup.clone(), Arc::clone(&desk));
        std::thread::spawn(move || {
            talker.run(&inbox);
            drop(alive);
        });
        Self {
            setup,
            desk,
            jobs: Some(jobs),
            link,
            state: RobotState::default(),
            ends_at: None,
            is_speed_reduced: false,
        }
    }

    fn give(&self, job: Job) {
        let _ = self.jobs.as_ref().map(|jobs| jobs.send((self.desk.halts.load(Ordering::SeqCst), job)));
    }

    fn speed_objection(&self, command: &Command) -> Option<String> {
        let is_limited = self.is_speed_reduced && !self.setup.terms.is_simulated;
        speed::objection(command)
            .filter(|_| is_limited && !setup::STOP_ACTIONS.contains(&command.action_type()))
    }

    fn steps(&self, command: &Command) -> Vec<Value> {
        let mut params = self.setup.profile.parameters_of(command);
        let slices = command.number(setup::DURATION).map_or(1, |seconds| self.setup.slices(seconds));
        params.extend(
            command
                .number(setup::DURATION)
                .map(|seconds| (setup::DURATION.to_owned(), (seconds / slices as f64).into())),
        );
        let name = if command.action_type() == SEND_STOP { STOP } else { command.action_type() };
        vec![Client::step(name, params.into()); slices]
    }
}

impl Driver for Remote {
    fn name(&self) -> &str {
        "remote"
    }

    fn clock(&self) -> Clock {
        // No call of this driver waits for anything, so only a starved machine could make it late.
        Clock::wall(TICK).with_patience(Duration::from_secs(2))
    }

    fn profiles(&self) -> Vec<Profile> {
        vec![self.setup.profile.clone()]
    }

    fn now(&self) -> u64 {
        self.state.tick
    }

    fn start(&mut self, _: usize, command: &Command) -> Option<Outcome> {
        match command.action_type() {
            "observe" | "wait" => {
                self.ends_at = Some(self.now() + self.clock().ticks(command.number("seconds").unwrap_or(0.0)))
            }
            _ if let Some(why) = self.speed_objection(command) => {
                return Some(Outcome::refused(why));
            }
            STREAM => {}
            RESET => self.give(Job::Reset),
            _ => self.give(Job::Steps(self.steps(command))),
        }
        None
    }

    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault> {
        self.state.tick += 1;
        let standby = self.desk.standby.beat();
        let mut news = locked(&self.desk.news);
        self.state.is_moving = news.is_moving;
        let (ended, now) = (news.ended.take(), self.state.tick);
        if let Some(fault) = &news.lost {
            return Err(DriverFault(format!("{fault}; no stop has reached {} since", self.setup.profile.id)));
        }
        standby?;
        let ended =
            ended.or_else(|| self.ends_at.take_if(|tick| *tick <= now).map(|_| Outcome::completed("Done")));
        Ok(ended.into_iter().map(|outcome| (0, outcome)).collect())
    }

    fn stop(&mut self, _: usize) -> Effect {
        let mut news = locked(&self.desk.news);
        self.desk.halts.fetch_add(1, Ordering::SeqCst);
        // Until the link's thread has seen the stop, a request may be on its way.
        (news.ended, news.is_moving, self.ends_at, self.state.is_moving) = (None, true, None, true);
        drop(news);
        self.give(Job::Halt);
        Effect::new()
    }

    fn state(&self, _: usize) -> &RobotState {
        &self.state
    }

    fn scene(&self) -> Scene {
        let mut view = RobotView::default();
        view.connection.status =
            if locked(&self.desk.news).is_connected { "connected" } else { "disconnected" }.to_owned();
        Scene {
            seconds: self.clock().seconds(self.now()),
            robots: [(self.setup.profile.id.clone(), view)].into(),
            ..Scene::default()
        }
    }

    fn observe(&mut self, _: usize, _: &Command) -> Observation {
        Observation::default()
    }

    fn set_reduced_speed(&mut self, is_on: bool) {
        self.is_speed_reduced = is_on;
    }

    fn intent(&self, _: usize, command: &Command) -> Intent {
        speed::unknown_intent(self.speed_objection(command))
    }

    fn start_standby(&mut self, launcher: &Launcher) -> Result<(), DriverFault> {
        if self.setup.terms.is_simulated {
            return Ok(());
        }
        self.desk.standby.start(launcher, self.setup.server())
    }

    fn target(&mut self) -> Option<&mut dyn Target> {
        Some(self)
    }
}

impl Target for Remote {
    fn terms(&self, _: usize) -> Terms {
        self.setup.terms.clone()
    }

    fn is_cut_off(&self) -> bool {
        locked(&self.desk.news).lost.is_some()
    }

    fn sense(&mut self, _: usize, sensed: Promise<Sensed>) {
        self.give(Job::Sense(sensed));
    }

    fn feed(&mut self, _: usize, chunk: &Chunk, done: Promise<Feedback>) {
        self.give(Job::Chunk(chunk.clone(), done));
    }

    fn finish(&mut self, _: usize) {
        self.ends_at = Some(0);
    }

    fn open(&mut self, _: usize, briefing: &Briefing, opened: Promise<Description>) {
        self.give(Job::Open(briefing.clone().into(), opened));
    }

    fn close(&mut self, _: usize, closed: Promise<()>) {
        // A request that nobody waits for any more must not hold the link.
        self.desk.halts.fetch_add(1, Ordering::SeqCst);
        self.give(Job::Close(closed));
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.stop(0);
        self.jobs = None;
        let _ = self.link.recv_timeout(LAST_WORD);
    }
}

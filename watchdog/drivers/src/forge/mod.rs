//! A robot behind a Forge gateway, as a driver. It can be stopped only by asking.

mod call;
mod client;
mod invocation;
mod setup;
mod standby;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use phy_workspaces::action::{Effect, Outcome};
use phy_workspaces::profile::{Command, Profile};
use phy_workspaces::scene::{RobotView, Scene};
use phy_workspaces::text::excerpt;
use reqwest::Method;

use self::call::{Call, Tool};
use self::client::Client;
use self::invocation::Invocation;
use self::setup::Setup;
pub(crate) use self::standby::ForgeCanceller;
use crate::locked;
use phy_hal::target::{Chunk, Feedback, Promise, Sensed, Stopping, Target, Terms};
use phy_hal::{Clock, Driver, DriverFault, Intent, Observation, RobotState};
use phy_watchdog::hardware::{RobotFile, Unusable};
use phy_watchdog::remote::speed;
use phy_watchdog::standby::{Launcher, Standby};

const TICK: Duration = Duration::from_millis(20);
const OPENING_PATIENCE: Duration = Duration::from_secs(5);
/// For the last cancel to get onto the wire.
const LAST_WORD: Duration = Duration::from_millis(1500);

struct Forge {
    file: PathBuf,
    client: Arc<Client>,
    standby: Arc<Standby<ForgeCanceller>>,
    profile: Profile,
    stopping: Stopping,
    tools: BTreeMap<String, Tool>,
    invocation: Option<Arc<Invocation>>,
    /// The tick at which a command that needs no gateway ends.
    ends_at: Option<u64>,
    state: RobotState,
    is_speed_reduced: bool,
}

/// Makes sure that the gateway has each listed tool.
pub(crate) fn open(file: &RobotFile) -> Result<Box<dyn Driver>, Unusable> {
    let Setup { url, token, stopping, profile, tools } = Setup::read(file)?;
    let absent =
        |key: &str, why: String, remedy: &str| Unusable::Robot(vec![file.problem(key, why).remedy(remedy)]);
    let client = Client::new(url, token).map_err(|why| file.problem("url", why))?;
    let describe = |(action, id): (String, String)| {
        let spec = client.call(Method::GET, &["tools", &id], None, OPENING_PATIENCE).map_err(|miss| {
            absent(
                "url",
                format!("`{}`: {miss}", excerpt(&id)),
                "start the gateway, and check the URL, the token and the tool's id",
            )
        })?;
        match spec["semantics"].as_str() {
            Some(kind @ ("action" | "session")) => Ok((action, Tool { is_session: kind == "session", id })),
            _ => Err(absent(
                "tools",
                format!("`{}` is neither an Action nor a Session", excerpt(&id)),
                "remove it",
            )),
        }
    };
    let tools = tools.into_iter().map(describe).collect::<Result<_, _>>()?;
    Ok(Box::new(Forge {
        file: file.path().to_owned(),
        client: Arc::new(client),
        standby: Arc::default(),
        profile,
        stopping,
        tools,
        invocation: None,
        ends_at: None,
        state: RobotState::default(),
        is_speed_reduced: false,
    }))
}

impl Forge {
    fn speed_objection(&self, command: &Command) -> Option<String> {
        speed::objection(command).filter(|_| self.is_speed_reduced)
    }
}

impl Driver for Forge {
    fn name(&self) -> &str {
        "forge"
    }

    fn clock(&self) -> Clock {
        // No call of this driver waits for anything, so only a starved machine could make it late.
        Clock::wall(TICK).with_patience(Duration::from_secs(2))
    }

    fn profiles(&self) -> Vec<Profile> {
        vec![self.profile.clone()]
    }

    fn now(&self) -> u64 {
        self.state.tick
    }

    fn start(&mut self, _: usize, command: &Command) -> Option<Outcome> {
        match self.tools.get(command.action_type()) {
            _ if self.invocation.is_some() => {
                return Some(Outcome::refused("its last invocation is not over"));
            }
            Some(tool) => {
                if let Some(why) = self.speed_objection(command) {
                    return Some(Outcome::refused(why));
                }
                let call = Call::new(tool.clone(), self.profile.parameters_of(command));
                self.invocation = Some(Invocation::begin(&self.client, &self.standby, call));
                self.state.is_moving = true;
            }
            None => {
                self.ends_at = Some(self.now() + self.clock().ticks(command.number("seconds").unwrap_or(0.0)))
            }
        }
        None
    }

    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault> {
        self.state.tick += 1;
        self.standby.beat()?;
        let now = self.state.tick;
        let mut ended = self.ends_at.take_if(|tick| *tick <= now).map(|_| Outcome::completed("Done"));
        if let Some(invocation) = self.invocation.clone() {
            if let Some(fault) = locked(&invocation.fault).clone() {
                return Err(DriverFault(fault));
            }
            if let Some(outcome) = locked(&invocation.outcome).take() {
                (self.invocation, self.state.is_moving) = (None, false);
                ended = (!invocation.is_unwanted.load(Ordering::SeqCst)).then_some(outcome);
            }
        }
        Ok(ended.into_iter().map(|outcome| (0, outcome)).collect())
    }

    fn stop(&mut self, _: usize) -> Effect {
        self.ends_at = None;
        self.invocation.iter().for_each(|invocation| invocation.is_unwanted.store(true, Ordering::SeqCst));
        Effect::new()
    }

    fn state(&self, _: usize) -> &RobotState {
        &self.state
    }

    fn scene(&self) -> Scene {
        let robots = [(self.profile.id.clone(), RobotView::default())].into();
        Scene { seconds: self.clock().seconds(self.now()), robots, ..Scene::default() }
    }

    fn observe(&mut self, _: usize, _: &Command) -> Observation {
        Observation::default()
    }

    fn intent(&self, _: usize, command: &Command) -> Intent {
        speed::unknown_intent(self.speed_objection(command))
    }

    fn set_reduced_speed(&mut self, is_on: bool) {
        self.is_speed_reduced = is_on;
    }

    fn start_standby(&mut self, launcher: &Launcher) -> Result<(), DriverFault> {
        self.standby.start(launcher, self.file.clone())
    }

    fn target(&mut self) -> Option<&mut dyn Target> {
        Some(self)
    }
}

/// Only to declare its stop.
impl Target for Forge {
    fn terms(&self, _: usize) -> Terms {
        Terms::real(None, self.stopping)
    }

    fn sense(&mut self, _: usize, sensed: Promise<Sensed>) {
        sensed.keep(Sensed::new(self.state.tick, Default::default));
    }

    fn feed(&mut self, _: usize, _: &Chunk, done: Promise<Feedback>) {
        done.fail(DriverFault("a Forge gateway takes no chunks".to_owned()));
    }

    fn finish(&mut self, _: usize) {}
}

impl Drop for Forge {
    fn drop(&mut self) {
        self.stop(0);
        let deadline = Instant::now() + LAST_WORD;
        while self.invocation.as_ref().is_some_and(|open| locked(&open.outcome).is_none())
            && Instant::now() < deadline
        {
            std::thread::sleep(TICK);
        }
    }
}

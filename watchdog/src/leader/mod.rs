//! A leader arm: one that a hand moves, for a robot to follow. It is read on a thread of its own, and commands nothing.

mod tether;
mod turn;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use phy_hal::Driver;
use phy_hal::target::{ActionSpace, Stream, Terms};
use phy_workspaces::Problem;
use phy_workspaces::control::{Leading, LeadingPhase};
use phy_workspaces::goal::Goal;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;

pub(crate) use self::tether::Tether;
pub(crate) use self::turn::Turn;
use crate::locked;

const READING_PERIOD: Duration = Duration::from_millis(15);
const MAX_READING_AGE: Duration = Duration::from_millis(250);

pub trait LeaderArm: Send {
    /// Of its joints, and last of its gripper.
    fn names(&self) -> &[&str];

    /// A `joint_position` row, or why there is none. It may block.
    fn read(&mut self) -> Result<Vec<f64>, String>;
}

/// What an episode of teleoperation is about.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub instruction: String,
    pub goals: Vec<Goal>,
}

/// The agent's reading of plain words.
pub type Understand = fn(&str, &Scene, &[Profile]) -> Result<Vec<Goal>, String>;

pub struct Leader {
    pub(crate) understand: Understand,
    pub(crate) assignment: Mutex<Option<Assignment>>,
    /// With the time at which it was asked for.
    reading: Mutex<(Result<Vec<f64>, String>, Instant)>,
    turn: Mutex<Option<Arc<Turn>>>,
    /// By lane.
    takeovers: Mutex<HashMap<usize, u32>>,
    shown: Mutex<Leading>,
    is_dismissed: AtomicBool,
}

impl std::fmt::Debug for Leader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Leader").finish_non_exhaustive()
    }
}

/// The stream that a leader's rows are of.
pub(crate) fn stream() -> Stream {
    Stream {
        representation: Some(ActionSpace::JOINT_POSITION.to_owned()),
        is_live: true,
        ..Stream::default()
    }
}

fn check_follower(terms: Option<Terms>, names: &[&str]) -> Result<(), String> {
    let space =
        terms.and_then(|terms| terms.space(&stream()).ok()).ok_or("takes no stream of joint positions")?;
    let own = Vec::from_iter(space.components.iter().map(|component| component.name.as_str()));
    if own == names { Ok(()) } else { Err(format!("has the joints {}", own.join(", "))) }
}

impl Leader {
    /// It is refused unless one of these drivers has a robot with the same joints.
    pub fn start(
        mut arm: Box<dyn LeaderArm>,
        drivers: &mut [Box<dyn Driver>],
        assignment: Option<Assignment>,
        understand: Understand,
    ) -> Result<Arc<Self>, Problem> {
        let (mut shown, mut misfits) = (Leading::default(), Vec::new());
        for driver in drivers {
            for (robot, profile) in driver.profiles().into_iter().enumerate() {
                match check_follower(driver.target().map(|target| target.terms(robot)), arm.names()) {
                    Ok(()) => shown.followers.push(profile.id),
                    Err(why) => misfits.push(format!("; {} {why}", profile.id)),
                }
            }
        }
        if shown.followers.is_empty() {
            let cause = format!(
                "no robot can follow a leader with the joints {}{}",
                arm.names().join(", "),
                misfits.concat()
            );
            return Err(
                Problem::new(cause).remedy("choose a robot of the leader's own model, or leave out --leader")
            );
        }
        let leader = Arc::new(Self {
            understand,
            assignment: assignment.into(),
            reading: (arm.read(), Instant::now()).into(),
            turn: None.into(),
            takeovers: Mutex::default(),
            shown: shown.into(),
            is_dismissed: false.into(),
        });
        let wanted = Arc::downgrade(&leader);
        let read = move || {
            while let Some(leader) = wanted.upgrade().filter(|it| !it.is_dismissed.load(Ordering::SeqCst)) {
                let asked = Instant::now();
                let reading = arm.read();
                *locked(&leader.reading) = (reading, asked);
                std::thread::sleep(READING_PERIOD.saturating_sub(asked.elapsed()));
            }
        };
        let spawned = std::thread::Builder::new().name("leader".into()).spawn(read);
        spawned.map(|_| leader).map_err(|error| Problem::new(format!("cannot start a thread: {error}")))
    }

    /// Lets go of its port.
    pub(crate) fn dismiss(&self) {
        self.is_dismissed.store(true, Ordering::SeqCst);
    }

    pub(crate) fn reading(&self) -> Result<Vec<f64>, String> {
        let (reading, asked) = locked(&self.reading).clone();
        reading.and_then(|row| {
            if asked.elapsed() < MAX_READING_AGE { Ok(row) } else { Err("it does not answer".to_owned()) }
        })
    }

    pub(crate) fn turn(&self) -> Option<Arc<Turn>> {
        locked(&self.turn).clone()
    }

    pub(crate) fn has_taken_over(&self, lane: usize) -> bool {
        self.turn().is_some_and(|turn| turn.lane == lane)
            && locked(&self.shown).phase == LeadingPhase::TakenOver
    }

    /// How often that robot has been taken over since the start, whether or not that cost a policy a chunk.
    pub(crate) fn takeovers(&self, lane: usize) -> u32 {
        locked(&self.takeovers).get(&lane).copied().unwrap_or(0)
    }

    /// A leader leads one robot at a time.
    pub(crate) fn begin_turn(&self, turn: Turn) -> Result<Arc<Turn>, String> {
        let mut own = locked(&self.turn);
        if own.is_some() {
            return Err("the leader is in use".to_owned());
        }
        self.show(|shown| (shown.phase, shown.ending) = (LeadingPhase::Starting, None));
        Ok(Arc::clone(own.insert(Arc::new(turn))))
    }

    pub(crate) fn end_turn(&self, ending: Option<String>) {
        let mut own = locked(&self.turn);
        self.show(|shown| (shown.phase, shown.ending) = (LeadingPhase::Idle, ending));
        own.take().inspect(|turn| turn.release());
    }

    /// A session that was called off may still be ending when the next turn has begun.
    pub(crate) fn enter(&self, turn: &Turn, phase: LeadingPhase) {
        if locked(&self.turn).as_deref().is_some_and(|own| std::ptr::eq(own, turn)) {
            if phase == LeadingPhase::TakenOver {
                *locked(&self.takeovers).entry(turn.lane).or_default() += 1;
            }
            self.show(|shown| shown.phase = phase);
        }
    }

    pub(crate) fn show(&self, change: impl FnOnce(&mut Leading)) {
        change(&mut locked(&self.shown));
    }

    pub(crate) fn shown(&self) -> Leading {
        let mut shown = locked(&self.shown).clone();
        shown.trouble = self.reading().err();
        shown.instruction = locked(&self.assignment).as_ref().map(|it| it.instruction.clone());
        shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_takeover_counts_once_for_its_own_robot_and_teleoperation_does_not() {
        let leader = Leader {
            understand: |_, _, _| Ok(Vec::new()),
            assignment: Mutex::default(),
            reading: Mutex::new((Ok(Vec::new()), Instant::now())),
            turn: Mutex::default(),
            takeovers: Mutex::default(),
            shown: Mutex::default(),
            is_dismissed: false.into(),
        };
        let turns =
            [(1, LeadingPhase::TakenOver), (0, LeadingPhase::Teleoperating), (1, LeadingPhase::TakenOver)];
        for (lane, phase) in turns {
            let turn = leader.begin_turn(Turn::new(lane, 0, 1)).unwrap();
            leader.enter(&turn, phase);
            assert_eq!([0, 1].map(|lane| leader.has_taken_over(lane)), [false, lane == 1]);
            leader.end_turn(None);
            // A turn that is over changes nothing.
            leader.enter(&turn, LeadingPhase::TakenOver);
            assert!(!leader.has_taken_over(lane));
        }
        assert_eq!([0, 1].map(|lane| leader.takeovers(lane)), [0, 2]);
    }
}

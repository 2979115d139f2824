//! The journal of a recorded run, and the files and status that it implies at any moment.

use std::ops::Range;

use phy_watchdog::Clock;
use phy_workspaces::action::{self, Outcome};
use phy_workspaces::chronicle::{Act, Dated, Entry};
use phy_workspaces::control::{Input, Posture, Presence, RobotStatus, Speed, Status, Steer, Stop, Telemetry};
use phy_workspaces::evidence::{Measurement, Phase};
use phy_workspaces::files::environment::Environment;
use phy_workspaces::files::queue::{self, Queue};
use phy_workspaces::files::{lessons, sessions};
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::LengthUnit;
use phy_workspaces::scene::Scene;
use phy_workspaces::task::{Remark, Task, Tone};
use phy_workspaces::trajectory::{Frame, RobotFrame};
use phy_workspaces::{Problem, Workspace, text};

use crate::dashboard::message::{Message, Read, Update};

/// As many finished entries as a watchdog leaves in ACTION.md.
const KEPT_FINISHED: usize = 50;
/// The journal keeps seconds to the millisecond.
const ROUNDING_S: f64 = 5e-4;

pub(super) struct Record {
    clock: Clock,
    /// Each robot's id and actions, in the workspace's order.
    queues: Vec<(String, Vec<action::Record>)>,
    remarks: Vec<Remark>,
    entries: Vec<Dated>,
    inputs: Vec<(u64, Input)>,
    /// LESSONS.md as the run left it.
    lessons: String,
    /// ENVIRONMENT.md as the run left it: all there is of the world where no motion was recorded.
    last_scene: Scene,
    /// How many remarks and entries the panes have been given.
    told: Option<(usize, usize)>,
}

impl Record {
    pub fn read(workspace: &Workspace, journal: &Journal, clock: Clock) -> Result<Self, Problem> {
        let actions = journal.actions_after(0)?;
        let own = |id: &str| actions.iter().filter(|record| record.robot == id).cloned().collect();
        let mut remarks = journal.remarks_after(0)?;
        // The clock goes back after a crash, and the transcript must not.
        remarks.iter_mut().fold(0.0, |latest: f64, remark| {
            remark.seconds = latest.max(remark.seconds);
            remark.seconds
        });
        Ok(Self {
            clock,
            queues: workspace.robots().iter().map(|robot| (robot.id.clone(), own(&robot.id))).collect(),
            remarks,
            entries: journal.entries_after(0)?,
            inputs: journal.inputs()?,
            lessons: text::read(&workspace.lessons_file()).ok().flatten().unwrap_or_default(),
            last_scene: Environment::read(&workspace.environment_file())
                .map(|file| file.scene())
                .unwrap_or_default(),
            told: None,
        })
    }

    fn actions(&self) -> impl Iterator<Item = &action::Record> {
        self.queues.iter().flat_map(|(_, records)| records)
    }

    /// Where the robots measured themselves in these stretches of ticks.
    pub fn visits_in(&self, journal: &Journal, stretches: &[Range<u64>]) -> Result<Vec<Update>, Problem> {
        let mut visits = Vec::new();
        let is_inside = |tick: u64| stretches.iter().any(|stretch| stretch.contains(&tick));
        for record in self.actions().filter(|record| record.started_tick.is_some_and(is_inside)) {
            for phase in [Phase::Before, Phase::After] {
                let Some(evidence) = journal.evidence(&record.robot, &record.action.id, phase)? else {
                    continue;
                };
                for reading in evidence.readings.into_iter().filter(|reading| reading.subject == record.robot)
                {
                    if let Measurement::Position { at, .. } = reading.value {
                        let seconds = self.clock.seconds(evidence.tick);
                        visits.push(Update::Visit { robot: reading.subject, seconds, place: at });
                    }
                }
            }
        }
        Ok(visits)
    }

    pub fn last_tick(&self) -> u64 {
        self.actions().filter_map(|record| record.ended_tick).max().unwrap_or(0)
    }

    /// The moments at which anything began or ended, in order.
    pub fn events(&self) -> Vec<f64> {
        let ticks = self.actions().flat_map(|record| [record.started_tick, record.ended_tick]).flatten();
        let told = self.remarks.iter().map(|remark| remark.seconds);
        self.in_order(ticks.map(|tick| self.clock.seconds(tick)).chain(told).chain([0.0]))
    }

    /// The moments of failed actions and checks, of injected faults, and of stops.
    pub fn failures(&self) -> Vec<f64> {
        let has_failed = |record: &&action::Record| {
            matches!(record.outcome.status, action::Status::Failed | action::Status::Unknown)
        };
        let stops = self
            .inputs
            .iter()
            .filter(|(_, input)| matches!(input, Input::Stop { .. }))
            .map(|(tick, _)| *tick);
        let ticks = self.actions().filter(has_failed).filter_map(|record| record.ended_tick).chain(stops);
        let bad = self.remarks.iter().filter(|remark| remark.tone == Tone::Bad).map(|remark| remark.seconds);
        let is_fault =
            |dated: &&Dated| matches!(dated.entry, Entry::Act { act: Act::Steer(Steer::Inject { .. }) });
        let faults = self.entries.iter().filter(is_fault).map(|dated| dated.seconds);
        self.in_order(ticks.map(|tick| self.clock.seconds(tick)).chain(bad).chain(faults))
    }

    fn in_order(&self, moments: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut ticks: Vec<u64> = moments.map(|seconds| self.clock.ticks(seconds)).collect();
        ticks.sort_unstable();
        ticks.dedup();
        ticks.into_iter().map(|tick| self.clock.seconds(tick)).collect()
    }

    /// Says all that a watchdog and the files would have said at this tick. With no frame of it, the world is shown
    /// as it was believed at the end, and with its own clock.
    pub fn show(&mut self, tick: u64, frame: Option<&Frame>, out: &mut Vec<Message>) {
        let seconds = self.clock.seconds(tick);
        let (scene, robots) = match frame {
            Some(frame) => (Scene { seconds, ..Scene::clone(&frame.scene) }, frame.robots.clone()),
            None => (self.last_scene.clone(), self.last_poses()),
        };
        let mut status = self.status(tick, &robots);
        status.robots.iter_mut().for_each(|robot| robot.unmeasured = frame.is_none());
        let mut updates = vec![Update::Scene(scene_file(scene))];
        for (index, (id, records)) in self.queues.iter().enumerate() {
            let queue = queue_at(records, tick);
            let with = |wanted| queue.entries.iter().filter(move |entry| entry.status == Some(wanted));
            for robot in status.robots.iter_mut().filter(|robot| robot.id == *id) {
                robot.running = with(action::Status::Running).next().map(|entry| entry.action.id.clone());
                robot.pending = with(action::Status::Pending).count();
            }
            updates.push(Update::Queue(index, Read::of(queue.render(), |_| Ok(queue.entries))));
        }
        self.tell_events(seconds + ROUNDING_S, &mut updates);
        let (mut telemetry, figure) = (Telemetry::default(), frame.map(|frame| frame.figure.clone()));
        telemetry.postures = robots.iter().map(posture).collect();
        out.push(Message::Status(Box::new(status), None));
        out.extend([Message::Telemetry(Box::new(telemetry)), Message::Figure(figure)]);
        out.extend(updates.into_iter().map(|update| Message::Feed(Box::new(update))));
    }

    fn last_poses(&self) -> Vec<RobotFrame> {
        let last = |(id, _): &(String, _)| {
            let pose = self.last_scene.robots.get(id).map(|view| view.pose).unwrap_or_default();
            RobotFrame { id: id.clone(), pose, ..RobotFrame::default() }
        };
        self.queues.iter().map(last).collect()
    }

    fn status(&self, tick: u64, robots: &[RobotFrame]) -> Status {
        let mut status = Status {
            watchdog: Presence::Running,
            robots: robots.iter().map(robot_status).collect(),
            speed: self.clock.can_hold.then_some(Speed::Times(1.0)),
            tick,
            seconds: self.clock.seconds(tick),
            ..Status::default()
        };
        for (_, input) in self.inputs.iter().filter(|(at, _)| *at <= tick) {
            match input {
                Input::Stop { source } => {
                    status.stop = Some(Stop { source: source.clone(), ..Stop::default() })
                }
                Input::Reset => status.stop = None,
                Input::TakeControl { name } => status.control = Some(name.clone()),
                Input::GiveBack | Input::Start => status.control = None,
                Input::Resume | Input::Pause { .. } | Input::Shutdown => {}
            }
        }
        Status { estop: status.stop.is_some(), ..status }
    }

    fn tell_events(&mut self, seconds: f64, updates: &mut Vec<Update>) {
        let remarks = self.remarks.partition_point(|remark| remark.seconds <= seconds);
        let entries = self.entries.partition_point(|dated| dated.seconds <= seconds);
        let told = self.told.replace((remarks, entries));
        if told == Some((remarks, entries)) {
            return;
        }
        let from = told.filter(|told| told.0 <= remarks && told.1 <= entries);
        updates.push(Update::Journal {
            remarks: self.remarks[from.unwrap_or_default().0..remarks].to_vec(),
            entries: self.entries[from.unwrap_or_default().1..entries].to_vec(),
            is_whole: from.is_none(),
        });
        let later_lessons =
            self.entries[entries..].iter().filter(|dated| dated.entry == Entry::Lesson).count();
        let lessons =
            lessons::without_last(&self.lessons, later_lessons).unwrap_or_else(|_| self.lessons.clone());
        updates.push(Update::Lessons(Read::of(lessons, lessons::notes)));
        updates.push(Update::Sessions(Read::of(sessions_file(&self.entries[..entries]), sessions::parse)));
    }
}

/// Each robot's profile, as its EMBODIED.md has it.
pub(super) fn profiles(workspace: &Workspace) -> impl Iterator<Item = Update> {
    workspace
        .robots()
        .iter()
        .filter_map(crate::host::stored_profile)
        .map(|profile| Update::Profile(Box::new(profile)))
}

fn robot_status(robot: &RobotFrame) -> RobotStatus {
    RobotStatus {
        id: robot.id.clone(),
        pose: [robot.pose.x, robot.pose.y, robot.pose.yaw],
        moving: robot.is_moving,
        progress: robot.progress,
        ..RobotStatus::default()
    }
}

fn posture(robot: &RobotFrame) -> Posture {
    let mut posture = Posture::default();
    (posture.route, posture.joints, posture.tools) =
        (robot.route.clone(), robot.joints.clone(), robot.tools.clone());
    posture
}

fn scene_file(scene: Scene) -> Read<Scene> {
    let text = Environment::parse("").map(|mut file| {
        file.show(&scene, LengthUnit::Metres);
        file.render()
    });
    Read::of(text.unwrap_or_default(), |_| Ok(scene))
}

fn queue_at(records: &[action::Record], tick: u64) -> Queue {
    let has_ended = |record: &action::Record| record.ended_tick.is_some_and(|ended| ended <= tick);
    let seen = || records.iter().filter(|record| record.seen_tick <= tick);
    let retired = seen().filter(|record| has_ended(record)).count().saturating_sub(KEPT_FINISHED);
    let mut queue = Queue::default();
    for (_, record) in seen().enumerate().filter(|(place, record)| *place >= retired || !has_ended(record)) {
        let mut entry = queue::Entry::pending(record.action.clone());
        if has_ended(record) {
            entry.show(&record.outcome);
        } else if record.started_tick.is_some_and(|started| started <= tick) {
            entry.show(&Outcome::new(action::Status::Running, ""));
        }
        queue.entries.push(entry);
    }
    queue
}

fn sessions_file(entries: &[Dated]) -> String {
    let mut tasks: Vec<Task> = Vec::new();
    for dated in entries {
        let task = match &dated.entry {
            Entry::Task { task } => task.clone(),
            Entry::Act { act: Act::Instruct { session, text, priority } }
                if tasks.iter().all(|task| task.id != *session) =>
            {
                Task::new(session, text, Vec::new(), *priority)
            }
            Entry::Act { act: Act::Prioritise { session, priority } } => {
                tasks
                    .iter_mut()
                    .filter(|task| task.id == *session)
                    .for_each(|task| task.priority = *priority);
                continue;
            }
            Entry::Act { act: Act::CancelSession { session } } => {
                tasks.iter_mut().filter(|task| task.id == *session).for_each(Task::cancel);
                continue;
            }
            _ => continue,
        };
        tasks.retain(|known| known.id != task.id);
        tasks.push(task);
    }
    let latest = &tasks[tasks.len().saturating_sub(KEPT_FINISHED)..];
    latest
        .iter()
        .try_fold(sessions::template(), |text, task| sessions::with_task(&text, task))
        .unwrap_or_default()
}

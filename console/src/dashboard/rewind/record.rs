//! The journal of a recorded run, and the files and status that it implies at any moment.

use phy_watchdog::Clock;
use phy_workspaces::action::{self, Outcome};
use phy_workspaces::chronicle::{Act, Dated, Entry};
use phy_workspaces::control::{Input, Presence, Speed, Status, Steer, Stop, Telemetry};
use phy_workspaces::files::environment::Environment;
use phy_workspaces::files::queue::{self, Queue};
use phy_workspaces::files::{lessons, sessions};
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::LengthUnit;
use phy_workspaces::scene::Scene;
use phy_workspaces::task::{Remark, Task, Tone};
use phy_workspaces::{Problem, Workspace, text};

use super::reel::Frame;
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
    /// How many remarks and entries the panes have been given.
    told: Option<(usize, usize)>,
}

impl Record {
    pub fn read(workspace: &Workspace, journal: &Journal, clock: Clock) -> Result<Self, Problem> {
        let actions = journal.actions_after(0)?;
        let own = |id: &str| actions.iter().filter(|record| record.robot == id).cloned().collect();
        let mut remarks = journal.remarks_after(0)?;
        // The clock goes back after a crash, and the story must not.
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
            told: None,
        })
    }

    fn actions(&self) -> impl Iterator<Item = &action::Record> {
        self.queues.iter().flat_map(|(_, records)| records)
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

    /// Says all that a watchdog and the files would have said at this frame.
    pub fn show(&mut self, frame: &Frame, out: &mut Vec<Message>) {
        let seconds = self.clock.seconds(frame.tick);
        let mut status = self.status(frame);
        let mut updates = vec![Update::Scene(scene_file(Scene { seconds, ..Scene::clone(&frame.scene) }))];
        for (index, (id, records)) in self.queues.iter().enumerate() {
            let queue = queue_at(records, frame.tick);
            let with = |wanted| queue.entries.iter().filter(move |entry| entry.status == Some(wanted));
            for robot in status.robots.iter_mut().filter(|robot| robot.id == *id) {
                robot.running = with(action::Status::Running).next().map(|entry| entry.action.id.clone());
                robot.pending = with(action::Status::Pending).count();
            }
            updates.push(Update::Queue(index, Read::of(queue.render(), |_| Ok(queue.entries))));
        }
        self.tell_story(seconds + ROUNDING_S, &mut updates);
        let mut telemetry = Telemetry::default();
        telemetry.postures = frame.robots.iter().map(|(_, posture)| posture.clone()).collect();
        out.push(Message::Status(Box::new(status), None));
        out.extend([Message::Telemetry(Box::new(telemetry)), Message::Figure(Some(frame.figure.clone()))]);
        out.extend(updates.into_iter().map(|update| Message::Feed(Box::new(update))));
    }

    fn status(&self, frame: &Frame) -> Status {
        let mut status = Status {
            watchdog: Presence::Running,
            robots: frame.robots.iter().map(|(robot, _)| robot.clone()).collect(),
            speed: Some(Speed::Times(1.0)),
            tick: frame.tick,
            seconds: self.clock.seconds(frame.tick),
            ..Status::default()
        };
        for (_, input) in self.inputs.iter().filter(|(tick, _)| *tick <= frame.tick) {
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

    fn tell_story(&mut self, seconds: f64, updates: &mut Vec<Update>) {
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
        updates.push(Update::Sessions(Read::of(sessions_file(&self.entries[..entries]), sessions::entries)));
    }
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

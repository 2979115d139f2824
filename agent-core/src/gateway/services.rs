//! What the gateway does by itself: it looks after errands, keeps the schedule and the heartbeat, and reports changes.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use phy_workspaces::Problem;
use phy_workspaces::control::Status;
use phy_workspaces::store::Fingerprint;
use phy_workspaces::text::excerpt;

use super::devices::Devices;
use super::heartbeat::{self, List};
use super::{Herald, Settings};
use crate::chat::{self, Questions, Route};
use crate::errand::{Door, Errand};
use crate::front::{Denial, Phase, Wish, invocation_id};
use crate::schedule::{Due, Schedule};

/// It bounds how late a task's deadline acts.
const ERRAND_PERIOD: Duration = Duration::from_millis(50);
const CLOCK_PERIOD: Duration = Duration::from_millis(500);
/// Progress is gathered for this long, so that a chat gets few messages.
const PROGRESS_PERIOD: Duration = Duration::from_secs(2);

pub(super) struct Services(Vec<(Sender<()>, JoinHandle<()>)>);

/// `work` runs once more as it ends.
fn repeat(period: Duration, mut work: impl FnMut() + Send + 'static) -> (Sender<()>, JoinHandle<()>) {
    let (alive, ended) = mpsc::channel();
    let thread = std::thread::spawn(move || {
        while ended.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
            work();
        }
        work();
    });
    (alive, thread)
}

pub(super) fn is_gateways(errand: &Errand) -> bool {
    !matches!(errand.origin.door, Door::Mcp { .. })
}

impl Services {
    pub fn start(herald: &Arc<Herald>, settings: &Settings, serial_ports: fn() -> Vec<PathBuf>) -> Self {
        let (own_herald, mut reported) = (Arc::clone(herald), Instant::now());
        let errands = repeat(ERRAND_PERIOD, move || {
            let is_time_to_report = reported.elapsed() > PROGRESS_PERIOD;
            if is_time_to_report {
                reported = Instant::now();
            }
            follow_errands(&own_herald, is_time_to_report);
        });
        let mut clock = Clock {
            herald: Arc::clone(herald),
            routes: settings.routes.clone(),
            alarm: None,
            schedule_trouble: None,
            beat_period: settings.heartbeat,
            beaten: Instant::now(),
            devices: Devices::watch(serial_ports, settings.device_folders.clone()),
            questions: Questions::default(),
            status: herald.front.status(),
        };
        Self(vec![repeat(CLOCK_PERIOD, move || clock.tick()), errands])
    }

    pub fn end(self) {
        for (alive, thread) in self.0 {
            drop(alive);
            let _ = thread.join();
        }
    }
}

fn follow_errands(Herald { front, outbox, .. }: &Herald, is_time_to_report: bool) {
    let open = Errand::open(&front.reader()).unwrap_or_default();
    let Some(status) = (!open.is_empty()).then(|| front.status()) else { return };
    for mut errand in open {
        let mut follow = || -> Result<(), Denial> {
            let is_ours = is_gateways(&errand);
            let standing = front.tend(&mut errand, &status, is_ours)?;
            let is_over = standing.phase.is_final();
            if !errand.is_end_told && (is_over || is_time_to_report) {
                chat::report(front, outbox, &mut errand, &standing)?;
            }
            if is_over && !errand.is_end_told {
                errand.update(&front.writer(), |errand| errand.is_end_told = true)?;
                if errand.origin.door == Door::Heartbeat {
                    let mark =
                        if standing.phase == Phase::Completed { heartbeat::DONE } else { heartbeat::FAILED };
                    List::of(front.home()).mark(&errand.instruction, heartbeat::TAKEN, mark)?;
                }
            }
            if is_over {
                front.file_away(&errand)?;
            }
            Ok(())
        };
        if let Err(denial) = follow() {
            tracing::warn!(%denial);
        }
    }
}

struct Clock {
    herald: Arc<Herald>,
    routes: Vec<Route>,
    /// The schedule as it was last read, and when it next has work.
    alarm: Option<(Fingerprint, Option<Timestamp>)>,
    schedule_trouble: Option<Problem>,
    beat_period: Duration,
    beaten: Instant,
    devices: Devices,
    questions: Questions,
    status: Status,
}

impl Clock {
    fn tick(&mut self) {
        let herald = Arc::clone(&self.herald);
        self.note_status(herald.front.status());
        if herald.front.is_closing() {
            return;
        }
        let trouble = self.keep_schedule().err();
        let is_new = std::mem::replace(&mut self.schedule_trouble, trouble.clone()) != trouble;
        let mut troubles = Vec::from_iter(trouble.filter(|_| is_new));
        if self.beaten.elapsed() >= self.beat_period {
            self.beaten = Instant::now();
            troubles.extend(self.beat().err());
        }
        let troubles = troubles.into_iter().map(|problem| format!("nothing in this file runs: {problem}"));
        troubles.chain(self.devices.changes()).for_each(|news| herald.announce(&news, None));
        if herald.outbox.has_channels() {
            self.questions.put(&herald.front, &herald.outbox);
        }
    }

    fn note_status(&mut self, status: Status) {
        let before = std::mem::replace(&mut self.status, status.clone());
        if let Some(stop) = status.stop.as_ref().filter(|_| !before.estop) {
            self.herald.announce(&format!("the e-stop is latched ({})", stop.source), None);
        }
        let is_gone = |id: &&str| status.robots.iter().all(|robot| robot.id != *id);
        let gone: Vec<&str> = before.robots.iter().map(|robot| robot.id.as_str()).filter(is_gone).collect();
        if !gone.is_empty() && !self.herald.front.is_closing() {
            self.herald.announce(&format!("no watchdog answers for {} any more", gone.join(", ")), None);
        }
    }

    fn is_open(&self, is_it: impl Fn(&Errand) -> bool) -> Result<bool, Problem> {
        Ok(Errand::open(&self.herald.front.reader())?
            .iter()
            .any(|errand| !errand.is_end_told && is_it(errand)))
    }

    fn keep_schedule(&mut self) -> Result<(), Problem> {
        let (front, now) = (&self.herald.front, Timestamp::now());
        let schedule = Schedule::of(front.home());
        let seen = Fingerprint::of(schedule.path());
        if self.alarm.is_none_or(|(read, _)| read != seen) {
            // A file that is wrong is read again only when it has changed.
            self.alarm = Some((seen, None));
            self.alarm = Some((seen, schedule.next_duty(now)?));
        }
        if self.alarm.take_if(|(_, duty)| duty.is_some_and(|duty| duty <= now)).is_none() {
            return Ok(());
        }
        for due in schedule.take_due(now)? {
            let (job, why) = match due {
                Due::Missed(job) => (job, "its time passed while the gateway was away".to_owned()),
                Due::Run(job, time) => {
                    let door = Door::Schedule { job: job.id.clone() };
                    let posted = match self.is_open(|errand| errand.origin.door == door)? {
                        true => Err(Denial::Busy("its last run is not over".to_owned())),
                        false => {
                            let id = invocation_id("cron", Some(&format!("{} {time}", job.id)));
                            front.post(Wish::in_words(
                                id,
                                &job.instruction,
                                Route::origin(&self.routes, door, job.chat.clone()),
                            ))
                        }
                    };
                    let Err(denial) = posted else { continue };
                    (job, denial.to_string())
                }
            };
            self.herald.announce(
                &format!("{} (“{}”) is skipped: {why}", job.id, excerpt(&job.instruction)),
                job.chat.as_ref(),
            );
        }
        Ok(())
    }

    /// A beat at which the robots are stopped, or still at the last one's work, is left out.
    fn beat(&self) -> Result<(), Problem> {
        let (front, list) = (&self.herald.front, List::of(self.herald.front.home()));
        if front.hindrance(&self.status).is_some()
            || self.is_open(|errand| errand.origin.door == Door::Heartbeat)?
        {
            return Ok(());
        }
        for item in list.due()? {
            let mark = |old, new| item.mark.map_or(Ok(()), |_| list.mark(&item.instruction, old, new));
            mark(heartbeat::OPEN, heartbeat::TAKEN)?;
            let origin = Route::origin(&[], Door::Heartbeat, None);
            if let Err(denial) =
                front.post(Wish::in_words(invocation_id("beat", None), &item.instruction, origin))
            {
                mark(heartbeat::TAKEN, heartbeat::OPEN)?;
                self.herald.announce(&format!("“{}” is skipped: {denial}", excerpt(&item.instruction)), None);
            }
        }
        Ok(())
    }
}

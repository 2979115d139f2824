//! What the gateway does by itself: it looks after requests, keeps the schedule and the heartbeat, and reports changes.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use phy_agent_core::request::{Requester, TaskRequest};
use phy_workspaces::Problem;
use phy_workspaces::control::Status;
use phy_workspaces::store::Fingerprint;
use phy_workspaces::text::excerpt;

use super::devices::Devices;
use crate::Settings;
use crate::chat::{self, Notifier, Questions, Route};
use crate::schedule::heartbeat::{self, List};
use crate::schedule::{Due, Schedule};
use crate::workspace_api::{ApiError, NewTask, Phase, invocation_id};

/// It bounds how late a task's deadline acts.
const REQUEST_PERIOD: Duration = Duration::from_millis(50);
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

pub(super) fn is_gateways(request: &TaskRequest) -> bool {
    !matches!(request.origin.requester, Requester::Mcp { .. })
}

impl Services {
    pub fn start(notifier: &Arc<Notifier>, settings: &Settings, serial_ports: fn() -> Vec<PathBuf>) -> Self {
        let (own_notifier, mut reported) = (Arc::clone(notifier), Instant::now());
        let requests = repeat(REQUEST_PERIOD, move || {
            let is_time_to_report = reported.elapsed() > PROGRESS_PERIOD;
            if is_time_to_report {
                reported = Instant::now();
            }
            supervise_requests(&own_notifier, is_time_to_report);
        });
        let mut clock = Clock {
            notifier: Arc::clone(notifier),
            routes: settings.routes.clone(),
            alarm: None,
            schedule_trouble: None,
            beat_period: settings.heartbeat,
            beaten: Instant::now(),
            devices: Devices::watch(serial_ports, settings.device_folders.clone()),
            questions: Questions::default(),
            status: notifier.api.status(),
        };
        Self(vec![repeat(CLOCK_PERIOD, move || clock.tick()), requests])
    }

    pub fn end(self) {
        for (alive, thread) in self.0 {
            drop(alive);
            let _ = thread.join();
        }
    }
}

fn supervise_requests(Notifier { api, outbox, .. }: &Notifier, is_time_to_report: bool) {
    let open = TaskRequest::open(&api.reader()).unwrap_or_default();
    let Some(status) = (!open.is_empty()).then(|| api.status()) else { return };
    for mut request in open {
        let mut follow = || -> Result<(), ApiError> {
            let is_ours = is_gateways(&request);
            let standing = api.supervise(&mut request, &status, is_ours)?;
            let is_over = standing.phase.is_final();
            if !request.is_end_told && (is_over || is_time_to_report) {
                chat::report(api, outbox, &mut request, &standing)?;
            }
            if is_over && !request.is_end_told {
                request.update(&api.writer(), |request| request.is_end_told = true)?;
                if request.origin.requester == Requester::Heartbeat {
                    let mark =
                        if standing.phase == Phase::Completed { heartbeat::DONE } else { heartbeat::FAILED };
                    List::of(api.home()).mark(&request.instruction, heartbeat::TAKEN, mark)?;
                }
            }
            if is_over {
                api.file_away(&request)?;
            }
            Ok(())
        };
        if let Err(error) = follow() {
            tracing::warn!(%error);
        }
    }
}

struct Clock {
    notifier: Arc<Notifier>,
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
        let notifier = Arc::clone(&self.notifier);
        self.note_status(notifier.api.status());
        if notifier.api.is_closing() {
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
        troubles.chain(self.devices.changes()).for_each(|news| notifier.announce(&news, None));
        if notifier.outbox.has_channels() {
            self.questions.put(&notifier.api, &notifier.outbox);
        }
    }

    fn note_status(&mut self, status: Status) {
        let before = std::mem::replace(&mut self.status, status.clone());
        if let Some(stop) = status.stop.as_ref().filter(|_| !before.estop) {
            self.notifier.announce(&format!("the e-stop is latched ({})", stop.source), None);
        }
        let is_gone = |id: &&str| status.robots.iter().all(|robot| robot.id != *id);
        let gone: Vec<&str> = before.robots.iter().map(|robot| robot.id.as_str()).filter(is_gone).collect();
        if !gone.is_empty() && !self.notifier.api.is_closing() {
            self.notifier.announce(&format!("no watchdog answers for {} any more", gone.join(", ")), None);
        }
    }

    fn is_open(&self, is_it: impl Fn(&TaskRequest) -> bool) -> Result<bool, Problem> {
        Ok(TaskRequest::open(&self.notifier.api.reader())?
            .iter()
            .any(|request| !request.is_end_told && is_it(request)))
    }

    fn keep_schedule(&mut self) -> Result<(), Problem> {
        let (api, now) = (&self.notifier.api, Timestamp::now());
        let schedule = Schedule::of(api.home());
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
                    let requester = Requester::Schedule { job: job.id.clone() };
                    let posted = match self.is_open(|request| request.origin.requester == requester)? {
                        true => Err(ApiError::Busy("its last run is not over".to_owned())),
                        false => {
                            let id = invocation_id("cron", Some(&format!("{} {time}", job.id)));
                            api.post(NewTask::in_words(
                                id,
                                &job.instruction,
                                Route::origin(&self.routes, requester, job.chat.clone()),
                            ))
                        }
                    };
                    let Err(error) = posted else { continue };
                    (job, error.to_string())
                }
            };
            self.notifier.announce(
                &format!("{} (“{}”) is skipped: {why}", job.id, excerpt(&job.instruction)),
                job.chat.as_ref(),
            );
        }
        Ok(())
    }

    /// A beat at which the robots are stopped, or still at the last one's work, is left out.
    fn beat(&self) -> Result<(), Problem> {
        let (api, list) = (&self.notifier.api, List::of(self.notifier.api.home()));
        if api.unavailable_reason(&self.status).is_some()
            || self.is_open(|request| request.origin.requester == Requester::Heartbeat)?
        {
            return Ok(());
        }
        for item in list.due()? {
            let mark = |old, new| item.mark.map_or(Ok(()), |_| list.mark(&item.instruction, old, new));
            mark(heartbeat::OPEN, heartbeat::TAKEN)?;
            let origin = Route::origin(&[], Requester::Heartbeat, None);
            if let Err(error) =
                api.post(NewTask::in_words(invocation_id("beat", None), &item.instruction, origin))
            {
                mark(heartbeat::TAKEN, heartbeat::OPEN)?;
                self.notifier
                    .announce(&format!("“{}” is skipped: {error}", excerpt(&item.instruction)), None);
            }
        }
        Ok(())
    }
}

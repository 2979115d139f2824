//! All that a skill has of its target.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use phy_hal::target::{
    ActionSpace, Briefing, Chunk, Code, Description, Fault, Feedback, Frame, Promise, STREAM, Sensed, Stream,
};
use phy_workspaces::action::{Action, Outcome, Parameters, Status, Terms};
use phy_workspaces::runtime::perceived::Run;
use phy_workspaces::scene::Scene;
use phy_workspaces::text::fresh_id;

use super::meter::Meter;
use super::plugins::Adapt;
use crate::locked;
use crate::shared::{Event, Offer, Order, SessionCall, Shared, TargetCall};

const PERIOD: Duration = Duration::from_millis(10);
/// Beyond what a robot declares, for an action that was cancelled to end and be recorded.
const ENDING_TIMEOUT_S: f64 = 20.0;
const CLOSING_TIMEOUT: Duration = Duration::from_secs(2);

/// One robot, kept for one session until this is dropped.
pub(crate) struct Reservation<'a> {
    shared: &'a Shared,
    lane: usize,
}

impl<'a> Reservation<'a> {
    pub fn take(shared: &'a Shared, lane: usize) -> Option<Self> {
        let was_taken = std::mem::replace(&mut locked(&shared.board).in_session[lane], true);
        (!was_taken).then(|| Self { shared, lane })
    }

    fn ask(&self, call: SessionCall) {
        self.shared.send(Event::Session(self.lane, call));
    }

    fn call(&self, call: TargetCall) {
        self.shared.order(self.lane, |robot| Order::Target { robot, call });
    }

    fn takeovers(&self) -> u32 {
        self.shared.leader.as_ref().map_or(0, |leader| leader.takeovers(self.lane))
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.ask(SessionCall::Release);
        self.call(TargetCall::Attend(None));
        locked(&self.shared.board).in_session[self.lane] = false;
    }
}

pub(crate) struct Observed {
    pub frame: Frame,
    pub when: (u64, Instant),
}

impl TryFrom<Sensed> for Observed {
    type Error = Fault;

    fn try_from(sensed: Sensed) -> Result<Self, Fault> {
        Ok(Self { when: (sensed.tick, Instant::now()), frame: sensed.into_frame()? })
    }
}

impl Observed {
    /// With the keys that its target's adapter makes.
    pub(super) fn adapted(self, adapt: &Adapt) -> Result<Self, Fault> {
        Ok(Self { frame: adapt(self.frame).map_err(|why| Fault::new(Code::Adapter, why))?, ..self })
    }
}

/// An action that has been submitted and has not ended.
struct Out {
    id: String,
    progress: Receiver<Outcome>,
}

pub(crate) struct Handle<'a> {
    robot: Reservation<'a>,
    session: String,
    /// A stop, a change of control or the end of the watchdog voids the handle.
    epoch: u64,
    /// Why the session must end, if whoever asked for it has changed their mind.
    objection: &'a dyn Fn() -> Option<Fault>,
    out: Option<Out>,
    is_open: bool,
    /// The driver's clock at the last look, and how much of it has counted against the limit.
    clock_s: f64,
    pub elapsed_s: f64,
    limit: Option<(f64, Fault)>,
    /// The driver has been given an action.
    pub has_acted: bool,
    /// Those of this robot before the session began.
    earlier_takeovers: u32,
    meter: Meter,
}

impl<'a> Handle<'a> {
    pub fn new(robot: Reservation<'a>, session: &str, objection: &'a dyn Fn() -> Option<Fault>) -> Self {
        let ((epoch, _), clock_s) = (robot.shared.interlock.glance(), locked(&robot.shared.board).seconds);
        robot.call(TargetCall::Attend(Some(epoch)));
        Self {
            earlier_takeovers: robot.takeovers(),
            robot,
            session: session.to_owned(),
            epoch,
            objection,
            out: None,
            is_open: false,
            clock_s,
            elapsed_s: 0.0,
            limit: None,
            has_acted: false,
            meter: Meter::default(),
        }
    }

    /// For a client, which no supervisor has given its turn.
    pub fn reserve(
        shared: &'a Shared,
        lane: usize,
        session: &str,
        objection: &'a dyn Fn() -> Option<Fault>,
    ) -> Result<Self, Fault> {
        let robot = Reservation::take(shared, lane)
            .ok_or_else(|| Fault::new(Code::TargetProtocol, "this robot serves another session"))?;
        let mut handle = Self::new(robot, session, objection);
        handle.await_robot().map(|()| handle)
    }

    pub fn lane(&self) -> usize {
        self.robot.lane
    }

    /// How often an operator has taken over in this session.
    pub fn takeovers(&self) -> u32 {
        self.robot.takeovers() - self.earlier_takeovers
    }

    /// The id of the stream that runs.
    pub fn stream_id(&self) -> Option<&str> {
        self.out.as_ref().map(|out| out.id.as_str())
    }

    /// From now on, on the driver's clock. Pauses, takeovers and waits for approval do not count.
    pub fn limit(&mut self, seconds: f64, code: Code, name: &str) {
        (self.elapsed_s, self.limit) =
            (0.0, Some((seconds, Fault::new(code, format!("`{name}` of {seconds} s has passed")))));
    }

    pub fn check(&mut self) -> Result<(), Fault> {
        let shared = self.robot.shared;
        let (epoch, is_paused) = shared.interlock.glance();
        if epoch != self.epoch {
            return Err(Fault::new(Code::Stopped, shared.interlock.state().cause));
        }
        let board = locked(&shared.board);
        let is_asking =
            board.telemetry.asks.iter().any(|(robot, _)| *robot == shared.profiles[self.robot.lane].id);
        let passed_s = board.seconds - std::mem::replace(&mut self.clock_s, board.seconds);
        drop(board);
        let is_taken_over = shared.leader.as_ref().is_some_and(|it| it.has_taken_over(self.robot.lane));
        self.elapsed_s += if is_paused || is_asking || is_taken_over { 0.0 } else { passed_s };
        let late = self
            .limit
            .as_ref()
            .filter(|(seconds, _)| self.elapsed_s > *seconds)
            .map(|(_, fault)| fault.clone());
        (self.objection)().or(late).map_or(Ok(()), Err)
    }

    /// `None` if the answer will never come.
    fn wait<T>(&mut self, answer: &Receiver<T>) -> Result<Option<T>, Fault> {
        loop {
            match answer.recv_timeout(PERIOD) {
                Ok(answer) => return Ok(Some(answer)),
                Err(RecvTimeoutError::Timeout) => self.check()?,
                Err(RecvTimeoutError::Disconnected) => return self.check().map(|()| None),
            }
        }
    }

    fn answer<T>(&mut self, answer: &Receiver<T>) -> Result<T, Fault> {
        self.wait(answer)?.ok_or_else(|| Fault::new(Code::RuntimeError, "the driver gave no answer"))
    }

    fn promised<T: Send + 'static>(
        &mut self,
        call: impl FnOnce(Promise<T>) -> TargetCall,
    ) -> Result<T, Fault> {
        let (promise, answer) = Promise::channel();
        self.check().map(|()| self.robot.call(call(promise)))?;
        self.answer(&answer)?
    }

    /// Priority never interrupts a motion, so the action that runs is waited for.
    pub fn await_robot(&mut self) -> Result<(), Fault> {
        loop {
            let (is_free, answer) = mpsc::channel();
            self.robot.ask(SessionCall::Reserve(is_free));
            if self.answer(&answer)? {
                return Ok(());
            }
            self.check()?;
            std::thread::sleep(PERIOD);
        }
    }

    pub fn scene(&mut self) -> Result<Scene, Fault> {
        let (scene, answer) = mpsc::channel();
        self.robot.ask(SessionCall::Scene(scene));
        self.answer(&answer)
    }

    /// Returns the objects' refs.
    pub fn show_perceived(&mut self, run: Run) -> Result<Vec<String>, Fault> {
        let (refs, answer) = mpsc::channel();
        self.robot.ask(SessionCall::Perceived(Box::new(run), refs));
        Ok(self.answer(&answer)??)
    }

    pub fn open(&mut self, briefing: Briefing) -> Result<Description, Fault> {
        self.is_open = true;
        self.promised(|opened| TargetCall::Open(briefing, opened))
    }

    pub fn observe(&mut self) -> Result<Observed, Fault> {
        self.promised(TargetCall::Sense)?.try_into()
    }

    /// The same with no pictures, which is quicker.
    pub fn glance(&mut self) -> Result<Observed, Fault> {
        let sensed = self.promised(TargetCall::Sense)?;
        Ok(Observed { when: (sensed.tick, Instant::now()), frame: sensed.into_numbers() })
    }

    fn submit(
        &mut self,
        action_type: &str,
        parameters: Parameters,
        after: Option<String>,
    ) -> Result<(), Fault> {
        self.check()?;
        let terms =
            Terms { epoch: Some(self.epoch), task: Some(self.session.clone()), after, ..Terms::default() };
        let (action, (sender, progress)) = (
            Action { id: fresh_id(), action_type: action_type.to_owned(), parameters, terms },
            mpsc::channel(),
        );
        self.out = Some(Out { id: action.id.clone(), progress });
        self.robot.ask(SessionCall::Submit(action, sender));
        Ok(())
    }

    /// Waits for the end of the action that is out or, with `until_started`, only for its start.
    fn follow(&mut self, until_started: bool, failure: Code) -> Result<Outcome, Fault> {
        let Some(out) = self.out.take() else { return Ok(Outcome::completed("")) };
        let waited = loop {
            match self
                .answer(&out.progress)
                .inspect(|outcome| self.has_acted |= outcome.status == Status::Running)
            {
                Ok(outcome) if outcome.status == Status::Running && !until_started => {}
                other => break other,
            }
        };
        self.out = Some(out).filter(|_| !waited.as_ref().is_ok_and(|outcome| outcome.status.is_final()));
        match waited.map_err(|cause| self.break_off(cause))? {
            outcome if matches!(outcome.status, Status::Running | Status::Completed) => Ok(outcome),
            outcome => Err(fault_of(&outcome, failure, self.check().err())),
        }
    }

    /// An action that does not complete is an error.
    pub fn run(&mut self, action_type: &str, parameters: Parameters) -> Result<Outcome, Fault> {
        self.submit(action_type, parameters, None)?;
        self.follow(false, Code::CommandStep)
    }

    /// A whole stream is one action: it is approved once, and claimed in the journal once.
    pub fn begin_stream(&mut self, stream: &Stream) -> Result<(), Fault> {
        self.resume_stream(stream, &mut None)
    }

    /// For a stream that the verifier's looks divide. `last_part` keeps the id of the part that began last, whose
    /// approval the gate passes on to the next.
    pub fn resume_stream(&mut self, stream: &Stream, last_part: &mut Option<String>) -> Result<(), Fault> {
        if self.out.is_some() {
            return Ok(());
        }
        let terms = &self.robot.shared.terms[self.robot.lane];
        terms.space(stream).map_err(|why| {
            Fault::new(Code::TargetStep, format!("{}: {why}", self.robot.shared.profiles[self.robot.lane].id))
        })?;
        self.submit(STREAM, stream.parameters(), last_part.take())?;
        *last_part = self.stream_id().map(str::to_owned);
        self.follow(true, Code::TargetStep)?;
        match self.promised(TargetCall::IsStreaming).map_err(|cause| self.break_off(cause))? {
            true => Ok(()),
            false => Err(self.why_ended()),
        }
    }

    fn why_ended(&mut self) -> Fault {
        let ended = self.follow(false, Code::TargetStep).err();
        ended.unwrap_or_else(|| Fault::new(Code::TargetStep, "the target ended the stream"))
    }

    /// Returns once the chunk has run or, in a live stream, once it is admitted.
    pub fn feed(
        &mut self,
        chunk: Chunk,
        contract: Option<Arc<ActionSpace>>,
        observed: (u64, Instant),
        max_age_s: f64,
    ) -> Result<Feedback, Fault> {
        let (stream, (done, answer)) = (self.stream_id().unwrap_or_default().to_owned(), Promise::channel());
        let (came, rows) = (Instant::now(), chunk.rows().len());
        let fed = self.check().map(|()| {
            self.robot.call(TargetCall::Feed(Offer { stream, chunk, contract, observed, max_age_s }, done))
        });
        let answer = fed.and_then(|()| self.wait(&answer)).map_err(|cause| self.break_off(cause))?;
        let feedback = answer.unwrap_or_else(|| Err(self.why_ended()));
        let status = self.meter.count(came, rows, came - observed.1, feedback.as_ref().err());
        locked(&self.robot.shared.board).telemetry.postures[self.robot.lane].policy = Some(status);
        feedback
    }

    pub fn finish_stream(&mut self) -> Result<(), Fault> {
        self.robot.call(TargetCall::Finish);
        self.follow(false, Code::TargetStep).map(drop)
    }

    /// Cancels what is out, and waits until the robot stands still. Returns the cause, or a worse one.
    pub fn break_off(&mut self, cause: Fault) -> Fault {
        let Some(Out { id, progress }) = self.out.take() else { return cause };
        let by = if cause.code == Code::Cancelled {
            cause.message.clone()
        } else {
            format!("its session ({})", cause.code)
        };
        self.robot.ask(SessionCall::Cancel { id, cause: by });
        let patience = Duration::from_secs_f64(
            ENDING_TIMEOUT_S + self.robot.shared.terms[self.robot.lane].stopping.seconds().min(600.0),
        );
        let mut outcomes = std::iter::from_fn(|| progress.recv_timeout(patience).ok());
        let ended = outcomes
            .by_ref()
            .inspect(|outcome| self.has_acted |= outcome.status == Status::Running)
            .find(|outcome| outcome.status.is_final());
        match ended {
            Some(outcome) => fault_of(&outcome, Code::TargetStep, Some(cause)),
            None => Fault::new(
                Code::OutcomeUnknown,
                format!("{}, and no end of the action was recorded", cause.message),
            ),
        }
    }
}

impl Drop for Handle<'_> {
    fn drop(&mut self) {
        self.break_off(Fault::new(Code::Cancelled, "the end of its session"));
        let (closed, answer) = Promise::channel();
        if self.is_open {
            self.robot.call(TargetCall::Close(closed));
            let _ = answer.recv_timeout(CLOSING_TIMEOUT);
        }
    }
}

/// What went wrong with the robot outranks the `cause` for which its session was ending anyway.
fn fault_of(outcome: &Outcome, failure: Code, cause: Option<Fault>) -> Fault {
    match (outcome.status, cause) {
        (Status::Unknown, _) => Fault::of(outcome, Code::OutcomeUnknown),
        (Status::Failed, Some(cause)) if outcome.is_refusal() => cause,
        (Status::Failed, _) => Fault::of(outcome, failure),
        (_, cause) => cause.unwrap_or_else(|| Fault::new(Code::Cancelled, &outcome.result)),
    }
}

//! The one piece of state that says whether robots may move. Any thread may change it, at any time.

use std::sync::{Mutex, OnceLock};

use phy_workspaces::control::{Input, Stop};
use phy_workspaces::{Problem, time};

use crate::locked;

type Wake = Box<dyn Fn() + Send + Sync>;

pub(crate) struct Interlock {
    inner: Mutex<(State, Vec<Input>)>,
    wake: OnceLock<Wake>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct State {
    /// Whatever was decided in an earlier epoch is void.
    pub epoch: u64,
    /// Why the epoch was last raised.
    pub cause: String,
    pub latch: Option<Latch>,
    pub pause: Option<String>,
    pub operator: Option<Operator>,
    pub is_closing: bool,
    /// What the watchdog has lost on disk and cannot restore. It bars a reset.
    pub loss: Option<Problem>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Latch {
    pub stop: Stop,
    /// The epoch that it began.
    pub epoch: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Operator {
    pub connection: u64,
    pub name: String,
}

impl State {
    fn raise(&mut self, cause: String) {
        self.epoch += 1;
        self.cause = cause;
    }
}

impl Interlock {
    pub fn new(epoch: u64) -> Self {
        let state = State { epoch, cause: "a restart of the watchdog".into(), ..State::default() };
        Self { inner: Mutex::new((state, vec![Input::Start])), wake: OnceLock::new() }
    }

    /// Sets what is called after each change.
    pub fn on_change(&self, wake: impl Fn() + Send + Sync + 'static) {
        let _ = self.wake.set(Box::new(wake));
    }

    pub fn state(&self) -> State {
        locked(&self.inner).0.clone()
    }

    /// The epoch and whether all is paused: what a control tick needs, with nothing to allocate.
    pub fn glance(&self) -> (u64, bool) {
        let (state, _) = &*locked(&self.inner);
        (state.epoch, state.pause.is_some())
    }

    /// The changes that the journal has not been told of.
    pub fn take_inputs(&self) -> Vec<Input> {
        std::mem::take(&mut locked(&self.inner).1)
    }

    fn change<T>(&self, apply: impl FnOnce(&mut State, &mut Vec<Input>) -> T) -> T {
        let answer = {
            let (state, inputs) = &mut *locked(&self.inner);
            apply(state, inputs)
        };
        if let Some(wake) = self.wake.get() {
            wake();
        }
        answer
    }

    pub fn stop(&self, source: &str) {
        self.latch(Stop { source: source.to_owned(), at: time::stamp(), confirmed: false });
    }

    /// A second stop keeps the source of the first, but still defeats a reset that is under way.
    pub fn latch(&self, stop: Stop) {
        self.change(|state, inputs| {
            if state.latch.is_some() {
                state.epoch += 1;
                return;
            }
            state.raise(format!("the e-stop ({})", stop.source));
            state.pause = Some("stopped".into());
            inputs.push(Input::Stop { source: stop.source.clone() });
            state.latch = Some(Latch { stop, epoch: state.epoch });
        });
    }

    /// Clears the latch and stays paused, unless another stop has come since `epoch` was read.
    pub fn reset(&self, epoch: u64) -> Result<(), String> {
        self.change(|state, inputs| {
            if state.epoch != epoch {
                return Err("another stop came during the reset".to_owned());
            }
            if state.latch.take().is_some() {
                // What was decided while latched must not outlive the latch either.
                state.epoch += 1;
                state.pause = Some("the stop was reset".into());
                inputs.push(Input::Reset);
            }
            Ok(())
        })
    }

    pub fn note_loss(&self, loss: Option<Problem>) {
        locked(&self.inner).0.loss = loss;
    }

    pub fn pause(&self, reason: &str) {
        self.change(|state, inputs| {
            if state.pause.is_none() {
                state.pause = Some(reason.to_owned());
                inputs.push(Input::Pause { reason: reason.to_owned() });
            }
        });
    }

    pub fn resume(&self) -> Result<(), String> {
        self.change(|state, inputs| {
            if state.latch.is_some() {
                return Err("the e-stop is latched; reset it first".to_owned());
            }
            if state.is_closing {
                return Err("the watchdog is closing".to_owned());
            }
            inputs.extend(state.pause.take().map(|_| Input::Resume));
            Ok(())
        })
    }

    /// Cancels what runs and what is queued, without latching.
    pub fn halt(&self, cause: &str) {
        self.change(|state, _| state.raise(cause.to_owned()));
    }

    pub fn take_control(&self, operator: Operator) -> Result<(), String> {
        self.change(|state, inputs| match &state.operator {
            Some(holder) if holder.connection == operator.connection => Ok(()),
            Some(holder) => Err(format!("{} has control", holder.name)),
            None => {
                state.raise(format!("{} taking control", operator.name));
                inputs.push(Input::TakeControl { name: operator.name.clone() });
                state.operator = Some(operator);
                Ok(())
            }
        })
    }

    pub fn has_control(&self, connection: u64) -> bool {
        locked(&self.inner).0.operator.as_ref().is_some_and(|holder| holder.connection == connection)
    }

    /// Does nothing unless this connection has control.
    pub fn give_back(&self, connection: u64) {
        self.change(|state, inputs| {
            if let Some(holder) = state.operator.take_if(|holder| holder.connection == connection) {
                state.raise(format!("{} giving control back", holder.name));
                inputs.push(Input::GiveBack);
            }
        });
    }

    pub fn close(&self) {
        self.change(|state, inputs| {
            if !std::mem::replace(&mut state.is_closing, true) {
                state.raise("the watchdog closing".into());
                state.pause.get_or_insert_with(|| "closing".into());
                inputs.push(Input::Shutdown);
            }
        });
    }
}

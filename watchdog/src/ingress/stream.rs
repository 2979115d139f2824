//! A program that streams actions over the control socket, as the Python package does. It is a session like any other.
//!
//! Requests and replies are lines of JSON. The bytes of an observation's arrays follow its line.

use std::io::{BufRead, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::Instant;

use phy_hal::target::{ActionSpace, Briefing, Chunk, Code, Fault, Frame, Limit, Stream};
use phy_workspaces::action::Canceller;
use phy_workspaces::control::{LinkError, read_message, write_message};
use phy_workspaces::text::{excerpt, fresh_id, suggestion};
use serde::{Deserialize, Serialize};

use crate::locked;
use crate::sessions::{Handle, MAX_OBSERVATION_AGE_S};
use crate::shared::{Order, Shared};

const LOSS: &str = "the loss of its client";
/// A client waits for each reply, so one that is this far ahead is none of ours.
const MAX_WAITING: usize = 16;

/// The request that turns a connection into a stream's.
#[derive(Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub(super) enum Greeting {
    Stream { robot: Option<String> },
}

#[derive(Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
enum Request {
    Observe {
        pictures: bool,
    },
    Begin {
        stream: Stream,
        task: String,
    },
    /// JSON has no infinity and no NaN, so those come as null.
    Act {
        rows: Vec<Vec<Option<f64>>>,
    },
    Finish,
}

#[derive(Serialize)]
#[serde(tag = "reply", rename_all = "snake_case")]
enum Reply {
    Robot { id: String, driver: String, is_simulated: bool, spaces: Vec<ActionSpace> },
    Observation { arrays: Vec<Heading> },
    Acted { is_overridden: bool },
    Done,
    Fault { code: Code, message: String, limit: Option<Limit> },
}

#[derive(Serialize)]
struct Heading {
    key: String,
    dtype: String,
    shape: Vec<usize>,
}

impl From<Fault> for Reply {
    fn from(Fault { code, message, limit }: Fault) -> Self {
        Self::Fault { code, message, limit }
    }
}

fn misuse(why: impl ToString) -> Fault {
    Fault::new(Code::TargetProtocol, why)
}

/// The calling thread only reads, so that it stops the robot as soon as the client has gone.
pub(super) fn serve(socket: &UnixStream, mut reader: impl BufRead, shared: &Shared, greeting: Greeting) {
    let Greeting::Stream { robot } = greeting;
    let lane = match lane_of(shared, robot.as_deref()) {
        Ok(lane) => lane,
        Err(fault) => return drop(write_message(socket, &Reply::from(fault))),
    };
    let (is_lost, running) = (AtomicBool::new(false), Mutex::new(None::<String>));
    let (sender, requests) = mpsc::sync_channel(MAX_WAITING);
    std::thread::scope(|scope| {
        let objection = || is_lost.load(Ordering::SeqCst).then(|| Fault::new(Code::Cancelled, LOSS));
        let running = &running;
        let _ = std::thread::Builder::new().name("stream".into()).spawn_scoped(scope, move || {
            let mut client =
                Client { shared, lane, objection: &objection, running, handle: None, observed: None };
            let _ = client.serve(socket, requests.into_iter());
            client
                .handle
                .iter_mut()
                .for_each(|handle| drop(handle.break_off(Fault::new(Code::Cancelled, LOSS))));
        });
        loop {
            let request = match read_message::<Request>(&mut reader) {
                Ok(request) => Ok(request),
                Err(LinkError::Garbled(why)) => Err(misuse(format!("not a request: {why}"))),
                Err(_) => break,
            };
            if sender.try_send(request).is_err() {
                break;
            }
        }
        is_lost.store(true, Ordering::SeqCst);
        // Past the coordinator, which may be waiting for the disk.
        if let Some(id) = locked(running).take() {
            shared.order(lane, |robot| Order::Interrupt { robot, id, cause: Canceller::By(LOSS.to_owned()) });
        }
        let _ = socket.shutdown(std::net::Shutdown::Both);
        drop(sender);
    });
}

/// With no name, it is the first robot that takes streams.
fn lane_of(shared: &Shared, robot: Option<&str>) -> Result<usize, Fault> {
    let ids = || shared.profiles.iter().map(|profile| profile.id.as_str());
    match robot {
        Some(robot) => ids().position(|id| id == robot).ok_or_else(|| {
            misuse(format!("there is no robot `{}` here; {}", excerpt(robot), suggestion(robot, ids())))
        }),
        None => (shared.terms.iter().position(|terms| terms.actions.is_some()))
            .ok_or_else(|| misuse("no robot here takes a stream of actions")),
    }
}

struct Client<'a> {
    shared: &'a Shared,
    lane: usize,
    objection: &'a dyn Fn() -> Option<Fault>,
    /// The id of its stream's action.
    running: &'a Mutex<Option<String>>,
    handle: Option<Handle<'a>>,
    observed: Option<(u64, Instant)>,
}

impl<'a> Client<'a> {
    fn serve(
        &mut self,
        mut socket: &UnixStream,
        requests: impl Iterator<Item = Result<Request, Fault>>,
    ) -> Result<(), LinkError> {
        let (profile, terms) = (&self.shared.profiles[self.lane], &self.shared.terms[self.lane]);
        let (id, driver) = (profile.id.clone(), profile.driver.clone());
        write_message(
            socket,
            &Reply::Robot { id, driver, is_simulated: terms.is_simulated, spaces: terms.spaces() },
        )?;
        for request in requests {
            let (reply, frame) = request.and_then(|request| self.answer(request)).unwrap_or_else(|fault| {
                // A stop voids a handle. Nothing moves again until the client begins a new stream.
                self.handle.take_if(|_| [Code::Stopped, Code::Cancelled].contains(&fault.code));
                (fault.into(), Frame::new())
            });
            write_message(socket, &reply)?;
            frame.values().try_for_each(|array| socket.write_all(array.raw()))?;
        }
        Ok(())
    }

    fn answer(&mut self, request: Request) -> Result<(Reply, Frame), Fault> {
        let reply = match request {
            Request::Observe { pictures } => return self.observe(pictures),
            Request::Begin { stream, task } => self.begin(&stream, task).map(|()| Reply::Done),
            Request::Act { rows } => self.act(rows),
            Request::Finish => {
                self.handle.iter_mut().try_for_each(Handle::finish_stream).map(|()| Reply::Done)
            }
        };
        reply.map(|reply| (reply, Frame::new()))
    }

    fn handle(&mut self) -> Result<&mut Handle<'a>, Fault> {
        let name = format!("client_{}", fresh_id());
        let handle = self
            .handle
            .take()
            .map_or_else(|| Handle::reserve(self.shared, self.lane, &name, self.objection), Ok)?;
        Ok(self.handle.insert(handle))
    }

    fn observe(&mut self, pictures: bool) -> Result<(Reply, Frame), Fault> {
        let observed = if pictures { self.handle()?.observe() } else { self.handle()?.glance() }?;
        self.observed = Some(observed.when);
        let arrays = observed.frame.iter().map(|(key, array)| Heading {
            key: key.clone(),
            dtype: array.type_string().to_owned(),
            shape: array.shape().to_vec(),
        });
        Ok((Reply::Observation { arrays: arrays.collect() }, observed.frame))
    }

    fn begin(&mut self, stream: &Stream, task: String) -> Result<(), Fault> {
        let handle = self.handle()?;
        handle.finish_stream()?;
        handle.open(Briefing { task_description: task, ..Briefing::default() })?;
        handle.begin_stream(stream)?;
        let (id, observed) = (handle.stream_id().map(str::to_owned), handle.glance()?.when);
        (*locked(self.running), self.observed) = (id, Some(observed));
        Ok(())
    }

    fn act(&mut self, rows: Vec<Vec<Option<f64>>>) -> Result<Reply, Fault> {
        let handle = self.handle.as_mut().filter(|handle| handle.stream_id().is_some());
        let (handle, observed) =
            handle.zip(self.observed).ok_or_else(|| misuse("no stream runs; begin one first"))?;
        let numbers = |row: Vec<Option<f64>>| row.into_iter().map(|it| it.unwrap_or(f64::NAN)).collect();
        let chunk = Chunk::try_from(Vec::from_iter(rows.into_iter().map(numbers)))
            .map_err(|why| Limit::Shape.refusal(why))?;
        let feedback = handle.feed(chunk, None, observed, MAX_OBSERVATION_AGE_S)?;
        Ok(Reply::Acted { is_overridden: feedback.is_overridden })
    }
}

//! One connection to a target's server, which is one session of its.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Setup;
use crate::wire::rpc::{self, Envelope};
use crate::wire::{Address, Packet, Socket, Trouble};
use phy_hal::target::{Briefing, Code, Fault, Frame};

/// How soon a stop gets onto the wire while a reply is awaited.
const POLL: Duration = Duration::from_millis(4);

/// Why a request has no answer of the kind that was wanted.
pub(super) enum Miss {
    /// The server said no, and the link stands.
    Refused(Fault),
    /// Nobody knows what the server has done.
    Broken(Fault),
    Halted,
}

impl Miss {
    pub fn fault(&self) -> Fault {
        match self {
            Self::Refused(fault) | Self::Broken(fault) => fault.clone(),
            Self::Halted => Fault::new(Code::Stopped, "it was broken off"),
        }
    }
}

fn broken(why: impl ToString) -> Miss {
    Miss::Broken(Fault::new(Code::TargetProtocol, why))
}

pub(super) struct Client {
    socket: Socket,
    envelope: Envelope,
    timeout: Duration,
    /// The server has been told to start the session.
    pub is_started: bool,
}

impl Client {
    pub fn connect(setup: &Setup, briefing: &Briefing) -> Result<Self, Fault> {
        let endpoint = briefing.endpoint.as_ref().or(setup.endpoint.as_ref());
        let address = endpoint.and_then(|endpoint| Address::parse(endpoint, &rpc::SCHEMES));
        let socket = address.ok_or_else(|| "it has no endpoint".to_owned()).and_then(|address| {
            Socket::connect(&address, setup.token.as_ref().map(|token| ("Bearer", token)), setup.timeout)
        });
        let envelope = Envelope {
            session_id: Some(briefing.session_id.clone()),
            target_id: Some(setup.profile.id.clone()),
            skillruntime_id: briefing.skill_id.clone(),
            ..Envelope::default()
        };
        Ok(Self {
            socket: socket.map_err(|why| Fault::new(Code::TargetConnection, why))?,
            envelope,
            timeout: setup.timeout,
            is_started: false,
        })
    }

    pub fn send(&mut self, kind: &str, payload: Value, arrays: &Frame) -> Result<(), Miss> {
        (self.envelope.kind, self.envelope.seq) = (kind.to_owned(), self.envelope.seq + 1);
        self.socket.send(self.envelope.seal(payload, &[], arrays)).map_err(broken)
    }

    /// The stop command and the cancel go out at once, behind whatever the server is still at.
    pub fn send_stop(&mut self, setup: &Setup) -> Result<(), Miss> {
        if let Some(command) = setup.stop_command {
            self.send(rpc::CALL, Self::step(command, json!({})), &Frame::new())?;
        }
        self.send(rpc::CANCEL, json!({"reason": "stopped by the watchdog"}), &Frame::new())
    }

    /// The reply to the last request. With `skips_earlier`, those to requests that were broken off are passed over.
    pub fn receive(&mut self, skips_earlier: bool, is_halted: impl Fn() -> bool) -> Result<Packet, Miss> {
        let (asked, kind) = (Instant::now(), &self.envelope.kind);
        loop {
            if is_halted() {
                return Err(Miss::Halted);
            }
            if asked.elapsed() > self.timeout {
                return Err(broken(format!(
                    "{kind} was not answered within {} s",
                    self.timeout.as_secs_f64()
                )));
            }
            let Some(packet) =
                self.socket.poll(POLL).map_err(|trouble| broken(format!("{kind}: {trouble}")))?
            else {
                continue;
            };
            let reply = Envelope::of(&packet).map_err(broken)?;
            let mismatches = reply.mismatches(&self.envelope);
            if skips_earlier && reply.seq < self.envelope.seq {
                continue;
            }
            if reply.kind == rpc::ERROR {
                let text = |key: &str| packet.data["payload"][key].as_str();
                let said = format!(
                    "{}: {}",
                    text("error_code").unwrap_or("TARGET_RPC_ERROR"),
                    text("message").unwrap_or_default()
                );
                return Err(Miss::Refused(Fault::new(
                    Code::TargetProtocol,
                    self.socket.without_secret(&said),
                )));
            }
            return if mismatches.is_empty() {
                Ok(packet)
            } else {
                Err(broken(format!("the reply to {kind} has {}", mismatches.join(", "))))
            };
        }
    }

    /// Answers pings, and finds out whether the link still stands.
    pub fn idle(&mut self) -> Result<(), Trouble> {
        self.socket
            .poll(Duration::ZERO)?
            .map_or(Ok(()), |_| Err(Trouble::Garbled("it sent what nobody had asked for".to_owned())))
    }

    pub fn step(command: &str, params: Value) -> Value {
        json!({"tool_name": phy_workspaces::runtime::ToolPolicy::ANY_STEP, "arguments": {"step": {"command": command, "params": params}}})
    }
}

//! The requests of one client, which is a session like any other.

use std::collections::VecDeque;
use std::time::Instant;

use phy_hal::target::{Code, Fault, Frame, Stream};
use phy_workspaces::action::summary;
use phy_workspaces::files::sessions::Step;
use phy_workspaces::profile::{Profile, STOP, jog};
use phy_workspaces::runtime::ToolPolicy;
use phy_workspaces::text::{excerpt, fresh_id, suggestion};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::peer::Peer;
use crate::sessions::{Handle, MAX_OBSERVATION_AGE_S};
use crate::shared::Shared;
use crate::wire::Packet;
use crate::wire::rpc::{self, Envelope};

const REMEMBERED_OBSERVATIONS: usize = 64;
const OBSERVATION_PREFIX: &str = "phy_obs_";

/// A reply's payload, with arrays and where in it they go.
type Answer = (Value, &'static [&'static str], Frame);

struct Service<'a> {
    shared: &'a Shared,
    objection: &'a dyn Fn() -> Option<Fault>,
    handle: Option<Handle<'a>>,
    /// Why nothing moves until the client starts a session again.
    void: Option<Fault>,
    observations: VecDeque<(String, (u64, Instant))>,
    status: Value,
    steps: u64,
}

pub(super) fn serve(peer: &Peer, shared: &Shared) {
    let objection = || peer.objection();
    let status = json!({"safety_status": "idle"});
    let mut service = Service {
        shared,
        objection: &objection,
        handle: None,
        void: None,
        observations: VecDeque::new(),
        status,
        steps: 0,
    };
    while let Some(incoming) = peer.next(|| shared.interlock.state().is_closing) {
        let (request, answer) = match incoming {
            Ok((request, packet)) => {
                let answer = service
                    .answer(&request, &packet)
                    .map_err(|fault| (fault.code.to_string(), fault.message));
                (request, answer)
            }
            Err(why) => (Envelope::default(), Err(("BAD_PAYLOAD".to_owned(), why))),
        };
        peer.send(match answer {
            Ok((payload, at, arrays)) => request.reply().seal(payload, at, &arrays),
            Err((code, message)) => Envelope { kind: rpc::ERROR.to_owned(), ..request }.seal(
                json!({"error_code": code, "message": message}),
                &[],
                &Frame::new(),
            ),
        });
    }
    service.end("the loss of its client's link");
}

fn misuse(why: impl ToString) -> Fault {
    Fault::new(Code::TargetProtocol, why)
}

fn commands(profile: &Profile) -> impl Iterator<Item = &phy_workspaces::profile::ActionSpec> {
    profile.actions.iter().filter(|spec| spec.name != jog::ACTION && spec.name != STOP)
}

impl<'a> Service<'a> {
    fn answer(&mut self, request: &Envelope, packet: &Packet) -> Result<Answer, Fault> {
        let (plain, payload) =
            (|payload: Value| Ok((payload, &[][..], Frame::new())), &packet.data["payload"]);
        match request.kind.as_str() {
            rpc::DESCRIBE => plain(self.describe(request)?),
            rpc::TOOLS => plain(json!({"tools": tools(&self.shared.profiles[self.lane(request)?])})),
            rpc::CONFIGURE => self
                .lane(request)
                .and_then(|_| plain(json!({"configured": true, "session_id": request.session_id}))),
            rpc::START => {
                self.end("a new session");
                (self.void, self.steps) = (None, 0);
                self.handle(request)
                    .and_then(|_| plain(json!({"started": true, "session_id": request.session_id})))
            }
            // Nothing is teleported, so the episode begins from the world as it is.
            rpc::RESET | rpc::OBSERVE => {
                self.observe(request).map(|(payload, frame)| (payload, &[][..], frame))
            }
            rpc::CHUNK => self.moving(|service| service.run_chunk(request, packet)),
            rpc::STATUS => plain(self.status.clone()),
            rpc::CALL => self.moving(|service| service.call_tool(request, payload)).and_then(plain),
            rpc::CANCEL => {
                self.end("its client");
                plain(json!({"cancelled": true, "reason": payload["reason"]}))
            }
            rpc::CLOSE => {
                let _ = self.handle.as_mut().map(Handle::finish_stream);
                self.end("its client");
                plain(json!({"closed": true}))
            }
            other => Err(misuse(format!("this server does not take `{}`", excerpt(other)))),
        }
    }

    /// Returns once the robot stands still.
    fn end(&mut self, cause: &str) {
        if let Some(mut handle) = self.handle.take() {
            self.void = Some(handle.break_off(Fault::new(Code::Cancelled, cause)));
            self.status = json!({"safety_status": "stopped"});
        }
    }

    fn lane(&self, request: &Envelope) -> Result<usize, Fault> {
        let ids = || self.shared.profiles.iter().map(|profile| profile.id.as_str());
        let wanted = request.target_id.as_deref().unwrap_or_default();
        let lane = ids().position(|id| id == wanted).or((ids().count() == 1).then_some(0));
        let lane = lane
            .ok_or_else(|| misuse(format!("`target_id` must name a robot; {}", suggestion(wanted, ids()))))?;
        match &self.handle {
            Some(handle) if handle.lane() != lane => Err(misuse("one connection serves one robot")),
            _ => Ok(lane),
        }
    }

    fn handle(&mut self, request: &Envelope) -> Result<&mut Handle<'a>, Fault> {
        let lane = self.lane(request)?;
        let handle = match self.handle.take() {
            Some(handle) => handle,
            None => {
                let name = format!("rpc {}", excerpt(request.session_id.as_deref().unwrap_or_default()));
                Handle::reserve(self.shared, lane, &name, self.objection)?
            }
        };
        Ok(self.handle.insert(handle))
    }

    /// After a stop, nothing that the client had in mind before may run.
    fn moving<T>(&mut self, motion: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        if let Some(fault) = &self.void {
            return Err(Fault::new(
                fault.code,
                format!("the session was ended by {}; send {} to begin anew", fault.message, rpc::START),
            ));
        }
        motion(self)
    }

    fn checked<T>(
        &mut self,
        request: &Envelope,
        work: impl FnOnce(&mut Handle<'a>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let done = work(self.handle(request)?);
        if let Some(fault) =
            done.as_ref().err().filter(|fault| [Code::Stopped, Code::Cancelled].contains(&fault.code))
        {
            self.end(&fault.message);
            self.void = Some(fault.clone());
        }
        done
    }

    fn describe(&mut self, request: &Envelope) -> Result<Value, Fault> {
        let (lane, was_free) = (self.lane(request)?, self.handle.is_none());
        let frame = self.checked(request, Handle::observe)?.frame;
        self.handle.take_if(|_| was_free);
        let schema: Map<String, Value> = frame
            .iter()
            .map(|(key, array)| (key.clone(), json!({"dtype": array.dtype(), "shape": array.shape()})))
            .collect();
        let contract = self.shared.terms[lane].actions.as_ref().map(|space| {
            let components = space.components.iter().map(|part| json!({"name": part.name, "range": [part.min, part.max]}));
            json!({
                "id": format!("{}_v1", space.representation), "accepted_representations": [space.representation],
                "shape": ["T", space.components.len()], "dtype": "float32", "normalized": false, "frame": space.frame,
                "control_hz": space.control_hz, "components": components.collect::<Vec<_>>(),
                "chunk": {"max_chunk_size": space.max_rows}, "max_translation_per_step_m": space.max_translation_m,
            })
        });
        let profile = &self.shared.profiles[lane];
        let names: Vec<&str> = commands(profile).map(|spec| spec.name.as_str()).collect();
        Ok(
            json!({"runtime": "phy-console", "observation_schema": schema, "action_contract": contract.unwrap_or(json!({})), "agent_tools": tools(profile), "supported_commands": names}),
        )
    }

    fn observe(&mut self, request: &Envelope) -> Result<(Value, Frame), Fault> {
        let (observed, id) =
            (self.checked(request, Handle::observe)?, format!("{OBSERVATION_PREFIX}{}", fresh_id()));
        self.observations.truncate(REMEMBERED_OBSERVATIONS);
        self.observations.push_front((id.clone(), observed.when));
        Ok((json!({"observation_id": id}), observed.frame))
    }

    fn run_chunk(&mut self, request: &Envelope, packet: &Packet) -> Result<Answer, Fault> {
        let payload = &packet.data["payload"];
        let (chunk, _) =
            packet.chunk("payload.actions").map_err(|why| Fault::new(Code::ActionRefused, why))?;
        // The original's adapters give each observation a name of their own, and always decide from the last.
        let source =
            payload["source_observation_id"].as_str().filter(|id| id.starts_with(OBSERVATION_PREFIX));
        let observed = self
            .observations
            .iter()
            .find(|(id, _)| source.is_none_or(|source| source == id))
            .map(|(_, when)| *when);
        let observed = observed.ok_or_else(|| {
            Fault::new(Code::StaleChunk, "it comes from no recent observation; observe first")
        })?;
        let rows = chunk.rows().len() as u64;
        self.checked(request, |handle| {
            handle.begin_stream(&Stream::default())?;
            handle.feed(chunk, None, observed, MAX_OBSERVATION_AGE_S)
        })?;
        self.steps += rows;
        // Whether a task has succeeded is not for a target to say.
        self.status = json!({
            "accepted": true, "success": false, "done": false, "reward": 0.0, "executed_steps": self.steps, "target_step_index": self.steps,
            "buffered_steps": 0, "need_replan": true, "safety_status": "ok", "chunk_id": payload["chunk_id"],
        });
        let (mut status, (observation, frame)) = (self.status.clone(), self.observe(request)?);
        status["obs"] = observation;
        Ok((status, &["obs"], frame))
    }

    fn call_tool(&mut self, request: &Envelope, payload: &Value) -> Result<Value, Fault> {
        let step = Step::deserialize(&payload["arguments"]["step"])
            .ok()
            .filter(|_| payload["tool_name"] == ToolPolicy::ANY_STEP);
        let (command, params) = step
            .and_then(|step| Some((step.command?, step.params.unwrap_or_default())))
            .ok_or_else(|| misuse("the one tool is `execute_step`, with {step: {command, params}}"))?;
        let done = self.checked(request, |handle| {
            handle.finish_stream().and_then(|()| handle.run(&command, params.clone()))
        });
        let (is_success, message) = match done {
            Ok(outcome) => (true, outcome.result),
            Err(fault) if fault.code == Code::CommandStep => (false, fault.message),
            Err(fault) => return Err(fault),
        };
        self.steps += 1;
        let result = json!({"success": is_success, "message": message, "reward": 0.0, "info": {"action": summary(&command, &params)}, "step_idx": self.steps});
        Ok(json!({"tool_name": ToolPolicy::ANY_STEP, "result": result}))
    }
}

fn tools(profile: &Profile) -> Value {
    let names: Vec<&str> = commands(profile).map(|spec| spec.name.as_str()).collect();
    let step = json!({"type": "object", "required": ["command"], "properties": {"command": {"enum": names}, "params": {"type": "object"}}});
    json!([{
        "name": ToolPolicy::ANY_STEP,
        "description": "Run one of the robot's actions through the gate",
        "parameters": {"type": "object", "required": ["step"], "properties": {"step": step}},
        "commands": commands(profile).collect::<Vec<_>>(),
    }])
}

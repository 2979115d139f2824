//! The policy loop: observe, adapt, infer, bridge, and feed the chunk through the gate.

use std::sync::Arc;
use std::time::{Duration, Instant};

use phy_workspaces::chunk::{ActionSpace, Chunk};
use phy_workspaces::files::sessions::{Numbers, Spec};
use phy_workspaces::geometry::round;
use phy_workspaces::task::Tone;
use serde::Serialize;

use super::Ending;
use crate::sessions::Handle;
use crate::sessions::adapters::Inputs;
use crate::sessions::bridges::{GATE, NamedBridge};
use crate::sessions::handle::Observed;
use crate::sessions::plugins::Adapt;
use crate::sessions::policy::{Inference, Source};
use crate::sessions::record::Record;
use crate::sessions::watching::{Watch, numbers_of};
use phy_hal::target::{Code, Fault, Limit, Stream};

const USUAL_MAX_STEPS: u64 = 600;
/// A policy whose answers are dropped this often in a row is too slow for its target.
const MAX_DROPS: u32 = 10;
/// A policy may load or compile its model for its first answer, which gets this many times `policy_timeout_s`.
const WARM_UP_TIMEOUTS: u32 = 24;

pub(in crate::sessions) struct PolicyWork {
    pub source: Source,
    pub adapter: String,
    pub inputs: Inputs,
    /// Of the policy's rows, and of those that leave the last bridge.
    pub width: usize,
    pub sent_width: usize,
    pub bridges: Vec<NamedBridge>,
    pub contract: Option<Arc<ActionSpace>>,
    /// How many rows of a chunk run before the next inference; `None` for all.
    pub rows: Option<usize>,
    pub max_age_s: f64,
    pub stream: Stream,
}

/// Of one attempt, which the verifier's looks may divide among several streams.
#[derive(Default)]
pub(in crate::sessions) struct Progress {
    inferences: u64,
    last_stream: Option<String>,
}

struct Answer {
    inference: Inference,
    latency: Duration,
    /// Of its observation.
    when: (u64, Instant),
}

#[derive(Serialize)]
struct Traced<'a> {
    /// Of the observation, on the target's clock.
    seconds: f64,
    observation: &'a Numbers,
    latency_ms: f64,
    actions: &'a Chunk,
    reward: f64,
}

impl PolicyWork {
    pub fn bridge_names(&self) -> Vec<String> {
        self.bridges.iter().map(|(name, _)| name.clone()).chain([format!("bridge://{GATE}")]).collect()
    }

    pub fn run(
        &mut self,
        spec: &Spec,
        adapt: &Adapt,
        progress: &mut Progress,
        watch: &mut Watch,
        handle: &mut Handle<'_>,
        record: &mut Record<'_>,
    ) -> Result<Ending, Fault> {
        let ended = self.steer(spec, adapt, progress, watch, handle, record);
        let rested = match &ended {
            Ok(Ending::TargetClaimsSuccess | Ending::TargetDone) => Ok(()),
            // A refusal has moved nothing, and a stop would end a remote target's episode.
            Err(fault) if fault.code != Code::ActionRefused || !watch.is_enabled() => Err(fault.clone()),
            _ => watch.settle(handle, record),
        };
        rested.map_err(|fault| handle.break_off(fault))?;
        handle.finish_stream().and(ended)
    }

    fn steer(
        &mut self,
        spec: &Spec,
        adapt: &Adapt,
        progress: &mut Progress,
        watch: &mut Watch,
        handle: &mut Handle<'_>,
        record: &mut Record<'_>,
    ) -> Result<Ending, Fault> {
        let timeout = Duration::from_secs_f64(spec.timeouts.policy_timeout_s);
        let is_blended = spec.execution.chunk_switch_mode.as_deref() == Some("soft_blend");
        let (mut next, mut unused, mut drops): (Option<Observed>, Vec<Vec<f64>>, u32) = (None, Vec::new(), 0);
        while progress.inferences < spec.execution.max_steps.unwrap_or(USUAL_MAX_STEPS) {
            let observed = next.take().map_or_else(|| handle.observe(), Ok)?.adapted(adapt)?;
            if watch.note(&observed.frame).is_some() {
                return Ok(Ending::Supervision);
            }
            let (seconds, observation) = (round(handle.elapsed_s, 4), &numbers_of(&observed.frame));
            let answer = self.source.reach(timeout, handle).and_then(|()| match progress.inferences {
                0 => self.warm_up(observed, adapt, timeout, handle, record),
                _ => self.ask(observed, timeout, handle, record),
            });
            progress.inferences += 1;
            let stepped = answer.and_then(|Answer { inference, latency, when }| {
                let latency_ms = record.count_inference(latency);
                let mut rows = self.bridged(inference.chunk)?.rows().to_vec();
                let earlier = std::mem::replace(
                    &mut unused,
                    rows.split_off(self.rows.unwrap_or(usize::MAX).min(rows.len())),
                );
                blend(&mut rows, if is_blended { &earlier } else { &[] });
                let chunk = Chunk::try_from(rows).map_err(|why| Fault::new(Code::Adapter, why))?;
                // Only now, since a real arm's torque comes on as its stream begins.
                handle.resume_stream(&self.stream, &mut progress.last_stream)?;
                let feedback = handle.feed(chunk.clone(), self.contract.clone(), when, self.max_age_s)?;
                watch.note_chunk(chunk.rows(), &feedback);
                record.count_step(
                    Some(feedback.reward),
                    &Traced { seconds, observation, latency_ms, actions: &chunk, reward: feedback.reward },
                )?;
                Ok((feedback, inference.is_done))
            });
            let is_droppable = |code| {
                code == Code::StaleChunk
                    || (code == Code::PolicyTimeout
                        && spec.safety_profile.stop_on_policy_timeout == Some(false))
            };
            match stepped {
                Ok((feedback, _)) if feedback.claims_success => return Ok(Ending::TargetClaimsSuccess),
                Ok((feedback, _)) if feedback.is_done => return Ok(Ending::TargetDone),
                // What it had in mind, even that it is done, was for an arm that an operator has moved since.
                Ok((feedback, _)) if feedback.is_overridden => {
                    unused.clear();
                    self.source.discard();
                }
                Ok((_, true)) => return Ok(Ending::PolicyDone),
                Ok((feedback, false)) => {
                    (next, drops) = (feedback.sensed.map(Observed::try_from).transpose()?, 0)
                }
                Err(fault) if is_droppable(fault.code) && drops + 1 < MAX_DROPS => {
                    (drops, unused) = (drops + 1, Vec::new());
                    record.dropped_chunks += 1;
                    self.source.discard();
                }
                Err(fault) => return Err(fault),
            }
        }
        Ok(Ending::MaxSteps)
    }

    /// The first answer of an attempt.
    fn warm_up(
        &mut self,
        observed: Observed,
        adapt: &Adapt,
        timeout: Duration,
        handle: &mut Handle<'_>,
        record: &Record<'_>,
    ) -> Result<Answer, Fault> {
        let answer = self.ask(observed, timeout.saturating_mul(WARM_UP_TIMEOUTS), handle, record)?;
        if answer.latency <= timeout {
            return Ok(answer);
        }
        // The world may have changed meanwhile, so that answer moves nothing.
        let seconds = answer.latency.as_secs_f64();
        record.say(Tone::Plain, format!("the policy took {seconds:.1} s to warm up, and is asked again"));
        self.source.discard();
        self.ask(handle.observe()?.adapted(adapt)?, timeout, handle, record)
    }

    fn ask(
        &mut self,
        Observed { frame, when }: Observed,
        patience: Duration,
        handle: &mut Handle<'_>,
        record: &Record<'_>,
    ) -> Result<Answer, Fault> {
        let inputs = self.inputs.take(&frame).map_err(|why| Fault::new(Code::Adapter, why))?;
        let asked = Instant::now();
        let inference = self.source.infer(&inputs, record.description(), patience, handle)?;
        Ok(Answer { inference, latency: asked.elapsed(), when })
    }

    /// Nothing unsound reaches a bridge, where a clip could make it look sound.
    fn bridged(&mut self, chunk: Chunk) -> Result<Chunk, Fault> {
        if chunk.width() != self.width {
            return Err(Fault::new(
                Code::PolicyProtocol,
                format!("its actions are {} wide, and its skill says {}", chunk.width(), self.width),
            ));
        }
        self.bridges.iter_mut().try_fold(finite(chunk, "the policy")?, |chunk, (name, bridge)| {
            finite(
                bridge.apply(&chunk).map_err(|why| Fault::new(Code::Adapter, format!("{name}: {why}")))?,
                name,
            )
        })
    }
}

fn finite(chunk: Chunk, source: &str) -> Result<Chunk, Fault> {
    let is_finite = chunk.rows().iter().flatten().all(|number| number.is_finite());
    is_finite
        .then_some(chunk)
        .ok_or_else(|| Limit::Shape.refusal(format!("{source} gave a number that is not finite")))
}

/// Fades from the rows that the last chunk had left over to the new ones.
fn blend(rows: &mut [Vec<f64>], earlier: &[Vec<f64>]) {
    let overlap = rows.len().min(earlier.len());
    for (index, (row, old)) in rows.iter_mut().zip(earlier).enumerate() {
        let share = (index + 1) as f64 / (overlap + 1) as f64;
        row.iter_mut().zip(old).for_each(|(new, old)| *new = old + (*new - old) * share);
    }
}

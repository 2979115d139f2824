//! Where a policy's actions come from: a server, or code in this process.

mod dialect;
mod link;
mod openpi;
mod reach;
mod served;
mod vla_eval;

use std::time::{Duration, Instant};

use phy_hal::target::{Code, Fault, Frame};
use phy_workspaces::chunk::Chunk;

pub(super) use self::reach::make as reach_and_grasp;
pub(super) use self::served::Served;
use super::Handle;
use super::config::{Config, Make};

pub trait Policy: Send {
    /// The keys that it reads, beside those of its skill's `input_contract`. `observation/KEY` is the target's `KEY`.
    fn inputs(&self) -> &[&str] {
        &[]
    }

    /// It runs on the session's own thread, so it may take its time. An answer that is late is dropped.
    fn infer(&mut self, observation: &Frame, prompt: &str) -> Result<Inference, String>;
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inference {
    pub chunk: Chunk,
    /// It has nothing more to do after this chunk. Whether it has succeeded is for the verifier to say.
    pub is_done: bool,
}

impl Inference {
    pub fn new(rows: Vec<Vec<f64>>, is_done: bool) -> Result<Self, String> {
        Ok(Self { chunk: rows.try_into()?, is_done })
    }
}

pub(super) enum Source {
    Served(Box<Served>),
    Local {
        make: Make<dyn Policy>,
        config: Config,
        policy: Option<Box<dyn Policy>>,
    },
    /// `dummy://local`: rows of zeros, this wide.
    Zeros(usize),
}

impl Source {
    pub fn inputs(&self) -> &[&str] {
        match self {
            Self::Local { policy: Some(policy), .. } => policy.inputs(),
            _ => &[],
        }
    }

    /// The next inference begins afresh.
    pub fn forget(&mut self) {
        match self {
            Self::Served(client) => client.disconnect(),
            Self::Local { policy, .. } => *policy = None,
            Self::Zeros(_) => {}
        }
    }

    /// The last answer moved nothing. A server that hands out a chunk row by row must not go on with it.
    pub fn discard(&mut self) {
        if let Self::Served(client) = self {
            client.end_episode();
        }
    }

    pub fn reach(&mut self, timeout: Duration, handle: &mut Handle<'_>) -> Result<(), Fault> {
        match self {
            Self::Served(client) => client.connect(timeout, handle),
            _ => Ok(()),
        }
    }

    pub fn infer(
        &mut self,
        inputs: &Frame,
        prompt: &str,
        timeout: Duration,
        handle: &mut Handle<'_>,
    ) -> Result<Inference, Fault> {
        let (began, failed) = (Instant::now(), |why| Fault::new(Code::PolicyClient, why));
        let inference = match self {
            Self::Served(client) => return client.infer(inputs, prompt, timeout, handle),
            Self::Zeros(width) => Inference::new(vec![vec![0.0; *width]; 4], false),
            Self::Local { make, config, policy } => {
                let made = policy.take().map_or_else(|| make(config), Ok).map_err(failed)?;
                policy.insert(made).infer(inputs, prompt)
            }
        };
        if began.elapsed() > timeout { Err(late(timeout)) } else { inference.map_err(failed) }
    }
}

fn late(timeout: Duration) -> Fault {
    Fault::new(Code::PolicyTimeout, format!("the policy did not answer within {} s", timeout.as_secs_f64()))
}

//! Retries, fallback and cooldown.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use reqwest::Client;

use super::http::Attempt;
use super::provider::Endpoint;
use super::{Exhausted, Failure, Prompt, Reply, Secrets, Settings, Usage};
use crate::web;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// How long a retry is waited for while another model could answer, and when none could.
const SHORT_WAIT: Duration = Duration::from_secs(5);
const LONG_WAIT: Duration = Duration::from_secs(60);
const COOLDOWN: Duration = Duration::from_secs(60);
const BAD_KEY_COOLDOWN: Duration = Duration::from_secs(3600);
const MAX_CAUSE_CHARS: usize = 300;

struct Member {
    endpoint: Endpoint,
    client: Client,
    rest: Mutex<Option<Rest>>,
}

#[derive(Clone)]
struct Rest {
    until: Instant,
    cause: String,
    /// The server asked for it, so it holds even when no other model is left.
    is_binding: bool,
}

/// The models to try, in order. It is never empty.
#[derive(Clone)]
pub(crate) struct Chain {
    members: Vec<Arc<Member>>,
    secrets: Arc<Secrets>,
    patience: Duration,
    retries: u32,
}

/// The chain for each kind of work. A model that is in several rests in all.
pub(crate) struct Roster {
    pub main: Chain,
    pub light: Chain,
    pub reviewer: Option<Chain>,
}

pub(crate) struct Answer {
    pub reply: Reply,
    pub model: String,
    pub usage: Usage,
    pub time: Duration,
}

impl Roster {
    pub fn new(model: &str, settings: &Settings, secrets: &Arc<Secrets>) -> Result<Self, String> {
        let mut known: HashMap<String, Arc<Member>> = HashMap::new();
        let mut chain = |names: Vec<&str>| -> Result<Chain, String> {
            let mut members: Vec<Arc<Member>> = Vec::new();
            for name in names {
                let endpoint = Endpoint::named(name, settings)?;
                let (label, client) = (endpoint.label.clone(), web::client(&endpoint.url)?);
                let member = known
                    .entry(label)
                    .or_insert_with(|| Arc::new(Member { endpoint, client, rest: Mutex::default() }));
                if !members.iter().any(|other| Arc::ptr_eq(other, member)) {
                    members.push(Arc::clone(member));
                }
            }
            Ok(Chain {
                members,
                secrets: Arc::clone(secrets),
                patience: Duration::from_secs_f64(settings.timeout_s),
                retries: settings.retries,
            })
        };
        let main = || std::iter::once(model).chain(settings.fallbacks.iter().map(String::as_str));
        Ok(Self {
            main: chain(main().collect())?,
            light: chain(settings.light.as_deref().into_iter().chain(main()).collect())?,
            reviewer: settings.reviewer.as_deref().map(|name| chain(vec![name])).transpose()?,
        })
    }
}

impl Member {
    fn rest(&self) -> Option<Rest> {
        self.rest
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
            .filter(|rest| rest.until > Instant::now())
    }

    fn set_rest(&self, rest: Option<Rest>) {
        *self.rest.lock().unwrap_or_else(PoisonError::into_inner) = rest;
    }
}

impl Chain {
    pub fn first(&self) -> &Endpoint {
        &self.members[0].endpoint
    }

    /// `tell` hears of each setback as it happens. Dropping the future ends the request.
    pub async fn ask(&self, prompt: &Prompt, tell: impl Fn(String)) -> Result<Answer, Exhausted> {
        let (mut causes, mut is_too_long) = (Vec::new(), false);
        let are_all_resting = self.members.iter().all(|member| member.rest().is_some());
        for (place, member) in self.members.iter().enumerate() {
            let label = &member.endpoint.label;
            if let Some(rest) = member.rest().filter(|rest| rest.is_binding || !are_all_resting) {
                let left = rest.until.saturating_duration_since(Instant::now());
                causes.push(format!(
                    "{label}: {}, and left alone for another {:.0} s",
                    rest.cause,
                    left.as_secs_f64()
                ));
                continue;
            }
            let next = self.members[place + 1..].iter().find(|next| next.rest().is_none());
            let failure = match self
                .persist(member, prompt, if next.is_some() { SHORT_WAIT } else { LONG_WAIT }, &tell)
                .await
            {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            let cause = self.describe(member, &failure);
            let cooldown = match failure {
                Failure::RateLimited { wait, .. } | Failure::Unavailable { wait, .. } => {
                    Some((wait.unwrap_or(COOLDOWN), wait.is_some()))
                }
                Failure::BadKey(_) => Some((BAD_KEY_COOLDOWN, false)),
                Failure::Invalid(_) | Failure::Refused(_) | Failure::Truncated => Some((COOLDOWN, false)),
                Failure::ContextFull(_) | Failure::Declined(_) => None,
            };
            is_too_long |= matches!(failure, Failure::ContextFull(_));
            member.set_rest(cooldown.map(|(time, is_binding)| Rest {
                until: Instant::now() + time,
                cause: cause.clone(),
                is_binding,
            }));
            next.into_iter()
                .for_each(|next| tell(format!("{label}: {cause}; falling back on {}", next.endpoint.label)));
            causes.push(format!("{label}: {cause}"));
        }
        Err(Exhausted { causes: causes.join("; "), is_too_long })
    }

    async fn persist(
        &self,
        member: &Member,
        prompt: &Prompt,
        longest_wait: Duration,
        tell: &impl Fn(String),
    ) -> Result<Answer, Failure> {
        let attempt = Attempt {
            client: &member.client,
            endpoint: &member.endpoint,
            secrets: &self.secrets,
            patience: self.patience,
        };
        let mut retry = 0;
        loop {
            let began = Instant::now();
            let failure = match attempt.ask(prompt).await {
                Ok((reply, usage)) => {
                    member.set_rest(None);
                    return Ok(Answer {
                        reply,
                        model: member.endpoint.label.clone(),
                        usage,
                        time: began.elapsed(),
                    });
                }
                Err(failure) => failure,
            };
            let wait = match failure {
                Failure::RateLimited { wait, .. } | Failure::Unavailable { wait, .. } => wait,
                Failure::Truncated => None,
                _ => return Err(failure),
            };
            let wait = wait.unwrap_or(FIRST_BACKOFF * 2u32.pow(retry));
            if retry == self.retries || wait > longest_wait {
                return Err(failure);
            }
            tell(format!(
                "{}: {}; trying again in {:.1} s",
                member.endpoint.label,
                self.describe(member, &failure),
                wait.as_secs_f64()
            ));
            tokio::time::sleep(wait).await;
            retry += 1;
        }
    }

    /// Keys are hidden before the text is cut, so that no half of one is left.
    fn describe(&self, member: &Member, failure: &Failure) -> String {
        let safe =
            |text: &str| -> String { self.secrets.hide_parts(text).chars().take(MAX_CAUSE_CHARS).collect() };
        let remedy = failure.remedy(&member.endpoint).map(|remedy| format!("; {remedy}"));
        let quoted = failure.quoted().map(|words| format!(" (it says: {})", safe(words).trim()));
        [Some(safe(&failure.to_string())), remedy, quoted].into_iter().flatten().collect()
    }
}

//! When a job runs: once, at a period, or by a cron expression in a time zone.

use std::fmt;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use phy_workspaces::text::excerpt;
use serde::{Deserialize, Serialize};

const SHORTEST_PERIOD: SignedDuration = SignedDuration::from_secs(10);
const MAX_EXPRESSION_BYTES: usize = 500;

/// As it is written. Just one of the first three is given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct When {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub every: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cron: Option<String>,
    #[serde(default, alias = "tz", alias = "timezone", skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
}

pub(super) enum Rule {
    Once(Timestamp),
    Every(SignedDuration),
    Cron(Box<Cron>, TimeZone),
}

fn duration(text: &str) -> Option<SignedDuration> {
    phy_workspaces::time::duration(text)?.try_into().ok()
}

impl When {
    fn time_zone(&self) -> Result<TimeZone, String> {
        self.zone.as_deref().map_or_else(
            || Ok(TimeZone::system()),
            |name| {
                let unknown = |_| {
                    format!("there is no time zone `{}`; use a name such as Europe/Berlin", excerpt(name))
                };
                TimeZone::get(name.trim()).map_err(unknown)
            },
        )
    }

    /// With all that depends on the moment or the machine written out.
    pub(super) fn settled(self, now: Timestamp) -> Result<Self, String> {
        let given =
            |text: Option<String>| text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        let mut when = Self {
            at: given(self.at),
            every: given(self.every),
            cron: given(self.cron),
            zone: given(self.zone),
        };
        if let Some(then) = when.at.as_deref().and_then(|delay| now.checked_add(duration(delay)?).ok()) {
            when.at = Some(format!("{then:.0}"));
        }
        if when.every.is_none() {
            when.zone = when.time_zone()?.iana_name().map(str::to_owned);
        }
        match when.rule()?.next(now, now) {
            Some(_) => Ok(when),
            None => Err("that time never comes".to_owned()),
        }
    }

    pub(super) fn rule(&self) -> Result<Rule, String> {
        let zone = self.time_zone()?;
        match (self.at.as_deref().map(str::trim), &self.every, &self.cron) {
            (Some(at), None, None) => {
                let local = || zone.to_timestamp(at.parse::<DateTime>().ok()?).ok();
                let time = at.parse().ok().or_else(local).map(Rule::Once);
                time.ok_or_else(|| format!("`{}` is no time; write 2030-01-31T08:00", excerpt(at)))
            }
            (None, Some(every), None) => {
                duration(every).filter(|period| *period >= SHORTEST_PERIOD).map(Rule::Every).ok_or_else(
                    || format!("`{}` is no period; write 30m or 2h, and 10s at least", excerpt(every)),
                )
            }
            (None, None, Some(cron)) if cron.len() <= MAX_EXPRESSION_BYTES && cron.is_ascii() => {
                let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
                // So that `30 2,14 * * *` neither loses nor doubles a run when the clocks change.
                let parsed = parser.fixed_time_rule(FixedTimeRule::NoWildcard).build().parse(cron);
                parsed.map(|cron| Rule::Cron(Box::new(cron), zone)).map_err(|error| {
                    format!(
                        "`{}` is no cron expression ({}); write five fields, such as 0 8 * * *",
                        excerpt(cron),
                        excerpt(&error.to_string())
                    )
                })
            }
            (None, None, Some(_)) => {
                Err(format!("a cron expression has up to {MAX_EXPRESSION_BYTES} ASCII characters"))
            }
            _ => Err("give just one of `at`, `every` and `cron`".to_owned()),
        }
    }

    pub(super) fn local(&self, time: Timestamp) -> String {
        time.to_zoned_datetime(self.time_zone().unwrap_or(TimeZone::UTC)).strftime("%F %T %Z").to_string()
    }
}

impl Rule {
    /// The first run after `after`. Periods count from `since`, so that lateness does not add up.
    pub fn next(&self, since: Timestamp, after: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Once(at) => Some(*at).filter(|at| *at > after),
            Self::Every(period) => {
                let passed = after.duration_since(since).as_secs().max(0) / period.as_secs();
                since.checked_add(SignedDuration::from_secs(period.as_secs().checked_mul(passed + 1)?)).ok()
            }
            Self::Cron(cron, zone) => {
                let from = Timestamp::from_second(after.as_second()).ok()?.to_zoned_datetime(zone.clone());
                Some(cron.find_next_occurrence(&from, false).ok()?.timestamp()).filter(|next| *next > after)
            }
        }
    }
}

impl fmt::Display for When {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.every, &self.cron) {
            (Some(every), _) => write!(f, "every {every}"),
            (_, Some(cron)) => write!(f, "at {cron} ({})", self.zone.as_deref().unwrap_or("local time")),
            _ => f.write_str("once"),
        }
    }
}

//! Which session starts next. The agent and the supervisor both ask here, so they keep one order.

use std::collections::{HashMap, HashSet};

use super::{Conclusion, Session, Stage};
use crate::files::targets::TARGET;
use crate::text::excerpt;

/// Who runs a session, as the one who asks sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Asker,
    /// Somebody who is there, so its target is kept for it when its turn has come.
    Other,
    /// Nobody at present, so it holds up only what depends on it.
    Nobody,
}

pub struct Schedule<'a> {
    pub entries: &'a [Session],
    places: HashMap<&'a str, usize>,
}

impl<'a> Schedule<'a> {
    pub fn of(entries: &'a [Session]) -> Self {
        Self {
            entries,
            places: entries.iter().enumerate().map(|(place, entry)| (entry.id.as_str(), place)).collect(),
        }
    }

    pub fn entry(&self, id: &str) -> Option<&'a Session> {
        self.places.get(id).map(|place| &self.entries[*place])
    }

    /// The dependencies that have yet to succeed.
    pub fn awaited(&self, entry: &'a Session) -> impl Iterator<Item = &'a str> {
        let is_open = |id: &&str| self.entry(id).is_none_or(|needed| needed.stage != Stage::Succeeded);
        entry.depends_on.iter().map(String::as_str).filter(is_open)
    }

    /// The pending sessions by priority, oldest first. One with no `created_at` is as old as the newest above it.
    pub fn pending(&self) -> Vec<&'a Session> {
        let mut newest = i64::MIN;
        let dated = self.entries.iter().map(|entry| {
            newest = newest.max(entry.created.unwrap_or(newest));
            (entry.priority, entry.created.unwrap_or(newest), entry)
        });
        let mut pending: Vec<_> = dated.filter(|(.., entry)| entry.stage == Stage::Pending).collect();
        pending.sort_by_key(|(priority, created, _)| (*priority, *created));
        pending.into_iter().map(|(.., entry)| entry).collect()
    }

    /// A target serves one session at a time, and the agent's own target stands for all of them.
    pub fn next(&self, owner: impl Fn(&Session) -> Owner) -> Option<&'a Session> {
        let active =
            self.entries.iter().filter(|entry| entry.stage.is_active() && owner(entry) != Owner::Nobody);
        let mut taken: HashSet<&str> = active.map(|entry| entry.target.as_str()).collect();
        for entry in self.pending().into_iter().filter(|entry| self.awaited(entry).next().is_none()) {
            let target = entry.target.as_str();
            let is_free =
                taken.is_empty() || !(target == TARGET || taken.contains(TARGET) || taken.contains(target));
            match owner(entry) {
                Owner::Asker if is_free => return Some(entry),
                Owner::Nobody => {}
                _ => drop(taken.insert(target)),
            }
        }
        None
    }

    /// The pending sessions that can never start, each with why.
    pub fn doomed(&self) -> Vec<(String, Conclusion)> {
        let mut dependants: Vec<Vec<usize>> = vec![Vec::new(); self.entries.len()];
        let (mut open, mut causes) = (vec![0; self.entries.len()], HashMap::new());
        let is_pending = |place: &usize| self.entries[*place].stage == Stage::Pending;
        for place in (0..self.entries.len()).filter(is_pending) {
            for id in &self.entries[place].depends_on {
                match self.places.get(id.as_str()).map(|needed| (*needed, self.entries[*needed].stage)) {
                    None => drop(
                        causes.insert(place, ("DEPENDENCY_UNKNOWN", id, "is no session here".to_owned())),
                    ),
                    Some((needed, Stage::Pending)) => {
                        dependants[needed].push(place);
                        open[place] += 1;
                    }
                    Some((_, stage)) if stage.is_final() && stage != Stage::Succeeded => {
                        causes.insert(place, ("DEPENDENCY_FAILED", id, format!("ended as {stage}")));
                    }
                    Some(_) => {}
                }
            }
        }
        let mut settled: Vec<usize> =
            (0..self.entries.len()).filter(|place| is_pending(place) && open[*place] == 0).collect();
        while let Some(needed) = settled.pop() {
            for &place in &dependants[needed] {
                if causes.contains_key(&needed) {
                    let id = &self.entries[needed].id;
                    causes.insert(place, ("DEPENDENCY_FAILED", id, "ended as rejected".to_owned()));
                }
                open[place] -= 1;
                settled.extend((open[place] == 0).then_some(place));
            }
        }
        let verdict = |(place, entry): (usize, &Session)| {
            let is_stuck =
                |id: &&String| self.places.get(id.as_str()).is_some_and(|needed| open[*needed] > 0);
            let cycle = (open[place] > 0).then(|| entry.depends_on.iter().find(is_stuck)).flatten();
            let cycle = cycle.map(|id| {
                ("DEPENDENCY_CYCLE", id, "can never start, as the dependencies form a cycle".to_owned())
            });
            let (code, id, why) = cycle.or_else(|| causes.get(&place).cloned())?;
            let message = format!(
                "it depends on `{}`, which {why}; mend that, and set this back to pending",
                excerpt(id)
            );
            Some((entry.id.clone(), Conclusion::error(Stage::Rejected, code, message)))
        };
        self.entries.iter().enumerate().filter_map(verdict).collect()
    }
}

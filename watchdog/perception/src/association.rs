//! Which ref a sighting gets. Where that would be a guess it gets none, and is tracked as a stranger.

use phy_model::geometry::Point;

use crate::catalogue::Declared;
use crate::track::{Stranger, Track, is_at};
use crate::tracker::Tracker;

/// Something that a detector has found. Numbers are places in the catalogue.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    /// What it is shaped and coloured like.
    pub like: usize,
    pub clue: Clue,
    pub center: Point,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clue {
    /// It has the tag of that thing.
    Tag,
    /// All that shows of it fits.
    Looks,
    /// Its colour is a little off, or it lacks the tag.
    Differs,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Identity {
    Declared(usize),
    Stranger(String, Stranger),
}

impl Identity {
    /// Of a sighting, as a new track would have it.
    pub fn name(&self, mut seen: Track, catalogue: &[Declared]) -> Track {
        match self {
            Self::Declared(entry) => {
                let Track { number, node, .. } = &catalogue[*entry].track;
                (seen.number, seen.node.id, seen.node.class) = (*number, node.id.clone(), node.class.clone());
            }
            Self::Stranger(id, stranger) => {
                (seen.number, seen.node.id, seen.stranger) = (usize::MAX, id.clone(), Some(stranger.clone()));
                (seen.node.vessel, seen.node.instrument) = (None, None);
            }
        }
        seen
    }
}

impl Tracker {
    /// One identity for each candidate of a look. `vacant` are the things whose places it has shown to be empty.
    pub fn associate(
        &self,
        catalogue: &[Declared],
        candidates: &[Candidate],
        vacant: &[String],
    ) -> Vec<Identity> {
        let alike = |candidate: &Candidate| {
            let like = &catalogue[candidate.like];
            (0..catalogue.len()).filter(move |entry| catalogue[*entry].looks_like(like))
        };
        let has_tag = |it: &Candidate| it.clue == Clue::Tag;
        // A copy of a tag makes both worthless.
        let is_only = |it: &Candidate| {
            candidates.iter().filter(|other| has_tag(other) && other.like == it.like).count() == 1
        };
        let mut refs: Vec<Option<usize>> =
            candidates.iter().map(|it| (has_tag(it) && is_only(it)).then_some(it.like)).collect();

        let by_looks = || candidates.iter().enumerate().filter(|(_, it)| it.clue == Clue::Looks);
        for (index, candidate) in by_looks() {
            let was_there = |entry: &usize| {
                self.get(catalogue[*entry].id()).is_some_and(|it| is_at(&it.node, candidate.center))
            };
            refs[index] = alike(candidate).filter(|entry| !refs.contains(&Some(*entry))).find(was_there);
        }
        let former = |candidate: &Candidate| {
            self.tracks().iter().find_map(|it| {
                Some((&it.node.id, it.stranger.as_ref().filter(|_| is_at(&it.node, candidate.center))?))
            })
        };
        // By elimination: one thing is unaccounted for, and one sighting, and nothing else could be either.
        let is_open = |(index, candidate): &(usize, &Candidate)| {
            refs[*index].is_none() && former(candidate).is_none_or(|(_, stranger)| stranger.may_be_it)
        };
        let open: Vec<(usize, &Candidate)> = by_looks().filter(is_open).collect();
        for (index, candidate) in &open {
            let (like, id) = (&catalogue[candidate.like], catalogue[candidate.like].id());
            let is_lost = self.get(id).is_none_or(|it| it.node.missing) || vacant.iter().any(|it| it == id);
            let is_unseen_twin = |it: &Track| {
                it.stranger.as_ref().is_some_and(|stranger| stranger.like == id && !stranger.differs)
                    && candidates.iter().all(|other| !is_at(&it.node, other.center))
            };
            let is_alone = alike(candidate).count() == 1
                && open.iter().filter(|(_, other)| other.like == candidate.like).count() == 1
                && !self.tracks().iter().any(is_unseen_twin);
            if like.tag.is_none() && is_lost && is_alone && !refs.contains(&Some(candidate.like)) {
                refs[*index] = Some(candidate.like);
            }
        }

        let is_free = |id: &String| self.get(id).is_none() && catalogue.iter().all(|it| it.id() != id);
        let mut new_ids = (1..).map(|number: u32| format!("unknown_{number}")).filter(is_free);
        let mut identify = |(candidate, entry): (&Candidate, &Option<usize>)| {
            let (former, differs) = (former(candidate), candidate.clue == Clue::Differs);
            let is_another =
                refs.contains(&Some(candidate.like)) || former.is_some_and(|(_, it)| !it.may_be_it);
            // A tag that is out of sight may be any.
            let may_be_it = !differs && (catalogue[candidate.like].tag.is_some() || !is_another);
            let stranger = Stranger { like: catalogue[candidate.like].id().to_owned(), differs, may_be_it };
            entry.map(Identity::Declared).unwrap_or_else(|| {
                Identity::Stranger(
                    former.map(|(id, _)| id.clone()).or_else(|| new_ids.next()).unwrap_or_default(),
                    stranger,
                )
            })
        };
        candidates.iter().zip(&refs).map(&mut identify).collect()
    }
}

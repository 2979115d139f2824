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
    /// By its tag or its place.
    Declared(usize),
    /// Nothing else in this look could be it.
    Remaining(usize),
    Stranger(String, Stranger),
}

impl Identity {
    /// Of a sighting, as a new track would have it.
    pub fn name(&self, mut seen: Track, catalogue: &[Declared]) -> Track {
        match self {
            Self::Declared(entry) | Self::Remaining(entry) => {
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
    pub(crate) fn associate(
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
        let known = refs.clone();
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
            let named = if known.contains(entry) { Identity::Declared } else { Identity::Remaining };
            entry.map(named).unwrap_or_else(|| {
                Identity::Stranger(
                    former.map(|(id, _)| id.clone()).or_else(|| new_ids.next()).unwrap_or_default(),
                    stranger,
                )
            })
        };
        candidates.iter().zip(&refs).map(&mut identify).collect()
    }
}

#[cfg(test)]
mod tests {
    use phy_model::tending::Taught;

    use super::*;
    use crate::detection::{Detection, Look};

    const SIDE: Point = Point::new(0.03, 0.03, 0.03);

    fn cube(id: &str, tag: Option<u16>) -> Declared {
        let track = Track::taught(id, Taught::Object, Point::default(), SIDE);
        Declared { track, color: [200, 40, 40], tag, printed: None, contents: None }
    }

    /// The refs of what is seen at these places along X, when all other places are seen to be empty.
    fn refs(tracker: &mut Tracker, catalogue: &[Declared], seen: &[(f64, usize, Clue)]) -> Vec<String> {
        let track = |x: f64| Track::taught("", Taught::Object, Point::new(x, 0.0, 0.0), SIDE);
        let candidates = Vec::from_iter(seen.iter().map(|&(x, like, clue)| Candidate {
            like,
            clue,
            center: track(x).node.center,
        }));
        let is_vacant = |it: &&Track| candidates.iter().all(|seen| !is_at(&it.node, seen.center));
        let vacant = Vec::from_iter(tracker.tracks().iter().filter(is_vacant).map(|it| it.node.id.clone()));
        let identities = tracker.associate(catalogue, &candidates, &vacant);
        let named =
            identities.iter().zip(seen).map(|(identity, (x, ..))| identity.name(track(*x), catalogue));
        let detections = Vec::from_iter(named.map(|seen| Detection::bare(seen, true)));
        let ids = detections.iter().map(|it| it.seen.node.id.clone()).collect();
        tracker.take_in(&Look { detections, vacant, ..Look::default() }, 1.0);
        ids
    }

    #[test]
    fn an_exact_copy_gets_no_ref_neither_beside_the_thing_nor_once_both_have_moved() {
        let (catalogue, tracker, at) =
            (&[cube("cube", None)], &mut Tracker::default(), |x| (x, 0, Clue::Looks));
        assert_eq!(refs(tracker, catalogue, &[at(0.1)]), ["cube"]);
        assert_eq!(refs(tracker, catalogue, &[at(0.2)]), ["cube"], "nothing else could be it");
        assert_eq!(refs(tracker, catalogue, &[at(0.3), at(0.2)]), ["unknown_1", "cube"]);
        assert_eq!(refs(tracker, catalogue, &[at(0.3)]), ["unknown_1"], "it was seen beside the cube");
        assert_eq!(refs(tracker, catalogue, &[at(0.3), at(0.5)]), ["unknown_1", "cube"]);
        assert_eq!(refs(tracker, catalogue, &[at(0.7)]), ["unknown_2"], "it may be either");
    }

    #[test]
    fn two_of_a_look_that_are_first_seen_together_are_both_strangers_as_is_one_that_differs() {
        let catalogue = &[cube("cube", None)];
        let both = [(0.1, 0, Clue::Looks), (0.2, 0, Clue::Looks)];
        assert_eq!(refs(&mut Tracker::default(), catalogue, &both), ["unknown_1", "unknown_2"]);
        assert_eq!(refs(&mut Tracker::default(), catalogue, &[(0.1, 0, Clue::Differs)]), ["unknown_1"]);
    }

    #[test]
    fn tags_tell_things_that_have_changed_places_and_a_thing_with_its_tag_out_of_sight_must_have_stayed() {
        let (catalogue, tracker) = (&[cube("a", Some(0)), cube("b", Some(1))], &mut Tracker::default());
        assert_eq!(refs(tracker, catalogue, &[(0.1, 0, Clue::Tag), (0.2, 1, Clue::Tag)]), ["a", "b"]);
        assert_eq!(refs(tracker, catalogue, &[(0.1, 1, Clue::Tag), (0.2, 0, Clue::Tag)]), ["b", "a"]);
        assert_eq!(
            refs(tracker, catalogue, &[(0.1, 0, Clue::Looks), (0.4, 0, Clue::Looks)]),
            ["b", "unknown_1"]
        );
        assert_eq!(refs(tracker, catalogue, &[(0.1, 1, Clue::Tag), (0.4, 0, Clue::Tag)]), ["b", "a"]);
        assert!(tracker.get("unknown_1").is_none());
    }
}

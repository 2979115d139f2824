//! One look from those of several cameras.

use phy_model::scene::Hidden;

use crate::detection::{Detection, Look};
use crate::track::is_at;

/// Two sightings of a thing that are further apart than this, and than their doubts, contradict each other.
const AGREED_M: f64 = 0.02;

impl Look {
    /// The surer sighting of a thing counts. Where the two contradict each other, neither does.
    #[must_use]
    pub fn merge(mut self, mut other: Self) -> Self {
        let id = |it: &Detection| it.seen.node.id.clone();
        self.withdraw_guesses(&other);
        other.withdraw_guesses(&self);
        // Each has numbered its strangers by itself.
        if self.detections.iter().any(|it| it.seen.stranger.is_some()) {
            other.detections.retain(|it| it.seen.stranger.is_none());
        }
        let mut disputed = Vec::new();
        for new in other.detections {
            let Some(old) = self.detections.iter_mut().find(|old| id(old) == id(&new)) else {
                self.detections.push(new);
                continue;
            };
            let doubt_m = AGREED_M + 3.0 * old.seen.deviation_m.hypot(new.seen.deviation_m);
            if old.seen.node.center.distance(new.seen.node.center) > doubt_m {
                disputed.push(id(old));
            } else if new.seen.deviation_m < old.seen.deviation_m {
                *old = new;
            }
        }
        self.detections.retain(|it| !disputed.contains(&id(it)));
        // A camera that could not read a thing's tag has taken it for a stranger.
        let named = self.detections.iter().filter(|it| it.seen.stranger.is_none());
        let named = Vec::from_iter(named.map(|it| it.seen.node.center));
        self.detections
            .retain(|it| it.seen.stranger.is_none() || !named.iter().any(|at| is_at(&it.seen.node, *at)));
        self.eliminated.extend(other.eliminated);
        self.vacant.extend(other.vacant);
        self.vacant.extend(disputed);
        self.hidden.extend(other.hidden);
        let told = Vec::from_iter(self.detections.iter().map(id).chain(self.vacant.iter().cloned()));
        self.hidden.retain(|(id, _)| !told.contains(id));
        // An arm can get out of the way, so that is told last and stands.
        self.hidden.sort_by_key(|(_, hidden)| *hidden == Hidden::ByArm);
        self
    }

    /// A ref by elimination is a guess if the other camera sees more that could be the thing, or sees that this is not.
    fn withdraw_guesses(&mut self, other: &Self) {
        let is_guess = |Detection { seen, .. }: &mut Detection| {
            let is_rival = |it: &Detection| {
                it.seen.stranger.as_ref().is_some_and(|stranger| {
                    stranger.like == seen.node.id
                        && (stranger.may_be_it || is_at(&it.seen.node, seen.node.center))
                })
            };
            self.eliminated.contains(&seen.node.id) && other.detections.iter().any(is_rival)
        };
        self.vacant.extend(self.detections.extract_if(.., is_guess).map(|it| it.seen.node.id));
    }
}

#[cfg(test)]
mod tests {
    use phy_model::geometry::Point;
    use phy_model::tending::Taught;

    use super::*;
    use crate::track::{Stranger, Track};

    fn seeing(x: f64, deviation_m: f64) -> Look {
        let seen =
            Track::taught("cube", Taught::Object, Point::new(x, 0.0, 0.0), Point::new(0.02, 0.02, 0.02));
        Look { detections: vec![Detection::bare(Track { deviation_m, ..seen }, true)], ..Look::default() }
    }

    #[test]
    fn a_sighting_outranks_a_blocked_view_and_the_surer_one_counts() {
        let blocked = Look { hidden: vec![("cube".to_owned(), Hidden::ByArm)], ..Look::default() };
        let look = blocked.merge(seeing(0.2, 0.003)).merge(seeing(0.205, 0.001));
        assert!(look.hidden.is_empty() && look.detections.len() == 1);
        assert_eq!(look.detections[0].seen.node.center.x, 0.205);
    }

    /// What a camera reports that cannot tell which of these is the cube.
    fn strangers(places: &[f64]) -> Look {
        let mut detections = Vec::from_iter(places.iter().flat_map(|x| seeing(*x, 0.001).detections));
        for (number, Detection { seen, .. }) in detections.iter_mut().enumerate() {
            seen.node.id = format!("unknown_{number}");
            seen.stranger = Some(Stranger { like: "cube".to_owned(), differs: false, may_be_it: true });
        }
        Look { detections, ..Look::default() }
    }

    fn refs(look: &Look) -> Vec<&str> {
        look.detections.iter().map(|it| it.seen.node.id.as_str()).collect()
    }

    #[test]
    fn a_ref_by_elimination_falls_if_another_camera_sees_a_second_that_may_be_it() {
        let eliminated = || Look { eliminated: vec!["cube".to_owned()], ..seeing(0.2, 0.001) };
        for look in [eliminated().merge(strangers(&[0.2, 0.3])), strangers(&[0.2, 0.3]).merge(eliminated())] {
            assert_eq!(refs(&look), ["unknown_0", "unknown_1"]);
            assert_eq!(look.vacant, ["cube"]);
        }
        assert_eq!(refs(&eliminated().merge(strangers(&[]))), ["cube"]);
    }

    #[test]
    fn a_ref_by_tag_or_place_stands_and_leaves_no_stranger_in_its_place() {
        assert_eq!(refs(&strangers(&[0.2, 0.3]).merge(seeing(0.2, 0.001))), ["unknown_1", "cube"]);
    }

    #[test]
    fn cameras_that_disagree_leave_the_place_unknown() {
        let look = seeing(0.2, 0.001).merge(seeing(0.3, 0.001));
        assert!(look.detections.is_empty() && look.vacant == ["cube"]);
    }
}

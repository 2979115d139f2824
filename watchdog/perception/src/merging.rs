//! One look from those of several cameras.

use phy_model::scene::Hidden;

use crate::detection::{Detection, Look};

/// Two sightings of a thing that are further apart than this, and than their doubts, contradict each other.
const AGREED_M: f64 = 0.02;

impl Look {
    /// The surer sighting of a thing counts. Where the two contradict each other, neither does.
    #[must_use]
    pub fn merge(mut self, mut other: Self) -> Self {
        let id = |it: &Detection| it.seen.node.id.clone();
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
        self.vacant.extend(other.vacant);
        self.vacant.extend(disputed);
        self.hidden.extend(other.hidden);
        let told = Vec::from_iter(self.detections.iter().map(id).chain(self.vacant.iter().cloned()));
        self.hidden.retain(|(id, _)| !told.contains(id));
        // An arm can get out of the way, so that is told last and stands.
        self.hidden.sort_by_key(|(_, hidden)| *hidden == Hidden::ByArm);
        self
    }
}

#[cfg(test)]
mod tests {
    use phy_model::geometry::Point;
    use phy_model::tending::Taught;

    use super::*;
    use crate::Track;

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

    #[test]
    fn cameras_that_disagree_leave_the_place_unknown() {
        let look = seeing(0.2, 0.001).merge(seeing(0.3, 0.001));
        assert!(look.detections.is_empty() && look.vacant == ["cube"]);
    }
}

//! Getting things out of the way of a hand, and out of a place that is needed.

use phy_workspaces::geometry::Footprint;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Node;

use super::Obstacle;
use super::draft::Draft;

/// How near to a thing others may be in a hand's way, and how many of them are moved.
const AROUND_M: f64 = 0.3;
const MAX_BLOCKERS: usize = 4;
/// The same for the fingers alone.
const CRAMPING_M: f64 = 0.06;

impl<'a> Draft<'a> {
    pub fn move_aside(&mut self, object: &str) -> Result<(), Obstacle> {
        let node = self.located(object)?;
        let has_place = |it: &&Profile| self.free_parking(it, &node).is_some();
        // With none that has a place now, the one that fetches it may have by then.
        let parkers =
            Vec::from_iter(self.profiles.iter().filter(|_| self.profiles.len() > 1).filter(has_place));
        let can_park = |it: &Profile| it.does("place") && (parkers.is_empty() || parkers.contains(&it));
        let robot = self.bring_to_any(object, "a free place", can_park)?;
        self.put_aside(robot, object)
    }

    /// The same, to a place outside these zones.
    pub fn move_out_of(
        &mut self,
        object: &str,
        zones: impl IntoIterator<Item = Footprint>,
    ) -> Result<(), Obstacle> {
        let count = self.shunned.len();
        self.shunned.extend(zones);
        let moved = self.move_aside(object);
        self.shunned.truncate(count);
        moved
    }

    /// The loose things that stand free beside it, the nearest first.
    fn neighbours(&self, node: &Node, within_m: f64) -> Vec<String> {
        let gap_m = |other: &Node| other.footprint().gap(&node.footprint());
        let is_beside = |other: &&Node| {
            !(other.fixed || other.missing || other.id == node.id || self.being_freed.contains(&other.id))
                && other.top_z() > node.bottom_z() + 0.005
                && other.bottom_z() < node.top_z() - 0.005
                && gap_m(other) < within_m
                && self.scene.holders(&other.id).is_empty()
                && self.scene.supports(&node.id).all(|under| under.id != other.id)
        };
        let mut near: Vec<&Node> = self.scene.nodes.iter().filter(is_beside).collect();
        near.sort_by(|a, b| gap_m(a).total_cmp(&gap_m(b)));
        near.into_iter().map(|other| other.id.clone()).collect()
    }

    /// Moves the fewest things without which `can_take` holds. It does nothing if no such things are the cause.
    pub fn clear_way_to(&mut self, node: &Node, can_take: impl Fn(&Self) -> bool) -> Result<(), Obstacle> {
        let mut blockers = self.neighbours(node, AROUND_M);
        let is_free_without = |gone: &[String]| {
            let mut trial = self.clone();
            trial.scene.nodes.retain(|other| !gone.contains(&other.id));
            can_take(&trial)
        };
        if blockers.is_empty() || !is_free_without(&blockers) {
            return Ok(());
        }
        for index in (0..blockers.len()).rev() {
            let spared = blockers.remove(index);
            if !is_free_without(&blockers) {
                blockers.insert(index, spared);
            }
        }
        if blockers.len() > MAX_BLOCKERS {
            return Err(format!("{} are in the way of {}", blockers.join(", "), node.id).into());
        }
        // The outermost is the one that a hand gets to.
        blockers.iter().rev().try_for_each(|blocker| self.move_blocker(blocker, node))
    }

    /// After a robot has found no room for its fingers, which a plan does not foresee.
    pub fn uncramp(&mut self, node: &Node) {
        let is_plain = |id: &&String| {
            self.scene.node(id).is_some_and(|it| it.instrument.is_none() && it.vessel.is_none())
        };
        let neighbours = self.neighbours(node, CRAMPING_M);
        let moved = neighbours.iter().filter(is_plain).take(MAX_BLOCKERS).find_map(|blocker| {
            let mut trial = self.clone();
            trial.move_blocker(blocker, node).ok().map(|()| trial)
        });
        moved.into_iter().for_each(|trial| *self = trial);
    }

    fn move_blocker(&mut self, blocker: &str, node: &Node) -> Result<(), Obstacle> {
        self.notes.push(format!("{blocker} blocks {}, so it is moved first", node.id));
        self.has_moved_blockers = true;
        self.being_freed.push(node.id.clone());
        let moved = self.move_out_of(blocker, Some(Footprint::circle(node.center, AROUND_M)));
        self.being_freed.pop();
        moved.map_err(|obstacle| match obstacle {
            Obstacle::Impossible(why) => format!("{blocker} blocks {}, and {why}", node.id).into(),
            unseen => unseen,
        })
    }

    /// Takes out what must go elsewhere anyway, until `has_room` holds. What no goal is about is left where it is.
    pub fn make_room_in(&mut self, support: &str, has_room: impl Fn(&Self) -> bool) {
        let is_leaving = |node: &&Node| {
            self.scene.rests_on(&node.id, support)
                && (self.wishes.forbids(&node.id, support)
                    || self
                        .wishes
                        .destination(&node.id)
                        .is_some_and(|end| !self.scene.rests_on(&node.id, end)))
        };
        let leaving: Vec<String> =
            self.scene.nodes.iter().filter(is_leaving).map(|node| node.id.clone()).collect();
        if leaving.is_empty() || has_room(self) {
            return;
        }
        let mut trial = self.clone();
        for id in leaving {
            if trial.move_aside(&id).is_err() {
                return;
            }
            trial.notes.push(format!("{id} is put aside, to make room at {support}"));
            if has_room(&trial) {
                *self = trial;
                return;
            }
        }
    }
}

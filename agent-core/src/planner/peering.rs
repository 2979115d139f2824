//! Looks at a place that no camera has had a view of: from other sides, and then with what hides it lifted.

use std::collections::BTreeSet;

use phy_workspaces::geometry::{Footprint, Point, Pose};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::{Node, Scene};

use super::draft::Draft;
use super::{Obstacle, Situation};
use crate::experience::furniture_of;

/// How far before a place a thing may hide it, and how many such things are moved at once.
const SHADOW_M: f64 = 0.3;
const MAX_MOVED: usize = 3;
/// A thing goes back to within this of where it was.
const BACK_M: f64 = 0.02;

impl<'a> Draft<'a> {
    /// `false` if all has been tried.
    pub fn look_at_blind_spot(
        &mut self,
        id: &str,
        spot: Point,
        situation: &Situation<'_>,
    ) -> Result<bool, Obstacle> {
        let furniture = self.located(id)?;
        let views_of = |profile: &'a Profile| {
            self.stances_to_peer(profile, &furniture, spot).into_iter().map(move |pose| (profile, pose))
        };
        let views: Vec<(&Profile, Pose)> = self.profiles.iter().flat_map(views_of).collect();
        let tries = self.setbacks.peered.iter().filter(|it| it.distance(spot) < 0.001).count();
        let Some(&(profile, pose)) = views.iter().cycle().nth(situation.searches) else { return Ok(false) };
        self.peers_at = Some(spot);
        // More robots of the same height see nothing new.
        let Some(count) = (tries + 1).checked_sub(views.len().min(6)).filter(|count| *count > 0) else {
            self.notes.push(format!("{} looks at what is hidden on {id}", profile.id));
            return self.scan(profile, pose, id, &format!("see all of {id}")).map(|()| true);
        };
        let hiding = things_that_hide(situation.scene, spot, pose.point(), count);
        if hiding.is_empty() || count > MAX_MOVED {
            return Ok(false);
        }
        self.look_without(&hiding, id, spot, (profile, pose)).map(|()| true)
    }

    /// Furniture tells only its first blind spot, and that may be one which no camera that is bolted down ever sees.
    /// So each thing is lifted once, the tallest first.
    pub fn look_behind_things(&mut self, situation: &Situation<'_>) -> bool {
        let is_new = |it: &&Node| {
            !it.fixed && self.setbacks.peered.iter().all(|at| at.distance(it.center) > 2.0 * BACK_M)
        };
        let mut things: Vec<&Node> = situation.scene.nodes.iter().filter(is_new).collect();
        things.sort_by(|a, b| b.top_z().total_cmp(&a.top_z()));
        let looked =
            things.into_iter().filter(|_| !self.profiles.iter().any(|it| it.can_walk())).find_map(|node| {
                let furniture = furniture_of(&self.scene, node).filter(|it| it.blind_spot.is_some())?;
                let viewer = self
                    .profiles
                    .iter()
                    .find(|it| !self.stances_to_peer(it, furniture, node.center).is_empty())?;
                let mut trial = self.clone();
                trial.peers_at = Some(node.center);
                trial
                    .look_without(&[node], &furniture.id, node.center, (viewer, self.pose(viewer)))
                    .ok()
                    .map(|()| trial)
            });
        looked.map(|trial| *self = trial).is_some()
    }

    /// Takes these things away, with all that is stacked on them, looks the furniture over, and puts them back.
    fn look_without(
        &mut self,
        hiding: &[&Node],
        furniture: &str,
        spot: Point,
        (viewer, pose): (&'a Profile, Pose),
    ) -> Result<(), Obstacle> {
        let names = Vec::from_iter(hiding.iter().map(|node| node.id.as_str())).join(", ");
        self.notes.push(format!("something on {furniture} may be hidden by {names}"));
        let stacked = hiding.iter().filter(|it| !it.is_hollow()).flat_map(|it| self.scene.riders(&it.id));
        let ids = BTreeSet::from_iter(stacked.chain(hiding.iter().map(|it| it.id.clone())));
        let with_support =
            |id: &String| Some((self.scene.node(id)?.clone(), self.scene.support(id)?.id.clone()));
        let mut hiding = Vec::from_iter(ids.iter().filter_map(with_support));
        hiding.sort_by(|a, b| b.0.bottom_z().total_cmp(&a.0.bottom_z()));
        for (index, (node, _)) in hiding.iter().enumerate() {
            match index + 1 < hiding.len() {
                true => self.move_out_of(&node.id, Some(Footprint::circle(spot, SHADOW_M)))?,
                false => self.bring_to_any(&node.id, "a hand", |_| true).map(drop)?,
            }
        }
        self.scan(viewer, pose, furniture, &format!("see all of {furniture}"))?;
        for (node, support) in hiding.iter().rev() {
            let mut exact = self.clone();
            match exact.put(&node.id, support, Some(Footprint::circle(node.center, BACK_M))) {
                Ok(()) => *self = exact,
                Err(_) => self.put(&node.id, support, None)?,
            }
        }
        Ok(())
    }
}

fn things_that_hide(scene: &Scene, spot: Point, eye: Point, count: usize) -> Vec<&Node> {
    let sight = Footprint::line(spot, spot.along(spot.bearing_to(eye), SHADOW_M), 0.0);
    let is_before = |node: &&Node| {
        !node.fixed && !node.missing && node.top_z() > spot.z && node.footprint().gap(&sight) < 0.02
    };
    let mut things: Vec<&Node> = scene.nodes.iter().filter(is_before).collect();
    // The steepest, as seen from the place, is the surest to hide it.
    let rise = |node: &Node| (node.top_z() - spot.z).atan2(node.footprint().distance(spot).max(0.0));
    things.sort_by(|a, b| rise(b).total_cmp(&rise(a)));
    things.truncate(count);
    things
}

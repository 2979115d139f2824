//! Where on a surface a thing is put, and from where.

use phy_workspaces::geometry::{Footprint, Point, Pose};
use phy_workspaces::profile::{Arm, Profile};
use phy_workspaces::scene::Node;
use phy_workspaces::state;
use phy_workspaces::text::excerpt;

use super::draft::Draft;
use super::packing::{Berth, Packing};
use super::stance::{all_arms_reach, reaches_down};

const GRID_M: f64 = 0.03;
/// Spots are tried no further than this from the point of a surface that is nearest to the robot.
const SEARCH_STEPS: i32 = 30;
/// Room for a finger beside the object, and the room beyond which more is no better.
const LEAST_ROOM_M: f64 = 0.035;
const AMPLE_ROOM_M: f64 = 0.11;
/// How far in from an edge a walking robot is sure to reach.
const HANDY_M: f64 = 0.25;
/// Within this of where a robot has refused to put something, other spots are preferred.
const REFUSED_M: f64 = 0.02;

pub(super) fn is_within(region: Option<Footprint>, point: Point) -> bool {
    region.is_none_or(|region| region.distance(point) <= 0.0)
}

/// Whether a loose thing can take this one beside others, and not only on the middle of its top.
pub(crate) fn is_roomy(support: &Node, node: &Node) -> bool {
    support.is_hollow() || support.size.x.max(support.size.y) > 2.5 * node.size.x.max(node.size.y)
}

impl Draft<'_> {
    fn allows(&self, region: Option<Footprint>, spot: Point) -> bool {
        is_within(region, spot) && self.shunned.iter().all(|zone| zone.distance(spot) > 0.0)
    }

    /// Where the robot stands, and where the object's middle goes.
    pub fn spot_on(
        &self,
        profile: &Profile,
        node: &Node,
        surface: &Node,
        region: Option<Footprint>,
    ) -> Option<(Pose, Berth)> {
        let best = self.best_spot(profile, node, surface, region)?;
        let refused = self.setbacks.refused_spots.iter().map(|spot| Footprint::circle(*spot, REFUSED_M));
        if refused.clone().all(|zone| zone.distance(best.1.center) > 0.0) {
            return Some(best);
        }
        let mut wary = self.clone();
        wary.shunned.extend(refused);
        wary.best_spot(profile, node, surface, region).or(Some(best))
    }

    fn best_spot(
        &self,
        profile: &Profile,
        node: &Node,
        surface: &Node,
        region: Option<Footprint>,
    ) -> Option<(Pose, Berth)> {
        let floor = surface.surface.filter(|_| profile.does("place"))?;
        let is_too_far = |arm: &Arm| {
            let shoulder = self.pose(profile).to_map(arm.shoulder);
            surface.surface_area().distance(shoulder) > 2.0 * (arm.reach_m[1] + arm.hand_m)
        };
        // It spares a hall's other arms the search for a spot.
        if !profile.can_walk() && profile.arms.iter().all(is_too_far) {
            return None;
        }
        let with_stance =
            |berth: Berth| Some((self.stance_to_reach(profile, berth.center, &node.id)?, berth));
        if !surface.fixed && !is_roomy(surface, node) {
            let center = surface.center.with_z(floor.z + node.size.z / 2.0).rounded(3);
            return with_stance(Berth { center, yaw: None }).filter(|_| region.is_none());
        }
        let riders = self.scene.riders(&node.id);
        // `rests_on` searches the whole scene, so it is asked only of the few that are stacked with the surface.
        let above = self.scene.riders(&surface.id);
        let below = Vec::from_iter(self.scene.supports(&surface.id).map(|it| &it.id));
        let is_neighbour = |other: &&Node| {
            let is_on_it = (other.bottom_z() - floor.z).abs() < 0.02
                || above.contains(&other.id) && self.scene.rests_on(&other.id, &surface.id);
            let is_under_it = other.top_z() < floor.z + 0.005
                || below.contains(&&other.id) && self.scene.rests_on(&surface.id, &other.id);
            ![&node.id, &surface.id].contains(&&other.id)
                && is_on_it
                && !(other.missing || is_under_it || state::is_door(other) || riders.contains(&other.id))
                && self.scene.holders(&other.id).is_empty()
        };
        let neighbours: Vec<&Node> = self.scene.nodes.iter().filter(is_neighbour).collect();
        let is_from_above = reaches_down(profile) || self.is_taken_from_above(&node.id);
        let is_furniture = surface.blocks_floor() && !floor.contains;
        let spread = || {
            let (pose, center) = self.roomy_spot(profile, node, surface, &neighbours, region)?;
            Some((pose, Berth { center, yaw: None }))
        };
        if surface.fixed
            && (is_furniture || !is_from_above)
            && let found @ Some(_) = spread()
        {
            return found;
        }
        if surface.fixed && !is_from_above {
            return None;
        }
        let packing = Packing {
            support: surface,
            floor_z: floor.z,
            taken: neighbours
                .into_iter()
                .filter(|other| other.footprint().gap(&surface.surface_area()) < 0.0)
                .collect(),
            viewer: floor.open_yaw.map_or(self.pose(profile).point(), |yaw| surface.center.along(yaw, 10.0)),
            can_turn: is_from_above && profile.counterpart("place").is_some_and(|place| place.takes("yaw")),
        };
        let is_to_come = |other: &&Node| other.id != node.id && !self.scene.rests_on(&other.id, &surface.id);
        let others =
            self.wishes.bound_for(&surface.id).filter_map(|id| self.scene.node(id)).filter(is_to_come);
        let coming: Vec<&Node> = [node].into_iter().chain(others.filter(|_| !is_furniture)).collect();
        let is_handy = |center: Point| match profile.can_walk() {
            true => !is_furniture || surface.footprint().distance(center) > -HANDY_M,
            false => profile.may_reach(self.pose(profile), center, None, "").is_ok(),
        };
        let berth = packing.berth(&coming, &|center| self.allows(region, center) && is_handy(center));
        with_stance(berth.or_else(|| packing.heap(node).filter(|_| floor.contains && region.is_none()))?)
    }

    /// The end of a sentence that says that no robot has a spot: what fills the surface, if that is why.
    pub fn why_no_room(&self, node: &Node, surface: &Node, region: Option<Footprint>) -> String {
        let has_spot =
            |draft: &Self| self.profiles.iter().any(|it| draft.spot_on(it, node, surface, region).is_some());
        let mut others = self.scene.riders(&surface.id);
        others.retain(|id| *id != node.id);
        let mut emptied = self.clone();
        emptied.scene.nodes.retain(|it| !others.contains(&it.id));
        if has_spot(&emptied) && !others.is_empty() {
            return format!(", since it is taken up by {}", excerpt(&others.join(", ")));
        }
        " within its reach".to_owned()
    }

    /// With room all round it, so that it may lie any way and a hand may come from the side.
    fn roomy_spot(
        &self,
        profile: &Profile,
        node: &Node,
        surface: &Node,
        neighbours: &[&Node],
        region: Option<Footprint>,
    ) -> Option<(Pose, Point)> {
        let (area, surface_z, here) = (surface.surface_area(), surface.surface?.z, self.pose(profile));
        let radius_m = node.footprint().reach_m();
        let room = |spot: Point| {
            let gaps = neighbours.iter().map(|other| other.footprint().distance(spot) - radius_m);
            gaps.fold(if reaches_down(profile) { 2.0 * LEAST_ROOM_M } else { AMPLE_ROOM_M }, f64::min)
        };
        // A wide surface keeps a margin at its edges; a narrow one is used along its middle.
        let extent =
            area.half.map(|half| (half - radius_m - if half > 0.19 { 0.07 } else { 0.015 }).max(0.0));
        let nearest = area.pose.to_local(area.nearest(region.map_or(here, |region| region.pose).point()));
        let line = |axis: usize, near: f64| {
            let steps = (-SEARCH_STEPS..=SEARCH_STEPS)
                .map(move |step| ((near / GRID_M).round() + f64::from(step)) * GRID_M);
            steps.filter(move |offset| offset.abs() <= extent[axis] + 1e-9)
        };
        let grid = line(0, nearest.x)
            .flat_map(|x| line(1, nearest.y).map(move |y| Point::new(x, y, surface_z + node.size.z / 2.0)));
        let mut spots: Vec<(f64, Point)> =
            grid.map(|spot| area.pose.to_map(spot).rounded(3)).map(|spot| (room(spot), spot)).collect();
        spots.retain(|(room, spot)| {
            *room >= LEAST_ROOM_M
                && self.allows(region, *spot)
                && area.half.iter().all(|half| *half > radius_m)
        });
        // Behind a door, an arm has room only along the middle.
        let is_enclosed = state::door_of(&self.scene, &surface.id).is_some();
        let aside =
            |spot: Point| if is_enclosed { (area.pose.to_local(spot).y / GRID_M).round().abs() } else { 0.0 };
        spots.sort_by(|a, b| {
            b.0.total_cmp(&a.0)
                .then(aside(a.1).total_cmp(&aside(b.1)))
                .then(self.awkwardness(profile, a.1).total_cmp(&self.awkwardness(profile, b.1)))
        });
        let stance = |spot: Point| match profile.can_walk() {
            true => self.stance_to_reach(profile, spot, &node.id),
            // A tool's own stand need only be within reach of the hand that took it, and so need a spot under one hand.
            false if node.instrument.is_some() || reaches_down(profile) => {
                self.stance_to_reach(profile, spot, &node.id)
            }
            false => Some(here).filter(|_| {
                all_arms_reach(profile, here, spot) && self.has_room_for_hand(here, spot, &node.id)
            }),
        };
        let tries = if profile.can_walk() { 40 } else { usize::MAX };
        spots.into_iter().take(tries).find_map(|(_, spot)| Some((stance(spot)?, spot)))
    }

    /// How far a spot is from where the robot works best.
    fn awkwardness(&self, profile: &Profile, spot: Point) -> f64 {
        let ahead = profile
            .arms
            .first()
            .map_or(0.0, |arm| arm.reach_m[1] * if reaches_down(profile) { 0.5 } else { 0.7 });
        self.pose(profile).to_map(Point::new(ahead, 0.0, 0.0)).ground_distance(spot)
    }
}

//! Fitting things onto a small surface: as far apart as leaves room for all that is still to come.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use phy_workspaces::geometry::{Footprint, Point, Pose};
use phy_workspaces::scene::{Node, RIM_M};

/// The room between things, from ample to the least that a camera's error allows.
const GAPS_M: [f64; 5] = [0.05, 0.03, 0.016, 0.006, 0.003];
const GRID_M: f64 = 0.003;
const MAX_STEPS: f64 = 40.0;
/// The floor that an opened finger takes beside a thing: half its depth, and half its width.
const FINGER_M: [f64; 2] = [0.0075, 0.011];
/// How far down a thing fingers reach. Walls that rise further above that are in the way of the palm.
const GRIP_M: f64 = 0.03;
const FINGER_LENGTH_M: f64 = 0.04;
const PALM_M: f64 = 0.06;

/// Where a thing's middle goes, and where its X points if that matters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Berth {
    pub center: Point,
    pub yaw: Option<f64>,
}

/// A surface, and what lies on it.
pub(super) struct Packing<'a> {
    pub support: &'a Node,
    pub floor_z: f64,
    pub taken: Vec<&'a Node>,
    /// Where the robot is. The far side is filled first, which also keeps things in view.
    pub viewer: Point,
    /// Whether the hand can turn what it puts down.
    pub can_turn: bool,
}

impl Packing<'_> {
    /// The place for the first of these, such that the others fit too if they can. `is_allowed` is asked of its middle.
    pub fn berth(&self, coming: &[&Node], is_allowed: &dyn Fn(Point) -> bool) -> Option<Berth> {
        let places = self.places(coming.len() == 1);
        let all_fit = GAPS_M.iter().find_map(|gap_m| {
            let mut packed = self.pack(&places, coming, *gap_m, is_allowed);
            (packed.len() == coming.len()).then(|| packed.swap_remove(0))
        });
        all_fit.or_else(|| self.pack(&places, &coming[..1], GAPS_M[GAPS_M.len() - 1], is_allowed).pop())
    }

    /// On top of what is in a container already, or in its middle. `None` if that would be over the rim.
    pub fn heap(&self, node: &Node) -> Option<Berth> {
        let (middle, rim_z) = (self.support.usable_area().pose.point(), self.support.top_z() - RIM_M);
        let tops = self.taken.iter().filter_map(|other| Some(other.center.with_z(other.surface?.z)));
        let is_free =
            |top: &Point| self.taken.iter().all(|other| other.top_z() < top.z + 0.005 || !other.covers(*top));
        let nearest = tops
            .filter(is_free)
            .min_by(|a, b| a.ground_distance(middle).total_cmp(&b.ground_distance(middle)));
        let foot = if self.taken.is_empty() { middle.with_z(self.floor_z) } else { nearest? };
        let fits = self.support.surface_area().room_for(&Footprint::circle(foot, node.footprint().reach_m()))
            > 0.004;
        (fits && foot.z < rim_z)
            .then(|| Berth { center: foot.with_z(foot.z + node.size.z / 2.0).rounded(3), yaw: None })
    }

    /// Row by row from the far side, or for a lone thing outward from the middle.
    fn places(&self, is_alone: bool) -> Vec<Point> {
        let area = self.support.usable_area();
        let frame = if area.radius > 0.0 { Pose::facing(area.pose.point(), self.viewer) } else { area.pose };
        let viewer = frame.to_local(self.viewer);
        let line = |half: f64, near: f64| {
            let steps = (half / GRID_M).ceil().clamp(1.0, MAX_STEPS) as i32;
            (-steps..=steps).map(move |step| near.signum() * half * f64::from(step) / f64::from(steps))
        };
        let [long, wide] = area.half.map(|half| half + area.radius);
        let grid =
            line(long, viewer.x).flat_map(|x| line(wide, viewer.y).map(move |y| Point::new(x, y, 0.0)));
        let mut places: Vec<Point> = grid.collect();
        if is_alone {
            // Lengths are in the order of their bits.
            places.sort_by_cached_key(|place| place.x.hypot(place.y).to_bits());
        }
        places.into_iter().map(|place| frame.to_map(place)).collect()
    }

    /// As many as fit, in their order.
    fn pack(
        &self,
        places: &[Point],
        coming: &[&Node],
        gap_m: f64,
        is_allowed: &dyn Fn(Point) -> bool,
    ) -> Vec<Berth> {
        let mut taken: Vec<(Footprint, f64)> =
            self.taken.iter().map(|it| (it.footprint(), it.top_z())).collect();
        let (mut berths, mut rest) = (Vec::new(), places.iter());
        for node in coming {
            let found = rest.find_map(|place| {
                let center = place.with_z(self.floor_z + node.size.z / 2.0).rounded(3);
                let mut lyings = self.lyings(node, center);
                let (footprint, yaw) =
                    lyings.find(|(footprint, _)| self.fits(node, footprint, &taken, gap_m))?;
                is_allowed(center).then_some((Berth { center, yaw }, footprint))
            });
            let Some((berth, footprint)) = found else { break };
            taken.push((footprint, self.floor_z + node.size.z));
            berths.push(berth);
        }
        berths
    }

    /// Square to the surface either way, or if that cannot be had, with room to lie any way.
    fn lyings(&self, node: &Node, center: Point) -> impl Iterator<Item = (Footprint, Option<f64>)> {
        let (own, is_turned) = (node.footprint(), self.can_turn && !node.is_round());
        let yaws =
            [0.0, FRAC_PI_2].map(|turn| self.support.yaw + turn).into_iter().filter(move |_| is_turned);
        let square =
            yaws.map(move |yaw| (Footprint { pose: Pose::new(center.x, center.y, yaw), ..own }, Some(yaw)));
        square.chain((!is_turned).then(|| (Footprint::circle(center, own.reach_m()), None)))
    }

    fn fits(&self, node: &Node, footprint: &Footprint, taken: &[(Footprint, f64)], gap_m: f64) -> bool {
        let (area, grip_z) =
            (self.support.usable_area(), self.floor_z + (node.size.z / 2.0).max(node.size.z - GRIP_M));
        let wall_m = self.support.top_z() - grip_z;
        let has_walls = self.support.surface.is_some_and(|it| it.contains) && wall_m > -0.005;
        if area.room_for(footprint) < (gap_m / 2.0).max(GAPS_M[GAPS_M.len() - 1])
            || wall_m > FINGER_LENGTH_M
                && has_walls
                && !self.support.is_hollow()
                && area.distance(footprint.pose.point()) > -PALM_M
            || taken.iter().any(|(other, _)| other.gap(footprint) < gap_m)
        {
            return false;
        }
        let mouth = if self.support.is_hollow() { self.support.footprint() } else { area };
        let is_free = |finger: Footprint| {
            (!has_walls || mouth.room_for(&finger) > 0.0)
                && taken.iter().all(|(other, top_z)| *top_z < grip_z - 0.005 || other.gap(&finger) > 0.0)
        };
        // A rim is gripped on whichever side has room.
        node.is_hollow()
            || self.closings(footprint).any(|(yaw, half_m)| {
                [1.0, -1.0].into_iter().all(|side| {
                    let Point { x, y, .. } = footprint.pose.point().along(yaw, side * (half_m + FINGER_M[0]));
                    is_free(Footprint { pose: Pose::new(x, y, yaw), half: FINGER_M, radius: 0.0 })
                })
            })
    }

    /// The headings along which the jaws may hold it, each with half its width there.
    fn closings(&self, footprint: &Footprint) -> impl Iterator<Item = (f64, f64)> {
        let (Footprint { pose, half, radius }, yaw) = (*footprint, self.support.yaw);
        let round =
            (0..4).map(move |step| (yaw + FRAC_PI_4 * f64::from(step), radius)).filter(move |_| radius > 0.0);
        let sides = [(pose.yaw, half[0]), (pose.yaw + FRAC_PI_2, half[1])].into_iter();
        round.chain(sides.filter(move |(_, own)| radius == 0.0 && *own < half[0].min(half[1]) + 0.001))
    }
}

#[cfg(test)]
mod tests {
    use phy_workspaces::scene::Surface;
    use phy_workspaces::shape::ShapeKind;

    use super::*;

    fn thing(shape: ShapeKind, size: Point) -> Node {
        Node { shape: Some(shape), size, ..Node::default() }
    }

    /// Each is put where its berth is, with the rest still to come.
    fn filled(side_m: f64, thing: &Node, count: usize) -> Vec<Node> {
        let surface = Some(Surface { contains: true, ..Surface::at(0.0) });
        let tray = Node { size: Point::new(side_m, side_m, 0.024), fixed: true, surface, ..Node::default() };
        let mut placed: Vec<Node> = Vec::new();
        for left in (1..=count).rev() {
            let viewer = Point::new(-0.5, 0.1, 0.0);
            let packing = Packing {
                support: &tray,
                floor_z: 0.0,
                taken: placed.iter().collect(),
                viewer,
                can_turn: true,
            };
            let Some(Berth { center, yaw }) = packing.berth(&vec![thing; left], &|_| true) else { break };
            placed.push(Node { center, yaw: yaw.unwrap_or_default(), ..thing.clone() });
        }
        placed
    }

    fn least_gap(placed: &[Node]) -> f64 {
        let pairs = placed.iter().enumerate().flat_map(|(at, a)| placed[..at].iter().map(move |b| (a, b)));
        pairs.map(|(a, b)| a.footprint().gap(&b.footprint())).fold(f64::MAX, f64::min)
    }

    #[test]
    fn a_tray_takes_eight_pucks_and_spreads_fewer() {
        let puck = thing(ShapeKind::Cylinder, Point::new(0.05, 0.05, 0.05));
        let (full, roomy) = (filled(0.18, &puck, 8), filled(0.18, &puck, 4));
        assert!(full.len() == 8 && least_gap(&full) >= 0.003, "{} {}", full.len(), least_gap(&full));
        assert!(roomy.len() == 4 && least_gap(&roomy) >= 0.016);
        assert!(filled(0.18, &puck, 12).len() < 12);
    }

    #[test]
    fn long_boxes_lie_side_by_side_with_room_for_a_finger() {
        let bars = filled(0.18, &thing(ShapeKind::Box, Point::new(0.15, 0.03, 0.04)), 3);
        assert!(bars.len() == 3 && least_gap(&bars) > 0.015, "{bars:?}");
    }
}

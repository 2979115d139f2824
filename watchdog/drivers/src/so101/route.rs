//! Ways from one pose of the arm to another, clear of the table, of known things and of the limits.

use phy_workspaces::geometry::Point;
use phy_workspaces::scene::Node;

use super::beliefs::Beliefs;
use super::kinematics::{Chain, Grip, Joints};
use super::setup::{FLOOR_M, Setup};

/// Poses so close together that the way between two needs no check.
pub(super) type Path = Vec<Joints>;

const JOINT_SAMPLE: f64 = 0.02;
const LINE_SAMPLE_M: f64 = 0.004;
/// The room that the hand keeps beside things when it travels, and half as much above them.
const TRAVEL_ROOM_M: f64 = 0.04;
/// The elbow and the wrist are this thick.
const LINK_RADIUS_M: f64 = 0.025;
const NOISE_M: f64 = 0.003;

pub(super) fn between(from: Joints, to: Joints, share: f64) -> Joints {
    std::array::from_fn(|joint| from[joint] + (to[joint] - from[joint]) * share)
}

pub(super) fn widest_turn(from: Joints, to: Joints) -> f64 {
    from.iter().zip(to).map(|(from, to)| (to - from).abs()).fold(0.0, f64::max)
}

fn shares(count: f64) -> impl Iterator<Item = f64> {
    let count = count.ceil().max(1.0) as u32;
    (1..=count).map(move |step| f64::from(step) / f64::from(count))
}

/// Each joint turns evenly from each corner to the next.
pub(super) fn through(corners: &[Joints]) -> Path {
    let legs = corners.windows(2).flat_map(|leg| {
        shares(widest_turn(leg[0], leg[1]) / JOINT_SAMPLE).map(|share| between(leg[0], leg[1], share))
    });
    corners.first().copied().into_iter().chain(legs).collect()
}

pub(super) struct Router<'a> {
    setup: &'a Setup,
    obstacles: Vec<&'a Node>,
    /// How far what is held hangs below the fingertip, and how far it reaches to the side.
    hang_m: f64,
    girth_m: f64,
}

impl<'a> Router<'a> {
    pub fn new(setup: &'a Setup, beliefs: &'a Beliefs) -> Self {
        let solids = beliefs.things.values().filter(|thing| thing.joints.is_none()).map(|thing| &thing.node);
        let obstacles = solids.filter(|node| {
            !node.missing && !beliefs.is_held(&node.id) && node.top_z() > setup.table_z + NOISE_M
        });
        let held = beliefs.held.as_ref().and_then(|held| Some((held, beliefs.get(&held.id).ok()?.node.size)));
        let (hang_m, girth_m) =
            held.map_or((0.0, 0.0), |(held, size)| (held.below_m + size.z / 2.0, size.x.max(size.y) / 2.0));
        Self { setup, obstacles: obstacles.collect(), hang_m, girth_m }
    }

    fn chain(&self) -> &Chain {
        &self.setup.chain
    }

    /// The fingertip goes straight.
    pub fn line(&self, from: Joints, to: Joints) -> Path {
        let (start, end) = (self.chain().fingertip(from), self.chain().fingertip(to));
        let on_the_way =
            shares(start.distance(end) / LINE_SAMPLE_M).filter(|share| *share < 1.0).filter_map(|share| {
                let turned = self.chain().grip(self.chain().within_ranges(between(from, to, share)), 0.0);
                self.chain().inverse(Grip { point: start.toward(end, share), ..turned })
            });
        through(&[from].into_iter().chain(on_the_way).chain([to]).collect::<Vec<_>>())
    }

    /// Straight above a pose, high enough to travel with `hang_m` below the fingertip. It stays if it cannot rise.
    pub fn above(&self, joints: Joints, hang_m: f64) -> Joints {
        let tallest =
            self.obstacles.iter().map(|node| node.top_z()).fold(self.setup.table_z + 0.01, f64::max);
        let (grip, z) = (
            self.chain().grip(self.chain().within_ranges(joints), 0.0),
            tallest + hang_m.max(self.hang_m) + TRAVEL_ROOM_M,
        );
        let raised =
            (grip.point.z < z).then(|| self.chain().inverse(Grip { point: grip.point.with_z(z), ..grip }));
        raised.flatten().unwrap_or(joints)
    }

    /// Directly if there is ample room, and otherwise up, across and down.
    pub fn travel(&self, from: Joints, to: Joints) -> Result<Vec<Path>, String> {
        let direct = through(&[from, to]);
        if self.check(&direct, TRAVEL_ROOM_M).is_ok() {
            return Ok(vec![direct]);
        }
        let (over_from, over_to) = (self.above(from, 0.0), self.above(to, 0.0));
        let legs = vec![self.line(from, over_from), through(&[over_from, over_to]), self.line(over_to, to)];
        self.check(&legs.concat(), 0.0).map(|()| legs)
    }

    /// With no `room_m`, an arm that starts where it must not be may still go on, as long as it goes no lower.
    pub fn check(&self, path: &[Joints], room_m: f64) -> Result<(), String> {
        let start_z = path.first().map_or(0.0, |start| self.chain().fingertip(*start).z);
        let mut is_escaping = room_m == 0.0;
        for joints in path {
            match self.objection(*joints, room_m) {
                None => is_escaping = false,
                Some(_) if is_escaping && self.chain().fingertip(*joints).z > start_z - NOISE_M => {}
                Some(why) => return Err(why),
            }
        }
        Ok(())
    }

    pub fn objection(&self, joints: Joints, room_m: f64) -> Option<String> {
        let ([elbow, wrist, tip], table_z) = (self.chain().points(joints, 0.0), self.setup.table_z);
        let lowest = tip.with_z(tip.z - self.hang_m - room_m / 2.0);
        if tip.z < table_z + FLOOR_M - 1e-6
            || lowest.z < table_z - NOISE_M
            || elbow.z.min(wrist.z) < table_z + LINK_RADIUS_M
        {
            return Some("it would touch the table".to_owned());
        }
        if let Err(why) = self.setup.profile.limits.allows_tool(tip, 0.0) {
            return Some(format!("the fingertip would be {why}"));
        }
        let is_hit = |node: &Node, point: Point, girth_m: f64| {
            let depth = -node.footprint().distance(point);
            let hollow = node.surface.filter(|surface| surface.contains && room_m == 0.0 && depth > NOISE_M);
            depth > NOISE_M - girth_m && point.z < hollow.map_or(node.top_z(), |floor| floor.z) - NOISE_M
        };
        let girth_m = if room_m > 0.0 { room_m + self.girth_m } else { 0.0 };
        let hit = self
            .obstacles
            .iter()
            .find(|node| is_hit(node, lowest, girth_m) || is_hit(node, wrist, LINK_RADIUS_M));
        hit.map(|node| format!("it would touch {}", node.id))
    }
}

//! Measures a description's own gripper: where its pads meet, how far they open and how hard they press.

use phy_model::robot::{FingerLink, Gripper, Lead, Linkage, Stop};
use phy_model::spatial::{Geom, Mat3, Pose3, Quat, Vec3, bounds_of};

use super::fingers::{Fingers, points_of};

const SAMPLES: u32 = 32;
/// How far back from its tip a finger counts as its pad, and as what must fit beside an object.
const PAD_M: f64 = 0.012;
const FINGERTIP_M: f64 = 0.03;
/// A fixed jaw ends no further than this behind the moving one.
const FIXED_JAW_M: f64 = 0.02;
/// A branch that falls short of the longest by more than this share is a knuckle's strut.
const STRUT_SHARE: f64 = 0.25;
/// A pad that has turned further from closed would push an object out.
const MAX_PAD_TURN: f64 = 0.9;
const OVERHANG_M: f64 = 0.005;
const LEAST_OPENING_M: f64 = 0.015;
const LEAST_THROAT_M: f64 = 0.012;
/// Enough for any payload. More only sinks the pads into what they hold.
const MAX_FORCE_N: f64 = 30.0;

pub(super) struct Jaws {
    /// In the wrist's frame.
    pub tool: Pose3,
    pub gripper: Gripper,
    pub linkage: Linkage,
}

/// Points on what each joint carries, in its own frame, and on the wrist.
struct Gauge<'a> {
    fingers: &'a Fingers<'a>,
    points: Vec<Vec<Vec3>>,
    palm: Vec<Vec3>,
    ahead: Vec3,
}

/// Points on a finger, each with the joint that carries it.
type Patch = Vec<(usize, Vec3)>;

fn mean(points: impl IntoIterator<Item = Vec3>) -> Vec3 {
    let (sum, count) =
        points.into_iter().fold((Vec3::ZERO, 0.0_f64), |(sum, count), point| (sum + point, count + 1.0));
    sum / count.max(1.0)
}

fn farthest(points: impl IntoIterator<Item = Vec3>, way: Vec3) -> f64 {
    points.into_iter().map(|point| point.dot(way)).fold(f64::MIN, f64::max)
}

fn placed<'a>(patch: &'a Patch, frames: &'a [Pose3]) -> impl Iterator<Item = Vec3> + 'a {
    patch.iter().map(|(joint, point)| frames[*joint] * *point)
}

/// `palm` is what the wrist itself carries, and `ahead` where the hand points. `None` if these are no jaws.
pub(super) fn measure(fingers: &Fingers<'_>, palm: &[Geom], ahead: Vec3) -> Option<Jaws> {
    let mut links = fingers.links(ahead);
    let points = links.iter().map(|finger| points_of(&finger.link.geoms)).collect();
    let gauge = Gauge { fingers, points, palm: points_of(palm), ahead };
    let halfway: Vec<(usize, f64)> =
        fingers.driven().iter().map(|&index| (index, links[index].link.joint.middle())).collect();
    let (across, leaders) = gauge.sides(&halfway, &mut links)?;
    let outward = [across, -across];
    let postures = gauge.sweep(&halfway, &links, across)?;
    let frames: Vec<Vec<Pose3>> = postures.iter().map(|positions| fingers.frames(positions)).collect();
    // A finger's tip is what is foremost as it reaches furthest.
    let tips = |depth_m: f64| {
        leaders.map(|leader| {
            let finger = gauge.finger(leader?);
            let reach = |frames: &[Pose3]| farthest(placed(&finger, frames), ahead);
            let stretched = frames.iter().max_by(|a, b| reach(a).total_cmp(&reach(b)))?;
            let from_m = reach(stretched) - depth_m;
            Some(Patch::from_iter(
                finger
                    .iter()
                    .copied()
                    .filter(|(joint, point)| (stretched[*joint] * *point).dot(ahead) > from_m),
            ))
        })
    };
    let pads = tips(PAD_M);
    let first_pad = pads[0].as_ref()?;
    let reach_m =
        frames.iter().map(|frames| farthest(placed(first_pad, frames), ahead)).fold(f64::MIN, f64::max);
    let fixed_m = farthest(gauge.palm.iter().copied(), ahead);
    let has_fixed_jaw = leaders[1].is_none();
    if has_fixed_jaw && fixed_m < reach_m - FIXED_JAW_M {
        return None;
    }
    let on_side = |patches: &[Option<Patch>; 2], side: usize, frames: &[Pose3], depth_m: f64| -> Vec<Vec3> {
        match &patches[side] {
            Some(patch) => placed(patch, frames).collect(),
            None => gauge.palm.iter().copied().filter(|point| point.dot(ahead) > fixed_m - depth_m).collect(),
        }
    };
    let faces =
        |frames: &[Pose3]| [0, 1].map(|side| -farthest(on_side(&pads, side, frames, PAD_M), -outward[side]));
    let stops =
        frames.iter().zip(postures).map(|(frames, positions)| Stop { faces_m: faces(frames), positions });
    let pad_link = first_pad.first()?.0;
    let mut stops = working(stops.collect(), |index| frames[index][pad_link].rotation, leaders)?;

    let closed = fingers.frames(&stops[0].positions);
    let [first, second] = stops[0].faces_m;
    let middle_m = if has_fixed_jaw { -second } else { (first - second) / 2.0 };
    stops.iter_mut().for_each(|stop| stop.faces_m = [stop.faces_m[0] - middle_m, stop.faces_m[1] + middle_m]);
    let (up, tip_m) = (ahead.cross(across), if has_fixed_jaw { reach_m.max(fixed_m) } else { reach_m });
    let height_m =
        (farthest(placed(first_pad, &closed), up) - farthest(placed(first_pad, &closed), -up)) / 2.0;
    let tool = Pose3::from_parts(
        ahead * (tip_m - OVERHANG_M) + across * middle_m + up * height_m,
        Quat::from_mat3(&Mat3::from_cols(ahead, across, up)),
    );
    let (opening_m, fingertips) = (stops.last()?.width_m(), tips(FINGERTIP_M));
    let sizes = [0, 1].map(|side| {
        let [least, most] = bounds_of(
            on_side(&fingertips, side, &closed, FINGERTIP_M).into_iter().map(|point| tool.inverse() * point),
        );
        most - least
    });
    let size = sizes[0].max(sizes[1]).clamp(Vec3::splat(0.003), Vec3::splat(0.04));
    let mut gripper = Gripper {
        has_fixed_jaw,
        opening_m,
        finger_m: [0.0, size.y, size.z],
        overhang_m: OVERHANG_M,
        lowest_grip_m: OVERHANG_M + 0.004,
    };
    gripper.finger_m[0] = throat_m(palm, &tool, &gripper);
    let half_open = fingers.frames(&stops[stops.len() / 2].positions);
    let leads = [0, 1].map(|side| {
        let (link, pad) = (leaders[side]?, mean(placed(pads[side].as_ref()?, &half_open)));
        let (joint, frame) = (&links[link].link.joint, half_open[link]);
        let axis = frame.rotation * joint.axis;
        let velocity = if joint.slides { axis } else { axis.cross(pad - frame.translation) };
        Some(Lead { link, lever: velocity.length().max(0.01) })
    });
    for finger in links.iter_mut().filter(|finger| finger.parent.is_none()) {
        finger.link.origin = tool.inv_mul(&finger.link.origin);
    }
    let linkage = Linkage { force_n: force_n(fingers, &stops)?, links, leads, stops };
    ((LEAST_OPENING_M..1.0).contains(&opening_m) && gripper.finger_m[0] >= LEAST_THROAT_M).then_some(Jaws {
        tool,
        gripper,
        linkage,
    })
}

impl Gauge<'_> {
    /// All that hangs from one joint on the wrist.
    fn finger(&self, root: usize) -> Patch {
        let own = self.points.iter().enumerate().filter(|(joint, _)| self.fingers.root_of(*joint) == root);
        own.flat_map(|(joint, points)| points.iter().map(move |point| (joint, *point))).collect()
    }

    /// Tells each link its side. Gives the way in which the first side opens, and each side's longest finger.
    fn sides(
        &self,
        halfway: &[(usize, f64)],
        links: &mut [FingerLink],
    ) -> Option<(Vec3, [Option<usize>; 2])> {
        let (frames, at_rest) = (
            self.fingers.frames(&self.fingers.posture(halfway)),
            self.fingers.frames(&self.fingers.posture(&[])),
        );
        let reach = |root: usize| {
            let finger = self.finger(root);
            farthest(placed(&finger, &frames).chain(placed(&finger, &at_rest)), self.ahead)
        };
        let mut roots: Vec<usize> = (0..links.len())
            .filter(|root| links[*root].parent.is_none() && reach(*root) > f64::MIN)
            .collect();
        roots.sort_by(|a, b| reach(*b).total_cmp(&reach(*a)));
        let longest = *roots.first()?;
        let length_m = reach(longest) + farthest(placed(&self.finger(longest), &frames), -self.ahead);
        roots.retain(|root| reach(*root) >= reach(longest) - STRUT_SHARE * length_m);
        let joint = &links[longest].link.joint;
        let axis = frames[longest].rotation * joint.axis;
        let way = if joint.slides { axis.reject_from(self.ahead) } else { axis.cross(self.ahead) };
        let way = Some(way).filter(|way| way.length() > 0.5)?.normalize();
        let offset = |root: usize| mean(placed(&self.finger(root), &frames)).dot(way);
        let middle = match roots[..] {
            [_] => {
                let from_m = farthest(self.palm.iter().copied(), self.ahead) - FINGERTIP_M;
                mean(self.palm.iter().copied().filter(|point| point.dot(self.ahead) > from_m)).dot(way)
            }
            _ => roots.iter().map(|root| offset(*root)).sum::<f64>() / roots.len() as f64,
        };
        let sense = (offset(longest) - middle).signum();
        for (index, link) in links.iter_mut().enumerate().filter(|_| roots.len() > 1) {
            link.side = usize::from((offset(self.fingers.root_of(index)) - middle) * sense < 0.0);
        }
        Some((way * sense, [0, 1].map(|side| roots.iter().copied().find(|root| links[*root].side == side))))
    }

    /// Postures from one end of the driven joints' ranges to the other, opening.
    fn sweep(&self, halfway: &[(usize, f64)], links: &[FingerLink], across: Vec3) -> Option<Vec<Vec<f64>>> {
        let spread = |set: &[(usize, f64)]| {
            let frames = self.fingers.frames(&self.fingers.posture(set));
            let own = self.points.iter().zip(frames).zip(links).filter(|((points, _), _)| !points.is_empty());
            let outward = own.map(|((points, frame), link)| {
                (frame * mean(points.iter().copied())).dot(across) * [1.0, -1.0][link.side]
            });
            outward.sum::<f64>()
        };
        let ends = |(place, &(index, middle)): (usize, &(usize, f64))| {
            let ([lower, upper], mut nudged) = (links[index].link.joint.limits, halfway.to_vec());
            nudged[place].1 = middle + (upper - lower) / 20.0;
            (index, if spread(&nudged) > spread(halfway) { [lower, upper] } else { [upper, lower] })
        };
        let ends: Vec<(usize, [f64; 2])> = halfway.iter().enumerate().map(ends).collect();
        let posture = |sample: u32| {
            let share = f64::from(sample) / f64::from(SAMPLES);
            self.fingers.posture(&Vec::from_iter(
                ends.iter().map(|(index, [closed, open])| (*index, closed + (open - closed) * share)),
            ))
        };
        let postures: Vec<Vec<f64>> = (0..=SAMPLES).map(posture).collect();
        postures.iter().flatten().all(|position| position.abs() < 100.0).then_some(postures)
    }
}

/// The stops from where the pads meet, for as long as each side opens and its pad faces the other.
fn working(stops: Vec<Stop>, pad: impl Fn(usize) -> Quat, leaders: [Option<usize>; 2]) -> Option<Vec<Stop>> {
    let first = stops.iter().rposition(|stop| stop.width_m() <= 0.0).unwrap_or(0);
    let opens = |(index, [before, after]): &(usize, &[Stop; 2])| {
        let mut moving = leaders.iter().enumerate().filter_map(|(side, leader)| Some((side, (*leader)?)));
        moving.all(|(side, leader)| {
            after.faces_m[side] > before.faces_m[side] + 1e-6
                && after.positions[leader] != before.positions[leader]
        }) && pad(index + 1).angle_between(pad(first)) < MAX_PAD_TURN
    };
    let count = stops.array_windows().enumerate().skip(first).take_while(opens).count();
    let mut stops = Some(stops[first..=first + count].to_vec()).filter(|_| count >= 2)?;
    let [shut, ajar] = [stops[0].width_m(), stops[1].width_m()];
    stops[0] = stops[0].toward(&stops[1], (-shut / (ajar - shut)).clamp(0.0, 0.99));
    Some(stops)
}

/// From the fingertips back to whatever is in the middle between them.
fn throat_m(palm: &[Geom], tool: &Pose3, gripper: &Gripper) -> f64 {
    let middle_m = gripper.center_m(gripper.opening_m / 2.0);
    let boxes = palm.iter().map(|geom| geom.placed(&tool.inverse()).bounds());
    let between = boxes
        .filter(|[least, most]| (least.y..most.y).contains(&middle_m) && (least.z..most.z).contains(&0.0));
    (OVERHANG_M - between.map(|[_, most]| most.x).fold(f64::MIN, f64::max)).min(0.08)
}

/// By virtual work, over the whole stroke.
fn force_n(fingers: &Fingers<'_>, stops: &[Stop]) -> Option<f64> {
    let (closed, open) = (stops.first()?, stops.last()?);
    let strokes = closed.positions.iter().zip(&open.positions).map(|(closed, open)| (open - closed).abs());
    let works =
        fingers.joints.iter().zip(strokes).filter_map(|((joint, ..), stroke)| Some(joint.effort? * stroke));
    let force_n = works.reduce(|sum, work| sum + work).map(|work| work / (open.width_m() - closed.width_m()));
    Some(force_n.unwrap_or(MAX_FORCE_N).clamp(1.0, MAX_FORCE_N))
}

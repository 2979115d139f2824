//! From an observation's arrays to the few things that the watcher follows.

use phy_hal::target::{BELIEVED_PLACE, Frame};
use phy_workspaces::files::sessions::{Expectation, Numbers, Spec};
use phy_workspaces::geometry::Point;
use phy_workspaces::goal::Goal;
use phy_workspaces::predicate::Predicate;
use phy_workspaces::scene::Scene;

const HAND: &str = "eef_position";
const JOINTS: &str = "joint_state";
const GRIPPING: &str = "gripping";
/// For a goal about places, which states no distance.
const USUAL_TOLERANCE_M: f64 = 0.05;
/// More than this many are a picture or a cloud.
const MAX_NUMBERS: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Posture {
    pub hand: Point,
    /// Laid out like a row of `joint_position`; empty if the target does not tell them.
    pub joints: Vec<f64>,
}

/// One moment of an episode. What the target does not tell is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Sample {
    pub posture: Option<Posture>,
    pub opening: Option<f64>,
    pub is_gripping: Option<bool>,
    /// Of the things that are still to be moved, the nearest to the hand.
    pub object: Option<Point>,
    /// How far the goals are, in their tolerances.
    pub gap: Option<f64>,
    /// There is an `expect`, and all of it holds.
    pub is_as_expected: bool,
}

/// The keys of a thing that is to be moved, and of what it is to be brought to.
struct Errand {
    object: String,
    destination: Option<String>,
}

pub(super) struct Senses {
    hand: String,
    /// With the place in it, if that is not the last.
    gripper: (String, Option<usize>),
    object: Option<String>,
    pub expect: Vec<Expectation>,
    errands: Vec<Errand>,
}

pub(in crate::sessions) fn numbers_of(frame: &Frame) -> Numbers {
    let small = frame.iter().filter(|(_, array)| array.shape().iter().product::<usize>() <= MAX_NUMBERS);
    small.filter_map(|(key, array)| Some((key.clone(), array.numbers()?))).collect()
}

pub(in crate::sessions) fn point_at(seen: &Numbers, key: &str) -> Option<Point> {
    let [x, y, z] = seen.get(key)?[..] else { return None };
    [x, y, z].iter().all(|number| number.is_finite()).then_some(Point::new(x, y, z))
}

impl Senses {
    /// `gripper_at` is the first arm's gripper's place among the joints.
    pub fn new(spec: &Spec, gripper_at: Option<usize>) -> Self {
        let stated = spec.supervision.clone();
        Self {
            hand: stated.hand.unwrap_or_else(|| HAND.to_owned()),
            gripper: stated.gripper.map_or_else(|| (JOINTS.to_owned(), gripper_at), |key| (key, None)),
            object: stated.object,
            expect: spec.expect.clone(),
            errands: Vec::new(),
        }
    }

    pub fn is_about_hand(&self, expected: &Expectation) -> bool {
        expected.keys().any(|key| [&self.hand, &self.gripper.0, GRIPPING].contains(&key))
    }

    pub fn is_about_object(&self, expected: &Expectation) -> bool {
        expected.keys().any(|key| self.object.as_deref() == Some(key))
    }

    /// Follows the things of these goals from now on. A goal that only describes its subject may mean any.
    pub fn follow<'g>(&mut self, open: impl Iterator<Item = &'g Goal>, scene: &Scene) {
        let key = |id: &str| format!("{BELIEVED_PLACE}{id}");
        self.errands.clear();
        for Goal { condition, .. } in open {
            let named = condition.predicate.definition().objects();
            // The middle of a table says nothing of where on it a thing should go.
            let is_place = |id: &&&str| scene.node(id).is_some_and(|node| !node.is_furniture());
            let is_denied = matches!(condition.predicate, Predicate::Not(_));
            let destination = named.first().filter(is_place).filter(|_| !is_denied);
            let subjects = scene.nodes.iter().filter(|node| match condition.subject.id() {
                Some(id) => node.id == id && condition.objects().contains(&id),
                None => !node.fixed && !named.contains(&node.id.as_str()),
            });
            let errands =
                subjects.map(|it| Errand { object: key(&it.id), destination: destination.map(|id| key(id)) });
            self.errands.extend(errands);
        }
    }

    pub fn sample(&self, seen: &Numbers) -> Sample {
        let hand = point_at(seen, &self.hand);
        let from_hand = |at: Point| hand.map_or(0.0, |hand| hand.distance(at));
        let nearest = (self.errands.iter())
            .filter_map(|errand| Some((point_at(seen, &errand.object)?, errand)))
            .min_by(|a, b| from_hand(a.0).total_cmp(&from_hand(b.0)));
        let to_carry = nearest.and_then(|(at, errand)| {
            Some(at.ground_distance(point_at(seen, errand.destination.as_ref()?)?) / USUAL_TOLERANCE_M)
        });
        let gaps = self.expect.iter().map(|it| Some(it.distance(seen).ok()? / it.within));
        let gaps = gaps.collect::<Option<Vec<f64>>>().filter(|gaps| !gaps.is_empty());
        let fingers = seen.get(&self.gripper.0);
        let opening = fingers.and_then(|all| self.gripper.1.map_or(all.last(), |at| all.get(at)));
        Sample {
            posture: hand.map(|hand| Posture { hand, joints: seen.get(JOINTS).cloned().unwrap_or_default() }),
            opening: opening.copied().filter(|opening| opening.is_finite()),
            is_gripping: seen.get(GRIPPING).and_then(|arms| arms.first()).map(|it| *it > 0.5),
            object: self.object.as_ref().map_or(nearest.map(|(at, _)| at), |key| point_at(seen, key)),
            gap: gaps.iter().flatten().copied().chain(to_carry).reduce(|sum, gap| sum + gap),
            is_as_expected: gaps.is_some_and(|gaps| gaps.iter().all(|gap| *gap <= 1.0)),
        }
    }
}

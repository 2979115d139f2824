//! From a description to arms that grip from above, with the space that they work in and the load that they bear.

mod assembly;
mod envelope;
mod fingers;
mod hand;
mod jaws;
mod payload;
mod posture;
#[cfg(test)]
mod tests;

use std::f64::consts::{FRAC_PI_2, PI};
use std::ops::RangeInclusive;
use std::sync::Arc;

use phy_model::Problem;
use phy_model::profile::Approach;
use phy_model::robot::{ArmModel, Chain, Gripper, Rest};
use phy_model::spatial::{Geom, Pose3, Quat, Vec3};
use phy_model::text::excerpt;

use self::assembly::plain;
pub use self::envelope::Envelope;
use self::fingers::Fingers;
use self::hand::{Hand, Handed};
pub use self::payload::inertia;
use self::payload::{PAYLOAD_KG, TooWeak, laden};
use self::posture::{Resting, Stance};
use crate::description::{Camera, Description};

const LENGTH_M: RangeInclusive<f64> = 0.2..=3.0;
const BRAKING_S: f64 = 0.1;
/// Motions keep to this share of a joint's speed, so that tracking error does not break it.
const HEADROOM: f64 = 0.75;
/// How the root link may be turned on its mount, if the arm has little room along that link's +X.
const ROOT_TURNS: [f64; 4] = [0.0, FRAC_PI_2, -FRAC_PI_2, PI];
const ENOUGH_BEARING: f64 = 0.55;
/// How far the tool of an arm that cannot point down everywhere may pitch.
const MAX_TILT: f64 = 1.0;
/// Friction holds about this much for each newton of grip, with room for the arm's own accelerations.
const KG_PER_N: f64 = 0.1;

/// What must be added to a description.
pub struct Mounting {
    /// Of the root link, above the floor.
    pub height_m: f64,
    /// It rests close in and high, to be driven about.
    pub is_mobile: bool,
    /// The link that carries the gripper, if the file alone does not settle it.
    pub tip: Option<usize>,
    /// Which way the gripper points in that link's frame. It has length one.
    pub tip_axis: Option<Vec3>,
    /// If not, or if it has none, it gets the gripper below.
    pub keeps_own_gripper: bool,
    /// From that link to the tool.
    pub hand_m: f64,
    /// The hand without its fingers, in a frame on that link whose X is where it points.
    pub palm: Vec<Geom>,
    pub gripper: Gripper,
}

#[derive(Debug)]
pub struct FittedArm {
    /// The description's, as it can stand in a table or a prompt.
    pub name: String,
    pub model: ArmModel,
    pub envelope: Envelope,
    /// From the shoulder to the hand.
    pub length_m: f64,
    pub payload_kg: f64,
    /// The link that carries the gripper, and where that points in the link's frame.
    pub tip: (String, Vec3),
    /// One on the last link, in the tool's frame.
    pub camera: Option<Camera>,
}

/// One arm, or the left and the right.
pub fn fit(description: &Description, mounting: &Mounting) -> Result<Vec<FittedArm>, Problem> {
    let tips = tips(description, mounting.tip)?;
    let ways: Vec<_> = tips.iter().map(|tip| description.joints_to(*tip)).collect();
    let shared = ways
        .get(1)
        .map_or(0, |second| ways[0].iter().zip(second).take_while(|(a, b)| a.child == b.child).count());
    let hands = tips
        .iter()
        .map(|tip| Hand::on(description, *tip, shared, mounting))
        .collect::<Result<Vec<_>, _>>()?;
    let shoulders: Vec<Vec3> =
        hands.iter().map(|hand| hand.choices[0].chain.links[0].origin.translation).collect();
    // Two arms stand side by side, each on the side that its name says.
    let is_left = |hand: &Hand| f64::from(description.links[hand.tip].name.to_lowercase().contains("left"));
    let leftward = is_left(&hands[0]) - is_left(&hands[hands.len() - 1]);
    let is_abreast = |turn: &f64| {
        let apart = Quat::from_rotation_z(*turn) * (shoulders[0] - shoulders[shoulders.len() - 1]);
        apart.y.abs() >= apart.x.abs() - 1e-9 && apart.y * leftward >= 0.0
    };
    let room = |arms: &[FittedArm]| arms.iter().map(|arm| arm.envelope.max_bearing).fold(f64::MAX, f64::min);
    let mut best: Option<Result<Vec<FittedArm>, Problem>> = None;
    for turn in ROOT_TURNS.into_iter().filter(is_abreast) {
        let root = Pose3::from_parts(Vec3::Z * mounting.height_m, Quat::from_rotation_z(turn));
        let fitted = hands.iter().map(|hand| FittedArm::new(description, hand, &root, mounting));
        best = Some(match (best, fitted.collect::<Result<Vec<_>, _>>()) {
            (Some(Ok(old)), Ok(new)) if room(&new) < room(&old) + 0.2 => Ok(old),
            (Some(old), Err(_)) => old,
            (_, new) => new,
        });
        if matches!(&best, Some(Ok(arms)) if room(arms) >= ENOUGH_BEARING) {
            break;
        }
    }
    let mut arms =
        best.unwrap_or_else(|| Err(description.links[tips[0]].place.problem("the arms have no place")))?;
    arms.sort_by(|a, b| b.model.shoulder.y.total_cmp(&a.model.shoulder.y));
    if let [left, right] = &mut arms[..] {
        (left.model.name, right.model.name) = ("left".to_owned(), "right".to_owned());
    }
    Ok(arms)
}

/// Of several limbs, those with fingers, and of those the ones with the most joints.
fn tips(description: &Description, stated: Option<usize>) -> Result<Vec<usize>, Problem> {
    let mut tips = description.tips();
    if let Some(stated) = stated {
        // A finger stands for its hand.
        let mut way =
            description.joints_to(stated).into_iter().skip_while(|joint| !tips.contains(&joint.parent));
        let hand = way
            .next()
            .filter(|first| first.moves() || way.any(|joint| joint.moves()))
            .map(|joint| joint.parent);
        return Ok(vec![hand.filter(|hand| Fingers::past(description, *hand).is_some()).unwrap_or(stated)]);
    }
    let rank = |tip: usize| {
        let joints = description.joints_to(tip).iter().filter(|joint| joint.moves()).count();
        (joints >= 5 && Fingers::past(description, tip).is_some(), joints)
    };
    let best = tips.iter().map(|tip| rank(*tip)).max();
    tips.retain(|tip| Some(rank(*tip)) == best);
    if tips.len() <= 2 {
        return Ok(tips);
    }
    let link = &description.links[tips[0]];
    let problem = link.place.problem(format!(
        "there are {} limbs like the one that ends in `{}`",
        tips.len(),
        excerpt(&link.name)
    ));
    Err(problem.remedy("in the scenario, name the link that carries the gripper: tip = \"…\""))
}

impl FittedArm {
    fn new(
        description: &Description,
        hand: &Hand,
        root: &Pose3,
        mounting: &Mounting,
    ) -> Result<Self, Problem> {
        let chains: Vec<Chain> = hand.choices.iter().map(|choice| choice.chain.placed(root)).collect();
        let (hand_m, tip) = (hand.choices[0].hand_m, &description.links[hand.tip]);
        let (length_m, name) = (length_m(&chains[0], hand_m), plain(&tip.name));
        if !LENGTH_M.contains(&length_m) {
            let (least, most) = LENGTH_M.into_inner();
            let problem =
                tip.place.problem(format!("the arm is {length_m:.2} m long from its shoulder to `{name}`"));
            return Err(problem.remedy(format!("it must be {least} to {most} m")));
        }
        let stance = Stance { length_m, mount_m: mounting.height_m, is_mobile: mounting.is_mobile };
        let fitted = Resting::find(&chains, stance)
            .and_then(|(choice, resting)| Some((choice, Envelope::of(&resting, hand_m)?, resting)));
        let (choice, envelope, resting) = fitted.ok_or_else(|| {
            tip.place
                .problem(format!("a hand on `{name}` has no room to point down beside the base"))
                .remedy("check the joints' limits, and the scenario's `tip`, `tip_axis` and `mount_m`")
        })?;
        let (envelope, payload_kg) = laden(&resting, envelope).map_err(|TooWeak { joint, own_load }| {
            let way = description.joints_to(hand.tip).into_iter().filter(|joint| joint.moves());
            let place =
                way.rev().nth(resting.home.len() - 1 - joint).map_or(&tip.place, |joint| &joint.place);
            let joint = &resting.chain.links[joint].joint;
            let remedy =
                format!("its effort is {}, and the arm's own weight takes {own_load:.2}", joint.effort);
            place.problem(format!("the joint `{}` is too weak to lift anything", joint.name)).remedy(remedy)
        })?;
        let Handed { gripper, linkage, .. } = &hand.choices[choice];
        let held_kg =
            linkage.as_ref().map_or(f64::MAX, |linkage| (KG_PER_N * linkage.force_n * 100.0).floor() / 100.0);
        let model = ArmModel {
            name: "arm".to_owned(),
            chain: paced(resting.chain.clone(), &resting.home),
            gripper: *gripper,
            linkage: linkage.clone().map(Arc::new),
            shoulder: resting.shoulder,
            approach: Approach::Down,
            max_tilt: if posture::tilts(resting.chain) { MAX_TILT } else { 0.0 },
            home: resting.home,
            rest: Rest::Stowed,
        };
        let camera =
            hand.camera.map(|camera| Camera { pose: model.chain.tool.inv_mul(&camera.pose), ..camera });
        let (payload_kg, tip) =
            (payload_kg.min(held_kg).max(*PAYLOAD_KG.start()), (tip.name.clone(), hand.axis));
        Ok(Self { name: plain(&description.name), model, envelope, length_m, payload_kg, tip, camera })
    }

    /// An arm that has its gripper and its home already, on a mount. `None` if it has no room to work from there.
    pub fn of_model(name: &str, model: ArmModel, hand_m: f64, mount_m: f64) -> Option<Self> {
        let chain = model.chain.placed(&Pose3::from_translation(Vec3::Z * mount_m));
        let length_m = length_m(&chain, hand_m);
        let resting = Resting::at(&chain, Stance { length_m, mount_m, is_mobile: false }, model.home.clone());
        let envelope = Envelope::of(&resting, hand_m)?;
        let ((envelope, payload_kg), shoulder) = (laden(&resting, envelope).ok()?, resting.shoulder);
        let model = ArmModel {
            chain: paced(chain, &model.home),
            shoulder,
            max_tilt: model.max_tilt.min(MAX_TILT),
            ..model
        };
        Some(Self {
            name: name.to_owned(),
            model,
            envelope,
            length_m,
            payload_kg,
            tip: Default::default(),
            camera: None,
        })
    }
}

/// With a rotor for each joint that states none, and with speeds from which it can stop in the time that a stop takes.
fn paced(mut chain: Chain, home: &[f64]) -> Chain {
    for index in 0..home.len() {
        // A geared motor's rotor is about as hard to turn as this. Without it, the solver does not settle on light links.
        let usual = (0.3 * chain.lever_m(index).powi(2)).max(0.02);
        if chain.links[index].armature < 0.01 {
            chain.links[index].armature = usual;
        }
        let inertia = inertia(&chain, home, index);
        let joint = &mut chain.links[index].joint;
        joint.speed = HEADROOM * joint.speed.min((BRAKING_S * joint.effort / inertia).max(0.05));
    }
    chain
}

fn length_m(chain: &Chain, hand_m: f64) -> f64 {
    let rise_m = (posture::shoulder(chain).z - chain.links[0].origin.translation.z).abs();
    let flange = chain.tool * (Vec3::NEG_X * hand_m);
    chain.length_after(0) - chain.tool.translation.length() + flange.length() - rise_m
}

//! How the links hang together, and which of them make the arm.

use phy_model::Problem;
use phy_model::spatial::Pose3;
use phy_model::text::excerpt;

use super::{Description, Drive, Joint, Link};

/// A branch with more joints of its own than this, and longer, is a limb and no finger.
const FINGER_JOINTS: usize = 2;
const FINGER_M: f64 = 0.15;
/// A single moving jaw forks from nothing, so only its name tells it from a wrist.
const JAW_WORDS: [&str; 3] = ["grip", "jaw", "finger"];
const WRIST_WORDS: [&str; 4] = ["wrist", "roll", "rotat", "pitch"];

/// The one link that all others hang from, by exactly one way each.
pub(super) fn root(links: &[Link], joints: &[Joint]) -> Result<usize, Problem> {
    let mut above: Vec<Option<&Joint>> = vec![None; links.len()];
    for joint in joints {
        if let Some(first) = above[joint.child].replace(joint) {
            let link = excerpt(&links[joint.child].name);
            let cause =
                format!("`{link}` is the child of a second joint; the first is at line {}", first.place.line);
            return Err(joint.place.problem(cause).remedy("a URDF is a tree, with no closed loop"));
        }
    }
    for joint in joints {
        // With more steps than there are joints, only a cycle goes on.
        if let Some(looped) =
            std::iter::successors(Some(joint), |joint| above[joint.parent]).nth(joints.len())
        {
            let cause = format!("the joint `{}` is part of a cycle", excerpt(&looped.name));
            return Err(looped.place.problem(cause).remedy("check its parent and child"));
        }
    }
    let mut roots = (0..links.len()).filter(|&link| above[link].is_none());
    let root = roots.next().unwrap_or(0);
    match roots.next().map(|second| &links[second]) {
        Some(second) => {
            let (first, name) = (excerpt(&links[root].name), excerpt(&second.name));
            Err(second
                .place
                .problem(format!("no joint connects the links `{first}` and `{name}`"))
                .remedy("add one, or remove the link"))
        }
        None => Ok(root),
    }
}

impl Description {
    pub fn link_named(&self, name: &str) -> Option<usize> {
        self.links.iter().position(|link| link.name == name)
    }

    pub fn joints_below(&self, link: usize) -> impl Iterator<Item = &Joint> {
        self.joints.iter().filter(move |joint| joint.parent == link)
    }

    /// From the root outward.
    pub fn joints_to(&self, tip: usize) -> Vec<&Joint> {
        let above = |link: usize| self.joints.iter().find(|joint| joint.child == link);
        let mut joints: Vec<&Joint> =
            std::iter::successors(above(tip), |joint| above(joint.parent)).collect();
        joints.reverse();
        joints
    }

    /// In the root's frame.
    pub(crate) fn drawn_frame(&self, link: usize) -> Pose3 {
        self.joints_to(link).iter().fold(Pose3::IDENTITY, |frame, joint| frame * joint.pose(joint.drawn_at))
    }

    /// A link and all that hangs from it by joints that `follows` accepts, each at rest in the first's frame.
    pub(crate) fn branch(&self, link: usize, follows: impl Fn(&Joint) -> bool) -> Vec<(usize, Pose3)> {
        let (mut all, mut open) = (Vec::new(), vec![(link, Pose3::IDENTITY)]);
        while let Some((link, frame)) = open.pop() {
            all.push((link, frame));
            let onward = self.joints_below(link).filter(|joint| follows(joint));
            open.extend(onward.map(|joint| (joint.child, frame * joint.pose(joint.rest()))));
        }
        all
    }

    /// Where each limb ends: at the link that its fingers or its jaw hang from, or else at its last link.
    pub(crate) fn tips(&self) -> Vec<usize> {
        let (mut tips, mut open) = (Vec::new(), vec![self.root]);
        while let Some(link) = open.pop() {
            let below: Vec<&Joint> = self.joints_below(link).collect();
            let moving: Vec<&Joint> =
                below.iter().copied().filter(|joint| self.leads_past(joint, 0, 0.0, Joint::moves)).collect();
            let limbs: Vec<&Joint> = moving.iter().copied().filter(|joint| self.begins_limb(joint)).collect();
            match (&below[..], &moving[..], &limbs[..]) {
                ([only], ..) | (_, [only], _) => open.push(only.child),
                (_, _, []) => tips.push(self.before_jaw(link)),
                _ => open.extend(limbs.iter().rev().map(|limb| limb.child)),
            }
        }
        tips
    }

    fn before_jaw(&self, link: usize) -> usize {
        let is_jaw = |joint: &&Joint| {
            let has = |words: &[&str]| words.iter().any(|word| joint.name.to_lowercase().contains(word));
            has(&JAW_WORDS) && !has(&WRIST_WORDS)
        };
        let jaws = self.joints_to(link).into_iter().rev().filter(|joint| joint.moves()).take_while(is_jaw);
        jaws.take(FINGER_JOINTS).last().map_or(link, |jaw| jaw.parent)
    }

    pub(crate) fn begins_limb(&self, joint: &Joint) -> bool {
        let is_own = |joint: &Joint| joint.moves() && !matches!(joint.drive, Drive::Mimic { .. });
        self.leads_past(joint, FINGER_JOINTS, FINGER_M, is_own)
    }

    /// Whether some way outward from a joint is at least so long, with more than so many joints that `counts` accepts.
    fn leads_past(&self, joint: &Joint, joints: usize, metres: f64, counts: impl Fn(&Joint) -> bool) -> bool {
        let mut open = vec![(joint, 0, 0.0)];
        while let Some((joint, before, length_m)) = open.pop() {
            let count = before + usize::from(counts(joint));
            if count > joints && length_m >= metres {
                return true;
            }
            // What comes before the first joint is only where the branch is fixed, and a slide is as long as it goes.
            let grown = |next: &Joint| match (count, next.kind) {
                (0, _) => 0.0,
                (_, super::JointKind::Prismatic) => {
                    length_m + next.origin.translation.length() + next.range[1] - next.range[0]
                }
                _ => length_m + next.origin.translation.length(),
            };
            open.extend(self.joints_below(joint.child).map(|next| (next, count, grown(next))));
        }
        false
    }
}

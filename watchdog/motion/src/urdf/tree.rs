//! How the links hang together, and which of them make the arm.

use phy_model::Problem;
use phy_model::text::excerpt;

use super::{Joint, JointKind, Link, Urdf};

/// A branch with more joints of its own than this is no finger.
const FINGER_JOINTS: usize = 2;

/// The one link that all others hang from, by exactly one way each.
pub(super) fn root(links: &[Link], joints: &[Joint]) -> Result<usize, Problem> {
    let mut above: Vec<Option<&Joint>> = vec![None; links.len()];
    for joint in joints {
        if let Some(first) = above[joint.child].replace(joint) {
            let link = excerpt(&links[joint.child].name);
            let cause =
                format!("`{link}` is the child of a second joint; the first is at line {}", first.line);
            return Err(Problem::new(cause)
                .at_line(joint.line)
                .remedy("a URDF is a tree, with no closed loop"));
        }
    }
    for joint in joints {
        // With more steps than there are joints, only a cycle goes on.
        if let Some(looped) =
            std::iter::successors(Some(joint), |joint| above[joint.parent]).nth(joints.len())
        {
            let cause = format!("the joint `{}` is part of a cycle", excerpt(&looped.name));
            return Err(Problem::new(cause).at_line(looped.line).remedy("check its parent and child"));
        }
    }
    let mut roots = (0..links.len()).filter(|&link| above[link].is_none());
    let root = roots.next().unwrap_or(0);
    match roots.next().map(|second| &links[second]) {
        Some(second) => {
            let (first, name) = (excerpt(&links[root].name), excerpt(&second.name));
            Err(Problem::new(format!("no joint connects the links `{first}` and `{name}`"))
                .at_line(second.line)
                .remedy("add one, or remove the link"))
        }
        None => Ok(root),
    }
}

impl Urdf {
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

    /// Where the one arm ends: at the link that its fingers fork from, or else at its last link.
    pub fn usual_tip(&self) -> Result<usize, Problem> {
        let mut link = self.root;
        loop {
            let below: Vec<&Joint> = self.joints_below(link).collect();
            let moves = |joint: &Joint| joint.kind != JointKind::Fixed;
            let moving: Vec<&Joint> =
                below.iter().copied().filter(|joint| self.most(joint, &moves) > 0).collect();
            let is_driven = |joint: &Joint| moves(joint) && !joint.is_mimic;
            let limbs: Vec<&Joint> =
                moving.iter().copied().filter(|joint| self.most(joint, &is_driven) > FINGER_JOINTS).collect();
            link = match (&below[..], &moving[..], &limbs[..]) {
                ([only], ..) | (_, [only], _) | (_, _, [only]) => only.child,
                (_, _, []) => return Ok(link),
                _ => {
                    let Link { name, line, .. } = &self.links[link];
                    return Err(Problem::new(format!(
                        "{} limbs branch from `{}`",
                        limbs.len(),
                        excerpt(name)
                    ))
                    .at_line(*line)
                    .remedy("in the scenario, name the link that carries the hand: tip = \"…\""));
                }
            };
        }
    }

    /// The most joints that `counts` accepts on one way outward, this one included. It stops past a finger's.
    fn most(&self, joint: &Joint, counts: &dyn Fn(&Joint) -> bool) -> usize {
        let (mut most, mut open) = (0, vec![(joint, 0)]);
        while let Some((joint, before)) = open.pop() {
            let count = before + usize::from(counts(joint));
            most = most.max(count);
            if most > FINGER_JOINTS {
                break;
            }
            open.extend(self.joints_below(joint.child).map(|next| (next, count)));
        }
        most
    }
}

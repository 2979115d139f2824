//! Whether the target shows what `expect` and `supervision` name, and whether the planner could finish for a policy.

use phy_hal::target::{BELIEVED_PLACE, Frame};
use phy_workspaces::runtime::{Channel, Findings};

use super::Order;
use super::observations::check_channel;
use crate::sessions::watching::{numbers_of, point_at};

const UNFIT: &str = "OBSERVATION_SCHEMA_MISMATCH";

impl Order<'_> {
    pub(super) fn check_hand_over(&self, findings: &mut Findings) {
        let lack = match () {
            () if !self.spec.supervision.finishes_with_planner() => return,
            () if !self.skill.is_policy() => "a skill that is no policy",
            () if self.goals.is_empty() => "no `goals`",
            () if self.target.is_proxied() => "a remote target",
            () => return,
        };
        let expected = "a policy with `goals`, on a robot of this watchdog";
        findings.add("SUPERVISION_INVALID", "supervision.finish_with", expected, lack, "take it out");
    }

    pub(super) fn check_watched_keys(&self, frame: &Frame, findings: &mut Findings) {
        let (stated, seen) = (&self.spec.supervision, numbers_of(frame));
        let mut is_there = |key: &str| {
            check_channel(frame, key, &Channel::default(), ["OBSERVATION_CHANNEL_MISSING"; 2], findings);
            frame.contains_key(key)
        };
        let mut misfits = Vec::new();
        for expected in &self.spec.expect {
            if let Some(key) = expected.keys().find(|key| key.starts_with(BELIEVED_PLACE)) {
                let why = format!(
                    "`{key}` is only where the robot believes a thing to be, which `goals` would check"
                );
                misfits.push(("expect", "a measured value", why));
            } else if expected.keys().all(&mut is_there) {
                misfits
                    .extend(expected.distance(&seen).err().map(|why| ("expect", "numbers to compare", why)));
            }
        }
        stated.gripper.as_deref().map(&mut is_there);
        for (field, key) in [("supervision.hand", &stated.hand), ("supervision.object", &stated.object)] {
            let unfit = key.as_deref().filter(|key| is_there(key) && point_at(&seen, key).is_none());
            misfits.extend(
                unfit.map(|key| (field, "x, y and z", format!("`{key}` is not three finite numbers"))),
            );
        }
        for (field, expected, why) in misfits {
            findings.add(UNFIT, field, expected, format!("that {why}"), "mend the session");
        }
    }
}

//! What each model declares: its limits and its actions.

use phy_workspaces::geometry::{Bounds, round};
use phy_workspaces::profile::ParameterKind::{self, Choice, Ignored, Landmark, Length, Number};
use phy_workspaces::profile::standard::{self, AVOID, FIRM_GRIP, carrying, laboratory};
use phy_workspaces::profile::{
    ActionEffect, ActionSpec, Arm, Clearance, JointRange, Limits, Moves, Profile, Role, jog,
};
use phy_workspaces::robot::Joint;

use super::mechanism::HAND_M;
use super::mechanism::OPENING_M;
use super::model::{ArmSpec, Mechanism, Model, SkillSet};

/// Controllers aim for this share of a limit, so that tracking error does not break it.
pub(super) const HEADROOM: f64 = 0.75;
const MAX_BEARING: f64 = 2.0;
const TOOL_AXES: [&str; 3] = ["forward", "left", "up"];

impl ArmSpec {
    fn joints(&self) -> impl Iterator<Item = Joint> {
        self.model([0; 3], None).chain.links.into_iter().map(|link| link.joint)
    }

    fn declared(&self) -> Arm {
        let opening_m = OPENING_M - 0.02;
        match &self.mechanism {
            Mechanism::Fitted(fitted) => {
                let own_m = fitted.model.gripper.opening_m;
                fitted.envelope.declared(&fitted.model, round(own_m - 0.02_f64.min(own_m / 5.0), 3))
            }
            Mechanism::FiveJoints { .. } => Arm {
                name: self.name.to_owned(),
                shoulder: self.shoulder,
                // Clear of the folded and the straight elbow.
                reach_m: [0.3, 1.96].map(|share| round(self.link_m * share, 3)),
                nearest_m: 0.0,
                hand_m: HAND_M,
                approach: self.approach,
                max_bearing: MAX_BEARING,
                height_m: self.height_m,
                opening_m,
            },
        }
    }
}

impl Model {
    pub fn limits(&self, workspace: Bounds) -> Limits {
        let joints = self.arms.iter().flat_map(|arm| {
            arm.joints().map(|joint| JointRange {
                name: format!("{}.{}", arm.name, joint.name),
                min: joint.limits[0],
                max: joint.limits[1],
            })
        });
        Limits {
            workspace: Some(workspace),
            keep_out: Vec::new(),
            joints: joints.collect(),
            base_speed_m_s: self.top_speed_m_s,
            base_acceleration_m_s2: self.top_speed_m_s.map(|_| 2.0),
            tool_speed_m_s: Some(1.2),
            force_n: Some(120.0),
            payload_kg: Some(self.payload_kg),
            clearance_m: self.top_speed_m_s.map(|_| Clearance::all_round(0.03)),
        }
    }

    pub fn profile(&self, id: &str, limits: Limits) -> Profile {
        Profile {
            id: id.to_owned(),
            kind: self.description.to_string(),
            driver: "sim".to_owned(),
            length_unit: self.length_unit,
            radius_m: self.radius_m,
            cruise_m_s: limits.base_speed_m_s.map(|limit| round(limit * HEADROOM, 3)),
            arms: self.arms.iter().map(ArmSpec::declared).collect(),
            camera: Some(self.camera),
            limits,
            actions: self.actions(),
        }
    }

    fn actions(&self) -> Vec<ActionSpec> {
        let walk = AVOID
            .iter()
            .fold(standard::navigate_to(), |walk, name| walk.with_optional(name, ParameterKind::Pose));
        let mut actions = Vec::from_iter(self.top_speed_m_s.map(|_| walk));
        let arm = choice(&self.arms.iter().map(|arm| arm.name).collect::<Vec<_>>());
        actions.extend(match self.skills {
            SkillSet::Carrier => carrying(),
            SkillSet::Laboratory => laboratory().into_iter().chain(carrying()).collect(),
            SkillSet::Desktop => desktop(),
        });
        for pick in actions.iter_mut().filter(|action| action.name == "pick" && self.arms.len() > 1) {
            *pick = pick.clone().with_optional("arm", arm.clone());
        }
        // A robot's own gripper presses as hard as it can already.
        let can_press_harder = self.arms.iter().all(|arm| !matches!(arm.mechanism, Mechanism::Fitted(_)));
        let is_grasp =
            |action: &&mut ActionSpec| ["pick", "receive", "stand_up"].contains(&action.name.as_str());
        for grasp in actions.iter_mut().filter(is_grasp).filter(|_| can_press_harder) {
            *grasp = grasp.clone().with_optional(FIRM_GRIP.0, choice(&["usual", FIRM_GRIP.1]));
        }
        actions.push(
            ActionSpec::new("move_to", "Move the fingers to a point")
                .moving(Moves::Tool)
                .with_optional("arm", arm),
        );
        actions.extend(ActionSpec::universal());
        if self.top_speed_m_s.is_some() {
            actions.extend(original_mobile());
        }
        actions.push(jog::spec(self.jog_axes()));
        actions
    }

    fn jog_axes(&self) -> Vec<String> {
        let base = self
            .top_speed_m_s
            .iter()
            .flat_map(|_| ["forward", "left", "turn"].map(|axis| format!("base.{axis}")));
        let arms = self.arms.iter().flat_map(|arm| {
            let axes = TOOL_AXES
                .map(str::to_owned)
                .into_iter()
                .chain(arm.joints().map(|joint| joint.name))
                .chain(["gripper".to_owned()]);
            axes.map(|axis| format!("{}.{axis}", arm.name))
        });
        base.chain(arms).collect()
    }
}

fn choice(words: &[&str]) -> ParameterKind {
    Choice { of: words.iter().map(ToString::to_string).collect() }
}

fn desktop() -> Vec<ActionSpec> {
    vec![
        standard::pick_up(),
        standard::put_down(),
        standard::place(),
        ActionSpec::new("put_beside", "Put a held object down beside another")
            .with_ref("target", Role::Carried)
            .with_ref("other", Role::Reached)
            .causing(ActionEffect::Release("target".into())),
        ActionSpec::new("push", "Push an object 5 cm; forward is +x and left is +y")
            .with_ref("target", Role::Changed)
            .with_optional("direction", choice(&["forward", "backward", "left", "right"])),
        ActionSpec::new("point_to", "Hold the fingers above an object").with_ref("target", Role::Reached),
        ActionSpec::new("nod_head", "Nod with the hand"),
        ActionSpec::new("shake_head", "Shake the hand from side to side"),
    ]
}

/// The actions of the original's mobile robots.
fn original_mobile() -> Vec<ActionSpec> {
    let timeout = || Number { min: 0.1, max: 3600.0 };
    vec![
        ActionSpec::new("semantic_navigate", "Walk to a pose, or up to something in the scene")
            .with_optional("target_ref", Landmark)
            .with_optional("goal_pose", ParameterKind::Pose)
            .with_optional("approach_distance", Length)
            .with_optional("timeout_s", timeout())
            // What the original's tool was asked for. It has made `target_ref` and `goal_pose` of them.
            .with_optional("target_id", Ignored)
            .with_optional("target_class", Ignored)
            .with_optional("zone_name", Ignored),
        ActionSpec::new("target_navigation", "Walk up to something in the scene and face it")
            .with("target_label", Landmark)
            .with_optional("success_distance_m", Length)
            .with_optional("timeout_s", timeout())
            .with_optional("success_heading_deg", Ignored)
            .with_optional("detection_hint", Ignored)
            .with_optional("control_mode", Ignored),
        ActionSpec::new("localize", "Report the pose")
            .with_optional("mode", Ignored)
            .with_optional("timeout_s", Ignored),
        ActionSpec::new("connect_robot", "Take commands again"),
        ActionSpec::new("reconnect_robot", "Take commands again"),
        ActionSpec::new("disconnect_robot", "Take no commands until connected"),
        ActionSpec::new("check_connection", "Fail if disconnected"),
    ]
}

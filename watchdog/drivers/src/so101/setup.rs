//! An SO-101's robot file, checked: its servos, its profile, and what stands around it.

use std::path::PathBuf;

use crate::cruising_m_s;
use phy_perception::Track;
use phy_perception::plane::TAGS;
use phy_workspaces::Problem;
use phy_workspaces::chemistry::Rgb;
use phy_workspaces::control::Taught;
use phy_workspaces::geometry::{Bounds, Point, Pose, round};
use phy_workspaces::profile::ParameterKind::Number;
use phy_workspaces::profile::{
    ActionSpec, Approach, Arm, CONFIRM, Camera, GO_TO, JointRange, Limits, Moves, PARK, Profile, Role,
    STOP_TEST, jog,
};
use phy_workspaces::robot::{Chain, Ground, Joint, RobotModel};
use phy_workspaces::scene::Node;
use phy_workspaces::text::toml::Table;
use serde::Deserialize;

use super::calibration::{Calibration, Motor, likely_calibrations};
use super::model::{self, DESIGN_RANGES, OPENING_M, REACH_M, SHOULDER};
use super::naming::Naming;
use super::{ARM, GRIPPER, MOTORS, health};
use phy_watchdog::hardware::Refs;
use phy_watchdog::hardware::RobotFile;

/// How low the fingertip may be sent, above the table.
const FLOOR_M: f64 = 0.005;
/// How far from the arm its cameras are taken to see.
const TABLE_M: f64 = 0.7;
const JOG_M_S: f64 = 0.04;
/// A motion keeps this far from the ends of a joint's range.
const RANGE_MARGIN: f64 = 0.05;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    port: PathBuf,
    calibration: PathBuf,
    #[serde(default)]
    pose: [f64; 3],
    #[serde(default)]
    placing_evidence: Witness,
    #[serde(default)]
    servos: health::Bounds,
    table: Option<Desk>,
    detector: Option<phy_watchdog::finder::Written>,
    #[serde(default)]
    objects: Vec<Object>,
    #[serde(default)]
    poses: Vec<NamedPose>,
}

/// Whose word counts that an object is where it was put.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Witness {
    #[default]
    Operator,
    Gripper,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Desk {
    id: Option<String>,
    x: [f64; 2],
    y: [f64; 2],
    #[serde(default)]
    z: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Object {
    id: String,
    #[serde(default)]
    kind: Taught,
    at: [f64; 2],
    size: [f64; 3],
    #[serde(default)]
    yaw: f64,
    mass_kg: Option<f64>,
    rgb: Option<Rgb>,
    tag: Option<u16>,
}

/// What a camera knows a declared thing by.
#[derive(Clone)]
pub(super) struct Looks {
    pub id: String,
    pub color: Option<Rgb>,
    pub tag: Option<u16>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NamedPose {
    id: String,
    joints: [f64; 5],
}

/// What an SO-101's robot file says.
pub struct Setup {
    pub(super) port: PathBuf,
    pub(super) calibration: Calibration,
    pub(super) bounds: health::Bounds,
    pub(super) witness: Witness,
    pub(super) base: Pose,
    pub(super) model: RobotModel,
    pub(super) things: Vec<Track>,
    pub(super) looks: Vec<Looks>,
    pub(super) naming: Option<Naming>,
    pub(super) profile: Profile,
}

impl Setup {
    /// Reads the file and its calibration, and opens no port.
    pub fn read(file: &RobotFile) -> Result<Self, Problem> {
        let written: Written = file.settings()?;
        let path = file.resolve(&written.calibration);
        let calibration = Calibration::read(&path)?.ok_or_else(|| {
            let remedy = match likely_calibrations().first() {
                Some(likely) => format!("LeRobot has one at {}", likely.display()),
                None => "make one with `lerobot-calibrate`, and give its path here".to_owned(),
            };
            file.problem("calibration", format!("there is no calibration at {}", path.display()))
                .remedy(remedy)
        })?;
        let (base, table_z) = (
            Pose::new(written.pose[0], written.pose[1], written.pose[2]),
            written.table.as_ref().map_or(0.0, |desk| desk.z),
        );
        let limits = file.limits(usual_limits(&calibration, base, table_z))?;
        let ranges: [[f64; 2]; 5] = std::array::from_fn(|joint| {
            let ([min, max], range, end) =
                (DESIGN_RANGES[joint], &limits.joints[joint], calibration.travel(joint) / 2.0);
            [(range.min.max(-end) + RANGE_MARGIN).max(min), (range.max.min(end) - RANGE_MARGIN).min(max)]
                .map(|angle| round(angle, 3))
        });
        if let Some(joint) = ranges.iter().position(|[min, max]: &[f64; 2]| min >= max) {
            return Err(file
                .problem("limits", format!("{} has no room to move", MOTORS[joint]))
                .remedy("widen its range"));
        }
        let arm = model::arm(ranges, calibration.travel(GRIPPER));
        let tool_m_s = cruising_m_s(limits.tool_speed_m_s.unwrap_or_default(), false);
        let things = file.checked(|top| {
            written
                .pose
                .iter()
                .try_for_each(|number| top.within("pose", *number, -1000.0..=1000.0).map(drop))?;
            written.servos.check(top.inner("servos"))?;
            things(top, &written, base, &arm.chain, Refs::of(file))
        })?;
        let naming = |it| file.checked(|top| Naming::read(it, top.inner("detector"), file.id()));
        Ok(Self {
            naming: written.detector.map(naming).transpose()?,
            port: file.resolve(&written.port),
            calibration,
            bounds: written.servos,
            witness: written.placing_evidence,
            base,
            things,
            looks: written
                .objects
                .into_iter()
                .map(|it| Looks { id: it.id, color: it.rgb, tag: it.tag })
                .collect(),
            profile: profile(file.id(), ranges, table_z, limits),
            model: RobotModel {
                arms: vec![arm],
                eyes: Vec::new(),
                ground: Ground { name: "the table", z: table_z, clearance_m: FLOOR_M },
                tool_m_s,
                jog_m_s: JOG_M_S.min(tool_m_s),
                stream_pace: model::STREAM_PACE,
                braking_s: 0.0,
                has_trajectory_controller: false,
            },
        })
    }

    /// Makes it an arm that sees, from these places on the map.
    pub(super) fn add_eyes(&mut self, places: Vec<Point>) {
        let height_m = round(places.iter().map(|eye| eye.z).fold(f64::MIN, f64::max), 3);
        let range_m = places.iter().map(|eye| eye.distance(self.base.point())).fold(0.0, f64::max) + TABLE_M;
        let range_m = round(range_m, 1);
        self.profile.camera = Some(Camera { height_m, range_m, reading_range_m: range_m });
        let scan = ActionSpec::new("scan", "Look at something, with the arm swung out of the camera's way");
        self.profile.actions.push(scan.with_ref("target", Role::Named));
        self.model.eyes = places.into_iter().map(|eye| self.base.to_local(eye)).collect();
    }

    /// In the order of `MOTORS`.
    pub fn motors(&self) -> [Motor; 6] {
        self.calibration.0
    }

    pub fn port(&self) -> &std::path::Path {
        &self.port
    }

    /// Where the arm stands, and the height of the table.
    pub fn stand(&self) -> (Pose, f64) {
        (self.base, self.model.ground.z)
    }

    /// The table and the objects.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.things.iter().filter(|thing| thing.posture.is_none()).map(|thing| &thing.node)
    }
}

fn things(
    top: Table<'_>,
    written: &Written,
    base: Pose,
    chain: &Chain,
    mut refs: Refs,
) -> Result<Vec<Track>, Problem> {
    let (mut things, table_z) = (Vec::new(), written.table.as_ref().map_or(0.0, |desk| desk.z));
    if let Some(Desk { id, x, y, z }) = &written.table {
        let (table, id) = (top.inner("table"), id.as_deref().unwrap_or("table"));
        refs.add(table, id)?;
        table.within("z", *z, -0.3..=0.2)?;
        for (key, [from, to]) in [("x", x), ("y", y)] {
            table.within(key, *to, round(from + 0.01, 4)..=round(from + 10.0, 4))?;
        }
        let underside = Point::new((x[0] + x[1]) / 2.0, (y[0] + y[1]) / 2.0, z - 0.02);
        let mut desk =
            Track::taught(id, Taught::Surface, underside, Point::new(x[1] - x[0], y[1] - y[0], 0.02));
        desk.node.rgb = Some([176, 144, 104]);
        things.push(desk);
    }
    for (index, object) in written.objects.iter().enumerate() {
        let (table, [x, y, z]) = (top.entry("objects", index), object.size);
        refs.add(table, &object.id)?;
        if object.kind == Taught::Pose {
            return Err(table.problem("kind", "a pose is no object").remedy("list it under [[poses]]"));
        }
        object.size.iter().try_for_each(|side| table.within("size", *side, 0.001..=1.0).map(drop))?;
        object.mass_kg.iter().try_for_each(|mass| table.within("mass_kg", *mass, 0.0001..=50.0).map(drop))?;
        if let Some(tag) = object.tag {
            table.within("tag", tag.into(), 0.0..=f64::from(TAGS - 1))?;
            if written.objects[..index].iter().any(|other| other.tag == object.tag) {
                return Err(table
                    .problem("tag", format!("two things have tag {tag}"))
                    .remedy("give each its own"));
            }
        }
        let foot = Point::new(object.at[0], object.at[1], table_z);
        if base.point().ground_distance(foot) > 2.0 {
            return Err(table
                .problem("at", format!("{} is more than 2 m from the arm", object.id))
                .remedy("give its place in metres"));
        }
        let mut made = Track::taught(&object.id, object.kind, foot, Point::new(x, y, z));
        (made.node.yaw, made.node.mass_kg, made.node.rgb) =
            (table.within("yaw", object.yaw, -7.0..=7.0)?, object.mass_kg, object.rgb);
        things.push(made);
    }
    for (index, pose) in written.poses.iter().enumerate() {
        let table = top.entry("poses", index);
        refs.add(table, &pose.id)?;
        for (angle, [min, max]) in pose.joints.into_iter().zip(chain.joints().map(Joint::range)) {
            table.within("joints", angle, min..=max)?;
        }
        let tool = base.to_map(chain.tool_pose(&pose.joints).translation.into());
        things.push(Track::named_pose(&pose.id, pose.joints.to_vec(), tool));
    }
    Ok(things)
}

fn usual_limits(calibration: &Calibration, base: Pose, table_z: f64) -> Limits {
    // A limp arm rests against its stops, a little past what was recorded or designed.
    let range = |joint: usize| {
        let (end, [min, max]) = (calibration.travel(joint) / 2.0 + RANGE_MARGIN, DESIGN_RANGES[joint]);
        JointRange {
            name: format!("{ARM}.{}", MOTORS[joint]),
            min: round((min - 0.2).max(-end), 3),
            max: round((max + 0.2).min(end), 3),
        }
    };
    let corner = |by: f64, z: f64| Point::new(base.x + by, base.y + by, z).rounded(3);
    Limits {
        workspace: Some(Bounds { min: corner(-0.5, table_z - 0.01), max: corner(0.5, 0.6) }),
        joints: (0..GRIPPER).map(range).collect(),
        tool_speed_m_s: Some(0.25),
        payload_kg: Some(0.2),
        ..Limits::default()
    }
}

fn profile(id: &str, ranges: [[f64; 2]; 5], table_z: f64, limits: Limits) -> Profile {
    let joints = ActionSpec::new("move_joints", "Turn joints to angles in radians; the others stay");
    let joints = MOTORS
        .iter()
        .zip(ranges)
        .fold(joints, |spec, (name, [min, max])| spec.with_optional(name, Number { min, max }));
    let axes = ["forward", "left", "up"].iter().chain(&MOTORS).map(|axis| format!("{ARM}.{axis}"));
    let own = [
        ActionSpec::new("move_to", "Move the fingertip to a point, pointing down as far as it can")
            .moving(Moves::Tool),
        joints,
        ActionSpec::new(GO_TO, "Go to a named pose").with_ref("target", Role::Named),
        ActionSpec::new("gripper", "Close (0) or open (100) the gripper")
            .with("percent", Number { min: 0.0, max: 100.0 }),
        ActionSpec::new("pick", "Grasp an object from above and lift it").with_ref("object", Role::Lifted),
        ActionSpec::new("place", "Put a held object down with its middle at a point")
            .with_ref("object", Role::Carried)
            .moving(Moves::Tool),
        ActionSpec::new(
            CONFIRM,
            "Get evidence that an object is on or in what it was put on or in; the operator is asked unless a camera can tell",
        )
        .with_ref("object", Role::Named)
        .with_ref("support", Role::Named),
        ActionSpec::new(PARK, "Fold up and switch the torque off"),
        ActionSpec::new(STOP_TEST, "Turn the wrist slowly to and fro until the operator stops it"),
        jog::spec(axes.collect()),
    ];
    // The hand tilts as it must, so the reach is a ball around the shoulder, and the driver refuses the rest.
    let arm = Arm {
        name: ARM.to_owned(),
        shoulder: SHOULDER,
        reach_m: [0.05, REACH_M],
        nearest_m: 0.0,
        hand_m: 0.0,
        approach: Approach::Down,
        max_bearing: ranges[0][0].abs().max(ranges[0][1].abs()),
        height_m: [round(table_z + FLOOR_M, 4), 0.5],
        opening_m: OPENING_M,
    };
    Profile {
        id: id.to_owned(),
        kind: "SO-101 arm".to_owned(),
        driver: "so101".to_owned(),
        arms: vec![arm],
        limits,
        actions: own.into_iter().chain(ActionSpec::universal()).collect(),
        ..Profile::default()
    }
}

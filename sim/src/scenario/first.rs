//! A first scenario for an arm of the user's: a table, and things on it where the arm can work.

use std::path::Path;

use phy_motion::description;
use phy_motion::fitting::FittedArm;
use phy_workspaces::Problem;
use phy_workspaces::geometry::{Point, Pose, round};
use phy_workspaces::profile::Arm;
use phy_workspaces::spatial::bounds_of;

use super::Scenario;
use super::files::{self, quoted};
use crate::robot::{Footing, HandKeys, Model};

const MOUNT_M: f64 = 0.75;
const BOX_M: f64 = 0.04;
const TRAY_M: f64 = 0.12;
/// Between the middles of box and tray, so that the open fingers have room.
const APART_M: f64 = 0.2;
/// For the scatter of each seed, and the camera's error. An arm with little room gets the last.
const MARGINS_M: [f64; 3] = [0.06, 0.04, 0.025];

/// How far ahead an arm's box and its tray stand, past `least_x` and to either side of its shoulder.
fn distance(arm: &Arm, length_m: f64, table_m: f64, least_x: f64) -> Option<f64> {
    // What the fingers need above the table, to grip and to carry.
    let heights = [0.015, (0.2 * length_m).min(0.1)].map(|up| table_m + up);
    MARGINS_M.iter().find_map(|margin| {
        let is_roomy = |x: &f64| {
            let places = [-0.5, 0.5].map(|side| Point::new(*x, arm.shoulder.y + side * APART_M, 0.0));
            let turns = (0..8).map(|turn| f64::from(turn) * std::f64::consts::FRAC_PI_4);
            let mut around = turns.flat_map(|turn| places.map(|place| place.along(turn, *margin)));
            around.all(|point| {
                heights.iter().all(|z| arm.reaches(Pose::default(), point.with_z(*z), 0.0).is_ok())
            })
        };
        let all = (0..300).map(|cm| f64::from(cm) / 100.0);
        let roomy: Vec<f64> = all.filter(|x| *x > least_x + TRAY_M / 2.0).filter(is_roomy).collect();
        roomy.get(roomy.len() / 2).copied()
    })
}

/// Of all that moves, at rest. Generous collision shapes may reach below the root.
fn lowest_z(arm: &FittedArm) -> f64 {
    let chain = &arm.model.chain;
    let links = chain.links.iter().zip(chain.frames(&arm.model.home));
    let geoms = links.flat_map(|(link, frame)| link.geoms.iter().map(move |geom| geom.placed(&frame)));
    bounds_of(geoms.flat_map(|geom| geom.bounds()))[0].z
}

/// A box that takes up under half of what the fingers travel.
fn box_m(arm: &FittedArm) -> f64 {
    let closed_m = arm.model.linkage.as_ref().map_or(0.0, |linkage| linkage.stops[0].width_m());
    let roomy_m = closed_m + 0.42 * (arm.model.gripper.opening_m - closed_m);
    round(roomy_m.min(BOX_M.max(closed_m + 0.01)), 3)
}

impl Scenario {
    /// The text of a scenario that names the file by its whole path, so that edits to it take effect, and warnings.
    pub fn first_for_arm(path: &Path) -> Result<(String, Vec<Problem>), Problem> {
        let (name, refusal) = (path.to_string_lossy(), |cause: &str| Problem::new(cause).in_file(path));
        if !description::is_path(&name) {
            return Err(
                refusal("this is not a URDF or MJCF file").remedy("name one that ends in .urdf or .xml")
            );
        }
        let (copies, mut warnings) = (files::of_description(&name, path)?, Vec::new());
        let described = files::description(&copies, &name, &mut warnings)
            .ok_or_else(|| refusal("there is no such file"))??;
        let mounted = |mount_m| Model::described(&described, mount_m, Footing::Stand, HandKeys::default());
        let root = |model: &Model| {
            bounds_of(
                model.fitted_arms().flat_map(|arm| &arm.model.chain.root).flat_map(|geom| geom.bounds()),
            )
        };
        let (mut mount_m, mut model) = (MOUNT_M, mounted(MOUNT_M)?);
        let is_for_table =
            root(&model)[0].z > MOUNT_M - 0.05 && model.fitted_arms().all(|arm| lowest_z(arm) > MOUNT_M);
        if root(&model)[0].z < 0.0 {
            mount_m = round(MOUNT_M - root(&model)[0].z, 3);
            model = mounted(mount_m)?;
        }
        let front_m = root(&model)[1].x.max(model.radius_m) + 0.01;
        let (profile, arms) = (model.profile("arm", Default::default()), Vec::from_iter(model.fitted_arms()));
        // Level with its root if it works there, and otherwise the nearest height at which it does.
        let mut tables = (0..70).flat_map(|cm| [-cm, cm]).map(|cm| round(mount_m + f64::from(cm) / 100.0, 3));
        let fitted = tables.find_map(|table_m| {
            let ahead = profile
                .arms
                .iter()
                .zip(&arms)
                .map(|(declared, arm)| distance(declared, arm.length_m, table_m, front_m));
            Some((table_m, ahead.collect::<Option<Vec<f64>>>()?))
        });
        let (table_m, ahead) = fitted.ok_or_else(|| {
            refusal("this arm has no room to move a box 0.2 m with its hand pointing down")
                .remedy("write a scenario by hand, and try the keys `tip` and `tip_axis`")
        })?;
        let far = ahead.iter().copied().fold(0.0, f64::max) + 0.3;
        let near = if table_m == mount_m && is_for_table { -0.25 } else { (far - 0.6).max(front_m) };
        let [middle, depth] = [(near + far) / 2.0, far - near].map(|metres| round(metres, 3));
        let width =
            round(0.8 + arms.iter().map(|arm| 2.0 * arm.model.shoulder.y.abs()).fold(0.0, f64::max), 2);
        let whole_path = std::path::absolute(path).map_err(|error| refusal(&error.to_string()))?;
        let (file, room) = (quoted(&whole_path.to_string_lossy()), (2.0 * far + 1.4).ceil());
        let instruction =
            if arms.len() > 1 { "Put each box in its tray." } else { "Put the box in the tray." };
        let found: String = arms.iter().map(|arm| findings(arm)).collect();
        let mut text = format!(
            r#"format = 1
name = "first"
instruction = "{instruction}"
seed = 1

[room]
size = [{room:.1}, {room:.1}]

[[robots]]
id = "arm"
model = {file}
pose = [0.0, 0.0, 0.0]
mount_m = {mount_m:?}
{found}
[[objects]]
id = "table"
kind = "table"
pose = [{middle:?}, 0.0, 0.0]
size = [{depth:?}, {width:?}, {table_m:?}]
"#
        );
        for (arm, x) in arms.iter().zip(ahead) {
            let prefix = if arms.len() > 1 { format!("{}_", arm.model.name) } else { String::new() };
            text += &task(arm, &prefix, round(x - middle, 3));
        }
        Ok((text, warnings))
    }
}

fn findings(arm: &FittedArm) -> String {
    let (whose, (tip, axis)) =
        (if arm.model.linkage.is_some() { "Its own" } else { "The simulator's" }, &arm.tip);
    let (opening_mm, axis) =
        (arm.model.gripper.opening_m * 1000.0, axis.to_array().map(|share| round(share, 3) + 0.0));
    format!(
        "# {whose} gripper opens {opening_mm:.0} mm and lifts {} kg. It is as if these were set:\n# tip = {}\n# tip_axis = {axis:?}\n",
        arm.payload_kg,
        quoted(&tip.replace('\n', " ")),
    )
}

/// A box, a tray and the goal that joins them, `along` the table from its middle.
fn task(arm: &FittedArm, prefix: &str, along: f64) -> String {
    let [box_y, tray_y] = [-0.5, 0.5].map(|side| round(arm.model.shoulder.y + side * APART_M, 3));
    let (side, kg) = (box_m(arm), (arm.payload_kg / 2.0).min(0.04));
    format!(
        r#"
[[objects]]
id = "{prefix}tray"
kind = "tray"
on = "table"
at = [{along:?}, {tray_y:?}]
size = [{TRAY_M}, {TRAY_M}, 0.015]

[[objects]]
id = "{prefix}box"
kind = "item"
shape = "box"
on = "table"
at = [{along:?}, {box_y:?}]
size = [{side:?}, {side:?}, {side:?}]
mass_kg = {kg:?}

[[goals]]
id = "{prefix}moved"
kind = "in"
object = "{prefix}box"
container = "{prefix}tray"
"#
    )
}

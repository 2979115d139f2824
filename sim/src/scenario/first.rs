//! A first scenario for an arm of the user's: a table, and things on it where the arm can work.

use std::path::Path;

use phy_motion::urdf::{self, Urdf};
use phy_workspaces::Problem;
use phy_workspaces::geometry::{Point, Pose, round};
use phy_workspaces::profile::Arm;
use phy_workspaces::text;

use super::Scenario;
use super::files::quoted;
use crate::robot::Model;

const MOUNT_M: f64 = 0.75;
const PUCK_M: f64 = 0.04;
const TRAY_M: f64 = 0.12;
/// Between the middles of puck and tray, so that the open fingers have room.
const APART_M: f64 = 0.2;
/// The heights above the table that the fingers need, to grip and to carry.
const HEIGHTS_M: [f64; 2] = [0.02, 0.1];
/// For the scatter of each seed, and the camera's error. An arm with little room gets the last.
const MARGINS_M: [f64; 3] = [0.06, 0.04, 0.025];

/// Where the puck lies. The tray is its mirror image.
fn place_for_puck(arm: &Arm, table_m: f64, stand_m: f64) -> Option<Point> {
    let places = (0..300).map(|cm| Point::new(f64::from(cm) / 100.0, -APART_M / 2.0, table_m));
    MARGINS_M.iter().find_map(|margin| {
        let is_roomy = |place: &Point| {
            let around =
                (0..8).map(|turn| place.along(f64::from(turn) * std::f64::consts::FRAC_PI_4, *margin));
            let mut points = around.flat_map(|point| [point, Point { y: -point.y, ..point }]);
            points.all(|point| {
                HEIGHTS_M
                    .iter()
                    .all(|up| arm.reaches(Pose::default(), point.with_z(table_m + up), 0.0).is_ok())
            })
        };
        let roomy: Vec<Point> =
            places.clone().filter(|place| place.x > stand_m + TRAY_M / 2.0).filter(is_roomy).collect();
        roomy.get(roomy.len() / 2).copied()
    })
}

impl Scenario {
    /// The text of a scenario that names the file by its whole path, so that edits to it take effect.
    pub fn first_for_arm(path: &Path) -> Result<String, Problem> {
        let in_file = |problem: Problem| problem.in_file(path);
        if !urdf::is_path(&path.to_string_lossy()) {
            return Err(in_file(Problem::new("this is not a URDF").remedy("name a file that ends in .urdf")));
        }
        let written = text::read(path)?.ok_or_else(|| in_file(Problem::new("there is no such file")))?;
        let urdf = Urdf::parse(&written).map_err(in_file)?;
        let (tip, tip_axis) = urdf.likely_hand().map_err(in_file)?;
        let model = Model::of_urdf(&urdf, MOUNT_M, Some(tip), tip_axis).map_err(in_file)?;
        let (profile, stand_m) = (model.profile("arm", Default::default()), model.radius_m + 0.01);
        // Level with its root if it works there, and otherwise the nearest height at which it does.
        let mut tables = (0..70).flat_map(|cm| [-cm, cm]).map(|cm| round(MOUNT_M + f64::from(cm) / 100.0, 2));
        let fitted = tables.find_map(|table_m| place_for_puck(profile.arms.first()?, table_m, stand_m));
        let Point { x, z: table_m, .. } = fitted.ok_or_else(|| {
            let problem =
                Problem::new("this arm has no room to move a puck 0.2 m with its hand pointing down");
            in_file(problem.remedy("write a scenario by hand, and try the keys `tip` and `tip_axis`"))
        })?;
        let whole_path =
            std::path::absolute(path).map_err(|error| in_file(Problem::new(error.to_string())))?;
        let (file, tip) = (quoted(&whole_path.to_string_lossy()), quoted(&urdf.links[tip].name));
        let tip_axis = tip_axis.to_array();
        let near = (x - 0.3).max(stand_m);
        let [middle, depth] = [(near + x + 0.3) / 2.0, x + 0.3 - near].map(|metres| round(metres, 3));
        let (along, aside, room) = (round(x - middle, 3), APART_M / 2.0, (2.0 * x + 2.0).ceil());
        Ok(format!(
            r#"format = 1
name = "first"
instruction = "Put the puck in the tray."
seed = 1

[room]
size = [{room:.1}, {room:.1}]

[[robots]]
id = "arm"
model = {file}
pose = [0.0, 0.0, 0.0]
mount_m = {MOUNT_M}
# Guesses: the link that carries the gripper, and where the gripper points in that link's frame.
tip = {tip}
tip_axis = {tip_axis:?}

[[objects]]
id = "table"
kind = "table"
pose = [{middle:?}, 0.0, 0.0]
size = [{depth:?}, 0.8, {table_m:?}]

[[objects]]
id = "tray"
kind = "tray"
on = "table"
at = [{along:?}, {aside}]
size = [{TRAY_M}, {TRAY_M}, 0.015]

[[objects]]
id = "puck"
kind = "puck"
on = "table"
at = [{along:?}, -{aside}]
size = [{PUCK_M}, {PUCK_M}, {PUCK_M}]
mass_kg = 0.04

[[goals]]
id = "moved"
kind = "in"
object = "puck"
container = "tray"
"#
        ))
    }
}

//! From `[[robots]]` to robots with a place and a profile.

use phy_workspaces::Problem;
use phy_workspaces::geometry::{Bounds, Point, Pose};
use phy_workspaces::profile::{Limits, Zone};
use phy_workspaces::spatial::Vec3;
use phy_workspaces::text::excerpt;

use super::format::{self, BaseChoice, GripperChoice, Included, Robot};
use super::{ObjectSpec, RobotSpec, files, resolve};
use crate::robot::{Footing, HandKeys, MODELS, Model, SO101};
use phy_motion::description::{self, Description};
use phy_workspaces::text::toml::{Table, bounds};

pub(super) fn place_all(
    top: Table<'_>,
    written: &[Robot],
    files: &[Included],
    objects: &[ObjectSpec],
    room: Bounds,
    warnings: &mut Vec<Problem>,
) -> Result<Vec<RobotSpec>, Problem> {
    let mut robots: Vec<RobotSpec> = Vec::new();
    for (index, robot) in written.iter().enumerate() {
        let table = top.entry("robots", index);
        let model = model(table, robot, files, objects, warnings)?;
        let [x, y, yaw] = robot.pose;
        let pose = Pose::new(x, y, table.within("pose", yaw, -7.0..=7.0)?);
        let limits = narrowed(table.inner("limits"), &robot.limits, model.limits(room))?;
        let place = pose.point();
        let is_hit = |distance: f64| distance < model.radius_m - 0.001;
        let stands_on = |object: &ObjectSpec| {
            model.top_speed_m_s.is_none()
                && robot.mount_m.is_some_and(|z| object.z + object.size.z < z + 0.001)
        };
        let furniture = objects.iter().filter(|object| object.kind.is_furniture() && !stands_on(object));
        let obstacle = (furniture
            .filter(|object| is_hit(object.footprint().distance(place)))
            .map(|object| object.id.as_str()))
        .chain(
            robots
                .iter()
                .filter(|other| is_hit(other.pose.point().ground_distance(place) - other.model.radius_m))
                .map(|other| other.profile.id.as_str()),
        )
        .chain(is_hit(-room.footprint().distance(place)).then_some("the room's wall"))
        .next();
        if let Some(obstacle) = obstacle {
            let remedy = format!("it needs {} m of free floor all round", model.radius_m);
            return Err(table.problem("pose", format!("`{}` overlaps {obstacle}", robot.id)).remedy(remedy));
        }
        limits
            .allows_base(place, model.radius_m)
            .map_err(|why| table.problem("pose", format!("`{}` starts {why}", robot.id)))?;
        robots.push(RobotSpec { profile: model.profile(&robot.id, limits), model, pose });
    }
    Ok(robots)
}

fn model(
    table: Table<'_>,
    robot: &Robot,
    files: &[Included],
    objects: &[ObjectSpec],
    warnings: &mut Vec<Problem>,
) -> Result<Model, Problem> {
    if description::is_path(&robot.model) {
        let (height_m, footing) = mount(table, robot, objects)?;
        let description = files::description(files, &robot.model, warnings).ok_or_else(|| {
            let cause = format!("the scenario has no copy of `{}`", excerpt(&robot.model));
            table
                .problem("model", cause)
                .remedy("load it from a file, or add the description to its [[files]]")
        })??;
        return Model::described(&description, height_m, footing, hand_keys(table, robot, &description)?);
    }
    let index = resolve(table, "model", &robot.model, MODELS.iter().map(|model| model.name).chain([SO101]))?;
    let is_whole = index < MODELS.len();
    let keys = [
        ("mount_m", robot.mount_m.is_some() && is_whole),
        ("base", robot.base.is_some() && is_whole),
        ("tip", robot.tip.is_some()),
        ("tip_axis", robot.tip_axis.is_some()),
        ("gripper", robot.gripper.is_some()),
    ];
    if let Some((key, _)) = keys.into_iter().find(|(_, is_set)| *is_set) {
        let cause = format!("`{key}` applies only to a URDF or MJCF arm, not to `{}`", robot.model);
        return Err(table.problem(key, cause).remedy("remove it"));
    }
    match MODELS.get(index) {
        Some(model) => Ok((*model).clone()),
        None => mount(table, robot, objects).and_then(|(height_m, footing)| Model::so101(height_m, footing)),
    }
}

/// The height of the root link, and what it stands on.
fn mount(table: Table<'_>, robot: &Robot, objects: &[ObjectSpec]) -> Result<(f64, Footing), Problem> {
    if robot.base == Some(BaseChoice::Wheels) {
        return Ok((table.within("mount_m", robot.mount_m.unwrap_or(0.65), 0.3..=1.2)?, Footing::Wheels));
    }
    let height_m = table.within("mount_m", robot.mount_m.unwrap_or(0.0), 0.0..=2.4)?;
    let bears_it = |object: &ObjectSpec| {
        object.kind.is_furniture()
            && (object.z + object.size.z - height_m).abs() < 0.001
            && object.footprint().distance(Point::new(robot.pose[0], robot.pose[1], 0.0)) < 0.0
    };
    Ok((height_m, if objects.iter().any(bears_it) { Footing::Furniture } else { Footing::Stand }))
}

fn hand_keys(table: Table<'_>, robot: &Robot, description: &Description) -> Result<HandKeys, Problem> {
    let links = description.links.iter().map(|link| link.name.as_str());
    let direction = |axis: [f64; 3]| {
        Vec3::from(axis)
            .try_normalize()
            .ok_or_else(|| table.problem("tip_axis", "`tip_axis` has no direction"))
    };
    Ok(HandKeys {
        tip: robot.tip.as_ref().map(|tip| resolve(table, "tip", tip, links)).transpose()?,
        tip_axis: robot.tip_axis.map(direction).transpose()?,
        replaces_own_gripper: robot.gripper == Some(GripperChoice::BuiltIn),
    })
}

/// A scenario may tighten a model's limits, but not loosen them.
fn narrowed(table: Table<'_>, written: &format::Limits, mut limits: Limits) -> Result<Limits, Problem> {
    let maxima = [
        ("base_speed_m_s", written.base_speed_m_s, &mut limits.base_speed_m_s),
        ("base_acceleration_m_s2", written.base_acceleration_m_s2, &mut limits.base_acceleration_m_s2),
        ("tool_speed_m_s", written.tool_speed_m_s, &mut limits.tool_speed_m_s),
        ("force_n", written.force_n, &mut limits.force_n),
        ("payload_kg", written.payload_kg, &mut limits.payload_kg),
    ];
    for (key, wanted, limit) in maxima {
        if let Some(wanted) = wanted {
            let own =
                limit.ok_or_else(|| table.problem(key, format!("`{key}` does not apply to this model")))?;
            *limit = Some(table.within(key, wanted, 0.05..=own)?);
        }
    }
    if let Some(wanted) = written.clearance_m {
        let least = limits.clearance_m.unwrap_or_default().widest();
        wanted
            .sides()
            .iter()
            .try_for_each(|(_, metres)| table.within("clearance_m", *metres, least..=2.0).map(drop))?;
        limits.clearance_m = Some(wanted);
    }
    if let Some(space) = &written.workspace {
        limits.workspace = Some(bounds(table.inner("workspace"), space.min, space.max)?);
    }
    for (index, space) in written.keep_out.iter().enumerate() {
        let name = space.name.clone().unwrap_or_else(|| format!("zone {}", index + 1));
        limits
            .keep_out
            .push(Zone { name, bounds: bounds(table.entry("keep_out", index), space.min, space.max)? });
    }
    Ok(limits)
}

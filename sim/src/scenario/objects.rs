//! From `[[objects]]` to objects with a place in the room.

use std::collections::{HashMap, HashSet};

use phy_workspaces::Problem;
use phy_workspaces::door::{DRAWER_ROOM_M, DoorKind};
use phy_workspaces::geometry::{Bounds, Footprint, Point, Pose};
use phy_workspaces::scene::Node;
use phy_workspaces::text::toml::Table;

use super::describing::Describer;
use super::format::{DoorStyle, File, Object};
use super::kind::SLOT_PITCH_M;
use super::{Kind, ObjectSpec, resolve};

/// For `on`, unless an object has this id.
const FLOOR: &str = "floor";
/// Of things on things.
const MAX_DEPTH: usize = 64;
/// Things may seem to overlap, or to stick out, by this much.
pub(super) const TOUCH_M: f64 = 0.001;

pub(super) fn place_all(
    top: Table<'_>,
    file: &File,
    room: Bounds,
    scatter_m: f64,
) -> Result<Vec<ObjectSpec>, Problem> {
    let (written, files) = (&file.objects, &file.files);
    let (table, mut describer) =
        (|index| top.entry("objects", index), Describer { files, meshes: HashMap::new() });
    let described =
        written.iter().enumerate().map(|(index, object)| describer.describe(table(index), object));
    let mut specs = described.collect::<Result<Vec<_>, _>>()?;
    for (index, object) in written.iter().enumerate() {
        require_plain_class(table(index), &specs[index], object, &specs)?;
        specs[index].support = support_of(table(index), object, written)?;
    }
    // Any other block is a wall, on which nothing is sought or put aside.
    let wanted = file.goals.iter().filter_map(|goal| goal.keys.get("support")?.as_str());
    let bearing: HashSet<&str> =
        written.iter().filter_map(|object| object.on.as_deref()).chain(wanted).collect();
    for block in
        specs.iter_mut().filter(|spec| spec.kind == Kind::Block && bearing.contains(spec.id.as_str()))
    {
        block.kind = Kind::Plinth;
    }
    if let Some(index) = (0..specs.len()).find(|index| depth(&specs, *index) > MAX_DEPTH) {
        let cause =
            format!("`{}` stands on itself in the end, or on more than {MAX_DEPTH} things", specs[index].id);
        return Err(table(index).problem("on", cause).remedy("put the lowest on furniture, or on \"floor\""));
    }
    let mut placed: HashMap<Option<usize>, Vec<(usize, Footprint)>> = HashMap::new();
    for index in bottom_up(&specs) {
        let (object, table, support) = (&written[index], table(index), specs[index].support);
        specs[index] = match support {
            Some(support) => put_on(table, object, specs[index].clone(), &specs[support], scatter_m)?,
            None => put_on_floor(table, object, specs[index].clone(), room, scatter_m)?,
        };
        let (footprint, neighbours) = (specs[index].footprint(), placed.entry(support).or_default());
        if let Some((other, _)) = neighbours.iter().find(|(_, other)| is_nearer(other, &footprint, -TOUCH_M))
        {
            let keys = [("pose", object.pose.is_some()), ("slot", object.slot.is_some())];
            let key = keys.into_iter().find(|(_, is_given)| *is_given).map_or("at", |(key, _)| key);
            let cause = format!("`{}` overlaps `{}`", object.id, specs[*other].id);
            return Err(table.problem(key, cause).remedy(format!("give one of them another `{key}`")));
        }
        neighbours.push((index, footprint));
    }
    for index in 0..written.len() {
        let Some(handle) = specs[index].handle(0.0) else { continue };
        if specs.iter().any(|other| other.id.eq_ignore_ascii_case(&handle.id)) {
            let cause = format!("its door is called `{}`, and another object has that id", handle.id);
            return Err(table(index).problem("id", cause).remedy("give each its own id"));
        }
        specs.push(handle);
    }
    Ok(specs)
}

/// A camera could not tell it from an item whose label it has read.
fn require_plain_class(
    table: Table<'_>,
    spec: &ObjectSpec,
    object: &Object,
    all: &[ObjectSpec],
) -> Result<(), Problem> {
    let mut others = all.iter().filter(|_| object.class.is_some() && spec.printed.is_none());
    match others.find(|other| other.printed.as_ref() == Some(&spec.class)) {
        Some(other) => Err(table
            .problem("class", format!("`{}` is also the label of `{}`", spec.class, other.id))
            .remedy("give both the label, or both the class")),
        None => Ok(()),
    }
}

fn support_of(table: Table<'_>, object: &Object, all: &[Object]) -> Result<Option<usize>, Problem> {
    if object.kind.is_furniture() {
        return Ok(None);
    }
    let ids = all.iter().map(|object| object.id.as_str()).chain([FLOOR]);
    let index = resolve(table, "on", table.required("on", object.on.as_ref())?, ids)?;
    Ok(Some(index).filter(|index| *index < all.len()))
}

/// How many things it stands on, counted no further than past the limit.
fn depth(specs: &[ObjectSpec], index: usize) -> usize {
    std::iter::successors(specs[index].support, |under| specs[*under].support).take(MAX_DEPTH + 1).count()
}

/// Each object after what it stands on, and what is fixed before what is loose beside it.
pub(super) fn bottom_up(specs: &[ObjectSpec]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..specs.len()).collect();
    order.sort_by_cached_key(|&index| (depth(specs, index), specs[index].kind.is_loose()));
    order
}

pub(super) fn is_nearer(a: &Footprint, b: &Footprint, gap_m: f64) -> bool {
    // Most pairs are too far apart to be worth the trigonometry.
    let reach_m = |it: &Footprint| it.half[0] + it.half[1] + it.radius;
    a.pose.point().ground_distance(b.pose.point()) < reach_m(a) + reach_m(b) + gap_m && a.gap(b) < gap_m
}

fn put_on_floor(
    table: Table<'_>,
    object: &Object,
    mut spec: ObjectSpec,
    room: Bounds,
    scatter_m: f64,
) -> Result<ObjectSpec, Problem> {
    let key = if spec.kind.is_furniture() { "pose" } else { "at" };
    if spec.kind.is_furniture() {
        let [x, y, yaw] = table.required(key, object.pose)?;
        spec.pose = Pose::new(x, y, table.within(key, yaw, -7.0..=7.0)?);
    } else if spec.kind.instrument().is_some() {
        return Err(misplaced(table, &spec, "the floor"));
    } else {
        let [x, y] = object.at.unwrap_or_default();
        spec.pose = Pose::new(x, y, table.within("yaw", object.yaw.unwrap_or(0.0), -7.0..=7.0)?);
        spec.scatter_m = if spec.kind.is_loose() { scatter_m } else { 0.0 };
    }
    require_inside(table, key, &spec, spec.footprint(), room.footprint(), "the room")?;
    if spec.kind.has_door() {
        spec.hang_door(match object.door {
            _ if spec.kind == Kind::Drawer => DoorKind::Drawer,
            Some(DoorStyle::Hinged) => DoorKind::Hinged,
            Some(DoorStyle::Sliding) | None => DoorKind::Sliding,
        });
    }
    Ok(spec)
}

fn misplaced(table: Table<'_>, spec: &ObjectSpec, support: &str) -> Problem {
    let remedy = match spec.kind {
        kind if kind.instrument().is_some() => "put it on a tool_stand",
        kind if kind.is_fixed() => "put it on a table or shelf",
        _ => "put it on furniture, in a container, or on a thing with a flat top",
    };
    table.problem("on", format!("a {} cannot stand on {support}", spec.kind.name())).remedy(remedy)
}

fn put_on(
    table: Table<'_>,
    object: &Object,
    mut spec: ObjectSpec,
    support: &ObjectSpec,
    scatter_m: f64,
) -> Result<ObjectSpec, Problem> {
    let under = support.node();
    let surface = under.surface.filter(|_| spec.kind.may_stand_on(support.kind));
    let surface = surface
        .ok_or_else(|| misplaced(table, &spec, &format!("`{}`, a {}", support.id, support.kind.name())))?;
    let [x, y] = match (support.kind, object.slot, object.at) {
        (Kind::Rack, slot, None) => {
            let slots = (support.size.y / SLOT_PITCH_M).round();
            let slot = table.within("slot", table.required("slot", slot)?.into(), 1.0..=slots)?;
            [0.0, (slot - (slots + 1.0) / 2.0) * SLOT_PITCH_M]
        }
        (Kind::Rack, _, Some(_)) => {
            return Err(table.problem("at", "a rack has slots").remedy("use `slot` alone"));
        }
        (_, Some(_), _) => return Err(table.problem("slot", "only a rack has slots").remedy("use `at`")),
        (_, None, at) => at.unwrap_or_default(),
    };
    let area = standing_room(&under);
    let place = Pose { yaw: support.pose.yaw, ..area.pose }.to_map(Point::new(x, y, 0.0));
    let yaw = support.pose.yaw + table.within("yaw", object.yaw.unwrap_or(0.0), -7.0..=7.0)?;
    (spec.pose, spec.z) = (Pose::new(place.x, place.y, yaw), surface.z);
    spec.scatter_m = match support.kind {
        _ if spec.kind.is_fixed() || support.kind.is_loose() => 0.0,
        Kind::Rack | Kind::ToolStand => scatter_m.min(0.001),
        _ => scatter_m,
    };
    if support.kind == Kind::Drawer && spec.node().size.z > DRAWER_ROOM_M {
        let cause = format!("`{}` is too tall for a drawer, which takes {DRAWER_ROOM_M} m", spec.id);
        return Err(table.problem("on", cause).remedy("lay it on its side with `rpy`"));
    }
    // It may overhang a solid thing, as long as it does not tip off.
    let may_overhang = support.kind.is_loose() && !under.is_hollow();
    let footprint = if may_overhang { Footprint::circle(place, 0.005) } else { spec.footprint() };
    require_inside(table, "at", &spec, footprint, area, &format!("`{}`", support.id))?;
    Ok(spec)
}

/// The part of a surface that is clear of walls and panels.
pub(super) fn standing_room(support: &Node) -> Footprint {
    let (area, has_panels) =
        (support.usable_area(), support.surface.is_some_and(|it| it.open_yaw.is_some() && !it.contains));
    Footprint { half: area.half.map(|half| half - if has_panels { 0.02 } else { 0.0 }), ..area }
}

fn require_inside(
    table: Table<'_>,
    key: &str,
    spec: &ObjectSpec,
    footprint: Footprint,
    area: Footprint,
    name: &str,
) -> Result<(), Problem> {
    if area.room_for(&footprint) > -TOUCH_M && spec.pose.x.is_finite() && spec.pose.y.is_finite() {
        return Ok(());
    }
    let [long, wide] = area.half.map(|half| 2.0 * (half + area.radius));
    let remedy = format!("it measures {long:.2} by {wide:.2} m, and places count from its middle");
    Err(table.problem(key, format!("`{}` does not lie within {name}", spec.id)).remedy(remedy))
}

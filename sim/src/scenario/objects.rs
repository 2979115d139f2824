//! From `[[objects]]` to objects with a place in the room.

use phy_workspaces::Problem;
use phy_workspaces::chemistry::Label;
use phy_workspaces::geometry::{Bounds, Footprint, Point, Pose};

use phy_workspaces::state;

use super::format::Object;
use super::kind::{HANDLE_OUT_M, SLOT_PITCH_M};
use super::{Kind, ObjectSpec, resolve};
use phy_workspaces::text::toml::Table;

const SCATTER_M: f64 = 0.015;

pub(super) fn place_all(
    top: Table<'_>,
    written: &[Object],
    room: Bounds,
) -> Result<Vec<ObjectSpec>, Problem> {
    let table = |index| top.entry("objects", index);
    let described = written.iter().enumerate().map(|(index, object)| describe(table(index), object));
    let mut specs = described.collect::<Result<Vec<_>, _>>()?;
    // Furniture, then what is fixed on it, then what is loose: each after all that it can stand on.
    let mut order: Vec<usize> = (0..specs.len()).collect();
    order.sort_by_key(|&index| (!specs[index].kind.is_furniture(), !specs[index].kind.is_fixed()));
    let mut placed: Vec<(usize, Option<usize>)> = Vec::new();
    for index in order {
        let (object, table) = (&written[index], table(index));
        let support = if object.kind.is_furniture() {
            let [x, y, yaw] = table.required("pose", object.pose)?;
            specs[index].pose = Pose::new(x, y, table.within("pose", yaw, -7.0..=7.0)?);
            require_inside(table, "pose", &specs[index], room.footprint(), "the room")?;
            None
        } else {
            let id = table.required("on", object.on.as_ref())?;
            let support = resolve(table, "on", id, written.iter().map(|object| object.id.as_str()))?;
            specs[index] = put_on(table, object, specs[index].clone(), &specs[support])?;
            Some(support)
        };
        let mut neighbours = placed.iter().filter(|(_, on)| *on == support).map(|(other, _)| &specs[*other]);
        if let Some(other) = neighbours.find(|other| overlap(other, &specs[index])) {
            let key = if support.is_none() {
                "pose"
            } else if object.slot.is_some() {
                "slot"
            } else {
                "at"
            };
            let cause = format!("`{}` overlaps `{}`", object.id, other.id);
            return Err(table.problem(key, cause).remedy(format!("give one of them another `{key}`")));
        }
        placed.push((index, support));
    }
    for index in (0..written.len()).filter(|&index| written[index].kind.has_door()) {
        let door = specs[index].door();
        if specs.iter().any(|other| other.id.eq_ignore_ascii_case(&door.id)) {
            let cause = format!("its door is called `{}`, and another object has that id", door.id);
            return Err(table(index).problem("id", cause).remedy("give each its own id"));
        }
        specs.push(door);
    }
    Ok(specs)
}

impl ObjectSpec {
    /// The closed door of a cabinet or fixture.
    pub fn door(&self) -> Self {
        let [x, y, z] = Kind::Door.usual_size(0);
        let place = self.pose.to_map(Point::new(self.size.x / 2.0 + HANDLE_OUT_M, 0.0, 0.0));
        let underside = place.with_z(self.size.z + state::HANDLE_M - z / 2.0);
        Self {
            pose: Pose::new(place.x, place.y, self.pose.yaw),
            panel: [self.size.y, self.outer_size().z - self.size.z],
            color: self.color.map(|channel| channel.saturating_add(24)),
            ..Self::plain(&state::door_id(&self.id), Kind::Door, underside, Point::new(x, y, z))
        }
    }
}

/// Labels are compared without regard to case or spacing.
pub(super) fn printed_label(table: Table<'_>, written: &str) -> Result<String, Problem> {
    let label = written.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    if !(1..=64).contains(&label.chars().count()) || label.contains(char::is_control) {
        return Err(table.problem("label", "a label must have from 1 to 64 printable characters"));
    }
    Ok(label)
}

fn describe(table: Table<'_>, object: &Object) -> Result<ObjectSpec, Problem> {
    let kind = object.kind;
    table.allow_only(kind.keys())?;
    let slots = table.within("slots", object.slots.unwrap_or(6).into(), 1.0..=24.0)? as u32;
    let sides = if kind.is_furniture() { 0.1..=100.0 } else { 0.01..=2.0 };
    let [x, y, z] =
        object.size.unwrap_or(kind.usual_size(slots)).map(|side| table.within("size", side, sides.clone()));
    let size = Point::new(x?, y?, z?);
    if matches!(kind, Kind::Item | Kind::Puck) && size.x != size.y {
        return Err(table.problem("size", "an item is a cylinder").remedy("make the first two sizes equal"));
    }
    let label = checked_label(table, object.contents.clone().unwrap_or_default())?;
    let volume_ml = match (object.volume_ml, kind.capacity_ml()) {
        (Some(volume), Some(capacity)) => table.within("volume_ml", volume, 0.0..=capacity)?,
        _ if object.contents.is_some() => table.required("volume_ml", None)?,
        _ => 0.0,
    };
    let tare_kg = table.within("mass_kg", object.mass_kg.unwrap_or(kind.usual_mass_kg()), 0.005..=50.0)?;
    Ok(ObjectSpec {
        class: if object.reference { state::REFERENCE } else { kind.name() }.to_owned(),
        printed: object.label.as_ref().map(|label| printed_label(table, label)).transpose()?,
        is_damaged: object.damaged,
        mass_kg: tare_kg + volume_ml / 1000.0,
        color: object.color.unwrap_or(kind.usual_color()),
        label,
        volume_ml,
        has_indicator: object.indicator,
        is_mapped: kind.is_fixed(),
        ..ObjectSpec::plain(&object.id, kind, Point::default(), size)
    })
}

pub(super) fn checked_label(table: Table<'_>, label: Label) -> Result<Label, Problem> {
    label.values().try_for_each(|&molar| table.within("contents", molar, 0.0..=2.0).map(drop))?;
    Ok(label)
}

fn put_on(
    table: Table<'_>,
    object: &Object,
    mut spec: ObjectSpec,
    support: &ObjectSpec,
) -> Result<ObjectSpec, Problem> {
    let allowed = spec.kind.supports();
    let Some(surface) = support.surface().filter(|_| allowed.contains(&support.kind)) else {
        let cause =
            format!("a {} cannot stand on `{}`, a {}", spec.kind.name(), support.id, support.kind.name());
        let kinds: Vec<&str> = allowed.iter().map(|kind| kind.name()).collect();
        return Err(table.problem("on", cause).remedy(format!("put it on a {}", kinds.join(" or "))));
    };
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
    let place = support.pose.to_map(Point::new(x, y, 0.0));
    let yaw = support.pose.yaw + table.within("yaw", object.yaw.unwrap_or(0.0), -7.0..=7.0)?;
    (spec.pose, spec.z) = (Pose::new(place.x, place.y, yaw), surface.z);
    if !spec.kind.is_fixed() {
        spec.scatter_m = if matches!(support.kind, Kind::Rack | Kind::ToolStand) { 0.001 } else { SCATTER_M };
    }
    let mut usable = support.footprint();
    if support.kind.panel_m().is_some() {
        usable.half = usable.half.map(|half| half - 0.02);
    }
    require_inside(table, "at", &spec, usable, &format!("`{}`", support.id))?;
    Ok(spec)
}

fn corners(spec: &ObjectSpec) -> [Point; 4] {
    let (x, y) = (spec.size.x / 2.0 + spec.scatter_m, spec.size.y / 2.0 + spec.scatter_m);
    [(x, y), (-x, y), (-x, -y), (x, -y)].map(|(x, y)| spec.pose.to_map(Point::new(x, y, 0.0)))
}

fn require_inside(
    table: Table<'_>,
    key: &str,
    spec: &ObjectSpec,
    area: Footprint,
    name: &str,
) -> Result<(), Problem> {
    if corners(spec).iter().all(|&corner| area.distance(corner) < 0.001) {
        return Ok(());
    }
    let remedy = format!(
        "it measures {:.2} by {:.2} m, and places count from its middle",
        area.half[0] * 2.0,
        area.half[1] * 2.0
    );
    Err(table.problem(key, format!("`{}` does not lie within {name}", spec.id)).remedy(remedy))
}

/// Two rectangles overlap unless one's own axes separate them.
fn overlap(a: &ObjectSpec, b: &ObjectSpec) -> bool {
    let is_separated = |own: &ObjectSpec, other: &ObjectSpec| {
        let seen = corners(other).map(|corner| own.pose.to_local(corner));
        let (x, y) = (own.size.x / 2.0 + own.scatter_m - 0.001, own.size.y / 2.0 + own.scatter_m - 0.001);
        [1.0, -1.0]
            .iter()
            .any(|sign| seen.iter().all(|p| sign * p.x > x) || seen.iter().all(|p| sign * p.y > y))
    };
    let reach = |spec: &ObjectSpec| spec.size.x + spec.size.y + 2.0 * spec.scatter_m;
    a.pose.point().ground_distance(b.pose.point()) < reach(a) + reach(b)
        && !is_separated(a, b)
        && !is_separated(b, a)
}

//! The believed scene from above, to scale, with the robots' paths, their keep-out zones and what they have seen.

use phy_workspaces::geometry::{Bounds, Footprint, Point};
use phy_workspaces::profile::Zone;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Style};
use ratatui::widgets::Widget;
use ratatui::widgets::canvas::{Canvas, Circle, Context, Line, Points};

use crate::dashboard::content::text::span;
use crate::dashboard::model::Model;
use crate::dashboard::palette::{CAUTION, QUIET, STRONG, swatch};

const ROBOT_COLORS: [Color; 4] = [Color::Yellow, Color::Magenta, Color::Cyan, Color::Green];
const REHEARSED: Color = Color::LightBlue;
/// For a robot that does not say how much floor it takes.
const USUAL_RADIUS_M: f64 = 0.2;
const DESK_ARM_RADIUS_M: f64 = 0.04;

/// From metres to cells, which are about twice as tall as they are wide.
struct Projection {
    area: Rect,
    x: [f64; 2],
    y: [f64; 2],
}

impl Projection {
    fn fitting(shown: Bounds, area: Rect) -> Self {
        let (columns, rows) = (f64::from(area.width), 2.0 * f64::from(area.height));
        let metres_per_column =
            ((shown.max.x - shown.min.x) / columns).max((shown.max.y - shown.min.y) / rows) * 1.01;
        let around = |low: f64, high: f64, cells: f64| {
            [-0.5, 0.5].map(|side| (low + high) / 2.0 + side * cells * metres_per_column)
        };
        Self { area, x: around(shown.min.x, shown.max.x, columns), y: around(shown.min.y, shown.max.y, rows) }
    }

    fn middle_of(&self, cell: Position) -> Point {
        let share = |offset: u16, cells: u16| (f64::from(offset) + 0.5) / f64::from(cells);
        let (across, down) =
            (share(cell.x - self.area.x, self.area.width), share(cell.y - self.area.y, self.area.height));
        Point::new(
            self.x[0] + across * (self.x[1] - self.x[0]),
            self.y[1] - down * (self.y[1] - self.y[0]),
            0.0,
        )
    }

    fn cell(&self, point: Point) -> Option<Position> {
        let (across, down) = (
            (point.x - self.x[0]) / (self.x[1] - self.x[0]),
            (self.y[1] - point.y) / (self.y[1] - self.y[0]),
        );
        let is_inside = (0.0..1.0).contains(&across) && (0.0..1.0).contains(&down);
        let offset = |share: f64, cells: u16| (share * f64::from(cells)) as u16;
        is_inside.then(|| {
            Position::new(
                self.area.x + offset(across, self.area.width),
                self.area.y + offset(down, self.area.height),
            )
        })
    }
}

/// Text on the map. A label that would cover another moves up or down, or is left out.
struct Labels<'a> {
    projection: &'a Projection,
    taken: Vec<Rect>,
}

impl Labels<'_> {
    fn put(&mut self, point: Point, text: &str, style: Style, row_offsets: &[i16], buffer: &mut Buffer) {
        let (label, area) = (span(text, style), self.projection.area);
        let (Some(anchor), width) = (self.projection.cell(point), (label.width() as u16).min(area.width))
        else {
            return;
        };
        let x = anchor.x.saturating_sub(width / 2).clamp(area.x, area.right() - width);
        let mut places =
            row_offsets.iter().map(|rows| Rect::new(x, anchor.y.saturating_add_signed(*rows), width, 1));
        if let Some(place) = places
            .find(|place| area.intersects(*place) && self.taken.iter().all(|taken| !taken.intersects(*place)))
        {
            ratatui::widgets::Clear.render(place, buffer);
            label.render(place, buffer);
            self.taken.push(place);
        }
    }
}

pub(super) fn draw(model: &Model, area: Rect, buffer: &mut Buffer) {
    let scene = &model.files.scene.value;
    let Some(shown) = extent(model).filter(|_| !area.is_empty()) else { return };
    let projection = Projection::fitting(shown, area);
    let robots: Vec<_> = scene
        .robots
        .iter()
        .zip(ROBOT_COLORS.iter().cycle())
        .filter(|((id, _), _)| model.is_located(id))
        .map(|((id, view), color)| (id, view, model.pose_of(id).unwrap_or(view.pose), *color))
        .collect();
    let zones: Vec<&Zone> =
        model.files.profiles.values().flat_map(|profile| &profile.limits.keep_out).collect();
    let paint = |context: &mut Context<'_>| {
        for (id, _, pose, color) in &robots {
            let trail: Vec<(f64, f64)> =
                model.log.trails.steps(id, model.link.seconds).map(|place| (place.x, place.y)).collect();
            context.draw(&Points { coords: &trail, color: Color::DarkGray });
            let route = model.link.posture(id).into_iter().flat_map(|posture| &posture.route);
            route.fold(pose.point(), |from, to| {
                stroke(context, from, *to, *color);
                *to
            });
        }
        zones.iter().for_each(|zone| outline(context, zone.bounds.footprint(), Color::Yellow));
        scene.floor.iter().for_each(|floor| outline(context, floor.footprint(), Color::DarkGray));
        scene
            .nodes
            .iter()
            .filter(|node| node.blocks_floor())
            .for_each(|node| outline(context, node.footprint(), Color::Reset));
        for path in model.rehearsal().iter().flat_map(|rehearsal| &rehearsal.paths) {
            path.windows(2).for_each(|leg| stroke(context, leg[0], leg[1], REHEARSED));
        }
        for (id, view, pose, color) in &robots {
            if let Some([shoulder, tip]) = model.desk_arm(id) {
                context.draw(&Circle {
                    x: shoulder.x,
                    y: shoulder.y,
                    radius: DESK_ARM_RADIUS_M,
                    color: *color,
                });
                stroke(context, shoulder, tip, *color);
                continue;
            }
            let radius = view.radius_m.max(USUAL_RADIUS_M);
            context.draw(&Circle { x: pose.x, y: pose.y, radius, color: *color });
            stroke(context, pose.point(), pose.point().along(pose.yaw, 1.3 * radius), *color);
        }
    };
    Canvas::default().x_bounds(projection.x).y_bounds(projection.y).paint(paint).render(area, buffer);

    shade(model, &zones, &projection, shown, buffer);

    let mut labels = Labels { projection: &projection, taken: Vec::new() };
    if let Some(rehearsal) = model.rehearsal() {
        rehearsal
            .harm_at()
            .into_iter()
            .for_each(|at| labels.put(at, "!", STRONG.patch(CAUTION).reversed(), &[0], buffer));
        for end in rehearsal.paths.iter().filter_map(|path| path.last()) {
            labels.put(*end, "×", STRONG.fg(REHEARSED), &[0], buffer);
        }
    }
    let placed = || {
        scene.nodes.iter().filter(|node| {
            !node.fixed && !node.missing && node.size.x > 0.0 && scene.holders(&node.id).is_empty()
        })
    };
    placed().for_each(|node| labels.put(node.center, "•", node.rgb.map_or(STRONG, swatch), &[0], buffer));
    for (id, view, pose, color) in &robots {
        let name = if view.holding.is_empty() { (*id).clone() } else { format!("{id}•") };
        let (middle, radius) =
            model.desk_arm(id).map_or((pose.point(), view.radius_m.max(USUAL_RADIUS_M)), |[shoulder, _]| {
                (shoulder, DESK_ARM_RADIUS_M)
            });
        let above = middle.along(std::f64::consts::FRAC_PI_2, radius);
        labels.put(above, &name, STRONG.fg(*color), &[-1, 3, -2], buffer);
        let goal = view.navigation.goal.filter(|_| view.navigation.mode == "navigating");
        goal.iter().for_each(|goal| labels.put(goal.point(), "×", Style::new().fg(*color), &[0], buffer));
    }
    scene.nodes.iter().filter(|node| node.blocks_floor()).for_each(|node| {
        let doubt = if node.surface.is_some() && !node.surveyed && !model.is_real() { "?" } else { "" };
        labels.put(node.center, &format!("{}{doubt}", node.id), QUIET, &[0, 1, -1, 2, -2], buffer);
    });
    for zone in zones {
        labels.put(zone.bounds.footprint().pose.point(), &zone.name, CAUTION, &[0], buffer);
    }
}

/// Hatches the keep-out zones, and fogs the floor that has been in range of no camera.
fn shade(model: &Model, zones: &[&Zone], projection: &Projection, room: Bounds, buffer: &mut Buffer) {
    let cameras = model
        .files
        .profiles
        .values()
        .filter_map(|profile| Some((&profile.id, profile.camera.as_ref()?.range_m)));
    let views: Vec<(Point, f64)> = cameras
        .flat_map(|(id, range_m)| {
            model.log.trails.vantages(id, model.link.seconds).map(move |place| (place, range_m))
        })
        .collect();
    for position in projection.area.positions() {
        let (place, cell) = (projection.middle_of(position), &mut buffer[position]);
        if cell.symbol() != " " || !room.covers(place) {
            continue;
        }
        if zones.iter().any(|zone| zone.bounds.covers(place)) {
            cell.set_char('╱').set_style(CAUTION);
        } else if !views.is_empty()
            && views.iter().all(|(eye, range_m)| eye.ground_distance(place) > *range_m)
        {
            cell.set_char('░').set_style(QUIET.fg(Color::DarkGray));
        }
    }
}

/// The room, or else all that has a place.
fn extent(model: &Model) -> Option<Bounds> {
    let scene = &model.files.scene.value;
    let margin = if scene.robots.keys().all(|id| model.desk_arm(id).is_some()) { 0.3 } else { 0.5 };
    let nodes = scene.nodes.iter().filter(|node| node.size.x > 0.0 || node.fixed).map(|node| node.center);
    let around = nodes
        .chain(scene.robots.values().map(|robot| robot.pose.point()))
        .map(|point| Bounds { min: point, max: point }.grown(margin));
    let union = |a: Bounds, b: Bounds| Bounds {
        min: Point::new(a.min.x.min(b.min.x), a.min.y.min(b.min.y), 0.0),
        max: Point::new(a.max.x.max(b.max.x), a.max.y.max(b.max.y), 0.0),
    };
    scene.floor.or_else(|| around.reduce(union))
}

fn outline(context: &mut Context<'_>, footprint: Footprint, color: Color) {
    let [x, y] = footprint.half;
    let corners = [(x, y), (-x, y), (-x, -y), (x, -y), (x, y)]
        .map(|(x, y)| footprint.pose.to_map(Point::new(x, y, 0.0)).rounded(3));
    corners.windows(2).for_each(|side| stroke(context, side[0], side[1], color));
}

fn stroke(context: &mut Context<'_>, from: Point, to: Point, color: Color) {
    context.draw(&Line::new(from.x, from.y, to.x, to.y, color));
}

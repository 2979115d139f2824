//! The report's timeline, map and plots, as inline SVG.

use std::collections::BTreeMap;

use phy_workspaces::action::summary;
use phy_workspaces::evidence::Measurement;
use phy_workspaces::geometry::{Point, round};
use phy_workspaces::text::excerpt;
use phy_workspaces::time::clock_face;

use super::html::{decision_class, latest, status_class, text};
use super::motion::Frame;
use super::run_record::{ActionSpan, RunRecord, Sight};

const WIDTH: f64 = 960.0;
/// The room for labels beside a chart, and below it.
const LEFT: f64 = 110.0;
const RIGHT: f64 = 24.0;
const BELOW: f64 = 24.0;
const LANE: f64 = 26.0;
const PLOT_HEIGHT: f64 = 170.0;
const MAP_HEIGHT: f64 = 520.0;
/// The style sheet has this many colours for series.
const COLORS: usize = 8;
const MAX_SERIES: usize = 24;
/// A map with more things than this names only its furniture.
const MAX_LABELS: usize = 12;

/// Seconds and values, by name.
type Series<'a> = BTreeMap<&'a str, Vec<(f64, f64)>>;

fn svg(name: &str, height: f64, body: &str) -> String {
    format!("<svg role=\"img\" aria-label=\"{name}\" viewBox=\"0 0 {WIDTH} {height:.0}\">\n{body}</svg>\n")
}

fn label(x: f64, y: f64, anchor: &str, words: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{}</text>\n", text(words))
}

fn line(class: &str, points: impl Iterator<Item = (f64, f64)>) -> String {
    let mut points: Vec<String> = points.map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
    points.dedup();
    format!("<polyline class=\"{class}\" points=\"{}\"/>\n", points.join(" "))
}

fn dot(class: &str, (x, y): (f64, f64), radius: f64, hint: &str) -> String {
    format!(
        "<circle class=\"{class}\" cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius}\"><title>{}</title></circle>\n",
        text(hint)
    )
}

fn color(place: usize) -> String {
    format!("c{}", place % COLORS)
}

fn legend<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let entry = |(place, name)| format!("<span><b class=\"{}\">●</b> {}</span> ", color(place), text(name));
    format!("<p class=\"legend\">{}</p>\n", names.enumerate().map(entry).collect::<String>())
}

/// Round values from 0 that cover `span` in at most eight steps.
fn marks(span: f64, steps: &[f64]) -> impl Iterator<Item = f64> {
    let rough = span / 8.0;
    let unit = 10_f64.powf(rough.log10().floor());
    let decimal = [1.0, 2.0, 5.0, 10.0].map(|times| times * unit);
    let step = steps.iter().chain(&decimal).copied().find(|step| *step >= rough).unwrap_or(span);
    (0..=8).map(move |count| f64::from(count) * step).take_while(move |mark| *mark <= span * 1.001)
}

struct TimeAxis(f64);

impl TimeAxis {
    fn of(run: &RunRecord) -> Self {
        Self(run.end_s.max(1.0))
    }

    fn x(&self, seconds: f64) -> f64 {
        LEFT + (WIDTH - LEFT - RIGHT) * (seconds / self.0).clamp(0.0, 1.0)
    }

    fn grid(&self, height: f64) -> String {
        let mark = |seconds| {
            let x = self.x(seconds);
            line("grid", [(x, 0.0), (x, height)].into_iter())
                + &label(x, height + 16.0, "middle", &clock_face(seconds))
        };
        marks(self.0, &[1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0, 3600.0])
            .map(mark)
            .collect()
    }
}

/// A lane for each robot, and one for verdicts and stops.
pub(super) fn timeline(run: &RunRecord) -> String {
    let (axis, robots) = (TimeAxis::of(run), run.robots());
    let height = LANE * (robots.len() + 1) as f64;
    let mut body = axis.grid(height);
    for (lane, robot) in robots.into_iter().enumerate() {
        let top = LANE * lane as f64;
        body += &label(LEFT - 8.0, top + 17.0, "end", &robot.chars().take(14).collect::<String>());
        for span in latest(&run.spans).iter().filter(|span| span.record.robot == robot) {
            let (action, outcome) = (&span.record.action, &span.record.outcome);
            let (from, to) = (axis.x(span.start_s), axis.x(span.end_s.unwrap_or(span.start_s)));
            let hint = format!(
                "{} {}: {}",
                action.id,
                summary(&action.action_type, &action.parameters),
                outcome.status.as_str()
            );
            body += &format!(
                "<rect class=\"bar {}\" x=\"{from:.1}\" y=\"{}\" width=\"{:.1}\" height=\"18\"><title>{}</title></rect>\n",
                status_class(outcome.status),
                top + 4.0,
                (to - from).max(2.5),
                text(&hint)
            );
        }
    }
    let middle = height - LANE / 2.0;
    body += &label(LEFT - 8.0, middle + 4.0, "end", "verdicts");
    for (seconds, verdict) in run.tasks.iter().flat_map(|judged| &judged.verdicts) {
        body += &dot(
            decision_class(verdict.decision),
            (axis.x(*seconds), middle),
            6.0,
            verdict.decision.as_str(),
        );
    }
    body.extend(
        run.stops_s
            .iter()
            .map(|seconds| line("stop", [0.0, height].into_iter().map(|y| (axis.x(*seconds), y)))),
    );
    svg("Timeline", height + BELOW, &body)
        + "<p class=\"legend\"><span><b class=\"good\">●</b> completed, success</span> <span><b class=\"bad\">●</b> failed</span> \
           <span><b class=\"open\">●</b> unfinished, replanned</span> <span><b class=\"bad\">┊</b> e-stop</span></p>\n"
}

/// Where each robot went: by its recorded motion, and before that began by the evidence of its own place.
fn routes(run: &RunRecord) -> BTreeMap<&str, Vec<(f64, Point)>> {
    let mut routes: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    let is_unrecorded = |(span, sight): &(&ActionSpan, &Sight)| {
        let has_robot = |frame: &&Frame| frame.robots.iter().any(|robot| robot.id == span.record.robot);
        run.motion.frames.iter().find(has_robot).is_none_or(|first| sight.seconds < first.seconds)
    };
    for (span, sight) in run.sights().filter(is_unrecorded) {
        for reading in sight.readings.iter().filter(|reading| reading.subject == span.record.robot) {
            if let Measurement::Position { at, .. } = reading.value {
                routes.entry(&reading.subject).or_default().push((sight.seconds, at));
            }
        }
    }
    for frame in &run.motion.frames {
        for robot in &frame.robots {
            // A real arm's base stays where it is.
            let place = robot.tools.first().copied().filter(|_| run.is_real).unwrap_or(robot.pose.point());
            routes.entry(&robot.id).or_default().push((frame.seconds, place));
        }
    }
    routes
}

/// The believed scene from above, with the robots' routes.
pub(super) fn map(run: &RunRecord) -> String {
    let (scene, routes) = (&run.scene, routes(run));
    let corners = scene.nodes.iter().flat_map(|node| {
        let (pose, half) = (node.footprint().pose, node.size.scaled(0.5));
        [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)]
            .map(|(x, y)| pose.to_map(Point::new(half.x * x, half.y * y, 0.0)))
    });
    let visited = routes.values().flatten().map(|(_, place)| *place);
    let all: Vec<Point> =
        scene.floor.iter().flat_map(|floor| [floor.min, floor.max]).chain(corners).chain(visited).collect();
    if all.is_empty() {
        return String::new();
    }
    let range = |axis: fn(&Point) -> f64| {
        all.iter()
            .map(axis)
            .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)))
    };
    let ((west, east), (south, north)) = (range(|point| point.x), range(|point| point.y));
    let scale = ((WIDTH - 2.0 * LEFT) / (east - west).max(0.5))
        .min((MAP_HEIGHT - 2.0 * BELOW) / (north - south).max(0.5));
    let at = |point: Point| {
        (
            WIDTH / 2.0 + (point.x - (west + east) / 2.0) * scale,
            MAP_HEIGHT / 2.0 - (point.y - (south + north) / 2.0) * scale,
        )
    };
    let shape = |class: &str, center: Point, size: Point, yaw: f64, hint: &str| {
        let ((x, y), width, height) = (at(center), (size.x * scale).max(4.0), (size.y * scale).max(4.0));
        format!(
            "<rect class=\"{class}\" transform=\"translate({x:.1} {y:.1}) rotate({:.1})\" x=\"{:.1}\" y=\"{:.1}\" \
             width=\"{width:.1}\" height=\"{height:.1}\"><title>{}</title></rect>\n",
            -yaw.to_degrees(),
            -width / 2.0,
            -height / 2.0,
            text(hint)
        )
    };
    let floor = scene.floor.map(|floor| {
        let size = Point::new(floor.max.x - floor.min.x, floor.max.y - floor.min.y, 0.0);
        shape(
            "floor",
            floor.min.toward(floor.max, 0.5),
            size,
            0.0,
            &format!("{:.1} m by {:.1} m", size.x, size.y),
        )
    });
    let (mut body, mut labels) = (floor.unwrap_or_default(), String::new());
    let (mut furniture, things): (Vec<_>, Vec<_>) =
        scene.nodes.iter().filter(|node| !node.missing).partition(|node| node.blocks_floor());
    // A table must not cover the bowl that stands on it.
    furniture.sort_by(|a, b| a.top_z().total_cmp(&b.top_z()));
    for node in furniture.iter().chain(&things) {
        let (x, y) = at(node.center);
        let class = if node.fixed { "furniture" } else { "thing" };
        body += &shape(class, node.center, node.size, node.yaw, &format!("{} ({})", node.id, node.class));
        if node.blocks_floor() {
            labels += &label(x, y + 18.0, "middle", &excerpt(&node.id));
        } else if scene.nodes.len() <= MAX_LABELS {
            labels += &label(x, y - 8.0, "middle", &excerpt(&node.id));
        }
    }
    for (place, (robot, route)) in routes.iter().enumerate() {
        body += &line(&color(place), route.iter().map(|(_, point)| at(*point)));
        body.extend(route.last().map(|(_, point)| dot(&color(place), at(*point), 7.0, robot)));
    }
    svg("Map", MAP_HEIGHT, &(body + &labels)) + &legend(routes.into_keys())
}

pub(super) fn plots(run: &RunRecord) -> String {
    let (mut ph, mut grip) = (Series::new(), Series::new());
    for (_, sight) in run.sights() {
        for reading in &sight.readings {
            let (series, value) = match reading.value {
                Measurement::Ph { value, .. } => (&mut ph, value),
                Measurement::Grip { force_n, .. } => (&mut grip, force_n),
                _ => continue,
            };
            series.entry(&reading.subject).or_default().push((sight.seconds, value));
        }
    }
    let travelled = routes(run).into_iter().map(|(robot, route)| {
        let sum = route.windows(2).scan(0.0, |metres, leg| {
            *metres += leg[0].1.ground_distance(leg[1].1);
            Some((leg[1].0, *metres))
        });
        (robot, sum.collect())
    });
    let axis = TimeAxis::of(run);
    let joints = run.joint_names.iter().filter(|_| run.is_real).map(|(robot, names)| {
        plot(
            &format!("Joints of {} as measured, in rad", text(robot)),
            &axis,
            &joint_series(run, robot, names),
            true,
        )
    });
    joints.collect::<String>()
        + &plot("Distance travelled, in m", &axis, &travelled.collect(), true)
        + &plot("pH by the probe", &axis, &ph, false)
        + &plot("Grip force, in N", &axis, &grip, false)
}

fn joint_series<'a>(run: &RunRecord, robot: &str, names: &'a [String]) -> Series<'a> {
    let (mut series, mut was_moving) = (Series::new(), true);
    for frame in &run.motion.frames {
        let Some(own) = frame.robots.iter().find(|it| it.id == robot) else { continue };
        for (name, angle) in names.iter().zip(&own.joints) {
            let line = series.entry(name).or_default();
            // It stood where it was until this frame.
            let stood = line.last().filter(|_| !was_moving).map(|(_, angle)| (frame.seconds, *angle));
            line.extend(stood.into_iter().chain([(frame.seconds, *angle)]));
        }
        was_moving = own.is_moving;
    }
    series
}

/// Single readings are dots, since nothing is known between them. A plot of nothing but zeros is left out.
fn plot(title: &str, axis: &TimeAxis, series: &Series<'_>, is_continuous: bool) -> String {
    let values = || series.values().flatten().map(|(_, value)| *value * 1.1);
    let (bottom, top) = (values().fold(0.0, f64::min), values().fold(0.0, f64::max));
    if top - bottom < 0.01 {
        return String::new();
    }
    let y = |value: f64| PLOT_HEIGHT - (PLOT_HEIGHT - 8.0) * (value - bottom) / (top - bottom);
    let mut body = axis.grid(PLOT_HEIGHT);
    let below = marks(top - bottom, &[]).skip(1).map(|mark| -mark).filter(|mark| *mark >= bottom);
    for mark in marks(top - bottom, &[]).filter(|mark| *mark <= top * 1.001).chain(below) {
        body += &line("grid", [LEFT, WIDTH - RIGHT].into_iter().map(|x| (x, y(mark))));
        body += &label(LEFT - 8.0, y(mark) + 4.0, "end", &round(mark, 3).to_string());
    }
    for (place, (name, values)) in series.iter().take(MAX_SERIES).enumerate() {
        let at = |&(seconds, value): &(f64, f64)| (axis.x(seconds), y(value));
        match is_continuous {
            true => body += &line(&color(place), values.iter().map(at)),
            false => body.extend(
                latest(values)
                    .iter()
                    .map(|point| dot(&color(place), at(point), 4.0, &format!("{name}: {:.2}", point.1))),
            ),
        }
    }
    format!(
        "<h3>{title}</h3>\n{}{}",
        svg(title, PLOT_HEIGHT + BELOW, &body),
        legend(series.keys().take(MAX_SERIES).copied())
    )
}

//! The world in three dimensions, two pixels to a cell.

use phy_workspaces::chemistry::Rgb;
use phy_workspaces::figure::{Form, Solid, View};
use phy_workspaces::geometry::Point;
use phy_workspaces::scene::Scene;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Color;

use crate::dashboard::model::Model;
use crate::dashboard::palette::{Depth, brightness};
use crate::dashboard::viewpoint::Mode;

/// Each pixel is the mean of this many samples each way, so that thin arms and tubes do not flicker.
const SAMPLES: usize = 2;
const SHADES: [char; 5] = [' ', '░', '▒', '▓', '█'];

pub(super) fn draw(model: &Model, area: Rect, depth: Depth, buffer: &mut Buffer) {
    let (width, height) = (usize::from(area.width), 2 * usize::from(area.height));
    let view = view(model, width as f64 / height.max(1) as f64);
    let samples = match model.figure.as_ref().filter(|_| !model.viewpoint.shows_belief) {
        Some(figure) => phy_sim::draw(&figure.solids, view, width * SAMPLES, height * SAMPLES),
        None => phy_sim::draw(&believed(&model.scene.value), view, width * SAMPLES, height * SAMPLES),
    };
    let pixel = |x: usize, y: usize| -> Rgb {
        let places = || {
            (0..SAMPLES * SAMPLES)
                .map(|n| (y * SAMPLES + n / SAMPLES) * width * SAMPLES + x * SAMPLES + n % SAMPLES)
        };
        std::array::from_fn(|channel| {
            (places().map(|place| usize::from(samples[place][channel])).sum::<usize>() / (SAMPLES * SAMPLES))
                as u8
        })
    };
    for position in area.positions() {
        let (x, y) = (usize::from(position.x - area.x), 2 * usize::from(position.y - area.y));
        let (upper, lower) = (pixel(x, y), pixel(x, y + 1));
        let color = |[red, green, blue]: Rgb| Color::Rgb(red, green, blue);
        match depth {
            Depth::None => buffer[position].set_char(
                SHADES
                    [(usize::from(brightness(upper)) + usize::from(brightness(lower))) * SHADES.len() / 512],
            ),
            _ => buffer[position].set_char('▀').set_fg(color(upper)).set_bg(color(lower)),
        };
    }
}

fn view(model: &Model, aspect: f64) -> View {
    let camera = match model.viewpoint.mode {
        Mode::Camera(robot) => model.figure.as_ref().and_then(|figure| figure.cameras.get(robot)),
        _ => None,
    };
    camera.map_or_else(|| model.viewpoint.view(&model.scene.value, model.robots(), aspect), |(_, view)| *view)
}

/// The scene as ENVIRONMENT.md has it: all that is known of a real robot's world.
fn believed(scene: &Scene) -> Vec<Solid> {
    let floor = scene.floor.map(|floor| floor.footprint()).map(|area| {
        Solid::upright(
            Form::Cuboid,
            area.pose.point().with_z(-0.02),
            Point::new(2.0 * area.half[0], 2.0 * area.half[1], 0.02),
            0.0,
            [72, 80, 92],
        )
    });
    let nodes = scene.nodes.iter().filter(|node| !node.missing).map(|node| {
        let size = node.size.with_z(node.clearing_z() - node.bottom_z());
        let (form, color) =
            if node.fixed { (Form::Cuboid, [176, 182, 190]) } else { (Form::Cylinder, [236, 132, 60]) };
        Solid::upright(
            form,
            node.center.with_z(node.bottom_z() + size.z / 2.0),
            size,
            node.yaw,
            node.rgb.unwrap_or(color),
        )
    });
    let robots = scene.robots.values().flat_map(|robot| {
        let (across, color) = (1.4 * robot.radius_m.max(0.15), [90, 160, 220]);
        let nose = robot.pose.to_map(Point::new(across / 2.0, 0.0, 0.45));
        [
            Solid::upright(
                Form::Cylinder,
                robot.pose.point().with_z(0.25),
                Point::new(across, across, 0.5),
                0.0,
                color,
            ),
            Solid::upright(
                Form::Cuboid,
                nose,
                Point::new(across / 2.0, 0.1, 0.12),
                robot.pose.yaw,
                [240, 240, 240],
            ),
        ]
    });
    floor.into_iter().chain(nodes).chain(robots).collect()
}

/// What the pane shows, for its title.
pub(super) fn caption(model: &Model) -> String {
    let source = if model.figure.is_some() && !model.viewpoint.shows_belief { "true" } else { "believed" };
    let camera = |robot: usize| model.figure.as_ref()?.cameras.get(robot);
    match model.viewpoint.mode {
        Mode::Map => "map".to_owned(),
        Mode::Camera(robot) if let Some((id, _)) = camera(robot) => format!("camera of {id}, {source}"),
        _ => format!(
            "3D on {}, {source}",
            model.viewpoint.followed(model.robots()).map_or("the room", |robot| &robot.id)
        ),
    }
}

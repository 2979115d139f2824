//! The world in three dimensions, with names on things.

use std::sync::Arc;

use phy_workspaces::figure::{Figure, View};
use phy_workspaces::geometry::Point;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::labels::Labeller;
use super::{believed, pixels};
use crate::dashboard::model::{Camera, Follow, Mode, Model};
use crate::dashboard::palette::Depth;
use crate::dashboard::picture::{Label, Picture, Source};

/// A thing gets its name once it is this many rows high or wide, and furniture loses it once it is this much of the picture.
const LEAST_ROWS: f32 = 1.5;
const MOST_SHARE: f32 = 0.7;
/// Of the picture's width: what is further from the target is background.
const NEAR_SHARE: f64 = 0.45;

pub(super) fn draw(model: &mut Model, area: Rect, depth: Depth, buffer: &mut Buffer) {
    let view = model.aim(pixels::aspect(model, area));
    let labels = names(model, view, area);
    let picture = Picture { labels, ..Picture::plain(area, Source::World(figure(model), view)) };
    pixels::show(picture, model, depth, buffer);
}

pub(super) fn figure(model: &Model) -> Arc<Figure> {
    let own = model.link.figure.clone().filter(|_| !model.layout.viewpoint.shows_belief);
    own.unwrap_or_else(|| Arc::new(Figure { solids: believed::solids(model), ..Figure::default() }))
}

/// Things are named where they are believed to be. What is worked on comes first, and then what is near the middle.
fn names(model: &Model, view: View, area: Rect) -> Vec<Label> {
    let (scene, mut labeller) = (&model.files.scene.value, Labeller::of_view(model, view, area));
    let is_near = |point: Point| point.distance(view.target) < NEAR_SHARE * view.width_m;
    let subject = model.work().and_then(|(node, _)| node).map(|node| node.id.as_str());
    let mut nodes = Vec::from_iter(
        scene.nodes.iter().filter(|it| !it.missing && scene.holders(&it.id).is_empty() && is_near(it.center)),
    );
    nodes.sort_by_key(|it| {
        (Some(it.id.as_str()) != subject, (1000.0 * it.center.distance(view.target)) as u64)
    });
    for robot in model.link.robots().iter().filter(|_| model.link.robots().len() > 1) {
        let top_m =
            model.files.profiles.get(&robot.id).and_then(|it| it.camera).map_or(0.5, |it| it.height_m + 0.1);
        labeller.name_point(&robot.id, Point::new(robot.pose[0], robot.pose[1], top_m));
    }
    for node in nodes {
        let Some(frame @ [from, to]) = labeller.frame_of(node) else { continue };
        let [width, height] = [to[0] - from[0], to[1] - from[1]];
        let rows = (width * pixels::aspect(model, area) as f32).max(height) * f32::from(area.height);
        if (rows >= LEAST_ROWS || Some(node.id.as_str()) == subject) && width.max(height) < MOST_SHARE {
            labeller.name_frame(&node.id, frame);
        }
    }
    labeller.labels
}

/// What the pane shows, for its title.
pub(super) fn caption(model: &Model) -> String {
    let (viewpoint, robots) = (&model.layout.viewpoint, model.link.robots());
    let source = if model.link.knows_truth() && !viewpoint.shows_belief { "true" } else { "believed" };
    match (model.camera(), &viewpoint.follow) {
        _ if viewpoint.mode == Mode::Map => "map".to_owned(),
        (Some(Camera::Simulated { robot, .. }), _) => format!("camera of {robot}, {source}"),
        (Some(Camera::Real(camera)), _) => format!("{} of {}", camera.name, camera.robot),
        (None, Follow::Object(id)) => format!("3D on {id}, {source}"),
        (None, _) => {
            format!("3D on {}, {source}", viewpoint.followed(robots).map_or("the room", |robot| &robot.id))
        }
    }
}

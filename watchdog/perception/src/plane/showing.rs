//! Learns what a thing looks like from one picture of it.

use glamx::{Vec2, Vec3};
use phy_model::geometry::{Point, round, wrap_angle};
use phy_model::hue::Hue;
use phy_model::shape::ShapeKind;
use phy_model::tending::Taught;

use super::Setting;
use super::blobs::blobs;
use super::fit::{Edge, Fit, edges, residuals};
use super::labels::{Label, Labels, Palette, color_at, difference, is_whole, robot_spans};
use super::least_squares::minimise;
use super::outline::Outline;
use super::places::Places;
use super::solid::{Solid, on_level};
use crate::catalogue::Declared;
use crate::color::{median_color, rgb};
use crate::detector::Beliefs;
use crate::image::{Image, Pinhole};
use crate::track::Track;

/// How far from a thing's middle a fingertip is put.
const TOUCH_M: f64 = 0.01;
/// Sides that differ by less than this share are made equal.
const SQUARE: f32 = 0.12;
/// A colour that is nearer than this to the table's cannot be told from it.
const LEAST_CONTRAST_RAD: f32 = 0.07;

/// `touched` is what `Tracker::teach` has made of the thing, and the arm must have left it since. The result has its
/// colour, shape, size and place as the picture shows them. Its height is kept, unless it is a container.
pub fn learn(
    image: &Image,
    touched: &Track,
    beliefs: &Beliefs,
    setting: &Setting,
) -> Result<Declared, String> {
    let (id, camera, start) = (&touched.node.id, &image.camera, Solid::of(&touched.node));
    let spot = start.center.with_z(start.floor().unwrap_or(start.center.z).midpoint(start.top()));
    let patch = Outline::of_ball(camera, spot, 0.006);
    let seen = color_in(image, &patch).filter(|_| is_whole(image));
    let color = seen.ok_or_else(|| format!("{id} is outside the picture"))?;
    let others = beliefs.tracker.nodes().filter(|node| node.id != *id);
    let places = Places::new(*camera, setting.table_z as f32, others);
    let mut palette = Palette::default();
    let paint = palette.paint(rgb(color));
    let robots = robot_spans(camera, beliefs, setting.error_m as f32);
    let labels = Labels::of(image, &palette, &robots, |at| places.shows_table(at));
    if patch.samples(0.0).any(|at| matches!(labels.at(at), Label::Masked(_))) {
        return Err(format!("the arm hides {id} from the camera"));
    }
    let at = camera.project(spot).unwrap_or_default();
    let blob =
        blobs(&labels).into_iter().find(|it| it.bounds[0].cmple(at).all() && it.bounds[1].cmpge(at).all());
    let blob = blob
        .filter(|_| difference(color, labels.table) > LEAST_CONTRAST_RAD)
        .ok_or_else(|| format!("the camera sees nothing but the table's colour where {id} was touched"))?;

    let edges = edges(&blob, &labels, &places);
    let radius_m = (blob.area as f32).sqrt() * camera.to_local(spot).z / camera.focal / 2.5;
    let from = |shape, yaw| Solid { shape, yaw, half: Vec2::splat(radius_m).extend(start.half.z), ..start };
    let mut starts = Vec::from([0.0, 0.5, 1.0].map(|yaw| from(ShapeKind::Box, yaw)));
    starts.push(from(ShapeKind::Cylinder, 0.0));
    starts.extend(start.floor().map(|_| from(ShapeKind::Bowl, 0.0)));
    starts.extend(touched.node.surface.is_none().then(|| from(ShapeKind::Sphere, 0.0)));
    let best = starts
        .into_iter()
        .map(|it| sized(camera, it, &edges))
        .min_by(|a, b| a.misfit_px.total_cmp(&b.misfit_px));
    let fit = best.filter(Fit::is_close).and_then(|fit| fit.matched(paint, false, &labels, &places));
    let fit = fit.ok_or_else(|| {
        format!("the camera sees no whole box, cylinder, ball or bowl of one colour at {id}")
    })?;
    let track = Track { deviation_m: f64::from(fit.deviation_m).hypot(setting.error_m), ..touched.clone() };
    Ok(declared(track, &fit.solid, blob.color(image)))
}

/// With its place, heading and size fitted.
fn sized(camera: &Pinhole, start: Solid, edges: &[Edge]) -> Fit {
    let shaped = |at: &[f64; 6]| {
        let [x, y, yaw, length, width, height] = at.map(|it| it as f32);
        let half = match start.shape {
            ShapeKind::Box => Vec3::new(length, width, height),
            ShapeKind::Sphere => Vec3::splat(height),
            _ => Vec3::new(length, length, height),
        };
        let half = half.max(Vec3::splat(0.002));
        Solid { center: Vec3::new(x, y, start.bottom() + half.z), half, yaw, ..start }
    };
    let Solid { center, half, yaw, .. } = start;
    let from = [center.x, center.y, yaw, half.x, half.y, half.z].map(f64::from);
    let steps = [1e-4, 1e-4, 0.004, 1e-4, 1e-4, if start.floor().is_some() { 1e-4 } else { 0.0 }];
    let best = minimise(from, steps, 40, |at, into| {
        residuals(camera, &shaped(at), 0.0, edges, into);
        into.extend([0, 1, 5].map(|unknown| (at[unknown] - from[unknown]) / TOUCH_M));
    });
    let mut solid = shaped(&best.at);
    if (solid.half.x - solid.half.y).abs() < SQUARE * solid.half.x {
        solid.half = Vec2::splat(solid.half.x.midpoint(solid.half.y)).extend(solid.half.z);
    }
    let misfit_px = (best.cost / edges.len().max(1) as f64).sqrt() as f32;
    let deviation_m = 2.0 * best.deviation(0).max(best.deviation(1)) as f32;
    Fit { solid, outline: solid.outline(camera), misfit_px, swell_px: 0.0, deviation_m, shown: 0.0 }
}

/// A thing on the table that fills another detector's box, given by its upper left and lower right corner in pixels.
///
/// A box cannot tell a long thing from a high one, nor how it is turned. So it is taken to lie square to the line of
/// sight and to be as high as it is wide, and its `deviation_m` is a quarter of that width.
pub fn from_box(image: &Image, id: &str, corners: [[f32; 2]; 2], table_z: f64) -> Result<Declared, String> {
    let (camera, [least, most], table) = (&image.camera, corners.map(Vec2::from), table_z as f32);
    let is_box = least.is_finite() && most.is_finite() && (most - least).min_element() >= 2.0;
    let place = on_level(camera, least.midpoint(most), table).filter(|_| is_box && is_whole(image));
    let place = place.ok_or_else(|| format!("the box of {id} is empty, or is not over the table"))?;
    let yaw = camera.axes.x_axis.truncate().to_angle();
    let shaped = |at: &[f64; 4]| {
        let [x, y, length, width] = at.map(|it| it as f32);
        let half = Vec3::new(length, width, length.min(width)).max(Vec3::splat(0.002));
        Solid {
            shape: ShapeKind::Cylinder,
            center: Vec3::new(x, y, table + half.z),
            half,
            yaw,
            bears_m: None,
        }
    };
    let half = (most - least) * camera.to_local(place).z / camera.focal / 2.5;
    let best = minimise([place.x, place.y, half.x, half.y].map(f64::from), [1e-4; 4], 30, |at, into| {
        let [first, last] = shaped(at).outline(camera).bounds();
        into.extend([first - least, last - most].iter().flat_map(Vec2::to_array).map(f64::from));
    });
    let solid = Solid { shape: ShapeKind::Box, ..shaped(&best.at) };
    let color = color_in(image, &Outline::of_ball(camera, solid.center, solid.width() / 3.0));
    let color = color.ok_or_else(|| format!("the box of {id} is outside the picture"))?;
    let track = Track::taught(id, Taught::Object, Point::default(), Point::default());
    Ok(declared(Track { deviation_m: f64::from(solid.width()) / 4.0, ..track }, &solid, color))
}

fn color_in(image: &Image, patch: &Outline) -> Option<Vec3> {
    median_color(&Vec::from_iter(patch.samples(0.0).filter_map(|at| color_at(image, at))))
}

fn declared(mut track: Track, solid: &Solid, color: Vec3) -> Declared {
    let (node, color) = (&mut track.node, rgb(color));
    node.center = Point::from(solid.center.as_dvec3()).rounded(4);
    node.size = Point::from(2.0 * solid.half.as_dvec3()).rounded(4);
    node.yaw = if solid.shape.is_round() { 0.0 } else { round(wrap_angle(solid.yaw.into()), 3) };
    // A round container must have a hollow shape, or it would be taken to be full.
    let shape = if solid.shape == ShapeKind::Cylinder && solid.floor().is_some() {
        ShapeKind::Cup
    } else {
        solid.shape
    };
    (node.shape, node.hue) = (shape.is_round().then_some(shape), Some(Hue::of(color)));
    Declared { track, color, tag: None, printed: None, contents: None }
}

//! Through a camera: its picture, how fresh that is, and a box where each thing was last detected.

use phy_graphics::Rgb;
use phy_workspaces::control::CameraId;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};

use super::labels::Labeller;
use super::{fill, pixels, world};
use crate::dashboard::content::text::{age, span};
use crate::dashboard::message::LiveFrame;
use crate::dashboard::model::{Camera, Model};
use crate::dashboard::palette::{ALARM, CAUTION, Depth, GOOD, QUIET};
use crate::dashboard::picture::{Picture, Source};

/// A camera whose newest frame is older counts as frozen.
const FROZEN_S: f64 = 3.0;
const FRESH: Rgb = [60, 255, 90];
/// Of a thing that is hidden or may have been disturbed, and of a look-alike.
const DOUBTFUL: Rgb = [255, 170, 30];

pub(super) fn draw(model: &mut Model, area: Rect, depth: Depth, buffer: &mut Buffer) {
    let below = Rect { y: area.y + 1, height: area.height.saturating_sub(1), ..area };
    let (robot, state, picture) = match model.camera() {
        None => return world::draw(model, area, depth, buffer),
        Some(Camera::Simulated { robot, view }) => {
            let picture = Picture::plain(below, Source::World(world::figure(model), view));
            let marked = with_detections(picture, Labeller::of_view(model, view, below), model);
            (robot, vec![span("simulated ", QUIET)], Some(marked))
        }
        Some(Camera::Real(camera)) => {
            let frame = model.link.frame.as_ref().filter(|frame| frame.camera == *camera);
            (
                camera.robot.as_str(),
                freshness(camera, frame),
                frame.and_then(|frame| of_frame(frame, model, below)),
            )
        }
    };
    let fault = model.link.posture(robot).and_then(|posture| posture.camera_fault.as_ref());
    let fault = fault.map(|why| span(&format!("NO EVIDENCE: {why}"), ALARM));
    fill(&[Line::from_iter(state.into_iter().chain(fault))], area, buffer);
    picture.into_iter().for_each(|picture| pixels::show(picture, model, depth, buffer));
}

fn freshness(camera: &CameraId, frame: Option<&LiveFrame>) -> Vec<Span<'static>> {
    let trouble =
        frame.and_then(|frame| frame.facts.trouble.as_ref()).map(|why| span(&format!("{why} "), CAUTION));
    let state = match frame.filter(|frame| frame.photo.is_some()) {
        None => span(&format!("no frame from {} yet ", camera.name), QUIET),
        Some(frame) => match frame.facts.age_s + frame.received.elapsed().as_secs_f64() {
            age_s if frame.facts.is_frozen || age_s > FROZEN_S => {
                span(&format!(" FROZEN for {} ", age(age_s)), ALARM.add_modifier(Modifier::REVERSED))
            }
            age_s => span(&format!("● live, {age_s:.1} s old "), GOOD),
        },
    };
    let lens = frame.filter(|frame| frame.facts.lens.is_none()).map(|_| span("not calibrated ", QUIET));
    [Some(state), trouble, lens].into_iter().flatten().collect()
}

fn of_frame(frame: &LiveFrame, model: &Model, room: Rect) -> Option<Picture> {
    let picture = pixels::photo(model, frame.photo.clone()?, room);
    Some(
        match frame.facts.lens.map(|lens| Labeller::new(lens.into(), picture.area, &model.files.scene.value))
        {
            Some(labeller) => with_detections(picture, labeller, model),
            None => picture,
        },
    )
}

/// Each with the age of its detection, since things are detected only when the robot looks.
fn with_detections(mut picture: Picture, mut labeller: Labeller, model: &Model) -> Picture {
    let scene = &model.files.scene.value;
    for node in scene
        .nodes
        .iter()
        .filter(|it| !it.missing && it.surface.is_none() && scene.holders(&it.id).is_empty())
    {
        if let Some((seen_s, frame)) = node.seen_s.zip(labeller.frame_of(node)) {
            let is_doubtful = node.stale || node.hidden.is_some() || node.looks_like.is_some();
            picture.boxes.push((frame, if is_doubtful { DOUBTFUL } else { FRESH }));
            labeller.name_frame(&format!("{} {}", node.id, age(model.link.seconds - seen_s)), frame);
        }
    }
    Picture { labels: labeller.labels, ..picture }
}

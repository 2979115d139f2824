//! Pictures of the world, drawn on the CPU.

mod raster;

use phy_watchdog::Picture;
use phy_workspaces::geometry::Point;
use rapier3d::prelude::Vector;
use sha2::{Digest, Sha256};

use self::raster::Canvas;
use crate::world::{Part, Shape, vector};

const WIDTH: usize = 320;
const HEIGHT: usize = 240;

#[derive(Clone, Copy)]
pub(crate) struct View {
    eye: Vector,
    target: Vector,
    /// The tangent of half the horizontal field.
    spread: f32,
}

impl View {
    /// A view from `eye` that is `width_m` wide at `target`.
    pub fn framing(eye: Point, target: Point, width_m: f64) -> Self {
        let spread = (0.6 * width_m / eye.distance(target).max(0.1)).min(1.2) as f32;
        Self { eye: vector(eye), target: vector(target), spread }
    }
}

pub(crate) fn picture(parts: Vec<Part>, view: View) -> Picture {
    Picture { key: key(&parts, view), png: Box::new(move || png(&parts, view)) }
}

fn key(parts: &[Part], view: View) -> u64 {
    let mut bytes = Vec::with_capacity(parts.len() * 48);
    let mut add = |numbers: &[f32]| bytes.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
    [view.eye, view.target, Vector::splat(view.spread)].iter().for_each(|vector| add(&vector.to_array()));
    for part in parts {
        add(&part.pose.translation.to_array());
        add(&part.pose.rotation.to_array());
        add(&part.color.map(f32::from));
        match part.shape {
            Shape::Cuboid { half } => add(&half.to_array()),
            Shape::Cylinder { radius, half_height } => add(&[radius, half_height]),
        }
    }
    Sha256::digest(&bytes).iter().take(8).fold(0, |key, &byte| key << 8 | u64::from(byte))
}

fn png(parts: &[Part], view: View) -> Vec<u8> {
    let mut canvas = Canvas::new(WIDTH, HEIGHT, view);
    parts.iter().for_each(|part| canvas.draw(part));
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, WIDTH as u32, HEIGHT as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    // Writing pixels of the declared size to memory cannot fail.
    let _ =
        encoder.write_header().and_then(|mut writer| writer.write_image_data(canvas.pixels().as_flattened()));
    bytes
}

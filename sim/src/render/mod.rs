//! Pictures of the world, drawn on the CPU.

mod normals;
mod raster;
mod round;
pub(crate) mod sensor;
mod viewer;

use phy_hal::Picture;
use phy_perception::Pinhole;
use phy_workspaces::chemistry::Rgb;
use phy_workspaces::figure::{Solid, View};
use sha2::{Digest, Sha256};

pub(crate) use self::raster::Canvas;
pub use self::viewer::Viewer;
use crate::part::vector;

pub(crate) const PICTURE: [usize; 2] = [320, 240];

pub fn pinhole(view: View, size: [usize; 2]) -> Pinhole {
    let spread = (view.width_m / 2.0 / view.eye.distance(view.target).max(0.1)).min(1.2) as f32;
    Pinhole::aimed(vector(view.eye), vector(view.target), size[0] as f32 / 2.0 / spread, size)
}

/// The pixels of a picture, row by row.
pub fn draw(solids: &[Solid], view: View, width: usize, height: usize) -> Vec<Rgb> {
    let mut canvas = Canvas::new(width, height, view);
    solids.iter().for_each(|solid| canvas.draw(solid));
    canvas.into_pixels()
}

pub(crate) fn picture(solids: Vec<Solid>, view: View) -> Picture {
    Picture {
        key: key(&solids, view),
        png: Box::new(move || {
            let [width, height] = PICTURE;
            Picture::encode(draw(&solids, view, width, height).as_flattened(), width, height)
        }),
    }
}

pub(crate) fn key(solids: &[Solid], view: View) -> u64 {
    let mut bytes = Vec::with_capacity(solids.len() * 48);
    let mut add = |numbers: &[f32]| bytes.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
    add(&[view.eye.x, view.eye.y, view.eye.z, view.target.x, view.target.y, view.target.z, view.width_m]
        .map(|number| number as f32));
    for solid in solids {
        [&solid.half[..], &solid.center, &solid.rotation, &solid.color.map(f32::from)]
            .into_iter()
            .for_each(&mut add);
    }
    bytes.extend(
        solids.iter().filter_map(|solid| solid.mesh.as_ref()).flat_map(|mesh| mesh.key().0.to_le_bytes()),
    );
    Sha256::digest(&bytes).iter().take(8).fold(0, |key, &byte| key << 8 | u64::from(byte))
}

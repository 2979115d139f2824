//! The robots' models at their measured joints, among the things as they are believed.

use phy_model::chemistry::Rgb;
use phy_model::figure::{Figure, Solid};
use phy_model::spatial::Geom;

use super::BodyDriver;
use crate::Platform;

const UNSEEN_COLOR: Rgb = [176, 182, 190];

impl<B: Platform> BodyDriver<B> {
    /// `None` if no arm has a shape.
    pub(super) fn draw(&self) -> Option<Figure> {
        let mut geoms = Vec::new();
        for (index, robot) in self.robots.iter().enumerate() {
            let state = self.body.read(index);
            for (model, arm) in robot.model.arms.iter().zip(&state.arms) {
                let own = model.visuals(&arm.joints, arm.gripper.width_m);
                geoms.extend(own.iter().map(|geom| geom.placed(&state.robot.pose.into())));
            }
        }
        geoms.first()?;
        for track in self.tracker.tracks().iter().filter(|it| !it.node.missing && it.posture.is_none()) {
            let color = track.node.rgb.unwrap_or(UNSEEN_COLOR);
            geoms.extend(self.tracker.geoms(track).into_iter().map(|geom| Geom { color, ..geom }));
        }
        Some(Figure { solids: geoms.iter().map(Solid::from).collect(), cameras: Vec::new(), is_belief: true })
    }
}

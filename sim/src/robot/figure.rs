//! Trunks, heads and legs as they are drawn.

use phy_workspaces::robot::Chain;
use rapier3d::prelude::Vector;

use super::model::{Build, Model};
use crate::part::Part;

const DARK: [u8; 3] = [48, 52, 58];
const VISOR: [u8; 3] = [70, 190, 230];

impl Model {
    /// What never moves of fitted arms. Two have the same root.
    pub(super) fn root(&self) -> Option<&Chain> {
        self.fitted_arms().next().map(|fitted| &fitted.model.chain)
    }

    /// In the frame of the base. `stride_m` is the distance walked, or `None` when it stands.
    pub(super) fn figure(&self, stride_m: Option<f64>) -> Vec<Part> {
        let [length, width, top] = self.trunk_m;
        let ([ahead, left], eye) = (self.camera_offset_m, self.camera.height_m);
        let mut parts = Vec::new();
        let mut leg = |x: f64, y: f64, hip: f64, phase: f64, knee: f32| {
            let swing = stride_m.map_or(0.0, |metres| (metres / (1.4 * hip) + phase) * std::f64::consts::TAU);
            let (step, lift) = if stride_m.is_some() {
                (swing.sin() * 0.25 * hip, swing.cos().max(0.0) * 0.1 * hip)
            } else {
                (0.0, 0.0)
            };
            let hip = Vector::new(x as f32, y as f32, hip as f32);
            let foot = Vector::new((x + step) as f32, y as f32, lift as f32);
            let bend = (hip + foot) / 2.0 + Vector::X * (knee + lift as f32 * knee.signum());
            let radius = 0.025 + hip.z * 0.035;
            parts.extend([
                Part::rod(hip, bend, radius, self.color),
                Part::rod(bend, foot, radius * 0.7, DARK),
            ]);
        };
        match self.build {
            Build::FourLegs => {
                for (x, y) in [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)] {
                    // Diagonal legs move together: a trot.
                    leg(x * 0.27, y * 0.15, top - 0.1, if x == y { 0.0 } else { 0.5 }, -0.1);
                }
                parts.push(Part::cuboid([length, width - 0.06, 0.17], [0.0, 0.0, top - 0.085], self.color));
                parts.push(Part::cuboid([0.03, 0.16, 0.08], [length / 2.0, 0.0, top - 0.07], DARK));
                parts.push(Part::cylinder(0.015, eye - top, [ahead, left - 0.04, (eye + top) / 2.0], DARK));
                parts.push(Part::cuboid([0.06, 0.1, 0.05], [ahead, left, eye], VISOR));
            }
            Build::TwoLegs => {
                leg(0.0, 0.1, 0.88, 0.0, 0.04);
                leg(0.0, -0.1, 0.88, 0.5, 0.04);
                parts.push(Part::cuboid([0.18, 0.3, 0.14], [0.0, 0.0, 0.92], DARK));
                parts.push(Part::cuboid(
                    [length, width + 0.04, top - 1.02],
                    [0.0, 0.0, (top + 0.98) / 2.0],
                    self.color,
                ));
                parts.push(Part::cylinder(0.095, 0.22, [0.0, 0.0, eye - 0.02], self.color));
                parts.push(Part::cuboid([0.05, 0.14, 0.06], [0.08, 0.0, eye], VISOR));
            }
            Build::Wheels => {
                for side in [-1.0, 1.0] {
                    let hub = |out: f64| Vector::new(0.0, (side * (width / 2.0 + out)) as f32, 0.1);
                    parts.push(Part::rod(hub(0.0), hub(0.04), 0.1, DARK));
                }
                parts.push(Part::cuboid([length, width, 0.25], [0.0, 0.0, 0.175], self.color));
                // A fitted arm has a base of its own on the column.
                let column = top + if self.root().is_some() { 0.0 } else { 0.05 };
                parts.push(Part::cylinder(0.09, column - 0.3, [0.0, 0.0, (column + 0.3) / 2.0], self.color));
                parts.push(Part::cylinder(0.015, eye - 0.3, [ahead, left, (eye + 0.3) / 2.0], DARK));
                parts.push(Part::cuboid([0.06, 0.1, 0.05], [ahead, left, eye], VISOR));
            }
            Build::Stand { foot_m } => {
                if top > 0.0 {
                    parts.push(Part::cuboid([length, width, top], [0.0, 0.0, top / 2.0], self.color));
                }
                let scale = (eye - foot_m).min(1.0);
                let foot = Vector::new(ahead as f32, left as f32, foot_m as f32);
                parts.push(Part::rod(foot, foot.with_z(eye as f32), 0.012 * scale as f32, DARK));
                parts.push(Part::rod(Vector::Z * foot.z, foot, 0.012 * scale as f32, DARK));
                parts.push(Part::cuboid(
                    [0.07, 0.14, 0.06].map(|side| side * scale),
                    [ahead, left, eye],
                    VISOR,
                ));
            }
            Build::Pedestal => {
                let span = self.arms.iter().map(|arm| arm.shoulder.y.abs()).fold(width / 2.0, f64::max);
                let shoulder = self.arms.first().map_or(top, |arm| arm.shoulder.z);
                parts.push(Part::cylinder(length * 1.2, 0.05, [0.0, 0.0, 0.025], DARK));
                parts.push(Part::cuboid([length, width, top], [0.0, 0.0, top / 2.0], self.color));
                parts.push(Part::cuboid([0.1, 2.0 * span, 0.08], [0.0, 0.0, shoulder - 0.06], DARK));
                let camera = Vector::new(ahead as f32, left as f32, eye as f32);
                parts.push(Part::rod(Vector::Z * top as f32, camera, 0.015, DARK));
                parts.push(Part::cuboid([0.07, 0.14, 0.06], [ahead, left, eye], VISOR));
            }
        }
        parts.extend(self.root().iter().flat_map(|chain| &chain.root_visuals).cloned().map(Part::from));
        parts
    }
}

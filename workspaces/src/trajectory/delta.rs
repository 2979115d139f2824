//! What changed from one frame to the next. This is the stored format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Frame, RobotFrame};
use crate::figure::{Figure, Form, Meshes, Solid, View};
use crate::geometry::round;
use crate::scene::{Edge, Node, RobotView, Scene};

/// Lengths are kept to a tenth of a millimetre, and angles and quaternions to as many decimals.
const DECIMALS: i32 = 4;
const SCALE: f32 = 1e4;

/// A solid's centre, rotation, half extents and colour. What changes most often comes first.
type Numbers = [i32; 13];

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Delta {
    pub tick: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    forms: Option<ListDelta<Form>>,
    /// For each solid that changed: its index, and then what to add to its numbers, without the zeros at the end.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    solids: Vec<Vec<i32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cameras: Option<ListDelta<(String, View)>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    is_belief: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    robots: Option<ListDelta<RobotFrame>>,
    /// The believed scene without the three lists below.
    #[serde(skip_serializing_if = "Option::is_none")]
    scene: Option<Scene>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes: Option<ListDelta<Node>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    edges: Option<ListDelta<Edge>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    views: Option<ListDelta<(String, RobotView)>>,
}

impl Delta {
    pub fn is_empty(&self) -> bool {
        *self == Self { tick: self.tick, ..Self::default() }
    }
}

/// A list's new length, and the items that differ, by their index.
#[derive(PartialEq, Serialize, Deserialize)]
struct ListDelta<T>(usize, Vec<(usize, T)>);

impl<T: Clone + PartialEq> ListDelta<T> {
    /// Leaves `new` in the place of `old`.
    fn take(old: &mut Vec<T>, new: Vec<T>) -> Option<Self> {
        let differing = new.iter().enumerate().filter(|(index, item)| old.get(*index) != Some(item));
        let delta = Self(new.len(), differing.map(|(index, item)| (index, item.clone())).collect());
        (std::mem::replace(old, new).len() != delta.0 || !delta.1.is_empty()).then_some(delta)
    }

    /// `None` if it is not of this list.
    fn apply(delta: Option<Self>, list: &mut Vec<T>) -> Option<()> {
        let Some(Self(length, items)) = delta else { return Some(()) };
        list.truncate(length);
        for (index, item) in items {
            if index == list.len() { list.push(item) } else { *list.get_mut(index)? = item }
        }
        (list.len() == length).then_some(())
    }
}

/// The last frame, as it is stored. The writer and the reader each keep one.
#[derive(Default)]
pub(super) struct State {
    forms: Vec<Form>,
    solids: Vec<Numbers>,
    cameras: Vec<(String, View)>,
    is_belief: bool,
    robots: Vec<RobotFrame>,
    scene: Scene,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    views: Vec<(String, RobotView)>,
    /// The reader's last frame, whose unchanged parts the next one shares.
    last: Frame,
}

impl State {
    /// Moves on to `frame`, and says what that changed.
    pub fn advance(&mut self, frame: Frame) -> Delta {
        let (figure, mut scene) = (Arc::unwrap_or_clone(frame.figure), Arc::unwrap_or_clone(frame.scene));
        self.solids.resize(figure.solids.len(), Numbers::default());
        let solids =
            self.solids.iter_mut().zip(&figure.solids).zip(0..).filter_map(|((old, solid), index)| {
                let new = numbers(solid);
                let old = std::mem::replace(old, new);
                let last = (0..new.len()).rfind(|&place| old[place] != new[place])?;
                Some(
                    [index]
                        .into_iter()
                        .chain((0..=last).map(|place| new[place].wrapping_sub(old[place])))
                        .collect(),
                )
            });
        let cameras = figure.cameras.into_iter().map(|(robot, view)| {
            let (eye, target) = (view.eye.rounded(DECIMALS), view.target.rounded(DECIMALS));
            (robot, View { eye, target, width_m: round(view.width_m, DECIMALS) })
        });
        scene.seconds = 0.0;
        Delta {
            tick: frame.tick,
            solids: solids.collect(),
            forms: ListDelta::take(&mut self.forms, figure.solids.iter().map(|solid| solid.form).collect()),
            cameras: ListDelta::take(&mut self.cameras, cameras.collect()),
            is_belief: (std::mem::replace(&mut self.is_belief, figure.is_belief) != self.is_belief)
                .then_some(self.is_belief),
            robots: ListDelta::take(&mut self.robots, frame.robots.into_iter().map(rounded).collect()),
            nodes: ListDelta::take(&mut self.nodes, std::mem::take(&mut scene.nodes)),
            edges: ListDelta::take(&mut self.edges, std::mem::take(&mut scene.edges)),
            views: ListDelta::take(&mut self.views, std::mem::take(&mut scene.robots).into_iter().collect()),
            scene: (std::mem::replace(&mut self.scene, scene) != self.scene).then(|| self.scene.clone()),
        }
    }

    /// `None` if the delta does not follow this state.
    pub fn apply(&mut self, delta: Delta, meshes: &Meshes) -> Option<Frame> {
        let Delta { tick, forms, solids, cameras, is_belief, robots, scene, nodes, edges, views } = delta;
        self.is_belief = is_belief.unwrap_or(self.is_belief);
        if forms.is_some() || !solids.is_empty() || cameras.is_some() {
            ListDelta::apply(forms, &mut self.forms)?;
            ListDelta::apply(cameras, &mut self.cameras)?;
            self.solids.resize(self.forms.len(), Numbers::default());
            for change in solids {
                let (index, steps) = change.split_first()?;
                let numbers = self.solids.get_mut(usize::try_from(*index).ok()?)?;
                numbers.iter_mut().zip(steps).for_each(|(number, step)| *number = number.wrapping_add(*step));
            }
            let solids = self.forms.iter().zip(&self.solids).map(|(form, numbers)| solid(*form, numbers));
            let figure =
                Figure { solids: solids.collect(), cameras: self.cameras.clone(), is_belief: self.is_belief };
            self.last.figure = Arc::new(meshes.fill(figure));
        }
        if scene.is_some() || nodes.is_some() || edges.is_some() || views.is_some() {
            scene.into_iter().for_each(|scene| self.scene = scene);
            ListDelta::apply(nodes, &mut self.nodes)?;
            ListDelta::apply(edges, &mut self.edges)?;
            ListDelta::apply(views, &mut self.views)?;
            let mut scene = self.scene.clone();
            (scene.nodes, scene.edges) = (self.nodes.clone(), self.edges.clone());
            scene.robots = self.views.iter().cloned().collect();
            self.last.scene = Arc::new(scene);
        }
        ListDelta::apply(robots, &mut self.robots)?;
        (self.last.tick, self.last.robots) = (tick, self.robots.clone());
        Some(self.last.clone())
    }
}

fn numbers(solid: &Solid) -> Numbers {
    let ([x, y, z], [i, j, k, w], [a, b, c]) = (solid.center, solid.rotation, solid.half);
    // Half a unit away from zero and then cut off, since `round` is a call into libm on x86-64.
    let [x, y, z, i, j, k, w, a, b, c] =
        [x, y, z, i, j, k, w, a, b, c].map(|value| (value * SCALE + 0.5_f32.copysign(value)) as i32);
    let [red, green, blue] = solid.color.map(i32::from);
    [x, y, z, i, j, k, w, a, b, c, red, green, blue]
}

fn solid(form: Form, numbers: &Numbers) -> Solid {
    let [x, y, z, i, j, k, w, a, b, c, ..] = numbers.map(|number| number as f32 / SCALE);
    let [.., red, green, blue] = numbers.map(|number| number as u8);
    let length = (i * i + j * j + k * k + w * w).sqrt();
    let rotation = if length > 0.0 { [i, j, k, w].map(|part| part / length) } else { [0.0, 0.0, 0.0, 1.0] };
    Solid { form, half: [a, b, c], center: [x, y, z], rotation, color: [red, green, blue], mesh: None }
}

fn rounded(mut robot: RobotFrame) -> RobotFrame {
    robot.pose = robot.pose.rounded(DECIMALS);
    robot.progress = robot.progress.map(|share| round(share, 2));
    robot.joints.iter_mut().for_each(|joint| *joint = round(*joint, DECIMALS));
    robot.route.iter_mut().chain(&mut robot.tools).for_each(|point| *point = point.rounded(DECIMALS));
    robot
}

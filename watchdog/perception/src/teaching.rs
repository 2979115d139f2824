//! Things that a robot file declares, and that an operator teaches with the fingertip.

use phy_model::geometry::{Point, round};
use phy_model::robot::Joints;
use phy_model::scene::{Node, Surface};
use phy_model::spatial::{Pose3, Vec3, heading};
use phy_model::tending::{Taught, Teaching};
use phy_model::text::{excerpt, is_plain_id, suggestion};

use crate::track::{Showing, Track};
use crate::tracker::Tracker;

const MAX_REFS: usize = 1000;
/// What is wider than this is furniture, which no camera looks for.
const LEARNED_M: f64 = 0.4;
const CONTAINER_FLOOR_M: f64 = 0.004;

/// An arm that touches the middle of an object's top, of a surface, or of a container's floor.
pub struct Touch<'a> {
    pub robot: &'a str,
    pub tool: Pose3,
    pub joints: &'a [f64],
    pub ground_z: f64,
    /// A camera will learn the thing's looks.
    pub is_watched: bool,
}

impl Track {
    /// A box, the middle of whose underside is at `foot`.
    pub fn taught(id: &str, kind: Taught, foot: Point, size: Point) -> Self {
        let surface = match kind {
            Taught::Container => Some((CONTAINER_FLOOR_M.min(size.z), true)),
            Taught::Surface => Some((size.z, false)),
            _ => None,
        };
        let node = Node {
            id: id.to_owned(),
            class: kind.as_str().to_owned(),
            center: foot.with_z(foot.z + size.z / 2.0).rounded(4),
            size: size.rounded(4),
            confidence: 1.0,
            fixed: kind != Taught::Object,
            surface: surface.map(|(up, contains)| Surface { contains, ..Surface::at(foot.z + up) }),
            ..Node::default()
        };
        Self::new(0, node)
    }

    pub fn named_pose(id: &str, joints: Joints, tool: Point) -> Self {
        Self { posture: Some(joints), ..Self::taught(id, Taught::Pose, tool, Point::default()) }
    }
}

impl Tracker {
    /// The track, or advice on what may have been meant.
    pub fn require(&self, id: &str) -> Result<&Track, String> {
        self.get(id).ok_or_else(|| {
            format!(
                "there is no `{}`; {}",
                excerpt(id),
                suggestion(id, self.nodes().map(|node| node.id.as_str()))
            )
        })
    }

    pub fn teach(&mut self, teaching: &Teaching, touch: &Touch<'_>) -> Result<(), String> {
        let (id, tip) = (teaching.name.as_str(), Point::from(touch.tool.translation));
        if !is_plain_id(id) || id == touch.robot || self.holders(id).next().is_some() {
            return Err(format!(
                "`{}` cannot be taught: it is no plain name, or is the arm or in its hand",
                excerpt(id)
            ));
        }
        if self.tracks().len() >= MAX_REFS
            || teaching.width_m.is_some_and(|width| !(0.004..=2.0).contains(&width))
        {
            return Err(format!("the arm keeps {MAX_REFS} refs, each 0.004 to 2 m wide"));
        }
        let known = self.get(id).map(|track| track.node.clone());
        let kind = teaching.kind.or_else(|| Taught::from_word(&known.as_ref()?.class)).unwrap_or_default();
        let known = known.filter(|node| node.class == kind.as_str());
        let below = self.surface_at(tip, tip.z).filter(|_| kind == Taught::Object);
        let (ground_z, support) =
            below.map_or((touch.ground_z, None), |(on, surface)| (surface.z, Some(on.id.clone())));
        let height = tip.z - ground_z;
        if kind == Taught::Object
            && known
                .as_ref()
                .map_or(!(0.008..=0.15).contains(&height), |node| (height - node.size.z).abs() > 0.03)
        {
            return Err(format!(
                "the fingertip is {:.0} mm up, so not on the top of {id}; jog it there",
                height * 1000.0
            ));
        }
        let default_size = match kind {
            Taught::Container => Point::new(0.1, 0.1, 0.05),
            Taught::Surface => Point::new(0.1, 0.1, height.max(0.001)),
            _ => Point::new(height.min(0.05), height.min(0.05), height),
        };
        let size = known.as_ref().map_or(default_size, |node| node.size);
        let size = teaching.width_m.map_or(size, |width| Point::new(width, width, size.z));
        let foot_z = if kind == Taught::Surface { tip.z - size.z } else { ground_z };
        let mut taught = match kind {
            Taught::Pose => Track::named_pose(id, touch.joints.to_vec(), tip),
            _ => {
                let showing =
                    (touch.is_watched && size.x.max(size.y) < LEARNED_M).then_some(Showing::Awaited);
                Track { support, showing, ..Track::taught(id, kind, tip.with_z(foot_z), size) }
            }
        };
        // It is taken to lie square to the jaws, as the operator has set them.
        taught.node.yaw = round(heading(touch.tool.rotation * Vec3::Y), 3);
        if let Some(known) = known {
            (taught.node.mass_kg, taught.node.rgb) = (known.mass_kg, known.rgb);
            taught.node.yaw = if known.fixed { known.yaw } else { taught.node.yaw };
        }
        self.replace(id, Some(taught));
        Ok(())
    }

    /// Goes back to what is declared of a ref, if anything is.
    pub fn forget(&mut self, id: &str, declared: &[Track]) -> Result<(), String> {
        self.require(id)?;
        if self.holders(id).next().is_some() {
            return Err(format!("the arm holds {id}"));
        }
        self.replace(id, declared.iter().find(|track| track.node.id == id).cloned());
        Ok(())
    }

    /// Takes up an earlier run's beliefs, except about what has been declared otherwise since.
    pub fn resumed(earlier: &Self, declared_then: &[Track], declared: &[Track]) -> Self {
        let declaration = |tracks: &[Track], id: &str| {
            tracks
                .iter()
                .find(|track| track.node.id == id)
                .map(|track| (track.node.clone(), track.posture.clone()))
        };
        let is_unchanged = |track: &&Track| {
            declaration(declared_then, &track.node.id) == declaration(declared, &track.node.id)
        };
        let mut tracker = Self::new(earlier.floor, declared.to_vec());
        earlier.tracks().iter().filter(is_unchanged).for_each(|track| tracker.insert(track.clone()));
        earlier.holds.iter().for_each(|hold| tracker.add_hold(hold.clone()));
        tracker
    }

    /// What was on or in a thing that has moved may not have moved with it.
    fn replace(&mut self, id: &str, track: Option<Track>) {
        for rider in self.tracks_mut() {
            rider.support.take_if(|support| support == id);
        }
        self.remove(id);
        track.into_iter().for_each(|track| self.insert(track));
    }
}

//! What the world pane shows, and from where.

use phy_workspaces::control::RobotStatus;
use phy_workspaces::figure::View;
use phy_workspaces::geometry::{Point, Pose};
use phy_workspaces::scene::Scene;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::dashboard) enum Mode {
    Map,
    Orbit,
    /// Through the camera of the robot with this index.
    Camera(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::dashboard) enum Follow {
    /// Whichever robot is at work.
    Action,
    Robot(usize),
    /// What a search has found, by its ref.
    Object(String),
    Room,
}

pub(in crate::dashboard) struct Viewpoint {
    pub mode: Mode,
    pub follow: Follow,
    /// Draws what the robots believe, not what is true.
    pub shows_belief: bool,
    /// The heading from the target to the eye, and the eye's angle above the floor.
    heading: f64,
    elevation: f64,
    magnification: f64,
    /// The robot at work, or the one that is jogged.
    pub active: usize,
}

impl Default for Viewpoint {
    fn default() -> Self {
        Self {
            mode: Mode::Map,
            follow: Follow::Action,
            shows_belief: false,
            heading: -2.0,
            elevation: 0.65,
            magnification: 1.0,
            active: 0,
        }
    }
}

impl Viewpoint {
    pub fn next_mode(&mut self, cameras: usize) {
        self.mode = match self.mode {
            Mode::Map => Mode::Orbit,
            Mode::Orbit if cameras > 0 => Mode::Camera(0),
            Mode::Camera(robot) if robot + 1 < cameras => Mode::Camera(robot + 1),
            Mode::Orbit | Mode::Camera(_) => Mode::Map,
        };
    }

    pub fn next_follow(&mut self, robots: usize) {
        self.mode = Mode::Orbit;
        self.follow = match self.follow {
            Follow::Action => Follow::Room,
            Follow::Room if robots > 0 => Follow::Robot(0),
            Follow::Robot(robot) if robot + 1 < robots => Follow::Robot(robot + 1),
            Follow::Room | Follow::Robot(_) | Follow::Object(_) => Follow::Action,
        };
    }

    pub fn orbit(&mut self, around: isize, up: isize) {
        self.heading += 0.26 * around as f64;
        self.elevation = (self.elevation + 0.13 * up as f64).clamp(0.1, 1.5);
    }

    pub fn magnify(&mut self, steps: isize) {
        self.magnification = (self.magnification * 1.25f64.powi(steps as i32)).clamp(0.3, 10.0);
    }

    /// Stays with a robot for as long as it works, so that the picture does not jump about.
    pub fn note_activity(&mut self, robots: &[RobotStatus]) {
        if robots.get(self.active).is_none_or(|robot| robot.running.is_none() && robot.pending == 0) {
            self.active = robots.iter().position(|robot| robot.moving).unwrap_or(self.active);
        }
    }

    pub fn followed<'a>(&self, robots: &'a [RobotStatus]) -> Option<&'a RobotStatus> {
        match self.follow {
            Follow::Action => robots.get(self.active),
            Follow::Robot(robot) => robots.get(robot),
            Follow::Object(ref id) => robots.iter().find(|robot| robot.id == *id),
            Follow::Room => None,
        }
    }

    /// `aspect` is the picture's width over its height.
    pub fn view(&self, scene: &Scene, robots: &[RobotStatus], aspect: f64) -> View {
        let (target, width_m) = match self.followed(robots) {
            Some(RobotStatus { id, pose: [x, y, yaw], .. })
                if scene.floor.is_none()
                    && scene.robots.get(id).is_some_and(|robot| robot.radius_m == 0.0) =>
            {
                (Pose::new(*x, *y, *yaw).to_map(Point::new(0.18, 0.0, 0.05)), 0.55 * aspect.max(1.0))
            }
            Some(RobotStatus { pose: [x, y, yaw], .. }) => {
                (Pose::new(*x, *y, *yaw).to_map(Point::new(0.4, 0.0, 0.8)), 2.0 * aspect.max(1.0))
            }
            None if let Follow::Object(id) = &self.follow
                && let Some(node) = scene.node(id) =>
            {
                (node.center, (1.5 * node.size.distance(Point::default())).max(0.6) * aspect.max(1.0))
            }
            None => {
                let across = scene.floor.map_or(6.0, |floor| floor.min.ground_distance(floor.max));
                (Point::default(), across * (0.65 * aspect).max(1.0))
            }
        };
        let distance = 1.3 * width_m / aspect.max(1.0) + 1.5;
        let eye = target
            .along(self.heading, distance * self.elevation.cos())
            .with_z(target.z + distance * self.elevation.sin());
        View { eye, target, width_m: width_m / self.magnification }
    }
}

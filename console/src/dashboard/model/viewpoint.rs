//! What the world pane shows, and from where.

use phy_workspaces::control::RobotStatus;
use phy_workspaces::figure::View;

use super::framing::{Director, Framing, distance_m};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::dashboard) enum Mode {
    Map,
    Orbit,
    /// Through the camera with this index.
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
    /// How far the operator has orbited, and the eye's angle above the floor.
    turn: f64,
    elevation: f64,
    magnification: f64,
    /// The robot at work, or the one that is jogged.
    pub active: usize,
    pub director: Director,
}

impl Default for Viewpoint {
    fn default() -> Self {
        Self {
            mode: Mode::Map,
            follow: Follow::Action,
            shows_belief: false,
            turn: 0.0,
            elevation: 0.55,
            magnification: 1.0,
            active: 0,
            director: Director::default(),
        }
    }
}

impl Viewpoint {
    pub fn next_mode(&mut self, cameras: usize) {
        self.mode = match self.mode {
            Mode::Map => Mode::Orbit,
            Mode::Orbit if cameras > 0 => Mode::Camera(0),
            Mode::Camera(place) if place + 1 < cameras => Mode::Camera(place + 1),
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
        self.turn += 0.26 * around as f64;
        self.elevation = (self.elevation + 0.13 * up as f64).clamp(0.1, 1.5);
    }

    pub fn magnify(&mut self, steps: isize) {
        self.magnification = (self.magnification * 1.25f64.powi(steps as i32)).clamp(0.3, 10.0);
    }

    /// Stays with a robot for as long as it works, so that the picture does not jump about.
    pub fn note_activity(&mut self, robots: &[RobotStatus]) {
        if robots.get(self.active).is_none_or(|robot| robot.running.is_none() && robot.pending == 0) {
            let waiting = || robots.iter().position(|robot| robot.progress.is_some());
            self.active =
                robots.iter().position(|robot| robot.moving).or_else(waiting).unwrap_or(self.active);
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
    pub fn view(&self, Framing { target, across_m, heading }: Framing, aspect: f64) -> View {
        let distance = distance_m(across_m);
        let eye = target.along(heading + self.turn, distance * self.elevation.cos());
        let width_m = across_m * aspect.max(1.0) / self.magnification;
        View { eye: eye.with_z(target.z + distance * self.elevation.sin()), target, width_m }
    }
}

//! What the 3D view frames: the thing that is worked on, or else the robot, the room or what was searched for.

use std::time::{Duration, Instant};

use phy_workspaces::action::{Action, Status};
use phy_workspaces::control::RobotStatus;
use phy_workspaces::figure::{Figure, Solid, View};
use phy_workspaces::geometry::{Point, Pose, wrap_angle};
use phy_workspaces::profile::Moves;
use phy_workspaces::scene::Node;
use phy_workspaces::spatial::{Quat, Vec3};

use super::{Follow, Model};

const GLIDE: Duration = Duration::from_millis(600);
/// However fast the robots work, close-ups begin no more often than this.
const CUT_PERIOD: Duration = Duration::from_millis(1500);
/// A close-up outlasts its work by this on the robots' clock, and by `LEAST_LINGER` on the wall's.
const LINGER_S: f64 = 3.0;
const LEAST_LINGER: Duration = Duration::from_millis(300);
const USUAL_HEADING: f64 = -2.0;
const WALKING_M: f64 = 2.8;
/// From the side on which the robot stands, the best first: nearly face to face with it, and over its shoulders.
const SIDES: [f64; 8] = [2.9, -2.9, 0.9, -0.9, 2.2, -2.2, 1.5, -1.5];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::dashboard) struct Framing {
    pub target: Point,
    /// Along the picture's shorter side.
    pub across_m: f64,
    /// From the target to the eye.
    pub heading: f64,
}

pub(super) fn distance_m(across_m: f64) -> f64 {
    1.7 * across_m + 0.3
}

/// A view moves to another subject smoothly.
#[derive(Default)]
pub(in crate::dashboard) struct Director {
    /// With the robot whose work it shows.
    close_up: Option<(usize, Framing)>,
    /// When the last close-up began.
    began: Option<Instant>,
    /// Since when its work has been over, on the wall's clock and on the robots'.
    over: Option<(Instant, f64)>,
    /// What was drawn last, and of what.
    last: Option<(Framing, Subject)>,
    glide: Option<(Framing, Instant)>,
}

type Subject = (Follow, usize, Option<Framing>);

/// What the active robot's work calls for.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Shot {
    Same,
    CloseUp(usize, Framing),
    Wide,
    /// The robot is still at the close-up, with nothing to do.
    Idle,
}

impl Director {
    fn may_cut(&self, now: Instant) -> bool {
        self.began.is_none_or(|began| now >= began + CUT_PERIOD)
    }

    /// `seconds` is the robots' clock.
    fn take(&mut self, shot: Shot, now: Instant, seconds: f64) {
        match shot {
            Shot::CloseUp(robot, framing) if self.may_cut(now) => {
                (self.close_up, self.began, self.over) = (Some((robot, framing)), Some(now), None);
            }
            Shot::CloseUp(robot, _) if self.close_up.is_some_and(|(shown, _)| shown == robot) => {
                self.over = None
            }
            Shot::Same => self.over = None,
            Shot::Wide if self.may_cut(now) => self.close_up = None,
            Shot::CloseUp(..) | Shot::Wide | Shot::Idle => {
                let (since, since_s) = *self.over.get_or_insert((now, seconds));
                // A replay may have gone back.
                if now >= since + LEAST_LINGER && (seconds - since_s).abs() >= LINGER_S {
                    self.close_up = None;
                }
            }
        }
    }

    pub(super) fn is_gliding(&self) -> bool {
        self.glide.is_some()
    }

    fn approach(&mut self, goal: Framing, subject: Subject) -> Framing {
        if let Some((from, _)) = self.last.take().filter(|(_, last)| *last != subject) {
            self.glide = Some((from, Instant::now()));
        }
        self.glide.take_if(|(_, since)| since.elapsed() >= GLIDE);
        let now = self.glide.map_or(goal, |(from, since)| {
            let time = since.elapsed().div_duration_f64(GLIDE).min(1.0);
            let share = time * time * (3.0 - 2.0 * time);
            Framing {
                target: from.target.toward(goal.target, share),
                across_m: from.across_m + (goal.across_m - from.across_m) * share,
                heading: from.heading + wrap_angle(goal.heading - from.heading) * share,
            }
        });
        self.last = Some((now, subject));
        now
    }
}

impl Model {
    /// Called for each picture. `aspect` is its width over its height.
    pub fn aim(&mut self, aspect: f64) -> View {
        let now = Instant::now();
        let shot = match self.shot() {
            Shot::CloseUp(robot, framing) if self.layout.viewpoint.director.may_cut(now) => {
                Shot::CloseUp(robot, self.with_clear_sight(framing))
            }
            shot => shot,
        };
        self.layout.viewpoint.director.take(shot, now, self.link.seconds);
        let viewpoint = &self.layout.viewpoint;
        let close_up =
            viewpoint.director.close_up.filter(|_| viewpoint.follow == Follow::Action).map(|it| it.1);
        let subject = (viewpoint.follow.clone(), viewpoint.active, close_up);
        let goal = close_up.unwrap_or_else(|| self.overview());
        let framing = self.layout.viewpoint.director.approach(goal, subject);
        self.layout.viewpoint.view(framing, aspect)
    }

    /// The active robot, and its action.
    fn running(&self) -> Option<(&String, &Action)> {
        let robot = &self.link.robots().get(self.layout.viewpoint.active)?.id;
        let (_, queue) = self.files.queues.iter().find(|(id, _)| id == robot)?;
        Some((robot, &queue.value.iter().find(|entry| entry.status == Some(Status::Running))?.action))
    }

    /// Where the running action takes a thing.
    fn destination(&self) -> Option<Point> {
        let (robot, action) = self.running()?;
        self.files.profiles.get(robot)?.destination(&action.parameters)
    }

    /// What the active robot's running action is about, and whether that moves its base.
    pub fn work(&self) -> Option<(Option<&Node>, bool)> {
        let (robot, action) = self.running()?;
        let spec = self.files.profiles.get(robot).and_then(|profile| profile.action(&action.action_type));
        let mut words = action.parameters.get("target").into_iter().chain(action.parameters.values());
        let node = words.find_map(|word| self.files.scene.value.node(word.as_str()?));
        Some((node, spec.is_some_and(|spec| spec.moves == Some(Moves::Base))))
    }

    /// A close-up stays between actions, and while the next thing is well within it.
    fn shot(&self) -> Shot {
        let active = self.layout.viewpoint.active;
        let Some(robot) = self.link.robots().get(active) else { return Shot::Wide };
        let place = Point::new(robot.pose[0], robot.pose[1], 0.0);
        let shown = self.layout.viewpoint.director.close_up.filter(|(own, it)| {
            *own == active && place.ground_distance(it.target) < WALKING_M / 2.0 && !self.input.is_jogging()
        });
        let will_do = |next: Framing| {
            shown.is_some_and(|(_, now)| {
                now.target.distance(next.target) < 0.4 * now.across_m
                    && (0.6..1.6).contains(&(now.across_m / next.across_m))
            })
        };
        match self.work() {
            Some((Some(node), false)) => match self.close_up_of(node, robot) {
                Some(next) if will_do(next) => Shot::Same,
                Some(next) => Shot::CloseUp(active, next),
                None => Shot::Wide,
            },
            Some((_, true)) => Shot::Wide,
            _ if shown.is_none() => Shot::Wide,
            None if robot.running.is_none() && robot.pending == 0 => Shot::Idle,
            _ => Shot::Same,
        }
    }

    /// From the robot's own side. `None` if the view of the whole robot is as close.
    fn close_up_of(&self, node: &Node, robot: &RobotStatus) -> Option<Framing> {
        let is_walker =
            self.files.profiles.get(&robot.id).is_some_and(|profile| profile.cruise_m_s.is_some());
        let side_m = node.size.x.max(node.size.y).max(node.size.z);
        let across_m = (0.25 + 1.5 * side_m).max(if is_walker { 1.2 } else { 0.0 });
        let top = node.center.with_z(node.center.z.max(node.surface.map_or(0.0, |surface| surface.z)));
        let target = self.destination().unwrap_or(top);
        let heading = target.bearing_to(Point::new(robot.pose[0], robot.pose[1], 0.0));
        (across_m < 0.7 * self.framing_of(robot).across_m).then_some(Framing { target, across_m, heading })
    }

    fn with_clear_sight(&self, framing: Framing) -> Framing {
        let sides = SIDES.map(|side| Framing { heading: framing.heading + side, ..framing });
        let obstacles = |side: &Framing| {
            let eye = self.layout.viewpoint.view(*side, 1.0).eye;
            self.link.figure.as_ref().map_or(0, |figure| obstacles(figure, side, eye))
        };
        sides.into_iter().min_by_key(obstacles).unwrap_or(framing)
    }

    fn framing_of(&self, RobotStatus { id, pose: [x, y, yaw], .. }: &RobotStatus) -> Framing {
        let (base, bolted) =
            (Pose::new(*x, *y, *yaw), self.files.profiles.get(id).filter(|it| it.cruise_m_s.is_none()));
        match bolted.and_then(|profile| profile.arms.first()) {
            Some(arm) => {
                let reach_m = arm.reach_m[1] + arm.hand_m;
                let target = base.to_map(Point::new(0.45 * reach_m, 0.0, arm.shoulder.z - 0.15 * reach_m));
                Framing { target, across_m: 1.4 * reach_m, heading: yaw - 0.9 }
            }
            None => Framing {
                target: base.to_map(Point::new(0.3, 0.0, 0.7)),
                across_m: WALKING_M,
                heading: USUAL_HEADING,
            },
        }
    }

    fn overview(&self) -> Framing {
        let (viewpoint, scene) = (&self.layout.viewpoint, &self.files.scene.value);
        let (target, across_m) = match (viewpoint.followed(self.link.robots()), &viewpoint.follow) {
            (Some(robot), _) => return self.framing_of(robot),
            (None, Follow::Object(id)) if let Some(node) = scene.node(id) => {
                (node.center, (1.5 * node.size.distance(Point::default())).max(0.6))
            }
            (None, _) => (
                Point::default(),
                0.75 * scene.floor.map_or(6.0, |floor| floor.min.ground_distance(floor.max)),
            ),
        };
        Framing { target, across_m, heading: USUAL_HEADING }
    }
}

/// How many of a few lines of sight round the target are blocked.
fn obstacles(figure: &Figure, framing: &Framing, eye: Point) -> usize {
    let is_blocked = |aside: &f64| {
        let target =
            framing.target.along(framing.heading + std::f64::consts::FRAC_PI_2, aside * framing.across_m);
        // What is close by is the thing itself, and the hand at work on it.
        let near = target.toward(eye, 0.25 * framing.across_m / target.distance(eye));
        figure.solids.iter().any(|solid| crosses(solid, near.into(), eye.into()))
    };
    [-0.3, 0.0, 0.0, 0.3].into_iter().filter(is_blocked).count()
}

/// Whether a line passes through the box round a solid.
fn crosses(solid: &Solid, from: Vec3, to: Vec3) -> bool {
    let [center, half] = [solid.center, solid.half].map(|single| Vec3::from(single.map(f64::from)));
    let back = Quat::from_array(solid.rotation.map(f64::from)).conjugate();
    let (start, way) = (back * (from - center), back * (to - from));
    let (one, other) = ((half - start) / way, (-half - start) / way);
    one.min(other).max_element().max(0.0) < one.max(other).min_element().min(1.0)
}

#[cfg(test)]
mod tests {
    use phy_workspaces::profile::LengthUnit;
    use serde_json::json;

    use super::*;
    use crate::dashboard::{Role, fixture};

    fn close_up_at(target: Point) -> Framing {
        Framing { target, across_m: 0.4, heading: 0.0 }
    }

    /// Whether a close-up shows after each shot, which comes at so many milliseconds and simulated seconds.
    fn shows<const N: usize>(shots: [(Shot, u64, f64); N]) -> [bool; N] {
        let (mut director, began) = (Director::default(), Instant::now());
        director.take(Shot::CloseUp(0, close_up_at(Point::default())), began, 0.0);
        shots.map(|(shot, ms, seconds)| {
            director.take(shot, began + Duration::from_millis(ms), seconds);
            director.close_up.is_some()
        })
    }

    #[test]
    fn a_close_up_ends_soon_after_its_work_at_any_speed_and_the_next_does_not_hurry() {
        let other = Shot::CloseUp(1, close_up_at(Point::default()));
        for over in [Shot::Idle, Shot::Wide, other] {
            let fast = [
                (over, 100, 2.0),
                (over, 300, 6.0),
                (over, 400, 8.0),
                (other, 1400, 28.0),
                (other, 1500, 30.0),
            ];
            assert_eq!(shows(fast), [true, true, false, false, true], "{over:?}");
        }
        let slow = [(Shot::Idle, 2000, 2.0), (Shot::Idle, 4000, 4.0), (Shot::Idle, 5000, 5.0)];
        assert_eq!(shows(slow), [true, true, false]);
    }

    #[test]
    fn a_close_up_outlasts_a_pause_and_the_gaps_between_actions() {
        assert_eq!(shows([(Shot::Idle, 100, 2.0), (Shot::Idle, 60_000, 2.0)]), [true; 2]);
        assert_eq!(
            shows([(Shot::Idle, 100, 2.0), (Shot::Same, 500, 10.0), (Shot::Idle, 900, 18.0)]),
            [true; 3]
        );
    }

    #[test]
    fn a_robot_at_its_close_up_is_idle_only_with_nothing_running_or_queued() {
        let mut model = fixture::model(Role::Supervisor);
        model.layout.viewpoint.director.close_up = Some((0, close_up_at(Point::new(0.5, -1.0, 0.9))));
        assert_eq!(model.shot(), Shot::Same);
        model.files.queues[0].1.value.clear();
        for (pending, shot) in [(1, Shot::Same), (0, Shot::Idle)] {
            let dog = &mut model.link.status.as_mut().unwrap().robots[0];
            (dog.running, dog.pending) = (None, pending);
            assert_eq!(model.shot(), shot);
        }
    }

    #[test]
    fn a_destination_is_read_in_the_unit_that_the_profile_declares() {
        let mut model = fixture::model(Role::Supervisor);
        model.files.queues[0].1.value[2].action =
            fixture::action("a2", "place", json!({"x": 50, "y": -100, "z": 25}));
        model.files.profiles.get_mut("dog").unwrap().length_unit = LengthUnit::Centimetres;
        assert_eq!(model.destination(), Some(Point::new(0.5, -1.0, 0.25)));
        model.files.profiles.clear();
        assert_eq!(model.destination(), None);
    }
}

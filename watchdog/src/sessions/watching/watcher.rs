//! Follows an episode by its observations, and says when the verifier should look and why an attempt has failed.
//! It does no input or output, knows nothing of who moves the arm, and never decides that a goal is met.

use phy_workspaces::geometry::Point;

use super::grasp::{Event, Grasp};
use super::report::Failure;
use super::senses::Sample;

/// The least that counts as getting nearer: for the hand, and for a goal in its tolerances.
const NEARER_M: f64 = 0.005;
const NEARER_GAP: f64 = 0.1;
/// A hand or an object that has gone this far has moved.
const MOVED_M: f64 = 0.03;
/// A hand that stays within this for this long stands still.
const STILL_M: f64 = 0.005;
const STILL_S: f64 = 1.0;
const STILL_FINGERS: f64 = 0.03;
/// After the object has left the hand: until the fingers show whether they meant it, and until the hand is clear.
const PARTING_S: f64 = 0.3;
const CLEARING_S: f64 = 1.0;
/// A grip has lasted, and the object may have been lifted.
const HOLDING_S: f64 = 1.5;
/// Each grasp is progress, so a policy that keeps dropping a thing and picking it up would never stall.
const MAX_RETAKES: u32 = 2;
/// After a look that found the goals unmet though they seemed met. It doubles each time.
const FIRST_PAUSE_S: f64 = 0.1;

#[derive(Clone, Copy, Debug)]
pub(super) struct Rules {
    pub patience_s: f64,
    pub reach_m: f64,
    /// There are goals that only a look can judge.
    pub needs_looks: bool,
    /// One of them is that something be held.
    pub is_holding_a_goal: bool,
    /// The hand itself has somewhere to go.
    pub is_hand_a_goal: bool,
}

/// A reason for the verifier to look.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::sessions) enum Cue {
    SeemsMet,
    Holding,
    Release,
    Standstill,
    Slip,
    Fumbling,
    Stall,
}

/// What has happened since the attempt began, or since a goal was last met.
#[derive(Debug, Default)]
struct Course {
    progress_s: f64,
    nearest_m: Option<f64>,
    least_gap: Option<f64>,
    /// Where the hand was at the last progress, for when no distance is known.
    landmark: Option<Point>,
    has_reached: bool,
    /// Where the object was as the fingers closed beside it, until they hold it.
    grasped_at: Option<Point>,
    is_dropped: bool,
    /// Where the hand last parted from its load, and how often it has picked that up again.
    parted_at: Option<Point>,
    retakes: u32,
    has_slipped: bool,
    is_stall_told: bool,
}

#[derive(Debug)]
pub(super) struct Watcher {
    rules: Rules,
    now_s: f64,
    pub grasp: Grasp,
    pub last: Sample,
    course: Course,
    /// Since when hand and fingers have been as they are.
    rest: Option<(Point, f64, f64)>,
    /// Where the hand was at the last look, unless it has been away since.
    looked_from: Option<Point>,
    /// A look that is to come, and when.
    due: Option<(Cue, f64)>,
    /// Until when it is no news that the goals seem met, and for how long next time.
    pause: (f64, f64),
}

impl Watcher {
    pub fn new(rules: Rules) -> Self {
        Self {
            rules,
            now_s: 0.0,
            grasp: Grasp::default(),
            last: Sample::default(),
            course: Course::default(),
            rest: None,
            looked_from: None,
            due: None,
            pause: (0.0, FIRST_PAUSE_S),
        }
    }

    /// What has gone before is not held against what comes next.
    pub fn begin_afresh(&mut self) {
        self.course = Course { progress_s: self.now_s, ..Course::default() };
        (self.rest, self.due, self.pause) = (None, None, (0.0, FIRST_PAUSE_S));
        self.take_in(self.last.clone());
    }

    /// After `seconds` more of the episode.
    pub fn note(&mut self, sample: Sample, seconds: f64) -> Option<Cue> {
        self.now_s += seconds;
        self.take_in(sample);
        self.cue()
    }

    /// The verifier has looked, and found some goal unmet.
    pub fn note_look(&mut self) {
        self.looked_from = self.hand();
        if self.last.is_as_expected {
            self.pause = (self.now_s + self.pause.1, 2.0 * self.pause.1);
        }
    }

    /// For a sample from outside the attempt's own time, as while the arm is held still.
    pub fn take_in(&mut self, sample: Sample) {
        let (event, now_s) = (self.grasp.note(&sample, self.rules.reach_m), self.now_s);
        self.last = sample;
        let (hand, apart, course) = (self.hand(), self.apart_m(), &mut self.course);
        match event {
            Some(Event::Closed) if apart.is_some_and(|apart| apart <= 2.0 * self.rules.reach_m) => {
                course.grasped_at = self.last.object;
            }
            Some(Event::Took) => {
                let is_again = course
                    .parted_at
                    .zip(hand)
                    .is_some_and(|(then, now)| then.ground_distance(now) <= self.rules.reach_m);
                let retakes = if is_again { course.retakes + 1 } else { 0 };
                *course = Course {
                    progress_s: now_s,
                    has_reached: course.has_reached,
                    retakes,
                    ..Course::default()
                };
                course.is_dropped = retakes >= MAX_RETAKES;
                self.due = match course.is_dropped {
                    true => Some((Cue::Fumbling, now_s)),
                    false => self.rules.is_holding_a_goal.then_some((Cue::Holding, now_s + HOLDING_S)),
                };
            }
            Some(Event::Parted) => {
                (course.is_dropped, course.nearest_m, course.progress_s) = (true, None, now_s);
                (course.parted_at, self.due) = (hand, Some((Cue::Slip, now_s + PARTING_S)));
            }
            _ => {}
        }
        if matches!(self.due, Some((Cue::Slip, _))) && self.grasp.has_let_go(&self.last) {
            self.due = self.rules.needs_looks.then_some((Cue::Release, now_s + CLEARING_S));
        }
        course.has_reached |= apart.is_some_and(|apart| apart <= self.rules.reach_m);
        let is_aimless = self.last.gap.is_none() && (apart.is_none() || self.grasp.is_held);
        let has_moved = hand.is_some_and(|hand| course.landmark.get_or_insert(hand).distance(hand) > MOVED_M);
        let is_nearer = improves(&mut course.nearest_m, apart, NEARER_M)
            | improves(&mut course.least_gap, self.last.gap, NEARER_GAP);
        if is_nearer || (is_aimless && has_moved) {
            (course.progress_s, course.landmark, course.is_stall_told) = (now_s, hand, false);
        }
        let (opening, widest) = (self.last.opening.unwrap_or(0.0), self.grasp.widest);
        let is_as_it_was = |(at, width, _): &(Point, f64, f64)| {
            hand.is_some_and(|it| it.distance(*at) <= STILL_M)
                && (opening - width).abs() <= STILL_FINGERS * widest
        };
        self.rest = self.rest.filter(is_as_it_was).or(hand.map(|hand| (hand, opening, now_s)));
        self.looked_from
            .take_if(|from| event.is_some() || hand.is_some_and(|it| it.distance(*from) > MOVED_M));
    }

    fn cue(&mut self) -> Option<Cue> {
        if self.last.is_as_expected && self.now_s >= self.pause.0 {
            return Some(Cue::SeemsMet);
        }
        if let Some((cue, _)) = self.due.take_if(|(_, due_s)| self.now_s >= *due_s) {
            self.course.has_slipped |= matches!(cue, Cue::Slip | Cue::Fumbling);
            return Some(cue);
        }
        if self.is_stalled() && !std::mem::replace(&mut self.course.is_stall_told, true) {
            return Some(Cue::Stall);
        }
        let is_still = self.rest.is_some_and(|(.., since_s)| self.now_s - since_s >= STILL_S);
        let may_be_done = self.course.has_reached || self.last.object.is_none();
        (self.rules.needs_looks && is_still && may_be_done && self.looked_from.is_none())
            .then_some(Cue::Standstill)
    }

    fn hand(&self) -> Option<Point> {
        self.last.posture.as_ref().map(|posture| posture.hand)
    }

    fn apart_m(&self) -> Option<f64> {
        Some(self.hand()?.distance(self.last.object?))
    }

    /// With nothing to go by, no policy is said to be stuck.
    fn is_stalled(&self) -> bool {
        let can_tell = self.last.gap.is_some() || self.last.posture.is_some();
        can_tell && self.now_s - self.course.progress_s >= self.rules.patience_s
    }

    /// More of the same is unlikely to help.
    pub fn has_failed(&self) -> bool {
        self.course.has_slipped || self.is_stalled()
    }

    /// Why the goals are not met, if the attempt ends now.
    pub fn diagnose(&self, is_out_of_steps: bool) -> Failure {
        let Course { has_reached, grasped_at, is_dropped, .. } = self.course;
        let is_with_hand = self.apart_m().is_some_and(|apart| apart <= self.rules.reach_m);
        // Where no finger feels a grip, an object that slides along with the hand may well be in it.
        let came_along = |from: Point| {
            let has_moved = self.last.object.is_some_and(|object| object.distance(from) > MOVED_M);
            self.last.is_gripping.is_none() && is_with_hand && has_moved
        };
        let has_target = self.last.object.is_some() || self.rules.is_hand_a_goal;
        match () {
            () if is_dropped && (has_reached || self.last.object.is_none()) => Failure::Dropped,
            () if is_out_of_steps && !self.is_stalled() => Failure::OutOfSteps,
            () if !has_reached && has_target && self.last.posture.is_some() => Failure::NeverReached,
            () if grasped_at.is_some_and(|from| !came_along(from)) => Failure::MissedGrasp,
            () => Failure::NoProgress,
        }
    }
}

/// Keeps the least so far. The first is no improvement.
fn improves(least: &mut Option<f64>, now: Option<f64>, by: f64) -> bool {
    let is_less = now.is_some_and(|now| now < *least.get_or_insert(now) - by);
    *least = if is_less { now } else { *least };
    is_less
}

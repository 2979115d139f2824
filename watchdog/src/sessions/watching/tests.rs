use phy_hal::target::{ActionSpace, Chunk};
use phy_workspaces::geometry::Point;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::grasp::Load;
use super::pilot::Pilot;
use super::report::{Actor, Failure, Report};
use super::senses::{Posture, Sample};
use super::watcher::{Cue, Rules, Watcher};
use super::way_back::{Leg, Trail};
use crate::gate::chunks::admit;

const TICK_S: f64 = 0.1;
const START: Point = Point::new(0.0, 0.0, 0.2);
const THING: Point = Point::new(0.2, 0.0, 0.02);
const GOAL: Point = Point::new(0.2, 0.3, 0.02);
const RULES: Rules = Rules {
    patience_s: 3.0,
    reach_m: 0.08,
    needs_looks: false,
    is_holding_a_goal: false,
    is_hand_a_goal: false,
};

fn at(hand: Point) -> Posture {
    Posture { hand, joints: vec![hand.x, hand.y, hand.z, 1.0] }
}

/// A hand and a thing, as a test moves them.
struct Stage {
    watcher: Watcher,
    hand: Point,
    thing: Point,
    opening: f64,
    is_carried: bool,
    /// As on our own bodies, whose goals need looks. Otherwise as in a served environment.
    feels: bool,
    cues: Vec<Cue>,
}

impl Stage {
    fn new(feels: bool) -> Self {
        let watcher = Watcher::new(Rules { needs_looks: feels, ..RULES });
        Self { watcher, hand: START, thing: THING, opening: 1.0, is_carried: false, feels, cues: Vec::new() }
    }

    fn tick(&mut self) {
        let gap = self.thing.distance(GOAL) / 0.05;
        let sample = Sample {
            posture: Some(at(self.hand)),
            opening: Some(self.opening),
            is_gripping: self.feels.then_some(self.is_carried),
            object: Some(self.thing),
            gap: Some(gap),
            is_as_expected: !self.feels && gap <= 1.0,
        };
        if let Some(cue) = self.watcher.note(sample, TICK_S) {
            self.cues.push(cue);
            self.watcher.note_look();
        }
    }

    fn wait(&mut self, seconds: f64) -> &mut Self {
        (0..(seconds / TICK_S).round() as usize).for_each(|_| self.tick());
        self
    }

    fn go(&mut self, to: Point) -> &mut Self {
        while self.hand.distance(to) > 1e-9 {
            self.hand = self.hand.toward(to, (0.015 / self.hand.distance(to)).min(1.0));
            self.thing = if self.is_carried { self.hand } else { self.thing };
            self.tick();
        }
        self
    }

    fn fingers(&mut self, opening: f64, is_carried: bool) -> &mut Self {
        (self.opening, self.is_carried) = (opening, is_carried);
        self.thing = if is_carried { self.thing } else { self.thing.with_z(THING.z) };
        self.wait(TICK_S)
    }

    fn pick(&mut self) -> &mut Self {
        self.go(THING).fingers(0.4, true).go(THING.with_z(0.15))
    }

    fn failure(&self) -> Option<Failure> {
        self.watcher.has_failed().then(|| self.watcher.diagnose(false))
    }
}

#[test]
fn each_failure_gets_its_own_reason_whether_the_grip_is_felt_or_not() {
    for feels in [true, false] {
        let stage = || Stage::new(feels);
        assert_eq!(stage().go(Point::new(-0.2, 0.0, 0.2)).wait(2.0).failure(), Some(Failure::NeverReached));
        let beside = THING.with_z(0.07);
        assert_eq!(
            stage().go(beside).fingers(0.0, false).go(START).wait(2.0).failure(),
            Some(Failure::MissedGrasp)
        );
        assert_eq!(stage().go(beside).wait(3.1).failure(), Some(Failure::NoProgress));
        assert_eq!(stage().pick().wait(3.1).failure(), Some(Failure::NoProgress));
        assert_eq!(stage().pick().fingers(0.0, false).wait(0.4).failure(), Some(Failure::Dropped), "at once");
        assert_eq!(stage().pick().fingers(1.0, false).wait(0.4).failure(), None, "it may have meant to");
        assert_eq!(stage().pick().fingers(1.0, false).wait(3.1).failure(), Some(Failure::Dropped));
        assert_eq!(stage().pick().watcher.diagnose(true), Failure::OutOfSteps);
    }
}

#[test]
fn a_push_with_closed_fingers_is_no_missed_grasp() {
    let mut stage = Stage::new(false);
    stage.go(THING).fingers(0.3, true).go(THING.toward(GOAL, 0.5)).wait(3.1);
    assert_eq!((stage.failure(), stage.watcher.grasp.load()), (Some(Failure::NoProgress), Load::Nothing));
}

#[test]
fn a_second_grasp_makes_up_for_a_drop() {
    let mut stage = Stage::new(true);
    stage.pick().fingers(0.0, false).wait(0.4).fingers(1.0, false).pick();
    assert_eq!((stage.failure(), &stage.cues[..]), (None, &[Cue::Slip][..]));
}

#[test]
fn a_thing_that_is_picked_up_for_the_third_time_has_been_dropped_too_often() {
    for feels in [true, false] {
        let mut stage = Stage::new(feels);
        assert_eq!(stage.pick().fingers(1.0, false).pick().fingers(1.0, false).failure(), None);
        assert_eq!(stage.pick().failure(), Some(Failure::Dropped));
    }
}

#[test]
fn the_verifier_looks_after_a_release_and_once_at_each_standstill() {
    let mut stage = Stage::new(true);
    stage.wait(1.5).pick().go(GOAL);
    assert_eq!(stage.cues, [], "nothing can be done before the object is reached");
    stage.fingers(1.0, false).go(GOAL.with_z(0.25)).wait(1.2);
    assert_eq!(stage.cues, [Cue::Release, Cue::Standstill]);
    assert_eq!(stage.wait(20.0).cues, [Cue::Release, Cue::Standstill, Cue::Stall]);
}

#[test]
fn looks_at_what_only_seems_met_grow_rare() {
    let mut stage = Stage::new(false);
    let looks = stage.pick().go(GOAL).wait(60.0).cues.iter().filter(|cue| **cue == Cue::SeemsMet).count();
    assert!((5..=12).contains(&looks), "{looks}");
}

#[test]
fn a_load_is_set_down_where_it_was_taken_before_the_fingers_open() {
    for feels in [true, false] {
        let (mut stage, mut trail) = (Stage::new(feels), Trail::default());
        trail.note(&at(START));
        stage.pick().go(GOAL.with_z(0.15));
        let legs = trail.way_back(&at(stage.hand), &stage.watcher.grasp.load(), Some(stage.thing), 0);
        let [Leg::Travel(over), Leg::SetDown(down), Leg::Open, Leg::Travel(up), Leg::Return(_)] = &legs[..]
        else {
            panic!("{legs:?}")
        };
        assert!(
            over.hand.distance(THING.with_z(0.15)) < 1e-6 && down.hand.distance(THING) < 1e-6,
            "{legs:?}"
        );
        assert!(up.hand.z > THING.z + 0.05);
    }
}

#[test]
fn fingers_that_may_hold_something_from_nobody_knows_where_stay_closed() {
    let held = Sample { posture: Some(at(START)), is_gripping: Some(true), ..Sample::default() };
    for sample in [held.clone(), Sample { is_gripping: None, ..held }] {
        let (mut watcher, mut trail) = (Watcher::new(RULES), Trail::default());
        trail.note(&at(START));
        watcher.note(sample, TICK_S);
        assert!(!trail.way_back(&at(THING), &watcher.grasp.load(), None, 0).contains(&Leg::Open));
    }
}

#[test]
fn a_success_after_a_takeover_is_not_the_policys_own() {
    let cases = [
        (Some(Actor::Policy), 0, Some(Actor::Policy)),
        (Some(Actor::Policy), 1, Some(Actor::Operator)),
        (Some(Actor::BackOff), 0, Some(Actor::BackOff)),
        (Some(Actor::BackOff), 2, Some(Actor::Operator)),
        (Some(Actor::Planner), 1, Some(Actor::Planner)),
        (None, 1, None),
    ];
    for (last, takeovers, credited) in cases {
        let report = Report::default().finished(last, takeovers);
        assert_eq!((report.finished_by, report.takeovers), (credited, takeovers));
        assert_eq!(report.credit().is_some(), credited.is_some_and(|by| by != Actor::Policy));
    }
}

fn shifts(most: f64, control_hz: f64) -> ActionSpace {
    let names = ActionSpace::TRANSLATION.into_iter().chain(ActionSpace::ROTATION);
    names
        .fold(ActionSpace::new("delta", control_hz), |space, name| space.with(name, -most, most))
        .with("gripper", -1.0, 1.0)
}

#[test]
fn no_rows_are_made_up_for_a_space_that_cannot_be_read() {
    let mut in_tool = shifts(0.01, 20.0);
    in_tool.frame = "tool".to_owned();
    for space in [in_tool, ActionSpace::new("velocity", 20.0).with("vx", -1.0, 1.0)] {
        assert!(Pilot::new(space, false, true).is_none());
    }
    let real = Pilot::new(shifts(1.0, 20.0), false, false).unwrap();
    assert!(real.toward(&at(START), &at(GOAL), false).unwrap()[0].iter().all(|it| it.abs() < 0.01), "metres");
}

#[test]
fn a_target_that_takes_no_rows_is_offered_one_for_the_gate_to_refuse() {
    let mut space = shifts(0.01, 20.0);
    space.max_rows = 0;
    assert_eq!(Pilot::new(space, false, true).unwrap().rows_in(0.2), 1);
}

fn points() -> impl Strategy<Value = Point> {
    prop::array::uniform3(-0.3..0.3).prop_map(|[x, y, z]| Point::new(x, y, z))
}

fn samples() -> impl Strategy<Value = Sample> {
    use prop::option::of;
    (of(points()), of(-1.0..2.0), of(any::<bool>()), of(points()), of(0.0..20.0)).prop_map(
        |(hand, opening, is_gripping, object, gap)| Sample {
            posture: hand.map(at),
            opening,
            is_gripping,
            object,
            gap,
            is_as_expected: gap.is_some_and(|gap| gap <= 1.0),
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_went_before_a_standstill_ends_as_a_failure(past in prop::collection::vec(samples(), 0..40), last in samples()) {
        let mut watcher = Watcher::new(Rules { needs_looks: true, ..RULES });
        past.into_iter().for_each(|sample| { watcher.note(sample, TICK_S); });
        let last = Sample { posture: Some(at(START)), is_as_expected: false, ..last };
        let cues = Vec::from_iter((0..200).filter_map(|_| watcher.note(last.clone(), TICK_S).inspect(|_| watcher.note_look())));
        prop_assert!(watcher.has_failed() && cues.len() <= 3, "{cues:?}");
    }

    #[test]
    fn a_job_well_done_is_never_given_up(detour in points(), pauses in prop::array::uniform3(0.0..0.6), feels: bool) {
        let mut stage = Stage::new(feels);
        stage.wait(pauses[0]).go(START.toward(detour, 0.2)).pick().wait(pauses[1]).go(GOAL.with_z(0.15)).wait(pauses[2]).go(GOAL);
        stage.fingers(1.0, false).wait(1.2);
        prop_assert!(!stage.cues.contains(&Cue::Slip) && !stage.cues.contains(&Cue::Stall), "{:?}", stage.cues);
        prop_assert!(stage.cues.contains(if feels { &Cue::Release } else { &Cue::SeemsMet }), "{:?}", stage.cues);
    }

    #[test]
    fn the_pilots_rows_pass_the_gate_and_bring_a_lagging_hand_back(
        [from, to] in prop::array::uniform2(points()),
        turn in -1.0..1.0f64,
        (most, metres_each) in prop_oneof![(0.002..0.05f64, Just(1.0f64)), (Just(1.0f64), 0.005..0.03f64)],
        control_hz in 20.0..80.0,
    ) {
        let mut space = shifts(most, control_hz);
        space.max_translation_m = (most < 1.0).then_some(most);
        let mut pilot = Pilot::new(space.clone(), false, true).unwrap();
        pilot.note(&vec![vec![0.0, 0.0, 0.0, 0.0, 0.0, turn * most, 1.0]; 5]);
        let (mut hand, mut told, mut yaw, mut chunks) = (from, from, 5.0 * turn * most, 0);
        while !pilot.has_arrived(&at(hand), &at(to), true, 0.004) {
            let rows = pilot.toward(&at(hand), &at(to), true).unwrap();
            prop_assert!(admit(&space, &Chunk::try_from(rows.clone()).unwrap()).is_ok(), "{rows:?}");
            for row in &rows {
                told = Point::new(told.x + row[0] * metres_each, told.y + row[1] * metres_each, told.z + row[2] * metres_each);
                (hand, yaw) = (hand.toward(told, 0.5), yaw + row[5]);
                prop_assert_eq!(row[6], 1.0, "the fingers stay as they were told");
            }
            pilot.note(&rows);
            chunks += 1;
            prop_assert!(chunks < 500);
        }
        prop_assert!(yaw.abs() < if most < 1.0 { 0.02 } else { 1.1 }, "{yaw}");
    }

    #[test]
    fn joints_return_in_small_steps_within_their_ranges([from, to] in prop::array::uniform2(points())) {
        let space = ["a", "b", "c"].iter().fold(ActionSpace::new(ActionSpace::JOINT_POSITION, 30.0), |it, name| it.with(name, -0.25, 0.25));
        let space = space.with("gripper", 0.0, 1.0);
        let mut pilot = Pilot::new(space.clone(), false, false).unwrap();
        pilot.note(&[vec![0.0, 0.0, 0.0, 0.125]]);
        pilot.start_from(&at(from));
        let mut last = pilot.still().unwrap();
        while !pilot.has_arrived(&at(from), &at(to), true, 0.0) {
            let rows = pilot.toward(&at(from), &at(to), true).unwrap();
            prop_assert!(admit(&space, &Chunk::try_from(rows.clone()).unwrap()).is_ok());
            pilot.note(&rows);
            for row in rows {
                prop_assert!(row[3] == 0.125 && row.iter().zip(&last).all(|(now, then)| (now - then).abs() < 0.021));
                last = row;
            }
        }
        prop_assert!(last.iter().zip([to.x, to.y, to.z]).all(|(at, wanted)| (at - wanted.clamp(-0.25, 0.25)).abs() < 1e-5));
    }
}

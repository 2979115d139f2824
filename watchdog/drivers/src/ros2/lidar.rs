//! What a lidar's beams mean. REP 117 has plus infinity for no return, but many lidars give zero or NaN, which is
//! also what they give when they are blind. Such a blank is open space only while the lidar shows that it sees.

use std::f64::consts::TAU;

use phy_workspaces::geometry::{Point, Pose, wrap_angle};
use phy_workspaces::profile::Clearance;
use serde::Deserialize;

use super::messages::LaserScan;
use super::scan::{BLIND_RAD, clearance};

/// With echoes on less than this share of its beams, it may be covered.
const SIGHTED_SHARE: f64 = 0.1;
/// A blank beside an echo this near may be the same thing, too close to measure.
const TOO_CLOSE_M: f64 = 0.2;
/// Farther echoes come and go by themselves.
const REMEMBERED_M: f64 = 2.0;
const MOST_REMEMBERED: usize = 4096;
/// How far somebody walks from one scan to the next.
const STRIDE_M: f64 = 0.35;
/// After so much motion, no echo is as it was.
const MOVED_M: f64 = 0.02;
const MOVED_RAD: f64 = 0.05;

/// A range that is no distance.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Blank {
    #[serde(rename = "inf")]
    Infinite,
    Zero,
    #[serde(rename = "nan")]
    NotANumber,
    BeyondRange,
}

impl Blank {
    fn of(range: f32, range_max: f32) -> Option<Self> {
        match range {
            f32::INFINITY => Some(Self::Infinite),
            0.0 => Some(Self::Zero),
            _ if range.is_nan() => Some(Self::NotANumber),
            _ => (range > range_max).then_some(Self::BeyondRange),
        }
    }
}

fn echo(scan: &LaserScan, range: f32) -> Option<f64> {
    (range > 0.0 && range.is_finite() && (scan.range_min..=scan.range_max).contains(&range))
        .then_some(range.into())
}

#[derive(Default)]
pub(super) struct Lidar {
    mount: Pose,
    radius_m: f64,
    no_return: Option<Blank>,
    is_told: bool,
    /// A blank vouches for no more than the lidar has ever measured.
    farthest_m: f64,
    /// The last ranges, and where the base stood when they first came.
    last: (Vec<u32>, Pose),
    /// In the odometry's frame: the echoes of the last scan that saw, and its heading.
    echoes: (Vec<Option<Point>>, f64),
    /// Echoes that turned blank and were not seen to leave. They stay obstacles until a beam shows their place.
    vanished: Vec<Point>,
}

impl Lidar {
    /// `no_return` is learnt, unless the robot file tells it.
    pub fn new(mount: Pose, radius_m: f64, no_return: Option<Blank>) -> Self {
        Self { mount, radius_m, no_return, is_told: no_return.is_some(), ..Self::default() }
    }

    /// `None` for an old measurement under a new stamp.
    pub fn read(&mut self, scan: &LaserScan, base: Pose) -> Option<Clearance> {
        let echoes: Vec<Option<f64>> = scan.ranges.iter().map(|range| echo(scan, *range)).collect();
        if self.is_repeated(scan, base) && echoes.iter().any(Option::is_some) {
            return None;
        }
        let too_close_m = TOO_CLOSE_M.max(1.5 * f64::from(scan.range_min));
        let clear_echoes = echoes.iter().flatten().filter(|metres| **metres > too_close_m).count();
        let is_sighted = clear_echoes as f64 >= SIGHTED_SHARE * echoes.len() as f64;
        self.farthest_m = echoes.iter().flatten().copied().fold(self.farthest_m, f64::max);
        self.learn(scan, is_sighted);
        let open_m = match self.no_return {
            Some(Blank::Infinite) => Some(f64::from(scan.range_max)).filter(|most| most.is_finite()),
            Some(_) if is_sighted => Some(self.farthest_m),
            _ => None,
        };
        let mut beams: Vec<Option<f64>> = (scan.ranges.iter().zip(&echoes))
            .map(|(&range, &echo)| match Blank::of(range, scan.range_max) {
                Some(blank) => open_m.filter(|_| Some(blank) == self.no_return),
                // By REP 117, too close to measure.
                None if range == f32::NEG_INFINITY => Some(0.0),
                None => echo,
            })
            .collect();
        if self.no_return == Some(Blank::Infinite) {
            self.vanished.clear();
        } else if is_sighted {
            doubt_blanks_beside(too_close_m, &echoes, &mut beams);
            self.remember(scan, &echoes, base);
        }
        let vanished: Vec<Point> = self.vanished.iter().map(|point| base.to_local(*point)).collect();
        Some(clearance(scan, &beams, &vanished, self.mount, self.radius_m))
    }

    fn is_repeated(&mut self, scan: &LaserScan, base: Pose) -> bool {
        let ranges: Vec<u32> = scan.ranges.iter().map(|range| range.to_bits()).collect();
        if ranges != self.last.0 {
            self.last = (ranges, base);
        }
        let then = self.last.1;
        then.point().ground_distance(base.point()) > MOVED_M
            || wrap_angle(then.yaw - base.yaw).abs() > MOVED_RAD
    }

    /// One infinite range shows a lidar that keeps to REP 117. Otherwise its first common blank is its word.
    fn learn(&mut self, scan: &LaserScan, is_sighted: bool) {
        let count = |blank: &Blank| {
            scan.ranges.iter().filter(|range| Blank::of(**range, scan.range_max) == Some(*blank)).count()
        };
        if !self.is_told && count(&Blank::Infinite) > 0 {
            self.no_return = Some(Blank::Infinite);
        } else if self.no_return.is_none() && is_sighted {
            let commonest =
                [Blank::Zero, Blank::NotANumber, Blank::BeyondRange].into_iter().max_by_key(count);
            self.no_return = commonest.filter(|blank| is_wide(scan, count(blank)));
        }
    }

    fn remember(&mut self, scan: &LaserScan, echoes: &[Option<f64>], base: Pose) {
        let place = base.to_map(self.mount.point());
        let lidar = Pose::new(place.x, place.y, base.yaw + self.mount.yaw);
        let points: Vec<Option<Point>> = (echoes.iter().enumerate())
            .map(|(beam, echo)| echo.map(|metres| place.along(lidar.yaw + scan.angle(beam), metres)))
            .collect();
        let step = f64::from(scan.angle_increment);
        // Also where it is out of view, or behind something nearer.
        let is_unseen = |point: &Point| {
            let angle = (place.bearing_to(*point) - lidar.yaw - scan.angle(0)) * step.signum();
            let beam = ((angle + step.abs() / 2.0).rem_euclid(TAU) / step.abs()) as usize;
            let (metres, echo) = (place.ground_distance(*point), echoes.get(beam).copied().flatten());
            metres < REMEMBERED_M && echo.is_none_or(|echo| echo < metres - STRIDE_M)
        };
        // A scan takes time, so a turn smears it.
        let smear = wrap_angle(lidar.yaw - self.echoes.1).abs();
        let has_vanished = |old: &Point| {
            let near_m = STRIDE_M + smear * place.ground_distance(*old);
            is_unseen(old) && !points.iter().flatten().any(|new| new.ground_distance(*old) < near_m)
        };
        let gone: Vec<Option<Point>> = self.echoes.0.iter().map(|old| old.filter(has_vanished)).collect();
        self.vanished.retain(is_unseen);
        self.vanished
            .extend(gone.split(Option::is_none).filter(|run| is_wide(scan, run.len())).flatten().flatten());
        self.vanished.drain(..self.vanished.len().saturating_sub(MOST_REMEMBERED));
        self.echoes = (points, lidar.yaw);
    }
}

fn is_wide(scan: &LaserScan, beams: usize) -> bool {
    beams as f64 * f64::from(scan.angle_increment).abs() > BLIND_RAD
}

/// Makes each run of blanks unknown that begins or ends at an echo this near. The scan's two ends are neighbours.
fn doubt_blanks_beside(too_close_m: f64, echoes: &[Option<f64>], beams: &mut [Option<f64>]) {
    let count = echoes.len();
    for near in (0..count).filter(|beam| echoes[*beam].is_some_and(|metres| metres <= too_close_m)) {
        for step in [1, count - 1] {
            let onward = (1..count).map(|steps| (near + steps * step) % count);
            onward.take_while(|beam| echoes[*beam].is_none()).for_each(|beam| beams[beam] = None);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const NAN: f32 = f32::NAN;

    fn scan(angle_min: f64, span: f64, ranges: Vec<f32>) -> LaserScan {
        let mut scan = LaserScan::default();
        (scan.angle_min, scan.angle_increment) = (angle_min as f32, (span / ranges.len() as f64) as f32);
        (scan.range_min, scan.range_max, scan.ranges) = (0.1, 8.0, ranges);
        scan
    }

    fn lidar(no_return: Option<Blank>) -> Lidar {
        Lidar::new(Pose::default(), 0.2, no_return)
    }

    fn words(free: Option<Clearance>) -> [String; 4] {
        free.unwrap().sides().map(|(_, free)| format!("{free:.2}"))
    }

    fn sides(lidar: &mut Lidar, ranges: Vec<f32>) -> [String; 4] {
        words(lidar.read(&scan(0.0, TAU, ranges), Pose::default()))
    }

    /// A round room, with this range over 80° ahead.
    fn room(ahead: f32) -> Vec<f32> {
        (0..360).map(|beam| if (40..320).contains(&beam) { 3.0 } else { ahead }).collect()
    }

    #[test]
    fn an_unknown_beam_is_not_free_space() {
        let ranges = vec![0.8, NAN, 0.0, f32::INFINITY];
        assert_eq!(sides(&mut lidar(None), ranges), ["0.60", "NaN", "NaN", "7.80"]);
    }

    #[test]
    fn a_dropped_beam_is_borne_but_a_blind_spot_is_not() {
        let mut ranges = vec![2.0; 360];
        (ranges[3], ranges[180]) = (NAN, f32::NEG_INFINITY);
        ranges[80..86].fill(NAN);
        assert_eq!(sides(&mut lidar(Some(Blank::Infinite)), ranges), ["1.80", "NaN", "0.00", "1.80"]);
    }

    #[test]
    fn a_scanner_knows_only_the_way_that_it_faces() {
        let mut backward = Lidar::new(Pose::new(-0.1, 0.0, TAU / 2.0), 0.2, None);
        let free = backward.read(&scan(-TAU / 4.0, TAU / 2.0, vec![1.0; 180]), Pose::default());
        assert_eq!(words(free), ["NaN", "NaN", "0.90", "NaN"]);
    }

    #[test]
    fn its_word_for_no_return_is_learnt_and_no_other_blank_is_free() {
        for (own, other) in [(0.0, NAN), (NAN, 0.0), (9.0, NAN)] {
            let mut lidar = lidar(None);
            assert_eq!(sides(&mut lidar, vec![own; 360]), ["NaN"; 4], "covered from the start");
            assert_eq!(sides(&mut lidar, room(own)), ["2.80"; 4]);
            assert_eq!(sides(&mut lidar, room(other))[0], "NaN");
            assert_eq!(sides(&mut lidar, vec![own; 360]), ["NaN"; 4], "covered later");
            assert_eq!(sides(&mut lidar, room(f32::INFINITY))[0], "7.80");
            assert_eq!(sides(&mut lidar, room(own))[0], "NaN", "it keeps to REP 117 after all");
        }
    }

    #[test]
    fn a_blank_beside_something_very_near_is_not_free() {
        let mut ranges = room(0.0);
        ranges[40..60].fill(0.13);
        assert_eq!(sides(&mut lidar(None), ranges)[0], "NaN");
    }

    #[test]
    fn what_turns_blank_is_still_there_until_a_beam_shows_its_place() {
        let mut lidar = lidar(None);
        let fronts = [1.0, 0.0, 0.0, 2.5, 0.0].map(|ahead| sides(&mut lidar, room(ahead))[0].clone());
        assert_eq!(fronts, ["0.80", "0.80", "0.80", "2.30", "2.80"]);
    }

    #[test]
    fn somebody_who_walks_past_leaves_nothing_behind() {
        let mut lidar = lidar(None);
        for at in (300..420).step_by(10) {
            let mut ranges = room(0.0);
            (at..at + 20).for_each(|beam| ranges[beam % 360] = 1.0);
            sides(&mut lidar, ranges);
        }
        assert_eq!(sides(&mut lidar, room(0.0))[0], "2.80");
    }

    #[test]
    fn echoes_that_stay_the_same_while_the_base_moves_are_not_new() {
        let mut lidar = lidar(None);
        let mut is_new =
            |ahead, x, yaw| lidar.read(&scan(0.0, TAU, room(ahead)), Pose::new(x, 0.0, yaw)).is_some();
        assert!(is_new(2.0, 0.0, 0.0) && is_new(2.0, 0.01, 0.0));
        assert!(!is_new(2.0, 0.05, 0.0) && !is_new(2.0, 0.0, 0.1));
        assert!(is_new(1.95, 0.05, 0.0));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn nothing_else_in_a_scan_hides_what_is_straight_ahead(
            near in 0.2f32..8.0,
            scans in prop::collection::vec(
                prop::collection::vec(prop_oneof![20 => 0.0f32..9.0, 1 => prop::num::f32::ANY], 0..400),
                1..3,
            ),
        ) {
            let mut lidar = lidar(None);
            for rest in scans {
                let front: f32 = sides(&mut lidar, [vec![near], rest].concat())[0].parse().unwrap();
                prop_assert!(front.is_nan() || front <= near - 0.19);
            }
        }
    }
}

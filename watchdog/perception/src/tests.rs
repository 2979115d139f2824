use phy_model::geometry::Point;
use phy_model::spatial::{Pose3, Quat, Vec3};
use phy_model::tending::Taught;

use super::*;

const CUP: Point = Point::new(0.04, 0.04, 0.1);

fn table() -> Tracker {
    let table = Track::taught("table", Taught::Surface, Point::default(), Point::new(1.0, 1.0, 0.5));
    Tracker::new(None, [table])
}

fn sight(tracker: &mut Tracker, center: Point, deviation_m: f64) {
    let mut seen = Track::taught("cup", Taught::Object, center.with_z(center.z - CUP.z / 2.0), CUP);
    seen.deviation_m = deviation_m;
    let detection = Detection::bare(seen, true);
    tracker.take_in(&Look { detections: vec![detection], ..Look::default() }, 1.0);
}

fn center(tracker: &Tracker) -> Point {
    tracker.get("cup").unwrap().node.center
}

fn from_above(x: f64, z: f64) -> Pose3 {
    Pose3::from_parts(Vec3::new(x, 0.0, z), Quat::from_rotation_y(std::f64::consts::FRAC_PI_2))
}

/// The cup is seen 2 mm too high and to the side, and then grasped.
fn holding() -> Tracker {
    let mut tracker = table();
    sight(&mut tracker, Point::new(0.1, 0.002, 0.552), 0.001);
    let jaws = Jaws { tool: from_above(0.1, 0.57), width_m: 0.04, center_m: 0.0 };
    assert_eq!(tracker.between(jaws).unwrap().node.id, "cup");
    assert!(tracker.between(Jaws { width_m: 0.02, ..jaws }).is_none(), "too narrow for it");
    tracker.take_hold("arm", 0, "cup", jaws, Some(0.0));
    tracker
}

#[test]
fn a_glimpse_from_afar_replaces_a_close_look_only_if_the_thing_has_clearly_moved() {
    let (mut tracker, here) = (table(), Point::new(0.1, 0.0, 0.55));
    sight(&mut tracker, here, 0.001);
    sight(&mut tracker, Point::new(0.11, 0.0, 0.55), 0.004);
    assert_eq!(center(&tracker), here);
    sight(&mut tracker, Point::new(0.2, 0.0, 0.55), 0.004);
    assert_eq!(center(&tracker).x, 0.2);
    assert_eq!(tracker.scene().support("cup").unwrap().id, "table");
}

#[test]
fn a_vacant_place_makes_a_thing_missing_until_it_is_seen_again() {
    let mut tracker = table();
    sight(&mut tracker, Point::new(0.1, 0.0, 0.55), 0.001);
    tracker.take_in(&Look { vacant: vec!["cup".to_owned()], ..Look::default() }, 2.0);
    assert!(tracker.get("cup").unwrap().node.missing && tracker.scene().support("cup").is_none());
    sight(&mut tracker, Point::new(0.3, 0.0, 0.55), 0.001);
    assert!(!tracker.get("cup").unwrap().node.missing);
}

#[test]
fn a_held_thing_goes_with_the_tool_without_the_cameras_error() {
    let mut tracker = holding();
    tracker.carry("arm", 0, from_above(0.3, 0.77), 2.0);
    assert_eq!(center(&tracker), Point::new(0.3, 0.0, 0.75));
    assert!(tracker.expected().is_empty() && tracker.scene().support("cup").is_none());
}

#[test]
fn a_thing_that_is_seen_elsewhere_is_not_what_the_hand_holds() {
    let mut tracker = holding();
    tracker.carry("arm", 0, from_above(0.3, 0.77), 2.0);
    sight(&mut tracker, Point::new(0.315, 0.0, 0.751), 0.001);
    tracker.carry("arm", 0, from_above(0.3, 0.77), 3.0);
    assert_eq!(center(&tracker), Point::new(0.315, 0.0, 0.75), "it sits further out in the hand");
    sight(&mut tracker, Point::new(0.1, 0.0, 0.55), 0.001);
    assert!(tracker.hold("arm", 0).is_none());
}

#[test]
fn what_is_let_go_in_the_air_is_lost_and_what_is_set_down_is_not() {
    for (z, release, is_missing) in [
        (0.572, Release::SetDown(Some("table".to_owned())), false),
        (0.67, Release::Dropped(Point::new(0.3, 0.0, 0.65)), true),
    ] {
        let mut tracker = holding();
        tracker.carry("arm", 0, from_above(0.3, z), 2.0);
        assert_eq!(tracker.let_go("arm", 0, 0.0), Some(("cup".to_owned(), release)));
        assert_eq!(tracker.get("cup").unwrap().node.missing, is_missing);
        assert!(tracker.scene().support("cup").is_none(), "letting go is no evidence");
    }
}

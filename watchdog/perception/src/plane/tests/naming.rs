use glamx::Vec2;
use phy_model::scene::Hidden;
use phy_model::spatial::{Geom, Pose3, Quat, Shape, Vec3};
use phy_model::tending::Taught;

use super::studio::{BLUE, Dice, Studio, YELLOW, believing, geoms, put, thing};
use crate::plane::outline::Outline;
use crate::plane::{Named, Setting, detect_with_named};
use crate::{Beliefs, Declared, Look};

const THICK_M: f64 = 0.024;
const BOWL: Vec3 = Vec3::new(0.22, 0.0, 0.0);

/// Balls along an arc of 8 cm, with the middle one's underside at `foot`.
fn banana(foot: Vec3, yaw: f64) -> Vec<Geom> {
    let ball = |step: i32| {
        let angle = f64::from(step) / 20.0;
        let own = Vec3::new(0.08 * angle.sin(), 0.08 * (1.0 - angle.cos()), THICK_M / 2.0);
        let pose = Pose3::from_translation(foot + Quat::from_rotation_z(yaw) * own);
        Geom { shape: Shape::Sphere { radius: THICK_M / 2.0 }, pose, color: YELLOW }
    };
    (-10..=10).map(ball).collect()
}

fn bowl() -> Declared {
    put(&thing("bowl", Taught::Container, [0.15, 0.15, 0.035], BLUE), BOWL, 0.0)
}

/// Each edge of the box is up to four pixels off.
fn look(seed: u64, banana: &[Geom], is_boxed: bool, things: &[&Declared], beliefs: &Beliefs) -> Look {
    let mut dice = Dice(seed);
    let image = Studio::random(&mut dice).draw(&[banana, &geoms(things)].concat());
    let bounds = banana.iter().map(|ball| Outline::of_geom(&image.camera, ball).bounds());
    let corners = bounds.reduce(|a, b| [Vec2::min(a[0], b[0]), a[1].max(b[1])]).filter(|_| is_boxed);
    let corners = corners.map(|it| it.map(|end| end.to_array().map(|at| at + dice.within(-4.0, 4.0) as f32)));
    let (catalogue, named) =
        (Vec::from_iter(things.iter().copied().cloned()), Named { id: "banana".into(), corners });
    detect_with_named(image, &catalogue, &[named], beliefs, &Setting::default())
}

#[test]
fn a_bent_thing_is_measured_where_it_can_be_gripped_and_only_its_empty_place_says_that_it_is_gone() {
    for seed in 0..10 {
        let (yaw, mut beliefs) = (seed as f64, believing(&[]));
        let lying = banana(BOWL, yaw);
        beliefs.tracker.take_in(&look(seed, &lying, true, &[], &beliefs), 0.0);
        let node = &beliefs.tracker.get("banana").unwrap().node;
        assert!(node.center.distance((BOWL + Vec3::Z * THICK_M / 2.0).into()) < 0.004, "{seed}: {node:?}");
        assert!(
            (node.yaw - yaw).sin().abs() < 0.2 && (node.size.y - THICK_M).abs() < 0.005,
            "{seed}: {node:?}"
        );

        assert_eq!(look(seed, &lying, false, &[], &beliefs).hidden, [("banana".into(), Hidden::ByThing)]);
        assert_eq!(look(seed, &[], false, &[], &beliefs).vacant, ["banana"]);
        beliefs.own = vec![Geom::cuboid([0.02; 3], [BOWL.x, BOWL.y, 0.03], [0; 3])];
        assert_eq!(look(seed, &lying, true, &[], &beliefs).hidden, [("banana".into(), Hidden::ByArm)]);
    }
}

#[test]
fn it_is_in_a_bowl_only_when_it_shows_within_the_opening() {
    let is_seen_inside = |seed, foot: Vec3, yaw| {
        let mut beliefs = believing(&[&bowl()]);
        beliefs.tracker.take_in(&look(seed, &banana(BOWL + foot, yaw), true, &[&bowl()], &beliefs), 0.0);
        beliefs.tracker.riders("bowl") == ["banana"]
    };
    let inside = (0..10).filter(|seed| is_seen_inside(*seed, Vec3::Z * 0.004, *seed as f64)).count();
    assert!(inside >= 8, "{inside} of 10");
    for seed in 0..10 {
        let across = std::f64::consts::FRAC_PI_2;
        assert!(!is_seen_inside(seed, Vec3::new(0.073, 0.0, 0.035), across), "{seed}: on the rim");
        assert!(!is_seen_inside(seed, Vec3::new(-0.09, 0.0, 0.0), across), "{seed}: beside it");
    }
}

use glamx::{Mat3, Vec2};
use phy_model::so101;
use phy_model::spatial::{Geom, Pose3, Quat, Vec3};
use phy_model::tending::Taught;

use super::studio::{Dice, RED, Studio, YELLOW, believing, geoms, put, thing};
use crate::Pinhole;
use crate::plane::solid::on_level;
use crate::plane::{Backdrop, Calibration, JAW_RAD, Jaw, Mounting, Wave, calibrate};

fn webcam(dice: &mut Dice) -> Studio {
    let (around, target) = (dice.within(-1.8, 1.8), Vec3::new(0.22, 0.0, 0.04));
    let eye = target + Vec3::new(0.35 * around.cos(), 0.35 * around.sin(), dice.within(0.3, 0.45));
    let mut camera =
        Pinhole::aimed(eye.as_vec3(), target.as_vec3(), dice.within(330.0, 520.0) as f32, [480, 360]);
    camera.axes *= Mat3::from_rotation_z(dice.within(-0.2, 0.2) as f32);
    Studio::at(camera, dice)
}

/// The real jaw is 6 mm longer than the model's.
fn wave(studio: &Studio, dice: &mut Dice, color: [u8; 3]) -> Option<Wave> {
    let arm = so101::arm(so101::DESIGN_RANGES, 1.0);
    let place = Vec3::new(dice.within(0.12, 0.32), dice.within(-0.15, 0.15), dice.within(0.04, 0.15));
    let tool =
        Pose3::from_parts(place, Quat::from_rotation_z(dice.within(-3.0, 3.0)) * Quat::from_rotation_y(1.5));
    let jaws = JAW_RAD.map(|angle| Jaw::of(&arm, &tool, angle).unwrap());
    let hand = Geom::cuboid([0.05, 0.04, 0.04], [-0.095, 0.01, 0.0], color).placed(&tool);
    let pictures = jaws.map(|Jaw { hinge, tip }| {
        let studio = Studio { seed: dice.within(0.0, 1e9) as u64, ..studio.clone() };
        studio.draw(&[hand.clone(), Geom::rod(hinge, hinge.lerp(tip, 1.075), 0.004, color)])
    });
    Wave::between(pictures.each_ref(), jaws)
}

#[test]
fn a_camera_is_found_by_a_jaw_of_any_colour() {
    for (seed, color) in (0..).zip([YELLOW, [30; 3], [235; 3], RED]) {
        let mut dice = Dice(seed);
        let studio = webcam(&mut dice);
        let mut waves = Vec::from_iter((0..20).filter_map(|_| wave(&studio, &mut dice, color)));
        // Somebody reached into two of the pictures.
        waves[3].changed = waves[9].changed.clone();
        waves[5].changed.iter_mut().for_each(|at| *at += Vec2::new(60.0, -40.0));
        let found = calibrate(&waves, 0.0).unwrap();
        let stored: Calibration = serde_json::from_str(&serde_json::to_string(&found).unwrap()).unwrap();
        for [x, y] in [[0.12, -0.15], [0.32, -0.15], [0.22, 0.0], [0.12, 0.15], [0.32, 0.15]] {
            let place = glamx::Vec3::new(x, y, 0.0);
            let miss = on_level(&stored.pinhole(), studio.camera.project(place).unwrap(), 0.0)
                .unwrap()
                .distance(place);
            assert!(miss < 0.006, "seed {seed}: {miss} by {found:?}");
        }
        assert!((0.0002..0.004).contains(&found.error_m) && found.error_px < 3.0, "{found:?}");

        assert!(calibrate(&waves[..5], 0.0).unwrap_err().contains("8 are needed"));
        let seen = Vec::from_iter(waves.iter().map(|it| it.changed.clone()));
        waves
            .iter_mut()
            .zip(seen.iter().cycle().skip(1))
            .for_each(|(wave, late)| wave.changed.clone_from(late));
        assert!(
            calibrate(&waves, 0.0).is_err(),
            "seed {seed}: pictures that come a posture late fit no camera"
        );
    }
}

#[test]
fn a_bump_is_noticed_and_moved_things_and_changed_light_are_not() {
    for seed in 0..8 {
        let mut dice = Dice(seed);
        let studio = webcam(&mut dice);
        let mut spot = |size: f64| {
            let (at, grey) =
                ([dice.within(0.0, 0.45), dice.within(-0.25, 0.25), 0.0], dice.within(20.0, 90.0));
            Geom::cuboid([size, size, 0.002], at, [grey as u8; 3])
        };
        let (mut room, cube) =
            (Vec::from_iter((0..12).map(|_| spot(0.03))), thing("cube", Taught::Object, [0.04; 3], RED));
        let [was, now] = [0.0, 0.08].map(|y| put(&cube, Vec3::new(0.2, y, 0.0), 0.0));
        let beliefs = believing(&[&was]);
        let backdrop = Backdrop::of(&studio.draw(&[room.clone(), geoms(&[&was])].concat()), &beliefs);
        let backdrop: Backdrop = serde_json::from_str(&serde_json::to_string(&backdrop).unwrap()).unwrap();

        room[0].pose.translation.x += 0.008;
        room[1] = spot(0.08);
        room.extend(geoms(&[&now]));
        let later = Studio::at(studio.camera, &mut dice);
        let check = |turn: Mat3| {
            let camera = Pinhole { axes: later.camera.axes * turn, ..later.camera };
            backdrop.check(&Studio { camera, ..later.clone() }.draw(&room), &beliefs)
        };
        assert_eq!(check(Mat3::IDENTITY), Mounting::Steady, "seed {seed}");
        for turn in [Mat3::from_rotation_x(0.008), Mat3::from_rotation_y(-0.012), Mat3::from_rotation_z(0.04)]
        {
            assert!(matches!(check(turn), Mounting::Shifted { .. }), "seed {seed}: {:?}", check(turn));
        }
        assert!(
            !matches!(check(Mat3::from_rotation_y(0.15)), Mounting::Steady | Mounting::Featureless),
            "seed {seed}"
        );
        let bare = later.draw(&[]);
        assert_eq!(Backdrop::of(&bare, &beliefs).check(&bare, &beliefs), Mounting::Featureless);
    }
}

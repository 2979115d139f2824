use phy_model::scene::{Hidden, Node};
use phy_model::shape::ShapeKind;
use phy_model::spatial::{Geom, Vec3};
use phy_model::tending::Taught;

use super::studio::{BLUE, Dice, RED, Studio, YELLOW, believing, geoms, put, thing};
use crate::plane::{Setting, TAG_SHARE, TAGS, detect, draw_tag, from_box, learn};
use crate::{Beliefs, Declared, Image, Look};

const MIDDLE: Vec3 = Vec3::new(0.22, 0.0, 0.0);

fn cube() -> Declared {
    thing("cube", Taught::Object, [0.025; 3], RED)
}

fn bowl() -> Declared {
    thing("bowl", Taught::Container, [0.11, 0.11, 0.03], BLUE)
}

fn shaped(mut thing: Declared, shape: ShapeKind) -> Declared {
    thing.track.node.shape = Some(shape);
    thing
}

fn look(image: Image, catalogue: &[&Declared], beliefs: &Beliefs) -> Look {
    detect(image, &Vec::from_iter(catalogue.iter().map(|it| (*it).clone())), beliefs, &Setting::default())
}

fn found<'a>(look: &'a Look, id: &str) -> Option<&'a Node> {
    look.detections.iter().map(|it| &it.seen.node).find(|node| node.id == id)
}

fn miss_m(look: &Look, truth: &Declared) -> Option<f64> {
    Some(found(look, truth.id())?.center.distance(truth.track.node.center))
}

fn near(dice: &mut Dice, reach_m: f64) -> Vec3 {
    MIDDLE + Vec3::new(dice.within(-reach_m, reach_m), dice.within(-reach_m, reach_m), 0.0)
}

#[test]
fn each_shape_is_found_in_any_light_as_nearly_as_is_said() {
    let kinds = [
        cube(),
        bowl(),
        thing("brick", Taught::Object, [0.06, 0.025, 0.015], [60, 160, 80]),
        thing("die", Taught::Object, [0.025; 3], [30, 30, 32]),
        shaped(thing("can", Taught::Object, [0.03, 0.03, 0.05], RED), ShapeKind::Cylinder),
        shaped(thing("ball", Taught::Object, [0.04; 3], [150, 70, 180]), ShapeKind::Sphere),
        shaped(thing("dish", Taught::Container, [0.12, 0.12, 0.04], [60, 160, 80]), ShapeKind::Bowl),
    ];
    for (seed, kind) in (0..56).zip(kinds.iter().cycle()) {
        let mut dice = Dice(seed);
        let truth = put(kind, near(&mut dice, 0.04), dice.within(-3.0, 3.0));
        let seen =
            look(Studio::random(&mut dice).draw(&geoms(&[&truth])), &kinds.each_ref(), &believing(&[]));
        let ids = Vec::from_iter(seen.detections.iter().map(|it| &it.seen.node.id));
        assert_eq!(ids, [kind.id()], "seed {seed}");
        let (track, miss) = (&seen.detections[0].seen, miss_m(&seen, &truth).unwrap());
        assert!(
            miss < 0.002 && miss < 4.0 * track.deviation_m,
            "seed {seed}: {miss} by {}",
            track.deviation_m
        );
        let turn = (2.0 * (track.node.yaw - truth.track.node.yaw)).sin().abs() / 2.0;
        assert!(track.node.is_round() || turn < 0.12, "seed {seed}: {turn}");
    }
}

#[test]
fn a_cube_is_in_the_bowl_only_if_it_is() {
    let mut told = [0, 0];
    for seed in 0..120 {
        let (mut dice, is_in) = (Dice(seed), seed % 2 == 0);
        let bowl = put(&bowl(), near(&mut dice, 0.01), dice.within(-3.0, 3.0));
        // Outside it is all but against a wall, and inside it may be.
        let own = match is_in {
            true => Vec3::new(dice.within(-0.038, 0.038), dice.within(-0.038, 0.038), -0.011),
            false => Vec3::new(dice.within(0.068, 0.08), dice.within(-0.06, 0.06), -0.015),
        };
        let cube = put(&cube(), bowl.track.node.frame() * own, bowl.track.node.yaw);
        let mut beliefs = believing(&[]);
        let seen = look(Studio::random(&mut dice).draw(&geoms(&[&bowl, &cube])), &[&cube, &bowl], &beliefs);
        assert!(miss_m(&seen, &bowl).is_some_and(|miss| miss < 0.003), "seed {seed}");
        beliefs.tracker.take_in(&seen, 1.0);
        let Some(track) = beliefs.tracker.get("cube") else { continue };
        assert_eq!(track.support.as_deref(), is_in.then_some("bowl"), "seed {seed}");
        assert!(miss_m(&seen, &cube) < Some(0.005), "seed {seed}: {:?}", miss_m(&seen, &cube));
        told[usize::from(is_in)] += 1;
    }
    assert!(told.iter().all(|count| *count >= 54), "{told:?} of 60 each");
}

#[test]
fn a_cube_in_the_fingers_over_the_bowl_is_never_found_in_it() {
    for seed in 0..60 {
        let mut dice = Dice(seed);
        let bowl = put(&bowl(), MIDDLE, dice.within(-3.0, 3.0));
        let held =
            put(&cube(), near(&mut dice, 0.03) + Vec3::Z * dice.within(0.01, 0.1), dice.within(-3.0, 3.0));
        let finger = |y: f64| {
            Geom::cuboid([0.018, 0.008, 0.07], [0.0, y, 0.03], YELLOW).placed(&held.track.node.frame())
        };
        let was = put(&cube(), MIDDLE + Vec3::Z * 0.004, 0.0);
        let beliefs = Beliefs { own: vec![finger(-0.0165), finger(0.0165)], ..believing(&[&bowl, &was]) };
        let image = Studio::random(&mut dice).draw(&[geoms(&[&bowl, &held]), beliefs.own.clone()].concat());
        let fingertips = vec![held.track.node.frame() * Vec3::new(0.0, 0.0125, -0.005)];
        let seen = detect(image, &[cube(), bowl], &beliefs, &Setting { fingertips, ..Setting::default() });
        assert_eq!(seen.detections.iter().filter(|it| !it.seen.node.fixed).count(), 0, "seed {seed}");
    }
}

#[test]
fn a_stacked_cube_is_on_the_other_or_is_not_told() {
    let (lower, mut told) = (thing("lower", Taught::Object, [0.025; 3], BLUE), 0);
    for seed in 0..40 {
        let mut dice = Dice(seed);
        let lower = put(&lower, MIDDLE, dice.within(-3.0, 3.0));
        let upper = put(&cube(), near(&mut dice, 0.004) + Vec3::Z * 0.025, dice.within(-3.0, 3.0));
        let image = Studio::random(&mut dice).draw(&geoms(&[&lower, &upper]));
        let seen = look(image, &[&upper, &lower], &believing(&[&lower]));
        for truth in [&upper, &lower] {
            assert!(
                miss_m(&seen, truth) < Some(0.005),
                "seed {seed}: {} {:?}",
                truth.id(),
                miss_m(&seen, truth)
            );
        }
        told += usize::from(found(&seen, "cube").is_some());
    }
    assert!(told >= 28, "{told}");
}

#[test]
fn a_place_is_vacant_only_when_it_is_seen_to_be() {
    for seed in 0..10 {
        let mut dice = Dice(seed);
        let (studio, was) = (Studio::random(&mut dice), put(&cube(), MIDDLE, 0.0));
        let before = MIDDLE.lerp(studio.camera.eye.as_dvec3(), 0.3);
        let cover = |color| vec![Geom::sphere(0.03, before.to_array(), color)];
        let mut beliefs = believing(&[&was]);

        assert_eq!(look(studio.draw(&[]), &[&was], &beliefs).vacant, ["cube"]);
        let moved = put(&was, MIDDLE + Vec3::X * dice.within(0.016, 0.06), 0.3);
        let seen = look(studio.draw(&geoms(&[&moved])), &[&was], &beliefs);
        assert!(
            miss_m(&seen, &moved).is_some_and(|miss| miss < 0.002) && seen.vacant.is_empty(),
            "seed {seed}"
        );
        let seen = look(studio.draw(&cover([40, 170, 170])), &[&was], &beliefs);
        assert_eq!((seen.vacant.len(), seen.hidden), (0, vec![("cube".to_owned(), Hidden::ByThing)]));
        // An arm of the cube's colour is not the cube.
        beliefs.own = cover(RED);
        let seen = look(studio.draw(&beliefs.own), &[&was], &beliefs);
        assert_eq!((seen.detections.len(), seen.hidden), (0, vec![("cube".to_owned(), Hidden::ByArm)]));
    }
}

#[test]
fn a_bowl_that_the_arm_crosses_is_found_where_it_has_been_moved_to() {
    for seed in 0..10 {
        let mut dice = Dice(seed);
        let (studio, moved) = (Studio::random(&mut dice), put(&bowl(), MIDDLE, dice.within(-3.0, 3.0)));
        let (over, reach) = (MIDDLE.lerp(studio.camera.eye.as_dvec3(), 0.3), Vec3::X * 0.1);
        let was = put(&bowl(), MIDDLE + Vec3::Y * dice.within(0.02, 0.1), 0.0);
        let mut beliefs =
            Beliefs { own: vec![Geom::rod(over - reach, over + reach, 0.008, YELLOW)], ..believing(&[&was]) };
        let seen = look(studio.draw(&[geoms(&[&moved]), beliefs.own.clone()].concat()), &[&was], &beliefs);
        beliefs.tracker.take_in(&seen, 1.0);
        let node = &beliefs.tracker.get("bowl").unwrap().node;
        assert!(node.center.distance(moved.track.node.center) < 0.003, "seed {seed}: {node:?}");
        assert!(
            (2.0 * (node.yaw - moved.track.node.yaw)).sin().abs() < 0.1 && node.surface.is_some(),
            "seed {seed}"
        );
    }
}

#[test]
fn a_look_alike_gets_no_ref_and_a_larger_cube_is_not_found() {
    let studio = Studio::random(&mut Dice(1));
    let [a, b] = [-0.04, 0.04].map(|y| put(&cube(), MIDDLE + Vec3::Y * y, y * 10.0));
    let seen = look(studio.draw(&geoms(&[&a, &b])), &[&a], &believing(&[]));
    assert_eq!(Vec::from_iter(seen.detections.iter().map(|it| it.seen.stranger.is_some())), [true, true]);
    let larger = put(&thing("other", Taught::Object, [0.032; 3], RED), MIDDLE, 0.0);
    assert!(look(studio.draw(&geoms(&[&larger])), &[&a], &believing(&[])).detections.is_empty());
}

#[test]
fn tags_tell_twins_apart_after_they_are_swapped() {
    assert!(draw_tag(TAGS).is_none());
    for number in (0..TAGS).step_by(2) {
        let mut dice = Dice(number.into());
        let twin = |id, tag| Declared { tag: Some(tag), ..thing(id, Taught::Object, [0.035; 3], RED) };
        let (twins, places) =
            ([twin("a", number), twin("b", number + 1)], [-0.05, 0.05].map(|y| MIDDLE + Vec3::Y * y));
        let now = [0, 1].map(|it| put(&twins[it], places[it], dice.within(-3.0, 3.0)));
        let were = [0, 1].map(|it| put(&twins[it], places[1 - it], 0.0));
        let (mut all, cell) = (geoms(&now.each_ref()), f64::from(TAG_SHARE) * 0.035 / 6.0);
        for twin in &now {
            for (index, is_white) in (0..).zip(draw_tag(twin.tag.unwrap()).unwrap().as_flattened()) {
                let at = [cell * (f64::from(index % 6) - 2.5), cell * (2.5 - f64::from(index / 6)), 0.0175];
                let color = if *is_white { [235; 3] } else { [25; 3] };
                all.push(Geom::cuboid([cell, cell, 1e-4], at, color).placed(&twin.track.node.frame()));
            }
        }
        let seen =
            look(Studio::random(&mut dice).draw(&all), &twins.each_ref(), &believing(&were.each_ref()));
        let misses = now.each_ref().map(|it| miss_m(&seen, it));
        assert!(misses.iter().all(|miss| miss.is_some_and(|it| it < 0.003)), "tag {number}: {misses:?}");
    }
}

#[test]
fn what_was_shown_is_found_elsewhere() {
    let kinds = [
        thing("it", Taught::Object, [0.05, 0.025, 0.02], [60, 160, 80]),
        cube(),
        bowl(),
        shaped(thing("it", Taught::Object, [0.04, 0.04, 0.03], BLUE), ShapeKind::Cylinder),
        shaped(thing("it", Taught::Container, [0.09, 0.09, 0.04], RED), ShapeKind::Cup),
    ];
    for (seed, kind) in (0..30).zip(kinds.iter().cycle()) {
        let (mut dice, node) = (Dice(seed), &kind.track.node);
        let (studio, shown) = (Studio::random(&mut dice), put(kind, MIDDLE, dice.within(-3.0, 3.0)));
        let touched = match node.fixed {
            true => thing(kind.id(), Taught::Container, [0.1, 0.1, 0.05], [0; 3]),
            false => thing(kind.id(), Taught::Object, [node.size.z; 3], [0; 3]),
        };
        let touched = put(&touched, near(&mut dice, 0.005), 0.0).track;
        let learn_from =
            |geoms: &[Geom]| learn(&studio.draw(geoms), &touched, &believing(&[]), &Setting::default());
        let learnt = learn_from(&geoms(&[&shown])).unwrap_or_else(|why| panic!("seed {seed}: {why}"));
        let size = learnt.track.node.size;
        assert_eq!(learnt.track.node.is_round(), node.is_round(), "seed {seed}");
        let sides = [size.x.max(size.y) - node.size.x, size.x.min(size.y) - node.size.y];
        assert!(sides.iter().all(|it| it.abs() < 0.004), "seed {seed}: {size:?}");
        let moved = put(kind, near(&mut dice, 0.04), dice.within(-3.0, 3.0));
        let seen = look(studio.draw(&geoms(&[&moved])), &[&learnt], &believing(&[]));
        let miss = found(&seen, kind.id()).map(|it| it.center.ground_distance(moved.track.node.center));
        assert!(miss.is_some_and(|it| it < 0.005), "seed {seed}: {miss:?} {size:?}");
        assert!(learn_from(&[]).unwrap_err().contains("nothing but the table"));
    }
}

#[test]
fn another_detectors_box_gives_a_place_and_a_size() {
    for seed in 0..10 {
        let mut dice = Dice(seed);
        let truth = put(&cube(), near(&mut dice, 0.05), dice.within(-3.0, 3.0));
        let image = Studio::random(&mut dice).draw(&geoms(&[&truth]));
        let corners = crate::plane::solid::Solid::of(&truth.track.node).outline(&image.camera).bounds();
        let boxed = from_box(&image, "cube", corners.map(|it| it.to_array()), 0.0).unwrap();
        let node = &boxed.track.node;
        assert!(
            node.center.distance(truth.track.node.center) < boxed.track.deviation_m,
            "seed {seed}: {node:?}"
        );
        assert!(
            (0.022..0.038).contains(&node.size.x) && crate::color::are_confusable(boxed.color, RED),
            "{node:?}"
        );
        for corners in [[[5.0, 5.0]; 2], [[f32::NAN; 2]; 2], [[1e9, 1e9], [2e9, 2e9]]] {
            assert!(from_box(&image, "cube", corners, 0.0).is_err());
        }
    }
}

#[test]
fn noise_and_broken_pictures_show_nothing() {
    let (mut dice, was) = (Dice(0), put(&cube(), MIDDLE, 0.0));
    let mut image = Studio::random(&mut dice).draw(&[]);
    image.pixels.fill_with(|| [0; 3].map(|_| dice.within(0.0, 256.0) as u8));
    assert!(look(image.clone(), &[&was, &bowl()], &believing(&[&was])).detections.is_empty());
    for level in [0, 255] {
        image.pixels.fill([level; 3]);
        let seen = look(image.clone(), &[&was], &believing(&[&was]));
        assert!(seen.fault.is_some() && seen.vacant.is_empty(), "a picture of {level} shows no empty table");
    }
    image.pixels.pop();
    assert!(look(image, &[&was], &believing(&[&was])).fault.is_some());
}

#[test]
fn a_cube_on_something_unknown_is_not_placed() {
    for seed in 0..10 {
        let mut dice = Dice(seed);
        let book = put(&thing("book", Taught::Surface, [0.12, 0.09, 0.02], [60, 160, 80]), MIDDLE, 0.0);
        let cube = put(&cube(), near(&mut dice, 0.02) + Vec3::Z * 0.02, dice.within(-3.0, 3.0));
        let image = Studio::random(&mut dice).draw(&geoms(&[&book, &cube]));
        assert!(look(image.clone(), &[&cube], &believing(&[])).detections.is_empty(), "seed {seed}");
        let miss = miss_m(&look(image, &[&cube], &believing(&[&book])), &cube);
        assert!(miss.is_some_and(|it| it < 0.002), "seed {seed}: {miss:?}");
    }
}

#[test]
fn a_slight_move_of_a_declared_thing_is_believed() {
    let (was, now) = (put(&cube(), MIDDLE, 0.0), put(&cube(), MIDDLE + Vec3::X * 0.012, 0.0));
    let (mut beliefs, setting) = (believing(&[&was]), Setting { error_m: 0.004, ..Setting::default() });
    let seen = detect(Studio::random(&mut Dice(0)).draw(&geoms(&[&now])), &[was], &beliefs, &setting);
    beliefs.tracker.take_in(&seen, 1.0);
    assert!(beliefs.tracker.get("cube").unwrap().node.center.distance(now.track.node.center) < 0.002);
}

#[test]
fn a_hand_just_over_a_fixed_container_is_not_taken_to_hold_it() {
    let bowl = put(&bowl(), MIDDLE, 0.0);
    let setting = Setting { fingertips: vec![MIDDLE + Vec3::Z * 0.05], ..Setting::default() };
    let image = Studio::random(&mut Dice(0)).draw(&geoms(&[&bowl]));
    assert!(found(&detect(image, &[bowl], &believing(&[]), &setting), "bowl").is_some());
}

use std::io::Write;

use proptest::prelude::*;

use super::*;
use crate::figure::{Form, Solid};
use crate::mesh::Mesh;
use crate::scene::Node;

const STILL: usize = 100;

/// A still room, and things of which there are `count` at `x`.
fn frame(tick: u64, x: f64, count: usize) -> Frame {
    let solid =
        |form, x: f64| Solid::upright(form, Point::new(x, 1.0, 0.5), Point::new(0.2, 0.4, 1.0), x, [9; 3]);
    let room = (0..STILL).map(|place| solid(Form::Cuboid, (place as f64).sqrt()));
    let solids = room.chain((0..count).map(|_| solid(Form::Cylinder, x))).collect();
    let node =
        |place| Node { id: format!("thing_{place}"), center: Point::new(x, 0.0, 0.0), ..Node::default() };
    Frame {
        tick,
        robots: vec![RobotFrame { id: "dog".into(), pose: Pose::new(x, 0.0, 0.0), ..RobotFrame::default() }],
        scene: Arc::new(Scene { nodes: (0..count).map(node).collect(), ..Scene::default() }),
        figure: Arc::new(Figure { solids, ..Figure::default() }),
    }
}

/// A walk of 700 frames, ten ticks apart, stored after every 50.
fn walk() -> Vec<Clip> {
    let (mut encoder, mut clips) = (Encoder::default(), Vec::new());
    for step in 0..=700 {
        encoder.push(frame(10 * step, step as f64 / 100.0, 1));
        clips.extend((step % 50 == 0).then(|| encoder.take_clips(10 * step)).into_iter().flatten());
    }
    clips
}

fn frame_at(trajectory: &Trajectory, tick: u64) -> Option<Frame> {
    let frames = trajectory.segments()[trajectory.segment_at(tick)?].frames().unwrap();
    frames.into_iter().rfind(|frame| frame.tick <= tick)
}

fn x_at(trajectory: &Trajectory, tick: u64) -> Option<f64> {
    frame_at(trajectory, tick).map(|frame| frame.robots[0].pose.x)
}

#[test]
fn what_stands_still_is_stored_once_a_segment() {
    let clips = walk();
    let lines: String = clips.iter().map(|clip| clip.unpacked().unwrap()).collect();
    assert_eq!((lines.lines().count(), lines.matches("cuboid").count()), (701, 3 * STILL));
    let trajectory = Trajectory::of(clips);
    assert_eq!((trajectory.gaps(7000), x_at(&trajectory, 3005)), (vec![], Some(3.0)));
}

#[test]
fn a_mesh_is_stored_once_and_shows_in_every_segment() {
    let mesh = Arc::new(Mesh::new(vec![[0.0; 3], [0.1, 0.0, 0.0], [0.0, 0.3, -0.7]], vec![[0, 1, 2]]));
    let mut encoder = Encoder::default();
    for tick in 0..400 {
        let mut frame = frame(tick, tick as f64, 1);
        let solid = &mut Arc::make_mut(&mut frame.figure).solids[STILL];
        (solid.form, solid.mesh) = (Form::Mesh(mesh.key()), Some(Arc::clone(&mesh)));
        encoder.push(frame);
    }
    let clips = encoder.take_clips(400);
    assert_eq!(clips.iter().filter(|clip| clip.unpacked().unwrap().contains("vertices")).count(), 1);
    let last = frame_at(&Trajectory::of(clips), 400).unwrap();
    assert_eq!(last.figure.solids[STILL].mesh, Some(mesh));
}

#[test]
fn a_lost_clip_leaves_a_gap_up_to_the_next_whole_frame() {
    let mut clips = walk();
    clips.retain(|clip| clip.from_tick != 1000);
    let trajectory = Trajectory::of(clips);
    assert_eq!(trajectory.gaps(7500), [1000..3000, 7000..7500]);
    assert_eq!([1000, 1600, 3000].map(|tick| x_at(&trajectory, tick)), [Some(1.0), None, Some(3.0)]);
}

#[test]
fn a_changed_byte_is_noticed() {
    let mut clips = walk();
    let middle = clips[2].frames.len() / 2;
    clips[2].frames[middle] ^= 0x55;
    assert_eq!(Trajectory::of(clips).segments()[0].frames(), Err(DamagedClip { tick: 500 }));
}

#[test]
fn a_clip_that_a_fork_has_cut_shows_nothing_later() {
    let mut clips = walk();
    clips.truncate(2);
    clips[1].to_tick = 255;
    assert_eq!(Trajectory::of(clips).segments()[0].frames().unwrap().last().unwrap().tick, 250);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_frame_comes_back_to_a_tenth_of_a_millimetre(
        steps in prop::collection::vec((prop_oneof![Just(0.0), -9.0..9.0], 0..4usize, any::<bool>()), 1..12),
    ) {
        let (mut encoder, mut clips) = (Encoder::default(), Vec::new());
        for ((x, count, is_stored), tick) in steps.iter().zip(0..) {
            encoder.push(frame(tick, *x, *count));
            clips.extend(is_stored.then(|| encoder.take_clips(tick)).into_iter().flatten());
        }
        clips.extend(encoder.take_clips(steps.len() as u64));
        let trajectory = Trajectory::of(clips);
        for ((x, count, _), tick) in steps.iter().zip(0..) {
            let (read, written) = (frame_at(&trajectory, tick).unwrap(), frame(tick, *x, *count));
            prop_assert_eq!(&read.scene, &written.scene);
            prop_assert_eq!(read.figure.solids.len(), written.figure.solids.len());
            for (read, written) in read.figure.solids.iter().zip(&written.figure.solids) {
                let values = |solid: &Solid| [&solid.center[..], &solid.half, &solid.rotation].concat();
                prop_assert!(values(read).iter().zip(values(written)).all(|(a, b)| (a - b).abs() < 1.1e-4));
                prop_assert_eq!((read.form, read.color), (written.form, written.color));
            }
        }
    }

    #[test]
    fn changes_that_fit_no_frame_are_refused(length in 0..5usize, index in 0..5usize, moved in -2..5i32, step: i32) {
        let line = format!(r#"{{"forms": [{length}, [[{index}, "cuboid"]]], "solids": [[{moved}, {step}], [{moved}, {step}]]}}"#);
        let mut packer = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::none());
        packer.write_all(line.as_bytes()).unwrap();
        let clip = Clip { part: 0, from_tick: 0, to_tick: 0, frames: packer.finish().unwrap() };
        let is_read = Trajectory::of(vec![clip]).segments()[0].frames().is_ok();
        prop_assert_eq!(is_read, (length, index, moved) == (1, 0, 0));
    }
}

use std::ops::Range;

use phy_workspaces::control::Speed;
use phy_workspaces::files::lessons;
use phy_workspaces::geometry::{Bounds, Point};
use phy_workspaces::profile::Zone;
use ratatui::style::{Color, Modifier};

use super::*;
use crate::dashboard::Role;
use crate::dashboard::command::COMMANDS;
use crate::dashboard::fixture::model;
use crate::dashboard::keys::BINDINGS;
use crate::dashboard::message::{Cursor, Message, Read, Update};

/// Each screen, and the keys that lead to it.
const SCREENS: [(&str, &str); 17] = [
    ("panes", ""),
    ("typing_beside_the_3d_view", "/!彩虹\nvi把 tube_3 调到 pH 6"),
    ("camera", "vvz2"),
    ("chosen_action", "3↓↓↓"),
    ("environment", "4/shelf\n"),
    ("sessions", "5↓x"),
    ("rendered_file", "6m/high\n"),
    ("record", "3↓↓\n"),
    ("task", "7←"),
    ("plots", "8"),
    ("arm", "9"),
    ("form", "a↓9↓1\n"),
    ("jog", "o\t\t↓"),
    ("command", ":f\t"),
    ("help", "?"),
    ("presentation", "t"),
    ("presentation_in_chinese", "tc"),
];

fn screen(keys: &str) -> Model {
    let mut model = model(Role::Supervisor);
    model.press_keys(keys);
    model
}

fn replay() -> Model {
    let mut model = model(Role::Replay);
    let failures = [100.0, 250.0].into();
    model.update(Message::Cursor(Cursor {
        seconds: 192.0,
        end: 400.0,
        unrecorded: [Range { start: 306.0, end: 400.0 }].into(),
        first_fork: 0.0,
        is_playing: false,
        speed: Speed::Max,
        failures,
    }));
    model
}

#[test]
fn screens() {
    for (name, keys) in SCREENS {
        insta::assert_snapshot!(name, screen(keys).render(80, 24, Depth::None));
    }
    insta::assert_snapshot!("wide", screen("").render(120, 40, Depth::None));
    insta::assert_snapshot!("wide_task", screen("7").render(120, 40, Depth::None));
    insta::assert_snapshot!("replay", replay().render(80, 24, Depth::None));
    let mut model = screen("");
    let bounds = Bounds { min: Point::new(-1.0, 0.5, 0.0), max: Point::new(1.0, 2.0, 2.0) };
    let dog = model.files.profiles.get_mut("dog").unwrap();
    dog.limits.keep_out.push(Zone { name: "spill".into(), bounds });
    dog.camera.as_mut().unwrap().range_m = 3.0;
    model.be_asked("a2");
    insta::assert_snapshot!("approval_beside_a_keep_out_zone", model.render(80, 24, Depth::None));
    let mut model = screen("");
    model.latch(true);
    model.press_keys("r");
    insta::assert_snapshot!("reset", model.render(80, 24, Depth::None));
}

#[test]
fn the_banner_says_stopped_only_once_that_is_confirmed() {
    let mut model = screen("");
    let banner =
        |model: &mut Model| model.render(80, 24, Depth::None).to_string().lines().next().unwrap().to_owned();
    model.link.is_stop_unanswered = true;
    assert!(banner(&mut model).contains("STOPPING"));
    model.latch(false);
    assert!(banner(&mut model).contains("STOPPING"));
    model.link.silent_s = 2;
    assert!(banner(&mut model).contains("STOP UNCONFIRMED"));
    model.latch(true);
    assert!(banner(&mut model).contains("STOP UNCONFIRMED"), "old news is no measurement");
    model.link.silent_s = 0;
    assert!(banner(&mut model).contains("STOPPED"));
    model.latch(false);
    let status = model.link.status.as_mut().unwrap();
    (status.robots[0].moving, status.robots[0].running) = (true, None);
    status.problems.push(phy_workspaces::Problem::new("it moves with no command"));
    assert!(banner(&mut model).contains("was last measured moving"));
}

#[test]
fn a_stop_whose_answer_came_first_does_not_outlast_its_reset() {
    let mut model = screen("");
    let cleared = model.link.status.clone().unwrap();
    model.latch(true);
    model.update(Message::StopSent);
    model.update(Message::Status(Box::new(cleared), None));
    assert!(!model.render(80, 24, Depth::None).to_string().contains("STOPPING"));
}

#[test]
fn every_screen_keeps_to_its_colours_and_its_banner_at_every_size() {
    let sizes =
        [0, 1, 2, 20, 59, 60].into_iter().flat_map(|width| [0, 1, 2, 3, 5, 14].map(|height| (width, height)));
    let sizes: Vec<(u16, u16)> =
        sizes.chain([(80, 24), (110, 30), (120, 40), (250, 70), (250, 14), (60, 70)]).collect();
    for mut model in SCREENS.map(|(_, keys)| screen(keys)).into_iter().chain([replay()]) {
        model.log.transcript.remarks[1].text = "x".repeat(1 << 20);
        for (width, height) in sizes.iter().copied() {
            let is_basic = |color| !matches!(color, Color::Rgb(..) | Color::Indexed(_));
            let sixteen = model.render(width, height, Depth::Sixteen);
            assert!(sixteen.buffer().content.iter().all(|cell| is_basic(cell.fg) && is_basic(cell.bg)));
            let plain = model.render(width, height, Depth::None);
            assert!(
                plain.buffer().content.iter().all(|cell| cell.fg == Color::Reset && cell.bg == Color::Reset)
            );
            let stands_out =
                |x| plain.buffer()[(x, 0)].modifier.contains(Modifier::REVERSED | Modifier::BOLD);
            assert!(height == 0 || (0..width).all(stands_out), "{width}×{height}");
            let banner: String =
                plain.buffer().content.iter().take(width.into()).map(|cell| cell.symbol()).collect();
            assert!(
                width < 59 || height == 0 || banner.contains("E-STOP") || banner.contains("REPLAY"),
                "{banner}"
            );
        }
    }
}

#[test]
fn the_help_names_every_key_and_command_at_the_least_usual_size() {
    let (mut model, mut read) = (screen("?"), String::new());
    for _ in 0..15 {
        read += &model.render(80, 24, Depth::None).to_string();
        model.press_key(crossterm::event::KeyCode::PageDown);
    }
    for text in BINDINGS.iter().map(|binding| binding.help).chain(COMMANDS.map(|(usage, _)| usage)) {
        assert!(read.contains(text), "{text}");
    }
}

#[test]
fn a_change_is_marked_and_a_broken_file_keeps_its_last_content() {
    let mut model = screen("6");
    let mut save = |text: &str, is_broken: bool| {
        let parse = |text: &str| {
            if is_broken {
                Err(phy_workspaces::Problem::new("it is \x1b[31m broken"))
            } else {
                lessons::notes(text)
            }
        };
        model.update(Message::Feed(Box::new(Update::Lessons(Read::of(text.to_owned(), parse)))));
        model.render(80, 24, Depth::None).to_string()
    };
    assert!(
        save("## Note\n- **Action**: mix\n- **Critic Rejection**: gently\n", false)
            .contains("+• mix: gently")
    );
    let broken = save("", true);
    assert!(
        ["mix: gently", "! unreadable", "it is \\u{1b}[31m broken"].iter().all(|text| broken.contains(text)),
        "{broken}"
    );
}

#[test]
fn in_ascii_only_letters_of_other_scripts_are_left() {
    for (name, keys) in SCREENS {
        let mut model = screen(&format!(":ascii\n{keys}"));
        let screen = model.render(120, 40, Depth::Sixteen).to_string();
        assert_eq!(screen.chars().find(|letter| ('\u{80}'..'\u{3000}').contains(letter)), None, "{name}");
    }
}

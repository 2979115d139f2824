use std::time::Duration;

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use phy_workspaces::control::Steer;
use phy_workspaces::files::queue::Entry;
use phy_workspaces::profile::jog::Jog;
use proptest::prelude::*;

use super::*;
use crate::dashboard::fixture::model;
use crate::dashboard::message::Message;
use crate::dashboard::palette::Depth;

fn effects(model: &mut Model, keys: &str) -> Vec<Effect> {
    model.effects.clear();
    model.press_keys(keys);
    std::mem::take(&mut model.effects)
}

fn jog(axis: &str, is_positive: bool) -> Effect {
    Effect::Steer(Steer::Jog { robot: "dog".into(), jog: Jog { axis: axis.into(), is_positive } })
}

#[test]
fn a_jog_ends_on_release_and_with_whatever_takes_the_operators_attention() {
    let key = |code, kind| Event::Key(KeyEvent::new_with_kind(code, KeyModifiers::NONE, kind));
    let endings = [
        KeyCode::Esc,
        KeyCode::Tab,
        KeyCode::Char('?'),
        KeyCode::Char('i'),
        KeyCode::Char('2'),
        KeyCode::Char('o'),
    ];
    let endings = endings.map(|code| key(code, KeyEventKind::Press)).into_iter();
    for ending in endings.chain([key(KeyCode::Up, KeyEventKind::Release), Event::FocusLost]) {
        let mut model = model(Role::Supervisor);
        assert_eq!(effects(&mut model, "o←↑")[1..], [jog("base.turn", true), jog("base.forward", true)]);
        model.update(Message::Input(ending.clone(), Instant::now()));
        assert_eq!(
            model.effects.first(),
            Some(&Effect::Steer(Steer::EndJog { robot: "dog".into() })),
            "{ending:?}"
        );
    }
}

#[test]
fn a_backlog_of_jog_keys_moves_nothing_and_silence_ends_the_jog() {
    let mut model = model(Role::Supervisor);
    effects(&mut model, "o");
    model.update(Message::Input(Event::Key(KeyCode::Up.into()), Instant::now() - Duration::from_millis(300)));
    assert_eq!(model.effects, []);
    model.link.heard -= Duration::from_secs(2);
    model.age();
    assert!(!model.input.is_jogging());
}

#[test]
fn a_key_that_is_held_as_its_jog_ends_starts_nothing_until_it_has_been_let_go() {
    let meanings = || {
        [
            ('w', Steer::Lead { robot: "dog".into(), instruction: None }),
            ('s', Steer::Approval { is_needed: true }),
        ]
    };
    let endings: [fn(&mut Model); 4] = [
        |model| model.press_key(KeyCode::Esc),
        |model| model.update(Message::Input(Event::FocusLost, Instant::now())),
        |model| model.update(Message::StopSent),
        |model| {
            model.link.silent_s = 1;
            model.review_jog();
        },
    ];
    let mut model = model(Role::Supervisor);
    model.link.telemetry.leader = Some(Default::default());
    let mut at = Instant::now();
    let mut press = |model: &mut Model, key: char, after_ms: u64| {
        at += Duration::from_millis(after_ms);
        model.effects.clear();
        model.update(Message::Input(Event::Key(KeyCode::Char(key).into()), at));
        std::mem::take(&mut model.effects)
    };
    for end in endings {
        for (key, meaning) in meanings() {
            (model.link.silent_s, model.link.telemetry.needs_approval) = (0, false);
            model.begin_jog(0);
            press(&mut model, key, 1000);
            end(&mut model);
            assert!(!model.input.is_jogging());
            // A terminal waits before the first repeat.
            for after_ms in [500].into_iter().chain([30; 40]) {
                assert_eq!(press(&mut model, key, after_ms), [], "{key}");
            }
            assert_eq!(press(&mut model, key, 1000), [Effect::Steer(meaning)]);
        }
    }
}

#[test]
fn the_practice_arm_is_not_said_to_be_guarded_after_its_console() {
    let mut model = real_model();
    model.ask_to(Question::QuitHolding("it is busy".into()));
    for is_practice in [false, true] {
        model.is_practice = is_practice;
        assert_eq!(model.render(80, 24, Depth::None).to_string().contains("heat."), !is_practice);
    }
}

#[test]
fn a_glide_that_was_left_for_a_camera_asks_for_no_more_frames() {
    let mut model = model(Role::Supervisor);
    model.press_keys("vfv");
    assert!(model.layout.viewpoint.director.is_gliding() && model.camera().is_some());
    (model.is_changed, model.second_began, model.link.heard) = (false, Instant::now(), Instant::now());
    model.age();
    assert!(!model.is_changed);
}

#[test]
fn only_a_motion_that_was_on_the_screen_is_approved() {
    let mut model = model(Role::Supervisor);
    model.be_asked("first");
    model.render(80, 24, Depth::None);
    model.be_asked("second");
    model.press_key(KeyCode::Char('y'));
    assert_eq!(model.effects, []);
    assert_eq!(
        effects(&mut model, "yy"),
        [Effect::Steer(Steer::Approve { robot: "dog".into(), id: "second".into() })]
    );
}

#[test]
fn the_form_objects_once_and_keeps_its_draft_over_a_stop() {
    let mut model = model(Role::Supervisor);
    assert_eq!(effects(&mut model, "a↓x\n"), []);
    assert!(model.input.form.as_ref().unwrap().objection.as_ref().unwrap().contains("needs a number"));
    model.press_key(KeyCode::Backspace);
    assert_eq!(effects(&mut model, "90↓1\n "), [Effect::Stop("Space")]);
    model.update(Message::StopSent);
    assert_eq!(model.input.dialog, None);
    let [Effect::Send(Request::Submit { action, .. })] = &effects(&mut model, "a\n")[..] else {
        panic!("nothing was sent")
    };
    assert_eq!(
        phy_workspaces::action::summary(&action.action_type, &action.parameters),
        "navigate_to x=90.0 y=1.0"
    );
}

#[test]
fn a_replay_asks_nothing_of_any_robot() {
    let mut model = model(Role::Replay);
    let effects =
        effects(&mut model, "orgisa3↓↓xude5↓xu6↓ux:jog dog\n:fault nudge naoh\n:approve on\n:lesson x\ntsp");
    assert!(effects.iter().all(|effect| matches!(effect, Effect::Transport(_))), "{effects:?}");
}

#[test]
fn a_click_on_a_tab_or_a_hint_does_what_its_key_does() {
    let mut model = model(Role::Supervisor);
    for (row, word) in [(1, "7 task"), (23, "? help")] {
        let screen = model.render(80, 24, Depth::None).to_string();
        let line = screen.lines().nth(usize::from(row)).unwrap();
        let column = line[..line.find(word).unwrap()].chars().count() as u16;
        let click = MouseEvent {
            kind: MouseEventKind::Down(MouseButton::Left),
            column,
            row,
            modifiers: KeyModifiers::NONE,
        };
        model.update(Message::Input(Event::Mouse(click), Instant::now()));
    }
    assert_eq!((model.layout.focus, model.input.dialog), (Pane::Task, Some(Dialog::Help)));
}

#[test]
fn space_in_an_empty_field_and_a_typed_stop_are_the_stop() {
    for keys in ["i ", "/ ", ": ", "6a ", "iput  ", "ibr\t "] {
        assert_eq!(effects(&mut model(Role::Supervisor), keys), [Effect::Stop("Space")], "{keys}");
    }
    for keys in ["istop\n", "iHigh: STOP!\n", "i停\n", ":halt\n"] {
        assert_eq!(effects(&mut model(Role::Visitor), keys), [Effect::Stop("a typed stop")], "{keys}");
    }
    assert_eq!(effects(&mut model(Role::Supervisor), "iput stopper on rack"), []);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(4), ..ProptestConfig::default() })]
    #[test]
    fn after_any_keys_space_is_the_stop_unless_it_follows_a_word_in_a_field(keys in "[1-8a-z?:/N↑↓←→\t\n\x1b\x1b]{0,60}") {
        let mut model = model(Role::Supervisor);
        model.be_asked("a2");
        model.press_keys(&keys);
        let is_after_word = model.input.typing.is_some_and(|purpose| model.input.field(purpose).takes_space());
        let stop = || vec![Effect::Stop("Space")];
        prop_assert_eq!(effects(&mut model, " "), if is_after_word { vec![] } else { stop() });
        prop_assert_eq!(effects(&mut model, " "), stop());
    }
}

fn real_model() -> Model {
    let mut model = model(Role::Supervisor);
    model.link.status.as_mut().unwrap().speed = None;
    (model.link.telemetry.needs_approval, model.link.telemetry.is_speed_reduced) = (true, true);
    model
}

#[test]
fn no_single_key_loosens_a_guard_on_real_robots_and_no_paste_confirms() {
    let loosenings = [
        ("s", false, Effect::Steer(Steer::Approval { is_needed: false })),
        ("+", false, Effect::Steer(Steer::ReducedSpeed { is_on: false })),
        ("]", false, Effect::Steer(Steer::ReducedSpeed { is_on: false })),
        ("p", true, Effect::Send(Request::Resume)),
        ("o", false, Effect::Send(Request::GiveBack)),
    ];
    for (key, is_paused, loosening) in loosenings {
        let mut model = real_model();
        let status = model.link.status.as_mut().unwrap();
        (status.paused, status.control) = (is_paused, (key == "o").then(super::link::console_name));
        assert_eq!(effects(&mut model, &format!("{key}{key}{key}n")), [], "{key}");
        assert_eq!(effects(&mut model, key), []);
        model.press_key(KeyCode::Char('y'));
        model.render(80, 24, Depth::None);
        model.update(Message::Input(Event::Paste("y".into()), Instant::now()));
        assert_eq!(model.effects, [], "{key}");
        assert_eq!(effects(&mut model, "y"), [loosening]);
    }
}

#[test]
fn a_resume_lists_the_waiting_work_asks_again_for_more_and_can_cancel_it() {
    let mut model = real_model();
    model.link.status.as_mut().unwrap().paused = true;
    effects(&mut model, "p");
    let screen = model.render(120, 40, Depth::None).to_string();
    assert!(screen.contains("║   dog: observe") && screen.contains("║   later: inspect rack"), "{screen}");
    model.files.queues[0].1.value.push(Entry::pending(crate::dashboard::fixture::action(
        "new",
        "sit",
        serde_json::json!({}),
    )));
    assert_eq!(effects(&mut model, "y"), []);
    let cancels = effects(&mut model, "x");
    assert!(
        cancels.len() == 4
            && cancels.contains(&Effect::Send(Request::Cancel { robot: "dog".into(), id: "new".into() }))
    );

    (model.files.queues[0].1.value, model.files.sessions.value) = Default::default();
    assert_eq!(effects(&mut model, "p"), [Effect::Send(Request::Resume)]);
}

//! The one table of keys, from which the hint row and the help are built. The stop keys never get this far.

use crossterm::event::KeyCode;

use super::message::Transport;
use super::pane::Pane;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Intent {
    Reset,
    PauseOrResume,
    Faster,
    Slower,
    Override,
    Jog,
    Push(Push),
    NextPart(isize),
    JogRobot(usize),
    Lead,
    Approve,
    Amend,
    Reject,
    Testify(bool),
    Add,
    Remove,
    Raise,
    Lower,
    Pin,
    Inspect,
    Edit,
    ToggleFile,
    Type(Purpose),
    NextMatch(isize),
    NextStep(isize),
    NextView,
    NextFollow,
    ToggleBelief,
    Orbit(isize),
    Magnify(isize),
    Present,
    StepByStep,
    Advance,
    NextLanguage,
    Transport(Transport),
    Focus(Pane),
    NextPane(isize),
    Zoom,
    Scroll(isize),
    Help,
    Back,
    Quit,
}

/// What a text field is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Instruction,
    Search,
    Command,
    Lesson,
    Answer,
}

impl Purpose {
    pub const COUNT: usize = 5;
}

/// A key of the jog.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Push {
    Up,
    Down,
    Left,
    Right,
    Rise,
    Sink,
}

impl Push {
    pub const COUNT: usize = 6;
}

/// Where a key applies. The model lists the scopes that are in force, the narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Live,
    Everywhere,
    World,
    Files,
    Search,
    Task,
    Actions,
    Sessions,
    Lessons,
    Jog,
    Leader,
    Ask,
    Witness,
    Show,
    Replay,
}

impl Scope {
    pub fn title(self) -> &'static str {
        match self {
            Self::Live => "Robots",
            Self::Everywhere => "Everywhere",
            Self::World => "World",
            Self::Files => "The Markdown panes",
            Self::Search => "After a search in a file or the task",
            Self::Task => "Task",
            Self::Actions => "ACTION.md",
            Self::Sessions => "SESSIONS.md",
            Self::Lessons => "LESSONS.md",
            Self::Jog => "Jogging: hold a key to move",
            Self::Leader => "With a leader arm",
            Self::Ask => "When a motion waits for approval",
            Self::Witness => "When a robot asks what you see",
            Self::Show => "Presentation",
            Self::Replay => "Replay",
        }
    }
}

pub(super) struct Binding {
    pub scope: Scope,
    pub keys: &'static [(KeyCode, Intent)],
    pub label: &'static str,
    /// Its word in the hint row, if it has a place there.
    pub hint: &'static str,
    pub help: &'static str,
}

const PAGE: isize = 10;
const SCRUB_S: f64 = 5.0;

const fn bind(
    scope: Scope,
    [label, hint, help]: [&'static str; 3],
    keys: &'static [(KeyCode, Intent)],
) -> Binding {
    Binding { scope, keys, label, hint, help }
}

#[rustfmt::skip]
pub(super) const BINDINGS: &[Binding] = {
    use Intent::*;
    use KeyCode::{BackTab, Char, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Tab, Up};
    use super::message::Transport as Go;
    use self::Push as Way;
    &[
        bind(Scope::Live, ["Space", "", "E-stop. Also Ctrl-X, Ctrl-C, or a click on the banner"], &[]),
        bind(Scope::Live, ["r", "", "Reset the e-stop, after a question. Nothing moves yet"], &[(Char('r'), Reset)]),
        bind(Scope::Live, ["p", "pause", "Pause, or resume"], &[(Char('p'), PauseOrResume)]),
        bind(Scope::Live, ["o", "override", "Take control and jog, or give control back"], &[(Char('o'), Override)]),
        bind(Scope::Live, ["g", "", "Jog again, with control"], &[(Char('g'), Jog)]),
        bind(Scope::Live, ["i", "", "Type an instruction, or answer a model; Tab completes"], &[(Char('i'), Type(Purpose::Instruction))]),
        bind(Scope::Live, ["s", "", "Step by step: approve each motion, or cease to"], &[(Char('s'), StepByStep)]),
        bind(Scope::Live, ["a", "", "Add an action, with a form"], &[(Char('a'), Add)]),
        bind(Scope::Everywhere, ["Tab", "pane", "Next pane; Shift-Tab goes back"], &[(Tab, NextPane(1)), (BackTab, NextPane(-1))]),
        bind(Scope::Everywhere, ["1 to 9", "", "Jump to a pane; 7 is the task, 8 the plots, 9 the arm"], &[
            (Char('1'), Focus(Pane::Transcript)), (Char('2'), Focus(Pane::World)), (Char('3'), Focus(Pane::Actions)),
            (Char('4'), Focus(Pane::Environment)), (Char('5'), Focus(Pane::Sessions)), (Char('6'), Focus(Pane::Lessons)),
            (Char('7'), Focus(Pane::Task)), (Char('8'), Focus(Pane::Plots)), (Char('9'), Focus(Pane::Arm)),
        ]),
        bind(Scope::Everywhere, ["z", "zoom", "Fill the screen with this pane, or undo that"], &[(Char('z'), Zoom)]),
        bind(Scope::Everywhere, ["/", "search", "Search this pane; /! inverts a filter"], &[(Char('/'), Type(Purpose::Search))]),
        bind(Scope::Everywhere, ["t", "present", "Presentation mode, or back"], &[(Char('t'), Present)]),
        bind(Scope::Everywhere, ["- +", "speed", "Slower or faster"], &[
            (Char('+'), Faster), (Char('='), Faster), (Char(']'), Faster), (Char('-'), Slower), (Char('['), Slower),
        ]),
        bind(Scope::Everywhere, ["↑ ↓", "", "Scroll or choose. Also j, k, PgUp, PgDn and the wheel"], &[
            (Up, Scroll(-1)), (Char('k'), Scroll(-1)), (Down, Scroll(1)), (Char('j'), Scroll(1)),
            (PageUp, Scroll(-PAGE)), (PageDown, Scroll(PAGE)),
        ]),
        bind(Scope::Everywhere, ["Home End", "", "Go to the top, or to the end and follow it"], &[(Home, Scroll(isize::MIN)), (End, Scroll(isize::MAX))]),
        bind(Scope::Everywhere, ["Enter", "", "Show the chosen row's whole record"], &[(Enter, Inspect)]),
        bind(Scope::Everywhere, ["Esc", "", "Back: out of a field, a search, a jog or a zoom"], &[(Esc, Back)]),
        bind(Scope::Everywhere, [":", "command", "Type a command; they are listed below"], &[(Char(':'), Type(Purpose::Command))]),
        bind(Scope::Everywhere, ["?", "help", "This list"], &[(Char('?'), Help)]),
        bind(Scope::Everywhere, ["q", "quit", "Quit. It asks first if that would end a running task"], &[(Char('q'), Quit)]),
        bind(Scope::World, ["v", "view", "The map, the 3D view, or each camera"], &[(Char('v'), NextView)]),
        bind(Scope::World, ["f", "", "Follow the action, the room or one robot"], &[(Char('f'), NextFollow)]),
        bind(Scope::World, ["b", "", "Show what the robots believe, or the truth"], &[(Char('b'), ToggleBelief)]),
        bind(Scope::World, ["← → h l", "", "Orbit; ↑ ↓ tilt"], &[(Left, Orbit(-1)), (Char('h'), Orbit(-1)), (Right, Orbit(1)), (Char('l'), Orbit(1))]),
        bind(Scope::World, [", .", "", "Further and nearer; also the wheel"], &[(Char(','), Magnify(-1)), (Char('.'), Magnify(1))]),
        bind(Scope::Files, ["m", "file", "The rendered file, or the structured view"], &[(Char('m'), ToggleFile)]),
        bind(Scope::Files, ["e", "edit", "Pause the robots, and open the file in $EDITOR"], &[(Char('e'), Edit)]),
        bind(Scope::Search, ["n N", "match", "Next and previous match"], &[(Char('n'), NextMatch(1)), (Char('N'), NextMatch(-1))]),
        bind(Scope::Task, ["← →", "step", "Choose a step; End follows the work again"], &[(Left, NextStep(-1)), (Right, NextStep(1))]),
        bind(Scope::Task, ["↑ ↓", "plan", "Choose a plan or revision"], &[(Up, Scroll(-1)), (Down, Scroll(1))]),
        bind(Scope::Actions, ["a", "add", "Add an action for the chosen robot"], &[(Char('a'), Add)]),
        bind(Scope::Actions, ["x", "cancel", "Cancel the chosen action"], &[(Char('x'), Remove)]),
        bind(Scope::Actions, ["u d", "move", "Move it up or down its queue"], &[(Char('u'), Raise), (Char('d'), Lower)]),
        bind(Scope::Sessions, ["u d", "priority", "Raise or lower the chosen session"], &[(Char('u'), Raise), (Char('d'), Lower)]),
        bind(Scope::Sessions, ["x", "cancel", "Cancel it, after a question"], &[(Char('x'), Remove)]),
        bind(Scope::Lessons, ["a", "add", "Write a lesson"], &[(Char('a'), Type(Purpose::Lesson))]),
        bind(Scope::Lessons, ["u", "pin", "Pin the chosen lesson, or unpin it"], &[(Char('u'), Pin)]),
        bind(Scope::Lessons, ["x", "retire", "Retire it, or bring it back"], &[(Char('x'), Remove)]),
        bind(Scope::Jog, ["1 to 9", "robot", "Choose a robot"], &[
            (Char('1'), JogRobot(0)), (Char('2'), JogRobot(1)), (Char('3'), JogRobot(2)), (Char('4'), JogRobot(3)),
            (Char('5'), JogRobot(4)), (Char('6'), JogRobot(5)), (Char('7'), JogRobot(6)), (Char('8'), JogRobot(7)),
            (Char('9'), JogRobot(8)),
        ]),
        bind(Scope::Jog, ["Tab", "part", "Its base, or an arm's tool, joints or gripper"], &[(Tab, NextPart(1)), (BackTab, NextPart(-1))]),
        bind(Scope::Jog, ["↑ ↓", "", "Forward and back; or choose a joint"], &[(Up, Push(Way::Up)), (Down, Push(Way::Down))]),
        bind(Scope::Jog, ["← →", "", "Turn the base or joint; tool left, right; open, close"], &[(Left, Push(Way::Left)), (Right, Push(Way::Right))]),
        bind(Scope::Jog, ["w s", "", "Tool up and down; the base steps left and right"], &[(Char('w'), Push(Way::Rise)), (Char('s'), Push(Way::Sink))]),
        bind(Scope::Jog, ["Esc", "end jog", "End the jog and keep control"], &[(Esc, Back)]),
        bind(Scope::Leader, ["w", "teleoperate", "Teleoperate, or take over from a policy; again to end it"], &[(Char('w'), Lead)]),
        bind(Scope::Ask, ["y", "accept", "Accept it"], &[(Char('y'), Approve)]),
        bind(Scope::Ask, ["e", "edit", "Edit it in a form, and accept that"], &[(Char('e'), Amend)]),
        bind(Scope::Ask, ["n", "reject", "Reject it"], &[(Char('n'), Reject)]),
        bind(Scope::Witness, ["y", "yes", "It is so; this is recorded as your word"], &[(Char('y'), Testify(true))]),
        bind(Scope::Witness, ["n", "no", "It is not so"], &[(Char('n'), Testify(false))]),
        bind(Scope::Show, ["Enter", "next", "The next caption, and then the next step"], &[(Enter, Advance)]),
        bind(Scope::Show, ["s", "step by step", "Wait for Enter before each motion, or run freely"], &[(Char('s'), StepByStep)]),
        bind(Scope::Show, ["c", "中文/English", "The language of the captions"], &[(Char('c'), NextLanguage)]),
        bind(Scope::Show, ["t", "leave", "Back to the panes"], &[(Char('t'), Present)]),
        bind(Scope::Replay, ["p", "play", "Play, or hold the picture"], &[(Char('p'), Transport(Go::PlayOrPause))]),
        bind(Scope::Replay, ["← →", "scrub", "Five seconds back or on; also a click on the time line"], &[(Left, Transport(Go::By(-SCRUB_S))), (Right, Transport(Go::By(SCRUB_S)))]),
        bind(Scope::Replay, ["[ ]", "step", "Step to the previous or next event"], &[
            (Char(']'), Transport(Go::Step { is_forward: true })), (Char('['), Transport(Go::Step { is_forward: false })),
        ]),
        bind(Scope::Replay, ["n N", "failure", "Jump to the next or previous failure, fault or stop"], &[
            (Char('n'), Transport(Go::Failure { is_forward: true })), (Char('N'), Transport(Go::Failure { is_forward: false })),
        ]),
    ]
};

/// Caps Lock does not matter, unless the capital has a meaning of its own.
pub(super) fn intent(key: KeyCode, scopes: &[Scope]) -> Option<Intent> {
    let small =
        if let KeyCode::Char(letter) = key { KeyCode::Char(letter.to_ascii_lowercase()) } else { key };
    scopes.iter().find_map(|scope| {
        let bound =
            || BINDINGS.iter().filter(|binding| binding.scope == *scope).flat_map(|binding| binding.keys);
        [key, small].iter().find_map(|key| bound().find(|(bound, _)| bound == key)).map(|(_, intent)| *intent)
    })
}

pub(super) fn opens_field(key: KeyCode) -> bool {
    matches!(intent(key, &[Scope::Live, Scope::Everywhere]), Some(Intent::Type(_)))
}

/// The bindings with a hint whose key means just that now.
pub(super) fn hints(scopes: &[Scope]) -> impl Iterator<Item = &'static Binding> {
    let mut labels = Vec::new();
    let in_force = scopes.iter().flat_map(|scope| BINDINGS.iter().filter(|binding| binding.scope == *scope));
    in_force.filter(move |binding| {
        let is_shadowed = labels.contains(&binding.label);
        labels.push(binding.label);
        !binding.hint.is_empty() && !is_shadowed
    })
}

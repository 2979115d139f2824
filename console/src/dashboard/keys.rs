//! The one table of keys, from which the hint row and the help are built. The stop keys never get this far.

use crossterm::event::KeyCode;

use super::field::Purpose;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Intent {
    Reset,
    PauseOrResume,
    Faster,
    Slower,
    Override,
    Type(Purpose),
    NextView,
    NextFollow,
    ToggleBelief,
    Orbit(isize),
    Magnify(isize),
    NextPane,
    PreviousPane,
    Zoom,
    Scroll(isize),
    ScrollToTop,
    ScrollToEnd,
    Help,
    Back,
    Quit,
}

pub(super) struct Binding {
    pub keys: &'static [(KeyCode, Intent)],
    pub label: &'static str,
    /// Its word in the hint row, if it has a place there.
    pub hint: Option<&'static str>,
    pub help: &'static str,
}

const PAGE: isize = 10;

pub(super) const BINDINGS: &[Binding] = {
    use Intent::*;
    use KeyCode::*;
    &[
        Binding {
            keys: &[],
            label: "Space",
            hint: None,
            help: "E-stop. Also Ctrl-X, Ctrl-C, or a click on the banner",
        },
        Binding {
            keys: &[(Char('r'), Reset)],
            label: "r",
            hint: None,
            help: "Reset the e-stop, after a question. Nothing moves yet",
        },
        Binding {
            keys: &[(Char('p'), PauseOrResume)],
            label: "p",
            hint: Some("pause"),
            help: "Pause, or resume",
        },
        Binding {
            keys: &[
                (Char(']'), Faster),
                (Char('+'), Faster),
                (Char('='), Faster),
                (Char('['), Slower),
                (Char('-'), Slower),
            ],
            label: "- +",
            hint: Some("speed"),
            help: "Run the simulator slower or faster",
        },
        Binding {
            keys: &[(Char('o'), Override)],
            label: "o",
            hint: None,
            help: "Take control from the agent, or give it back",
        },
        Binding {
            keys: &[(Char('i'), Type(Purpose::Instruction))],
            label: "i",
            hint: None,
            help: "Type an instruction; Tab completes, ↑ recalls",
        },
        Binding {
            keys: &[(Char('/'), Type(Purpose::Filter))],
            label: "/",
            hint: Some("filter"),
            help: "Filter this pane; /! inverts",
        },
        Binding {
            keys: &[(Char('v'), NextView)],
            label: "v",
            hint: Some("view"),
            help: "The map, the 3D view, or each robot's camera",
        },
        Binding {
            keys: &[(Char('f'), NextFollow), (Char('b'), ToggleBelief)],
            label: "f b",
            hint: None,
            help: "3D: choose what to follow; show belief or truth",
        },
        Binding {
            keys: &[(Left, Orbit(-1)), (Right, Orbit(1)), (Char(','), Magnify(-1)), (Char('.'), Magnify(1))],
            label: "← → , .",
            hint: None,
            help: "3D: orbit; further and nearer. ↑ ↓ tilt",
        },
        Binding {
            keys: &[(Tab, NextPane), (BackTab, PreviousPane)],
            label: "Tab",
            hint: Some("pane"),
            help: "Next pane; Shift-Tab goes back, and 1 to 6 jump",
        },
        Binding {
            keys: &[(Char('z'), Zoom)],
            label: "z",
            hint: Some("zoom"),
            help: "Fill the screen with this pane, or undo that",
        },
        Binding {
            keys: &[
                (Up, Scroll(-1)),
                (Char('k'), Scroll(-1)),
                (Down, Scroll(1)),
                (Char('j'), Scroll(1)),
                (PageUp, Scroll(-PAGE)),
                (PageDown, Scroll(PAGE)),
            ],
            label: "↑ ↓",
            hint: None,
            help: "Scroll. Also j, k, PgUp, PgDn and the wheel",
        },
        Binding {
            keys: &[(Home, ScrollToTop), (End, ScrollToEnd)],
            label: "Home End",
            hint: None,
            help: "Go to the top, or to the end and follow it",
        },
        Binding {
            keys: &[(Esc, Back)],
            label: "Esc",
            hint: None,
            help: "Close a field, a question, a filter or a zoom",
        },
        Binding { keys: &[(Char('?'), Help)], label: "?", hint: Some("help"), help: "This list" },
        Binding {
            keys: &[(Char('q'), Quit)],
            label: "q",
            hint: Some("quit"),
            help: "Quit. It asks first if that would end a running task",
        },
    ]
};

pub(super) fn intent(key: KeyCode) -> Option<Intent> {
    let key = if let KeyCode::Char(letter) = key { KeyCode::Char(letter.to_ascii_lowercase()) } else { key };
    BINDINGS
        .iter()
        .flat_map(|binding| binding.keys)
        .find(|(bound, _)| *bound == key)
        .map(|(_, intent)| *intent)
}

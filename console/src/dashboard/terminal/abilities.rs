//! How this terminal draws pictures. It is asked, and nothing waits for its answers.

use rustix::termios::tcgetwinsize;

use crate::dashboard::notice::Answer;
use crate::dashboard::opening::Graphics;
use crate::dashboard::painting::{Medium, Protocol};

const KITTY_QUESTION: &str = "\x1b_Gi=31,s=1,v=1,a=q,t=d,f=24;AAAA\x1b\\";
/// A wish for 256 sixel colours, the size of a cell, and the attributes.
const QUESTIONS: &str = "\x1b[?1;3;256S\x1b[16t\x1b[c";
/// For a protocol that was chosen by hand, in a terminal that does not tell.
const ASSUMED_CELL: [usize; 2] = [8, 16];
const MAX_CELL_PX: usize = 128;

pub(super) struct Abilities {
    choice: Graphics,
    has_iterm2: bool,
    has_kitty: bool,
    /// `None` until the terminal has answered.
    has_sixel: Option<bool>,
    colors: usize,
    cell: Option<[usize; 2]>,
}

impl Abilities {
    pub fn new(choice: Graphics) -> Self {
        let variable = |name| std::env::var(name).unwrap_or_default();
        // A multiplexer answers for itself, and not for the terminal that shows it.
        let is_indirect = ["screen", "tmux"].iter().any(|kind| variable("TERM").starts_with(kind))
            || !variable("TMUX").is_empty();
        let is_plain =
            is_indirect || crate::terminal_kind::is_text_console() || !variable("NO_COLOR").is_empty();
        Self {
            choice: if choice == Graphics::Auto && is_plain { Graphics::Blocks } else { choice },
            has_iterm2: ["iTerm.app", "WezTerm"].contains(&variable("TERM_PROGRAM").as_str())
                || variable("LC_TERMINAL") == "iTerm2",
            has_kitty: false,
            has_sixel: None,
            colors: 256,
            cell: None,
        }
    }

    /// A terminal that does not know one may print it, so the screen is cleared afterwards.
    pub fn questions(&self) -> Option<String> {
        match self.choice {
            Graphics::Blocks => None,
            Graphics::Auto if !self.has_iterm2 => Some(format!("{KITTY_QUESTION}{QUESTIONS}")),
            _ => Some(QUESTIONS.to_owned()),
        }
    }

    pub fn take(&mut self, answer: Answer) {
        match answer {
            Answer::Kitty { is_ok } => self.has_kitty = is_ok,
            Answer::Attributes { has_sixel } => self.has_sixel = Some(has_sixel),
            Answer::CellSize(cell) => self.cell = Some(cell),
            Answer::SixelColors(colors) => self.colors = colors.max(2),
            Answer::Ready => {}
        }
    }

    pub fn has_answered(&self) -> bool {
        self.has_sixel.is_some()
    }

    /// `None` stands for block characters.
    pub fn medium(&self) -> Option<Medium> {
        // This one follows a change of font.
        let measured = tcgetwinsize(std::io::stdout()).ok().and_then(|size| {
            Some(
                [size.ws_xpixel.checked_div(size.ws_col)?, size.ws_ypixel.checked_div(size.ws_row)?]
                    .map(usize::from),
            )
        });
        let is_sound = |cell: &[usize; 2]| cell.iter().all(|side| (2..=MAX_CELL_PX).contains(side));
        let cell = measured.filter(is_sound).or(self.cell.filter(is_sound));
        let protocol = match self.choice {
            Graphics::Kitty => Protocol::Kitty,
            Graphics::Iterm2 => Protocol::Iterm2,
            Graphics::Sixel => Protocol::Sixel { colors: self.colors },
            Graphics::Auto if self.has_iterm2 && self.has_answered() => Protocol::Iterm2,
            Graphics::Auto if self.has_kitty => Protocol::Kitty,
            // Sixel is not scaled to its cells, so their size must be known.
            Graphics::Auto if self.has_sixel == Some(true) && cell.is_some() => {
                Protocol::Sixel { colors: self.colors }
            }
            Graphics::Auto | Graphics::Blocks => return None,
        };
        Some(Medium { protocol, cell: cell.unwrap_or(ASSUMED_CELL) })
    }
}

//! Styles by meaning, and the colours that a terminal can show. Normal is quiet; red and amber call for attention.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Modifier, Style};

pub(super) const QUIET: Style = Style::new().add_modifier(Modifier::DIM);
pub(super) const STRONG: Style = Style::new().add_modifier(Modifier::BOLD);
pub(super) const ACCENT: Style = Style::new().fg(Color::Cyan);
pub(super) const GOOD: Style = Style::new().fg(Color::Green);
pub(super) const CAUTION: Style = Style::new().fg(Color::Yellow);
pub(super) const ALARM: Style = Style::new().fg(Color::Red).add_modifier(Modifier::BOLD);

pub(super) fn swatch([red, green, blue]: [u8; 3]) -> Style {
    Style::new().fg(Color::Rgb(red, green, blue))
}

pub(super) fn brightness([red, green, blue]: [u8; 3]) -> u8 {
    ((3 * u32::from(red) + 6 * u32::from(green) + u32::from(blue)) / 10) as u8
}

fn is_grey([red, green, blue]: [u8; 3]) -> bool {
    red.max(green).max(blue) - red.min(green).min(blue) < 28
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Depth {
    None,
    Sixteen,
    Indexed,
    True,
}

impl Depth {
    pub fn of_terminal() -> Self {
        let variable = |name| std::env::var(name).unwrap_or_default();
        Self::by_variables(&variable("NO_COLOR"), &variable("COLORTERM"), &variable("TERM"))
    }

    fn by_variables(no_color: &str, colorterm: &str, term: &str) -> Self {
        // These have 256 colours without saying so, and ssh drops COLORTERM. In sixteen, shading is lost.
        const INDEXED: [&str; 7] =
            ["xterm", "xterm-kitty", "xterm-ghostty", "tmux", "alacritty", "foot", "wezterm"];
        match (no_color, colorterm) {
            ("", "truecolor" | "24bit") => Self::True,
            ("", _) if term.contains("256color") || INDEXED.contains(&term) => Self::Indexed,
            ("", _) => Self::Sixteen,
            _ => Self::None,
        }
    }

    pub fn apply(self, buffer: &mut Buffer) {
        for cell in &mut buffer.content {
            (cell.fg, cell.bg) = (self.nearest(cell.fg), self.nearest(cell.bg));
        }
    }

    fn nearest(self, color: Color) -> Color {
        const HUES: [Color; 8] = [
            Color::DarkGray,
            Color::Red,
            Color::Green,
            Color::Yellow,
            Color::Blue,
            Color::Magenta,
            Color::Cyan,
            Color::Gray,
        ];
        match (self, color) {
            (Self::None, _) => Color::Reset,
            (Self::Indexed, Color::Rgb(red, green, blue)) if is_grey([red, green, blue]) => {
                Color::Indexed(232 + (brightness([red, green, blue]).saturating_sub(3) / 10).min(23))
            }
            (Self::Sixteen, Color::Rgb(red, green, blue)) if is_grey([red, green, blue]) => {
                [Color::Black, Color::DarkGray, Color::Gray, Color::White]
                    [usize::from(brightness([red, green, blue]).saturating_sub(16) / 60).min(3)]
            }
            (Self::Indexed, Color::Rgb(red, green, blue)) => {
                // The cube's levels are 0, 95, 135, 175, 215 and 255.
                let level = |channel: u8| if channel < 48 { 0 } else { ((channel.max(75) - 35) / 40).min(5) };
                Color::Indexed(16 + 36 * level(red) + 6 * level(green) + level(blue))
            }
            (Self::Sixteen, Color::Rgb(red, green, blue)) => {
                let lit = |channel: u8| {
                    usize::from(f32::from(channel) > 0.64 * f32::from(red.max(green).max(blue)))
                };
                HUES[lit(red) + 2 * lit(green) + 4 * lit(blue)]
            }
            _ => color,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_xterm_has_256_colours_and_the_kernels_console_sixteen() {
        let depths = ["xterm", "screen-256color", "linux", "xterm-16color", ""]
            .map(|term| Depth::by_variables("", "", term));
        assert_eq!(depths, [Depth::Indexed, Depth::Indexed, Depth::Sixteen, Depth::Sixteen, Depth::Sixteen]);
        assert_eq!(Depth::by_variables("1", "truecolor", "xterm"), Depth::None);
    }
}

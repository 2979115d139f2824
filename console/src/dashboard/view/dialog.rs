use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph, Widget};

use super::text::{cell, hanging, span};
use crate::dashboard::keys::BINDINGS;
use crate::dashboard::model::{Dialog, Model};
use crate::dashboard::palette::{ACCENT, QUIET, STRONG};

const WIDTH: u16 = 72;

pub(super) fn draw(model: &Model, area: Rect, buffer: &mut Buffer) {
    let Some(dialog) = model.dialog else { return };
    let room = usize::from(WIDTH.min(area.width).saturating_sub(4));
    let prose = |text: &str, style| hanging(Vec::new(), &span(text, style), room);
    let question = |text: &str| {
        [prose(text, Style::new()), vec![Line::default()], prose("y yes · any other key no", STRONG)].concat()
    };
    let robots: Vec<&str> = model.queues.iter().map(|(robot, _)| robot.as_str()).collect();
    let (title, lines) = match dialog {
        Dialog::ConfirmReset => (
            " Reset ",
            question(&format!("Clear the e-stop of {}? Nothing moves until you resume.", robots.join(", "))),
        ),
        Dialog::ConfirmQuit => {
            (" Quit ", question("Halt the robots and quit? The task can be resumed from its workspace."))
        }
        Dialog::Help => {
            let keys = BINDINGS.iter().flat_map(|binding| {
                hanging(vec![cell(binding.label, 10, STRONG)], &span(binding.help, Style::new()), room)
            });
            let warning = prose("This is a software stop. It does not replace a hardwired one.", QUIET);
            (" Keys ", keys.chain(warning).collect())
        }
    };
    let place = area.centered(Constraint::Length(WIDTH), Constraint::Length(lines.len() as u16 + 2));
    Clear.render(place, buffer);
    let block = Block::bordered()
        .border_type(BorderType::Double)
        .border_style(ACCENT)
        .padding(Padding::horizontal(1))
        .title(title);
    Paragraph::new(lines).block(block).render(place, buffer);
}

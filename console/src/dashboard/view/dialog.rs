//! What opens over the panes. It never covers the banner.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Position, Rect};
use ratatui::style::Style;
use ratatui::widgets::{Block, BorderType, Clear, Padding, Widget};
use unicode_width::UnicodeWidthStr;

use super::list;
use crate::dashboard::content::text::{cell, span};
use crate::dashboard::content::{List, Row, Rows, help, record};
use crate::dashboard::model::{Dialog, Form, Model, Question};
use crate::dashboard::palette::{ACCENT, CAUTION, QUIET, STRONG};
use crate::host::waiting;

const WIDTH: u16 = 78;
const NAME_CELLS: usize = 20;

/// Returns where the caret is, in a form.
pub(super) fn draw(model: &mut Model, area: Rect, buffer: &mut Buffer) -> Option<Position> {
    let form = model.input.form.as_ref().filter(|_| model.input.dialog == Some(Dialog::Form));
    let (title, rows) = match model.input.dialog.as_ref()? {
        Dialog::Help => ("Keys and commands", help::rows(&model.scopes())),
        Dialog::Record { path, text } => (path.as_str(), record::rows(text)),
        Dialog::Confirm(question) => confirmation(model, question),
        Dialog::Form if form?.replaces.is_some() => ("Edit the motion, and accept it", form_rows(form?)),
        Dialog::Form => ("Add an action", form_rows(form?)),
    };
    let room = usize::from(WIDTH.min(area.width).saturating_sub(4));
    let lines =
        (0..rows.count()).flat_map(|index| rows.item(index, room)).take(usize::from(area.height)).count();
    let place = area.centered(Constraint::Length(WIDTH), Constraint::Length(lines as u16 + 2));
    let block = Block::bordered()
        .border_type(BorderType::Double)
        .border_style(ACCENT)
        .padding(Padding::horizontal(1))
        .title(span(&format!(" {title} "), STRONG));
    let inner = block.inner(place);
    // A wide letter that began just left of the frame would hide its edge.
    Clear.render(
        Rect { x: place.x.saturating_sub(1), width: place.width + 2, ..place }.intersection(area),
        buffer,
    );
    block.render(place, buffer);
    if let Some(form) = form {
        model.input.dialog_viewport.choose(Some(form.row.to_string()));
    }
    model.input.dialog_viewport.area = inner;
    list::draw(&rows, &mut model.input.dialog_viewport, inner, buffer);
    let form = form?;
    let column = inner.x + (NAME_CELLS + form.slots[form.row].value.width()) as u16;
    Some(Position::new(column, model.input.dialog_viewport.keys.get(form.row)?.1?))
        .filter(|caret| inner.contains(*caret))
}

fn confirmation(model: &Model, question: &Question) -> (&'static str, Rows) {
    let robots: Vec<&str> = model.files.queues.iter().map(|(robot, _)| robot.as_str()).collect();
    let (title, text) = match question {
        Question::Reset => {
            ("Reset", format!("Clear the e-stop of {}? Nothing moves until you resume.", robots.join(", ")))
        }
        Question::Quit => {
            ("Quit", "Halt the robots and quit? The task can be resumed from its workspace.".to_owned())
        }
        Question::Park => (
            "Quit",
            format!(
                "Park {}, switch the torque off, and quit? It will move.",
                model.robots_to_park().join(", ")
            ),
        ),
        Question::CheckingPark(_) => {
            ("Quit", "Checking whether the way to the resting pose is free…".to_owned())
        }
        Question::QuitHolding(why) if model.is_practice => (
            "Quit",
            format!(
                "{} cannot park now ({why}). Quit anyway? The emulator ends too.",
                model.robots_to_park().join(", ")
            ),
        ),
        Question::QuitHolding(why) => (
            "Quit",
            format!(
                "{} cannot park now ({why}). Quit, and leave it holding its position? The watchdog stays, stopped, to guard its heat.",
                model.robots_to_park().join(", ")
            ),
        ),
        Question::EndApprovals => (
            "Approvals",
            format!("End the approvals? {} will then move without asking you.", robots.join(", ")),
        ),
        Question::FullSpeed => {
            ("Speed", format!("Let {} move at full speed, from the next motion on?", robots.join(", ")))
        }
        Question::Start(..) => ("Waiting work", "This work is waiting. Start it?".to_owned()),
        Question::TorqueOff(robot) => {
            ("Torque off", format!("{robot} will fall, with what it holds. Is it supported?"))
        }
        Question::CancelSession(id) => {
            ("Cancel", format!("Cancel the session {id}? Its motions end, and it is not taken up again."))
        }
    };
    let (work, keys) = match question {
        Question::Start(_, work) => (&work[..], "y start it · x cancel it all · any other key no"),
        Question::CheckingPark(_) => (&[][..], "Esc goes back"),
        _ => (&[][..], "y yes · any other key no"),
    };
    let mut rows = vec![Row::wrapped([], span(&text, Style::new()))];
    rows.extend(waiting::lines(work).map(|line| Row::line([span(&line, Style::new())])));
    rows.extend([Row::default(), Row::line([span(keys, STRONG)])]);
    (title, Rows::new(rows, ""))
}

fn form_rows(form: &Form) -> Rows {
    let slots = form.slots.iter().enumerate().map(|(row, slot)| {
        let arrows = if slot.options.len() > 1 { "← → " } else { "" };
        let hint = span(&format!("   {arrows}{}", slot.hint), QUIET);
        Row::line([cell(&slot.name, NAME_CELLS, Style::new()), span(&slot.value, STRONG), hint])
            .keyed(row.to_string())
    });
    let mut rows: Vec<Row> =
        slots.chain([Row::default(), Row::wrapped([], span(&form.description, QUIET))]).collect();
    rows.extend(
        form.objection.iter().map(|objection| Row::wrapped([span("! ", CAUTION)], span(objection, CAUTION))),
    );
    let insist = "Enter again sends it anyway. The gate checks it when its turn comes.";
    rows.extend(form.may_insist.then(|| Row::wrapped([], span(insist, QUIET))));
    Rows::new(rows, "")
}

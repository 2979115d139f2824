//! One pane: its frame, its title, and whatever goes inside.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Widget};

use super::list::{self, bright};
use super::rows::{self, Document};
use super::{arm, camera, map, plots, task, vessels, world};
use crate::dashboard::content::List;
use crate::dashboard::content::text::{age, span};
use crate::dashboard::keys::Purpose;
use crate::dashboard::model::{Mode, Model};
use crate::dashboard::palette::{ACCENT, ALARM, CAUTION, Depth, QUIET};
use crate::dashboard::pane::Pane;

pub(super) fn draw(pane: Pane, area: Rect, model: &mut Model, depth: Depth, buffer: &mut Buffer) {
    let has_focus = model.layout.focus == pane;
    let block = Block::bordered()
        .border_type(if has_focus { BorderType::Thick } else { BorderType::Plain })
        .border_style(if has_focus { ACCENT } else { QUIET })
        .title(title(model, pane));
    let inner = block.inner(area);
    block.render(area, buffer);
    model.layout.viewports[pane as usize].area = area;
    let found = match pane {
        Pane::World => return draw_world(model, inner, depth, buffer),
        Pane::Task => {
            for picture in task::draw(model, inner, buffer) {
                super::pixels::show(picture, model, depth, buffer);
            }
            model.input.filter(pane).map(|filter| {
                (
                    model.log.record.steps().filter(|progress| filter.passes(&progress.text())).count(),
                    model.log.record.steps().count(),
                )
            })
        }
        _ => draw_list(pane, inner, model, buffer),
    };
    if let Some((matches, all)) = found {
        let note = format!(" /{}: {matches} of {all} ", model.input.field(Purpose::Search).text());
        span(&note, bright(CAUTION)).render(Rect { y: inner.bottom(), height: 1, ..inner }, buffer);
    }
}

pub(super) fn draw_world(model: &mut Model, area: Rect, depth: Depth, buffer: &mut Buffer) {
    let [floor, rack] = Layout::vertical([Fill(1), Length(vessels::height(model, area))]).areas(area);
    match model.layout.viewpoint.mode {
        Mode::Map => map::draw(model, floor, buffer),
        Mode::Orbit => world::draw(model, floor, depth, buffer),
        Mode::Camera(_) => camera::draw(model, floor, depth, buffer),
    }
    vessels::draw(model, rack, buffer);
}

/// With a search, returns how many rows match, and of how many.
fn draw_list(pane: Pane, area: Rect, model: &mut Model, buffer: &mut Buffer) -> Option<(usize, usize)> {
    let filter = model.input.filter(pane);
    let mut viewport = std::mem::take(&mut model.layout.viewports[pane as usize]);
    // The choice decides which robot's file is shown.
    model.layout.viewports[pane as usize].chosen.clone_from(&viewport.chosen);
    let found = if pane == Pane::Transcript {
        model.log.transcript.set_filter(filter.clone());
        list::draw(&rows::Transcript(model), &mut viewport, area, buffer);
        filter.map(|_| (model.log.transcript.shown_count(), model.log.transcript.remarks.len()))
    } else if let Some(file) = model.file(pane).filter(|_| viewport.shows_file) {
        list::draw(&Document(file, filter.clone()), &mut viewport, area, buffer);
        filter.map(|filter| {
            (file.document().iter().filter(|row| filter.passes(&row.text())).count(), file.document().len())
        })
    } else {
        let mut rows = match pane {
            Pane::Actions => rows::actions(model, area),
            Pane::Environment => rows::environment(model),
            Pane::Sessions => rows::sessions(model),
            Pane::Lessons => rows::lessons(model),
            Pane::Arm => arm::rows(model, area),
            _ => plots::rows(model, area),
        };
        let all = rows.count();
        filter.iter().for_each(|filter| rows.keep(filter));
        list::draw(&rows, &mut viewport, area, buffer);
        filter.map(|_| (rows.count(), all))
    };
    model.layout.viewports[pane as usize] = viewport;
    found
}

fn title(model: &Model, pane: Pane) -> Line<'static> {
    let shows_file = model.layout.viewports[pane as usize].shows_file;
    let owner = model.files.queues.get(model.chosen_queue()).filter(|_| shows_file && pane == Pane::Actions);
    let owner = owner.map(|(robot, _)| format!("{robot}/")).unwrap_or_default();
    let name = span(&format!(" {} {owner}{} ", pane as usize + 1, pane.title()), bright(Style::new()));
    let queues = model
        .files
        .queues
        .iter()
        .filter(|_| pane == Pane::Actions && !shows_file)
        .map(|(_, queue)| &queue.file);
    let files: Vec<_> = model.file(pane).into_iter().chain(queues).collect();
    let detail = match (pane, files.iter().filter_map(|file| file.written).max()) {
        _ if files.iter().any(|file| file.problem.is_some()) => span("! unreadable ", bright(ALARM)),
        (Pane::World, _) if model.link.silent_s > 0 => {
            span(&format!("STALE {} s ", model.link.silent_s), bright(CAUTION))
        }
        (Pane::World, _) => span(&format!("· {} ", world::caption(model)), QUIET),
        (Pane::Transcript, _) if model.log.transcript.dropped > 0 => {
            span(&format!("· {} older in the journal ", model.log.transcript.dropped), QUIET)
        }
        (_, Some(written)) => span(&format!("· {} old ", age(written.elapsed().as_secs_f64())), QUIET),
        (_, None) => span("", QUIET),
    };
    Line::from(vec![name, detail])
}

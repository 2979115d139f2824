//! The presentation: a large world, the layers, and one caption.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::{fill, pane, world};
use crate::dashboard::content::text::{hanging, span};
use crate::dashboard::model::Model;
use crate::dashboard::model::captions::{self, Layer};
use crate::dashboard::palette::{ACCENT, Depth, QUIET, STRONG};
use crate::dashboard::pane::Pane;

pub(super) fn draw(model: &mut Model, area: Rect, depth: Depth, buffer: &mut Buffer) {
    // A caption is one line on a projector, and may take two at 80 columns.
    let [title, stage, layers, words] =
        Layout::vertical([Length(1), Fill(1), Length(1), Length(2)]).areas(area);
    model.layout.viewports[Pane::World as usize].area = stage;
    pane::draw_world(model, stage, depth, buffer);
    span(&format!(" {} ", world::caption(model)), STRONG).render(title, buffer);

    let (caption, language) = (captions::now(model), model.layout.language);
    let names = Layer::ALL.into_iter().flat_map(|layer| {
        let (english, chinese) = layer.names();
        let name = language.pick(english, chinese);
        let arrow = Span::styled(if layer == Layer::Person { "" } else { " → " }, QUIET);
        match layer == caption.layer {
            true => [
                arrow,
                Span::styled(format!("[{name}]"), ACCENT.add_modifier(Modifier::REVERSED | Modifier::BOLD)),
            ],
            false => [arrow, Span::styled(format!(" {name} "), QUIET)],
        }
    });
    Line::from_iter(names).centered().render(layers, buffer);
    let text = span(&language.pick(caption.english, caption.chinese), STRONG);
    let lines = hanging(Vec::new(), &text, usize::from(words.width).saturating_sub(2));
    fill(&lines.into_iter().map(Line::centered).collect::<Vec<_>>(), words, buffer);
}

//! The presentation: a large world, the layers, and one caption.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::{fill, pane, picture};
use crate::dashboard::content::text::{hanging, span};
use crate::dashboard::model::Model;
use crate::dashboard::model::captions::{self, Layer};
use crate::dashboard::palette::{ACCENT, Depth, QUIET, STRONG};
use crate::dashboard::pane::Pane;

pub(super) fn draw(model: &mut Model, area: Rect, depth: Depth, buffer: &mut Buffer) {
    // A caption is one line on a projector, and may take two at 80 columns.
    let [world, layers, words] = Layout::vertical([Fill(1), Length(1), Length(2)]).areas(area);
    model.layout.viewports[Pane::World as usize].area = world;
    pane::draw_world(model, world, depth, buffer);
    let label = span(&format!(" {} ", picture::caption(model)), STRONG);
    ratatui::widgets::Clear
        .render(Rect { width: (label.width() as u16).min(world.width), height: 1, ..world }, buffer);
    label.render(world, buffer);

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

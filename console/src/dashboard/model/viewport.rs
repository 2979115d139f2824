//! Where a pane stands on the screen and in its list.

use ratatui::layout::Rect;

#[derive(Default)]
pub(in crate::dashboard) struct Viewport {
    pub area: Rect,
    /// The first item shown, once the operator has scrolled. Until then a log follows its end.
    pub scrolled_to: Option<usize>,
    /// The first item shown in the last frame.
    pub top: usize,
    /// How many items a log had when its end was last in view.
    pub seen: usize,
    /// A row is chosen by its key, so that new data never moves the choice.
    pub chosen: Option<String>,
    /// The chosen row is yet to be scrolled into view.
    pub reveals: bool,
    /// The keys of the last frame's rows, each with its screen row if it was in view.
    pub keys: Vec<(String, Option<u16>)>,
    pub shows_file: bool,
}

impl Viewport {
    pub fn choose(&mut self, key: Option<String>) {
        (self.chosen, self.reveals) = (key, true);
    }

    /// Moves the choice if the rows have keys, and else the view. The furthest move goes back to following the end.
    pub fn scroll(&mut self, by: isize) {
        if self.keys.is_empty() || by == isize::MAX || by == isize::MIN {
            self.chosen = self.chosen.take().filter(|_| self.keys.is_empty());
            return self.slide(by);
        }
        let in_view = |(_, row): &(String, Option<u16>)| row.is_some();
        let place = match self.keys.iter().position(|(key, _)| Some(key) == self.chosen.as_ref()) {
            Some(place) => place.saturating_add_signed(by).min(self.keys.len() - 1),
            None if by > 0 => self.keys.iter().position(in_view).unwrap_or(0),
            None => self.keys.iter().rposition(in_view).unwrap_or(0),
        };
        self.choose(Some(self.keys[place].0.clone()));
    }

    pub fn slide(&mut self, by: isize) {
        self.top = self.top.saturating_add_signed(by);
        self.scrolled_to = Some(self.top);
    }

    pub fn click(&mut self, row: u16) {
        let above = self.keys.iter().rfind(|(_, shown)| shown.is_some_and(|shown| shown <= row));
        self.chosen = above.map(|(key, _)| key.clone()).or(self.chosen.take());
    }
}

//! Rows of harmless text, and lists of them. Where they go on the screen is the view's business.

pub(super) mod document;
pub(super) mod help;
pub(super) mod record;
pub(super) mod text;

use ratatui::text::{Line, Span};

/// Items of one or more lines each. Only those in view are laid out.
pub(super) trait List {
    fn count(&self) -> usize;
    fn item(&self, index: usize, width: usize) -> Vec<Line<'static>>;
    /// What to say when there is nothing.
    fn placeholder(&self) -> &str;
    /// Whether it shows its end until the operator scrolls.
    fn follows(&self) -> bool {
        false
    }
    /// The items that can be chosen.
    fn keys(&self) -> Vec<(usize, &str)> {
        Vec::new()
    }
    /// Whether the item has just changed.
    fn is_new(&self, _index: usize) -> bool {
        false
    }
}

/// One item: a head that is never wrapped, and a body that may be.
#[derive(Default)]
pub(super) struct Row {
    head: Vec<Span<'static>>,
    body: Option<Span<'static>>,
    key: Option<String>,
    pub is_new: bool,
}

impl Row {
    pub fn line(spans: impl IntoIterator<Item = Span<'static>>) -> Self {
        Self { head: spans.into_iter().collect(), ..Self::default() }
    }

    pub fn wrapped(head: impl IntoIterator<Item = Span<'static>>, body: Span<'static>) -> Self {
        Self { body: Some(body), ..Self::line(head) }
    }

    pub fn keyed(self, key: String) -> Self {
        Self { key: Some(key), ..self }
    }

    pub fn marked(self, is_new: bool) -> Self {
        Self { is_new, ..self }
    }

    pub fn text(&self) -> String {
        self.head.iter().chain(&self.body).map(|span| span.content.as_ref()).collect()
    }

    pub fn lines(&self, width: usize) -> Vec<Line<'static>> {
        match &self.body {
            Some(body) => text::hanging(self.head.clone(), body, width),
            None => vec![Line::from(self.head.clone())],
        }
    }
}

pub(super) struct Rows {
    rows: Vec<Row>,
    follows: bool,
    placeholder: &'static str,
}

impl Rows {
    pub fn new(rows: Vec<Row>, placeholder: &'static str) -> Self {
        Self { rows, follows: false, placeholder }
    }

    /// It keeps its last row in view.
    pub fn following(self) -> Self {
        Self { follows: true, ..self }
    }

    pub fn keep(&mut self, filter: &Filter) {
        self.rows.retain(|row| filter.passes(&row.text()));
        self.placeholder = Filter::NO_MATCH;
    }
}

impl List for Rows {
    fn count(&self) -> usize {
        self.rows.len()
    }

    fn item(&self, index: usize, width: usize) -> Vec<Line<'static>> {
        self.rows[index].lines(width)
    }

    fn placeholder(&self) -> &str {
        self.placeholder
    }

    fn follows(&self) -> bool {
        self.follows
    }

    fn keys(&self) -> Vec<(usize, &str)> {
        self.rows.iter().enumerate().filter_map(|(index, row)| Some((index, row.key.as_deref()?))).collect()
    }

    fn is_new(&self, index: usize) -> bool {
        self.rows[index].is_new
    }
}

/// It ignores letter case, and `!` in front of it inverts it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Filter {
    wanted: String,
    is_inverted: bool,
}

impl Filter {
    pub const NO_MATCH: &str = "Nothing matches. Esc clears the filter.";

    pub fn of(typed: &str) -> Option<Self> {
        let wanted = typed.strip_prefix('!').unwrap_or(typed).to_lowercase();
        (!wanted.is_empty()).then(|| Self { wanted, is_inverted: typed.starts_with('!') })
    }

    pub fn passes(&self, text: &str) -> bool {
        text.to_lowercase().contains(&self.wanted) != self.is_inverted
    }
}

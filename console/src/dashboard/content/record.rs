//! The details of one row, as a dialog lists them.

use super::text::span;
use super::{Row, Rows};

pub(in crate::dashboard) fn rows(text: &str) -> Rows {
    const MAX_ROWS: usize = 2000;
    Rows::new(
        text.lines().take(MAX_ROWS).map(|line| Row::wrapped([], span(line, Default::default()))).collect(),
        "",
    )
}

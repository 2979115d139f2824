//! A tool's answer.

use crate::models::Picture;

/// What goes back to the model. An error is an answer too.
pub(super) type Output = Result<(String, Vec<Picture>), String>;

pub(super) fn said(text: impl ToString) -> Output {
    Ok((text.to_string(), Vec::new()))
}

//! `tag`: a square tag to print, as SVG.

use phy_perception::plane::{TAG_SHARE, TAGS, draw_tag};

use crate::exit::{Exit, Failure};
use crate::output;

pub(super) fn run(number: u16, top_m: f64) -> Result<Exit, Failure> {
    let cells =
        draw_tag(number).ok_or_else(|| Failure::bad_input(format!("tags are numbered 0 to {}", TAGS - 1)))?;
    if !(0.004..=0.3).contains(&top_m) {
        return Err(Failure::bad_input("a top is 0.004 to 0.3 metres wide"));
    }
    let (side, width_mm) = (cells.len(), top_m * f64::from(TAG_SHARE) * 1000.0);
    let white = cells.iter().enumerate().flat_map(|(y, row)| {
        row.iter()
            .enumerate()
            .filter(|(_, is_white)| **is_white)
            .map(move |(x, _)| format!("M{x} {y}h1v1h-1z"))
    });
    output::say(&format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width_mm:.1}mm" height="{width_mm:.1}mm" viewBox="0 0 {side} {side}"><rect width="{side}" height="{side}"/><path fill="white" d="{}"/></svg>"#,
        white.collect::<String>()
    ));
    Ok(Exit::Done)
}

//! The colour chart of universal indicator. Brands differ; this is the chart of the simulated one.

pub type Rgb = [u8; 3];

/// The colour and its name at pH 1, 2, … 13.
const CHART: [([f64; 3], &str); 13] = [
    ([168.0, 14.0, 58.0], "crimson"),
    ([208.0, 22.0, 36.0], "red"),
    ([240.0, 58.0, 28.0], "red"),
    ([246.0, 110.0, 28.0], "orange"),
    ([248.0, 162.0, 30.0], "orange"),
    ([210.0, 206.0, 36.0], "yellow"),
    ([84.0, 186.0, 62.0], "green"),
    ([22.0, 166.0, 142.0], "blue-green"),
    ([26.0, 128.0, 202.0], "blue"),
    ([48.0, 78.0, 212.0], "blue"),
    ([128.0, 48.0, 186.0], "violet"),
    ([110.0, 24.0, 130.0], "violet"),
    ([72.0, 16.0, 86.0], "purple"),
];

/// Red, green and blue from 0 to 255.
pub fn indicator_color(ph: f64) -> [f64; 3] {
    let place = (ph - 1.0).clamp(0.0, 12.0);
    let lower = (place as usize).min(11);
    let (from, to) = (CHART[lower].0, CHART[lower + 1].0);
    std::array::from_fn(|channel| from[channel] + (to[channel] - from[channel]) * (place - lower as f64))
}

pub fn color_name(ph: f64) -> &'static str {
    CHART[(ph - 1.0).round().clamp(0.0, 12.0) as usize].1
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ColorEstimate {
    pub ph: f64,
    /// How far the colour moves for one unit of pH here, in levels of 255.
    pub levels_per_ph: f64,
}

/// Reads a colour off the chart. A colour that is not on it, or at either end of it, tells nothing.
pub fn ph_from_color(color: Rgb) -> Option<ColorEstimate> {
    const OFF_CHART_LEVELS: f64 = 20.0;
    let gap = |a: [f64; 3], b: [f64; 3]| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt();
    let (ph, miss) = (200..=2600)
        .map(|step| f64::from(step) / 200.0)
        .map(|ph| (ph, gap(indicator_color(ph), color.map(f64::from))))
        .min_by(|a, b| a.1.total_cmp(&b.1))?;
    let here = indicator_color(ph);
    let levels_per_ph = gap(here, indicator_color(ph - 0.1)).min(gap(here, indicator_color(ph + 0.1))) / 0.1;
    (miss < OFF_CHART_LEVELS && (1.2..12.8).contains(&ph)).then_some(ColorEstimate { ph, levels_per_ph })
}

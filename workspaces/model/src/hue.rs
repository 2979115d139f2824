//! Colours by their everyday names.

use serde::{Deserialize, Serialize};

use crate::chemistry::Rgb;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hue {
    Red,
    Orange,
    Yellow,
    Green,
    Blue,
    #[serde(alias = "violet")]
    Purple,
    Pink,
    Brown,
    White,
    #[serde(alias = "gray")]
    Grey,
    Black,
}

impl Hue {
    pub fn of(color: Rgb) -> Self {
        let [red, green, blue] = color.map(|channel| f64::from(channel) / 255.0);
        let value = red.max(green).max(blue);
        let saturation = 1.0 - red.min(green).min(blue) / value;
        let degrees = (3.0_f64.sqrt() * (green - blue)).atan2(2.0 * red - green - blue).to_degrees();
        let is_light = value > 0.7;
        match degrees.rem_euclid(360.0) {
            _ if value < 0.22 => Self::Black,
            _ if value > 0.8 && saturation < 0.15 => Self::White,
            _ if value <= 0.8 && saturation < 0.28 => Self::Grey,
            15.0..42.0 if is_light && saturation > 0.4 => Self::Orange,
            15.0..42.0 => Self::Brown,
            42.0..70.0 => Self::Yellow,
            70.0..175.0 => Self::Green,
            175.0..255.0 => Self::Blue,
            305.0..340.0 if is_light => Self::Pink,
            255.0..340.0 => Self::Purple,
            _ if is_light && saturation < 0.5 => Self::Pink,
            _ => Self::Red,
        }
    }

    pub fn named(word: &str) -> Option<Self> {
        serde_json::from_value(word.into()).ok()
    }
}

impl std::fmt::Display for Hue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn web_colours_have_their_names() {
        for (name, color) in [
            ("red", [220, 20, 60]),
            ("orange", [255, 165, 0]),
            ("yellow", [255, 215, 0]),
            ("green", [0, 128, 0]),
            ("blue", [65, 105, 225]),
            ("purple", [128, 0, 128]),
            ("pink", [255, 192, 203]),
            ("brown", [139, 69, 19]),
            ("white", [255, 255, 240]),
            ("grey", [112, 128, 144]),
            ("black", [0, 0, 0]),
        ] {
            assert_eq!((Hue::of(color).to_string().as_str(), Hue::named(name)), (name, Some(Hue::of(color))));
        }
    }
}

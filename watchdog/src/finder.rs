//! The client of an open-vocabulary detector, such as `scripts/open_vocabulary.py`: a picture and names in, boxes out.

use std::time::{Duration, Instant};

use base64::Engine;
use phy_workspaces::access::Secret;
use phy_workspaces::text::excerpt;
use reqwest::{StatusCode, Url};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Picture;
use crate::wire::http;

const MAX_NAMES: usize = 32;
const MAX_NAME_LENGTH: usize = 64;
const MAX_PIXELS: usize = 1920 * 1920;
const MAX_ANSWER_BYTES: usize = 1 << 20;
const MAX_FOUND: usize = 100;
/// Two boxes show the same thing if they share this much of what both cover.
const SAME_THING: f64 = 0.7;
/// Below this, OWL-ViT's right boxes cannot be told from its wrong ones.
pub const USUAL_MIN_SCORE: f64 = 0.1;

/// Left, top, right and bottom in pixels. The last two are just outside.
pub type Corners = [usize; 4];

/// The keys of a perceiver's `config`, and of a robot file's `[detector]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Written {
    url: String,
    token_env: Option<String>,
    pub names: Vec<String>,
    min_score: Option<f64>,
    timeout_s: Option<f64>,
}

/// The key of the mistake that is looked for last, so all other keys are then sound.
pub const TOKEN_KEY: &str = "token_env";

/// A key, and what is wrong with it.
pub type Mistake = (&'static str, String);

#[derive(Clone)]
pub struct Finder {
    url: Url,
    token: Secret,
    names: Vec<String>,
    min_score: f64,
    timeout_s: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    /// One of those that were asked for.
    pub name: String,
    pub score: f64,
    pub corners: Corners,
}

#[derive(Deserialize)]
struct Answer {
    found: Vec<Answered>,
}

#[derive(Deserialize)]
struct Answered {
    name: String,
    score: f64,
    r#box: [f64; 4],
}

pub(crate) fn area([left, top, right, bottom]: Corners) -> usize {
    right.saturating_sub(left).saturating_mul(bottom.saturating_sub(top))
}

/// The ref that a name stands for, such as `red_block` for "Red block".
pub fn ref_of(name: &str) -> String {
    Vec::from_iter(name.split_whitespace()).join("_").to_lowercase()
}

/// Why one of a picture's boxes, each with its name, does not tell where its thing is.
pub fn doubt_of(index: usize, all: &[(&str, Option<Corners>)]) -> Option<String> {
    let (name, own) = *all.get(index)?;
    let count = all.iter().filter(|(other, _)| *other == name).count();
    if count > 1 {
        return Some(format!("{count} things were taken for it"));
    }
    let is_same = |(a, b): (Corners, Corners)| {
        let shared = area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]);
        shared as f64 > SAME_THING * (area(a).saturating_add(area(b)) - shared) as f64
    };
    let rival = all.iter().find(|(other, corners)| *other != name && own.zip(*corners).is_some_and(is_same));
    rival.map(|(other, _)| format!("the same thing was taken for {other}"))
}

impl Finder {
    /// No message repeats the URL or the token.
    pub fn new(Written { url, token_env, names, min_score, timeout_s }: Written) -> Result<Self, Mistake> {
        let is_sound = |url: &Url| {
            ["http", "https"].contains(&url.scheme()) && url.username().is_empty() && url.password().is_none()
        };
        let url = format!("{}/detect", url.trim().trim_end_matches('/')).parse().ok();
        let url = url.filter(|url: &Url| is_sound(url) && url.path().ends_with("/detect"));
        let url = url.ok_or(("url", "write http://HOST:PORT, with no user or password".to_owned()))?;
        let mut refs = Vec::from_iter(names.iter().map(|name| ref_of(name)));
        refs.sort();
        refs.dedup();
        let fits = |name: &String| (1..=MAX_NAME_LENGTH).contains(&name.trim().chars().count());
        if !(1..=MAX_NAMES).contains(&names.len()) || refs.len() < names.len() || !names.iter().all(fits) {
            let why = format!("give 1 to {MAX_NAMES} different names, of up to {MAX_NAME_LENGTH} letters");
            return Err(("names", why));
        }
        let within = |key, number: f64, least: f64, most: f64| match (least..=most).contains(&number) {
            true => Ok(number),
            false => Err((key, format!("give a number from {least} to {most}"))),
        };
        Ok(Self {
            url,
            names,
            min_score: within("min_score", min_score.unwrap_or(USUAL_MIN_SCORE), 0.01, 1.0)?,
            timeout_s: within("timeout_s", timeout_s.unwrap_or(15.0), 0.1, 30.0)?,
            token: Secret::from_variable(token_env.as_deref().unwrap_or("PHY_DETECTOR_TOKEN"))
                .map_err(|why| (TOKEN_KEY, why))?,
        })
    }

    /// `pixels` are red, green and blue, row by row. It gives up at the timeout, or once it is not wanted.
    pub fn find(
        &self,
        pixels: &[u8],
        [width, height]: [usize; 2],
        is_wanted: impl Fn() -> bool,
    ) -> Result<Vec<Found>, String> {
        if !(1..=MAX_PIXELS).contains(&width.saturating_mul(height)) || pixels.len() != 3 * width * height {
            return Err(format!("the detector takes a colour picture of up to {MAX_PIXELS} pixels"));
        }
        let image = base64::engine::general_purpose::STANDARD.encode(Picture::encode(pixels, width, height));
        let query = json!({"image": image, "names": self.names, "min_score": self.min_score});
        let found = self.post(&query, is_wanted).and_then(|bytes| self.read(&bytes, [width, height]));
        found.map_err(|why| format!("the detector gives no boxes: {why}"))
    }

    fn post(&self, query: &Value, is_wanted: impl Fn() -> bool) -> Result<Vec<u8>, String> {
        let deadline = Instant::now() + Duration::from_secs_f64(self.timeout_s);
        let may_wait = || match is_wanted() && Instant::now() < deadline {
            true => Ok(()),
            false => Err(format!("none came within {} s", self.timeout_s)),
        };
        let (runtime, client) = http::prepare(self.url.as_str())?;
        let exchange = async {
            let request = client.build().map_err(http::explain)?.post(self.url.clone());
            let request = request.bearer_auth(self.token.reveal()).json(query);
            let mut response = request.send().await.map_err(http::explain)?;
            match response.status() {
                StatusCode::OK => {}
                StatusCode::UNAUTHORIZED => return Err("it refuses the token".to_owned()),
                other => return Err(format!("it answers {other}")),
            }
            let mut bytes = Vec::new();
            while let Some(chunk) = response.chunk().await.map_err(http::explain)? {
                bytes.extend_from_slice(&chunk);
                if bytes.len() > MAX_ANSWER_BYTES {
                    return Err(format!("its answer has more than {MAX_ANSWER_BYTES} bytes"));
                }
            }
            Ok(bytes)
        };
        http::finish(runtime, exchange, may_wait)
    }

    /// An answer with one bad box is refused whole, since the box that is left might then seem the only one.
    fn read(&self, bytes: &[u8], size: [usize; 2]) -> Result<Vec<Found>, String> {
        // The parser's own message would quote the answer.
        let Answer { found } = serde_json::from_slice(bytes).map_err(|_| "its answer is no list of boxes")?;
        if found.len() > MAX_FOUND {
            return Err(format!("it found more than {MAX_FOUND} things"));
        }
        let check = |Answered { name, score, r#box: [left, top, right, bottom] }| {
            if !self.names.contains(&name) {
                return Err(format!("nobody asked for `{}`", excerpt(&self.token.hide_in(&name))));
            }
            let [width, height] = size.map(|side| side as f64);
            let edges = [left.floor(), top.floor(), right.ceil().min(width), bottom.ceil().min(height)];
            let corners = edges.map(|edge| edge as usize);
            match (0.0..=1.0).contains(&score) && corners[0] < corners[2] && corners[1] < corners[3] {
                true => Ok(Found { name, score, corners }),
                false => Err(format!("`{name}` has no box in the picture, or no score from 0 to 1")),
            }
        };
        let mut found: Vec<Found> = found.into_iter().map(check).collect::<Result<_, _>>()?;
        found.retain(|it| it.score >= self.min_score);
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_two_boxes_and_a_box_with_two_names_are_in_doubt() {
        let all = [
            ("banana", Some([0, 0, 10, 10])),
            ("banana", None),
            ("bowl", Some([20, 20, 60, 60])),
            ("cup", Some([21, 21, 60, 61])),
            ("cube", Some([30, 30, 40, 40])),
        ];
        let doubts = [0, 2, 4].map(|index| doubt_of(index, &all).unwrap_or_default());
        assert_eq!(doubts, ["2 things were taken for it", "the same thing was taken for cup", ""]);
    }

    #[test]
    fn a_wrong_key_is_named() {
        for (key, value) in [
            ("url", json!("ftp://127.0.0.1")),
            ("url", json!("http://me:secret@127.0.0.1")),
            ("url", json!("http://127.0.0.1/?key=")),
            ("names", json!([])),
            ("names", json!(["red block", "Red  Block"])),
            ("names", json!([" "])),
            ("min_score", json!(0)),
            ("timeout_s", json!(1e30)),
            ("token_env", json!("HOME")),
        ] {
            let mut written = json!({"url": "http://127.0.0.1:1", "names": ["banana"]});
            written[key] = value;
            assert_eq!(Finder::new(serde_json::from_value(written).unwrap()).err().unwrap().0, key);
        }
    }
}

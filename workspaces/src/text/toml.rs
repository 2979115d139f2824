//! The TOML behind a scenario or a robot file, kept so that each error can name its line.

use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{MAX_DEPTH, excerpt, line_at, suggestion};
use crate::Problem;
use crate::geometry::{Bounds, Point};

const FORMAT: &str = "1";

pub struct Source<'a> {
    text: &'a str,
    root: Spanned<DeValue<'a>>,
    is_confidential: bool,
}

/// One table of the file.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    text: &'a str,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Source<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Problem> {
        Self::parse_as(text, false)
    }

    /// For a file into which somebody may have pasted a secret. Its errors of syntax and type quote no text.
    pub fn parse_confidential(text: &'a str) -> Result<Self, Problem> {
        Self::parse_as(text, true)
    }

    fn parse_as(text: &'a str, is_confidential: bool) -> Result<Self, Problem> {
        let parsed = DeTable::parse(text).map_err(|error| explain(text, &error, &[], is_confidential))?;
        let span = parsed.span();
        let mut root = Spanned::new(span, DeValue::Table(parsed.into_inner()));
        normalise(text, "", &mut root, 0)?;
        let source = Self { text, root, is_confidential };
        let format = source.root.get_ref().get("format").map(|format| format.get_ref().as_integer());
        if format.flatten().is_none_or(|number| number.as_str() != FORMAT) {
            let problem =
                source.top().problem("format", format!("this phy-console reads `format = {FORMAT}`"));
            let remedy = match format {
                Some(None) => "write it as a whole number, with no quotes",
                _ => "begin the file with that line, or use a newer phy-console",
            };
            return Err(problem.remedy(remedy));
        }
        Ok(source)
    }

    /// The file as a type, without the top-level keys that `others` read.
    pub fn read<T: DeserializeOwned>(&self, others: &[&str]) -> Result<T, Problem> {
        let entries = self.root.get_ref().as_table().cloned().unwrap_or_default().into_iter();
        let own =
            entries.filter(|(key, _)| !others.contains(&key.get_ref().as_ref())).collect::<DeTable<'_>>();
        T::deserialize(toml::de::Deserializer::from(Spanned::new(self.root.span(), own)))
            .map_err(|error| explain(self.text, &error, others, self.is_confidential))
    }

    pub fn top(&'a self) -> Table<'a> {
        Table { text: self.text, value: &self.root }
    }
}

/// Spells keys and kinds in lower case, and refuses numbers that are not finite.
fn normalise(text: &str, key: &str, value: &mut Spanned<DeValue<'_>>, depth: usize) -> Result<(), Problem> {
    let offset = value.span().start;
    let problem = |cause: String| Problem::new(cause).at_line(line_at(text, offset));
    if depth > MAX_DEPTH {
        return Err(problem(format!("nested deeper than {MAX_DEPTH} levels")));
    }
    match value.get_mut() {
        DeValue::Float(number) if !number.as_str().parse().is_ok_and(f64::is_finite) => {
            return Err(problem(format!(
                "`{key}` is {}, which is not a finite number",
                excerpt(number.as_str())
            )));
        }
        // A model with a dot in it is a path, whose case counts.
        DeValue::String(word) if key == "kind" || key == "model" && !word.contains('.') => {
            *word = word.trim().to_lowercase().into()
        }
        DeValue::Array(items) => {
            items.iter_mut().try_for_each(|item| normalise(text, key, item, depth + 1))?
        }
        DeValue::Table(table) => {
            for (mut key, mut item) in std::mem::take(table) {
                let name = key.get_ref().to_lowercase();
                normalise(text, &name, &mut item, depth + 1)?;
                *key.get_mut() = name.clone().into();
                if table.insert(key, item).is_some() {
                    return Err(problem(format!("the key `{}` appears twice", excerpt(&name))));
                }
            }
        }
        _ => {}
    }
    Ok(())
}

fn explain(text: &str, error: &toml::de::Error, other_keys: &[&str], is_confidential: bool) -> Problem {
    let message = error.message();
    let line = line_at(text, error.span().map_or(0, |span| span.start));
    let mut quoted = message.split('`').skip(1).step_by(2);
    let problem = match (message.split(" `").next(), quoted.next()) {
        (Some("unknown field"), Some(word)) => Problem::new(format!("unknown key `{}`", excerpt(word)))
            .remedy(suggestion(word, quoted.chain(other_keys.iter().copied()))),
        (Some("unknown variant"), Some(word)) => {
            Problem::new(format!("unknown name `{}`", excerpt(word))).remedy(suggestion(word, quoted))
        }
        (Some("missing field"), Some(word)) => {
            Problem::new(format!("the key `{word}` is missing")).remedy("add it")
        }
        _ if is_confidential => {
            Problem::new(excerpt(&Vec::from_iter(message.trim().split('"').step_by(2)).join("…")))
        }
        _ => {
            let written = text.lines().nth(line - 1).unwrap_or_default().trim();
            Problem::new(excerpt(message.trim())).remedy(format!("correct `{}`", excerpt(written)))
        }
    };
    problem.at_line(line)
}

impl<'a> Table<'a> {
    /// The table under a key, or this one if there is none.
    pub fn inner(self, key: &str) -> Self {
        Self { value: self.value.get_ref().get(key).unwrap_or(self.value), ..self }
    }

    pub fn entry(self, key: &str, index: usize) -> Self {
        Self { value: self.inner(key).value.get_ref().get(index).unwrap_or(self.value), ..self }
    }

    pub fn line(self, key: &str) -> usize {
        line_at(self.text, self.inner(key).value.span().start)
    }

    pub fn problem(self, key: &str, cause: impl Into<String>) -> Problem {
        Problem::new(cause).at_line(self.line(key))
    }

    /// Refuses keys that other kinds have, but not this one.
    pub fn allow_only(self, allowed: &[&str]) -> Result<(), Problem> {
        let mut keys =
            self.value.get_ref().as_table().into_iter().flatten().map(|(key, _)| key.get_ref().as_ref());
        match keys.find(|key| !["id", "kind"].contains(key) && !allowed.contains(key)) {
            Some(key) => Err(self
                .problem(key, format!("`{key}` does not apply to this kind"))
                .remedy(format!("it takes {}", allowed.join(", ")))),
            None => Ok(()),
        }
    }

    pub fn required<T>(self, key: &str, value: Option<T>) -> Result<T, Problem> {
        value.ok_or_else(|| self.problem("kind", format!("this kind needs the key `{key}`")).remedy("add it"))
    }

    pub fn within(self, key: &str, value: f64, range: RangeInclusive<f64>) -> Result<f64, Problem> {
        if range.contains(&value) {
            return Ok(value);
        }
        let remedy = format!("use a value from {} to {}", range.start(), range.end());
        Err(self.problem(key, format!("`{key}` is out of range: {value}")).remedy(remedy))
    }
}

/// A box along the map's axes, as a file writes it.
pub fn bounds(table: Table<'_>, min: [f64; 3], max: [f64; 3]) -> Result<Bounds, Problem> {
    if min.iter().zip(max).any(|(min, max)| *min >= max) {
        return Err(table.problem("min", "`min` is not below `max` on every axis"));
    }
    let point = |[x, y, z]: [f64; 3]| Point::new(x, y, z);
    Ok(Bounds { min: point(min), max: point(max) })
}

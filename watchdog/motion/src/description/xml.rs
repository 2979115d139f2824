//! The XML behind a description, kept so that each error can name its file and line.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use phy_model::Problem;
use phy_model::text::{MAX_DEPTH, excerpt, line_at};
use roxmltree::{Document, Error, Node};

use super::Place;

const MAX_UNDECLARED_PREFIXES: usize = 16;

pub(super) const ANY: RangeInclusive<f64> = -1e12..=1e12;
pub(super) const OFFSET_M: RangeInclusive<f64> = -10.0..=10.0;
pub(super) const SIZE_M: RangeInclusive<f64> = 0.0..=10.0;
pub(super) const MASS: RangeInclusive<f64> = 0.0..=10_000.0;
pub(super) const INERTIA: RangeInclusive<f64> = -10_000.0..=10_000.0;

#[derive(Clone)]
pub(super) struct Element {
    pub tag: String,
    pub attributes: Vec<(String, String)>,
    pub children: Vec<Self>,
    pub text: String,
    pub place: Place,
}

/// ROS's own parser knows no namespaces, so files use prefixes that they never declare, as in `<sensor:camera>`.
/// This declares them on `<robot>`, which leaves every line where it is.
fn with_prefixes_declared(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for _ in 0..MAX_UNDECLARED_PREFIXES {
        match Document::parse(&text) {
            Err(Error::UnknownNamespace(prefix, _)) if prefix != "xacro" => {
                let declared = |end| format!("<robot xmlns:{prefix}='undeclared'{end}");
                let declare = |text: String, end| text.replace(&format!("<robot{end}"), &declared(end));
                text = [' ', '\t', '\r', '\n', '>'].into_iter().fold(text.into_owned(), declare).into();
            }
            _ => break,
        }
    }
    text
}

fn unexpanded(sign: &str) -> Problem {
    Problem::new(format!("`{}` is xacro that was not expanded", excerpt(sign)))
        .remedy("run `xacro FILE > robot.urdf` and name the result")
}

fn explain(text: &str, error: &Error) -> Problem {
    let line = error.pos().row as usize;
    match error {
        Error::DtdDetected => Problem::new("a DTD is not read")
            .at_line(line_at(text, text.find("<!DOCTYPE").unwrap_or(0)))
            .remedy("remove <!DOCTYPE …> and write its entities out"),
        Error::UnknownNamespace(prefix, _) if prefix == "xacro" => unexpanded("xacro:").at_line(line),
        Error::UnclosedRootNode | Error::UnexpectedEndOfStream => {
            Problem::new("the XML ends before its elements are closed, so the file may be cut short")
                .at_line(text.lines().count().max(1))
        }
        _ => Problem::new(format!("this is not well-formed XML: {}", excerpt(&error.to_string())))
            .at_line(line),
    }
}

impl Element {
    pub fn parse(path: &Path, text: &str) -> Result<Self, Problem> {
        let parse = || {
            super::require_size(text)?;
            let text = with_prefixes_declared(text);
            let document = Document::parse(&text).map_err(|error| explain(&text, &error))?;
            let line_ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
            Self::of(document.root_element(), &path.into(), &line_ends, 1)
        };
        parse().map_err(|problem| problem.in_file(path))
    }

    fn of(node: Node<'_, '_>, file: &Arc<Path>, line_ends: &[usize], depth: usize) -> Result<Self, Problem> {
        let (tag, line) =
            (node.tag_name().name(), 1 + line_ends.partition_point(|&end| end < node.range().start));
        if depth > MAX_DEPTH {
            return Err(Problem::new(format!("nested deeper than {MAX_DEPTH} levels")).at_line(line));
        }
        if node.tag_name().namespace().is_some_and(|space| space.contains("xacro")) {
            return Err(unexpanded(&format!("<xacro:{tag}>")).at_line(line));
        }
        let attributes =
            node.attributes().map(|pair| (pair.name().to_owned(), pair.value().trim().to_owned()));
        let children = node.children().filter(Node::is_element);
        Ok(Self {
            tag: tag.to_owned(),
            attributes: attributes.collect(),
            children: children
                .map(|child| Self::of(child, file, line_ends, depth + 1))
                .collect::<Result<_, _>>()?,
            text: node.text().unwrap_or_default().trim().to_owned(),
            place: Place { file: Arc::clone(file), line },
        })
    }

    pub fn problem(&self, cause: impl Into<String>) -> Problem {
        self.place.problem(cause)
    }

    pub fn all(&self, tag: &'static str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.tag == tag)
    }

    /// A second one is refused, since tools differ on which of the two counts.
    pub fn optional(&self, tag: &'static str) -> Result<Option<&Self>, Problem> {
        match self.all(tag).nth(1) {
            Some(second) => Err(second.problem(format!("a second <{tag}>")).remedy("keep one")),
            None => Ok(self.all(tag).next()),
        }
    }

    pub fn required(&self, tag: &'static str) -> Result<&Self, Problem> {
        self.optional(tag)?
            .ok_or_else(|| self.problem(format!("<{}> has no <{tag}>", self.tag)).remedy("add it"))
    }

    /// As it is written, even if that is xacro.
    pub fn raw(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn attribute(&self, name: &str) -> Result<Option<&str>, Problem> {
        match self.raw(name) {
            Some(value) if value.contains("${") || value.contains("$(") => {
                Err(unexpanded(value).in_file(&self.place.file).at_line(self.place.line))
            }
            value => Ok(value),
        }
    }

    pub fn word(&self, name: &str) -> Result<&str, Problem> {
        self.attribute(name)?.filter(|word| !word.is_empty()).ok_or_else(|| self.lacks(name))
    }

    /// Empty if it is left out.
    pub fn list(&self, name: &str, range: RangeInclusive<f64>) -> Result<Vec<f64>, Problem> {
        self.counted(name, None, range).map(Option::unwrap_or_default)
    }

    pub fn numbers<const N: usize>(
        &self,
        name: &str,
        range: RangeInclusive<f64>,
    ) -> Result<Option<[f64; N]>, Problem> {
        Ok(self.counted(name, Some(N), range)?.and_then(|numbers| numbers.try_into().ok()))
    }

    pub fn number(&self, name: &str, range: RangeInclusive<f64>) -> Result<Option<f64>, Problem> {
        Ok(self.numbers(name, range)?.map(|[number]| number))
    }

    fn counted(
        &self,
        name: &str,
        count: Option<usize>,
        range: RangeInclusive<f64>,
    ) -> Result<Option<Vec<f64>>, Problem> {
        let Some(value) = self.attribute(name)? else { return Ok(None) };
        let wrong =
            |why: &str| self.problem(format!("`{name}` of <{}> is `{}`, {why}", self.tag, excerpt(value)));
        let parsed = value.split_whitespace().map(|word| word.parse().ok().filter(|n: &f64| n.is_finite()));
        let numbers =
            parsed.collect::<Option<Vec<f64>>>().filter(|all| count.is_none_or(|count| all.len() == count));
        let numbers = numbers.ok_or_else(|| match count {
            Some(1) => wrong("which is not a finite number"),
            Some(count) => wrong(&format!("which is not {count} finite numbers with spaces between them")),
            None => wrong("which is not finite numbers with spaces between them"),
        })?;
        if numbers.iter().all(|number| range.contains(number)) {
            return Ok(Some(numbers));
        }
        let remedy = format!("use {} to {}, in metres, radians and kilograms", range.start(), range.end());
        Err(wrong("which is out of range").remedy(remedy))
    }

    /// A limit, which may be infinite. One that is left out is 0.
    pub fn bound(&self, name: &str) -> Result<f64, Problem> {
        match self.attribute(name)?.and_then(|value| value.parse::<f64>().ok()) {
            Some(value) if value.is_infinite() => Ok(value),
            _ => Ok(self.number(name, f64::MIN..=f64::MAX)?.unwrap_or_default()),
        }
    }

    pub fn required_numbers<const N: usize>(
        &self,
        name: &str,
        range: RangeInclusive<f64>,
    ) -> Result<[f64; N], Problem> {
        self.numbers(name, range)?.ok_or_else(|| self.lacks(name))
    }

    /// A colour is only for show, so one that cannot be read is left out.
    pub fn rgba(&self) -> Option<[f64; 4]> {
        self.numbers("rgba", 0.0..=1.0).ok()?
    }

    pub fn lacks(&self, name: &str) -> Problem {
        self.problem(format!("<{}> has no `{name}`", self.tag)).remedy("add it")
    }
}

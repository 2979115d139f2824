//! The XML behind a URDF, kept so that each error can name its line.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use phy_model::Problem;
use phy_model::text::{MAX_DEPTH, excerpt, line_at};
use roxmltree::{Document, Error, Node};

const MAX_UNDECLARED_PREFIXES: usize = 16;

pub(super) struct Source<'a> {
    document: Document<'a>,
    line_ends: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    node: Node<'a, 'a>,
    line_ends: &'a [usize],
}

impl<'a> Source<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Problem> {
        let document = Document::parse(text).map_err(|error| explain(text, &error))?;
        let source = Self { document, line_ends: text.match_indices('\n').map(|(at, _)| at).collect() };
        for node in source.document.descendants().filter(Node::is_element) {
            let element = Element { node, line_ends: &source.line_ends };
            if node.ancestors().nth(MAX_DEPTH + 1).is_some() {
                return Err(element.problem(format!("nested deeper than {MAX_DEPTH} levels")));
            }
            if node.tag_name().namespace().is_some_and(|space| space.contains("xacro")) {
                return Err(unexpanded(&format!("<xacro:{}>", element.tag())).at_line(element.line()));
            }
        }
        Ok(source)
    }

    pub fn root(&self) -> Element<'_> {
        Element { node: self.document.root_element(), line_ends: &self.line_ends }
    }
}

/// ROS's own parser knows no namespaces, so files use prefixes that they never declare, as in `<sensor:camera>`.
/// This declares them on `<robot>`, which leaves every line where it is.
pub(super) fn with_prefixes_declared(text: &str) -> Cow<'_, str> {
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

impl<'a> Element<'a> {
    pub fn tag(self) -> &'a str {
        self.node.tag_name().name()
    }

    pub fn line(self) -> usize {
        1 + self.line_ends.partition_point(|&end| end < self.node.range().start)
    }

    pub fn problem(self, cause: impl Into<String>) -> Problem {
        Problem::new(cause).at_line(self.line())
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.node.children().filter(Node::is_element).map(move |node| Self { node, ..self })
    }

    pub fn all(self, tag: &'static str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.tag() == tag)
    }

    /// A second one is refused, since tools differ on which of the two counts.
    pub fn optional(self, tag: &'static str) -> Result<Option<Self>, Problem> {
        match self.all(tag).nth(1) {
            Some(second) => Err(second.problem(format!("a second <{tag}>")).remedy("keep one")),
            None => Ok(self.all(tag).next()),
        }
    }

    pub fn required(self, tag: &'static str) -> Result<Self, Problem> {
        self.optional(tag)?
            .ok_or_else(|| self.problem(format!("<{}> has no <{tag}>", self.tag())).remedy("add it"))
    }

    pub fn attribute(self, name: &str) -> Result<Option<&'a str>, Problem> {
        match self.node.attribute(name) {
            Some(value) if value.contains("${") || value.contains("$(") => {
                Err(unexpanded(value).at_line(self.line()))
            }
            value => Ok(value.map(str::trim)),
        }
    }

    pub fn word(self, name: &str) -> Result<&'a str, Problem> {
        self.attribute(name)?.filter(|word| !word.is_empty()).ok_or_else(|| self.lacks(name))
    }

    pub fn numbers<const N: usize>(
        self,
        name: &str,
        range: RangeInclusive<f64>,
    ) -> Result<Option<[f64; N]>, Problem> {
        let Some(value) = self.attribute(name)? else { return Ok(None) };
        let wrong =
            |why: &str| self.problem(format!("`{name}` of <{}> is `{}`, {why}", self.tag(), excerpt(value)));
        let parsed = value.split_whitespace().map(|word| word.parse().ok().filter(|n: &f64| n.is_finite()));
        let numbers = parsed.collect::<Option<Vec<f64>>>().and_then(|all| <[f64; N]>::try_from(all).ok());
        let numbers = numbers.ok_or_else(|| match N {
            1 => wrong("which is not a finite number"),
            _ => wrong(&format!("which is not {N} finite numbers with spaces between them")),
        })?;
        if numbers.iter().all(|number| range.contains(number)) {
            return Ok(Some(numbers));
        }
        let remedy =
            format!("use {} to {}; a URDF is in metres, radians and kilograms", range.start(), range.end());
        Err(wrong("which is out of range").remedy(remedy))
    }

    /// A limit, which may be infinite. One that is left out is 0.
    pub fn bound(self, name: &str) -> Result<f64, Problem> {
        match self.attribute(name)?.and_then(|value| value.parse::<f64>().ok()) {
            Some(value) if value.is_infinite() => Ok(value),
            _ => Ok(self.numbers(name, f64::MIN..=f64::MAX)?.map_or(0.0, |[value]| value)),
        }
    }

    pub fn required_numbers<const N: usize>(
        self,
        name: &str,
        range: RangeInclusive<f64>,
    ) -> Result<[f64; N], Problem> {
        self.numbers(name, range)?.ok_or_else(|| self.lacks(name))
    }

    fn lacks(self, name: &str) -> Problem {
        self.problem(format!("<{}> has no `{name}`", self.tag())).remedy("add it")
    }
}

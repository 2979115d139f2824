use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// What is wrong with a file: where, why and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub path: Option<PathBuf>,
    pub line: Option<usize>,
    pub cause: String,
    pub remedy: Option<String>,
    /// The disk or the database failed, as opposed to a file that says something wrong.
    #[serde(default)]
    pub is_storage: bool,
}

impl Problem {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { path: None, line: None, cause: cause.into(), remedy: None, is_storage: false }
    }

    pub fn at_line(mut self, line: usize) -> Self {
        self.line = Some(line);
        self
    }

    pub fn in_file(mut self, path: &Path) -> Self {
        self.path = Some(path.to_owned());
        self
    }

    pub fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.path, self.line) {
            (Some(path), Some(line)) => write!(f, "{}:{line}: ", path.display())?,
            (Some(path), None) => write!(f, "{}: ", path.display())?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.cause)?;
        self.remedy.as_ref().map_or(Ok(()), |remedy| write!(f, "; {remedy}"))
    }
}

impl std::error::Error for Problem {}

/// Names the file that an operating system or database error is about.
pub trait AtPath<T> {
    fn at_path(self, doing: &str, path: &Path) -> Result<T, Problem>;
}

impl<T, E: Display> AtPath<T> for Result<T, E> {
    fn at_path(self, doing: &str, path: &Path) -> Result<T, Problem> {
        self.map_err(|error| Problem {
            is_storage: true,
            ..Problem::new(format!("cannot {doing}: {error}")).in_file(path)
        })
    }
}

//! What a channel is given as it opens.

use std::cell::RefCell;
use std::collections::BTreeMap;

use phy_workspaces::Problem;
use phy_workspaces::access::Secret;
use phy_workspaces::text::{excerpt, suggestion};

/// Its own keys in the settings file, each a text. One that it never asks for is an error.
pub struct ChannelSetup<'a> {
    /// Each with its line.
    keys: &'a BTreeMap<String, (String, usize)>,
    line: usize,
    asked: RefCell<Vec<String>>,
    secrets: RefCell<Vec<Secret>>,
}

impl<'a> ChannelSetup<'a> {
    /// `line` is where the channel's table begins.
    pub fn new(keys: &'a BTreeMap<String, (String, usize)>, line: usize) -> Self {
        Self { keys, line, asked: RefCell::default(), secrets: RefCell::default() }
    }

    pub fn text(&self, key: &str) -> Option<&'a str> {
        self.asked.borrow_mut().push(key.to_owned());
        self.keys.get(key).map(|(text, _)| text.trim())
    }

    pub fn required(&self, key: &str) -> Result<&'a str, Problem> {
        self.text(key)
            .ok_or_else(|| self.problem(key, format!("this channel needs the key `{key}`")).remedy("add it"))
    }

    /// From the variable that `key` names, or else from `usual`. Either must begin with `PHY_`.
    pub fn secret(&self, key: &str, usual: &str) -> Result<String, Problem> {
        let secret = Secret::from_variable(self.text(key).unwrap_or(usual)).map_err(|why| {
            self.problem(key, why)
                .remedy(format!("put the secret into {usual}, or name another variable as `{key}`"))
        })?;
        self.secrets.borrow_mut().push(secret.clone());
        Ok(secret.reveal().to_owned())
    }

    /// On the line of a key.
    pub fn problem(&self, key: &str, cause: impl Into<String>) -> Problem {
        Problem::new(cause).at_line(self.keys.get(key).map_or(self.line, |(_, line)| *line))
    }

    /// Refuses a key that was never asked for. Returns the secrets that were read, to be kept out of transcripts and chats.
    pub fn finish(self) -> Result<Vec<Secret>, Problem> {
        let asked = self.asked.borrow();
        self.keys.keys().find(|key| !asked.contains(key)).map_or(Ok(self.secrets.take()), |key| {
            let known = asked.iter().map(String::as_str).chain(["name", "allow"]);
            Err(self.problem(key, format!("unknown key `{}`", excerpt(key))).remedy(suggestion(key, known)))
        })
    }
}

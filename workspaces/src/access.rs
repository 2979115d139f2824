//! Secrets, and the one rule by which all our servers let a client in.

use std::net::{IpAddr, SocketAddr};

use crate::Problem;
use crate::text::{digest, excerpt};

pub const TOKEN_VARIABLE: &str = "PHY_CONSOLE_TOKEN";
const SHORTEST_TOKEN: usize = 16;

/// It has no `Debug`, so that it reaches no log.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    /// A workspace's files may come from anybody, so they can name only variables that were set for this.
    pub fn from_variable(name: &str) -> Result<Self, String> {
        if !name.starts_with("PHY_") {
            return Err("the variable's name does not begin with PHY_".to_owned());
        }
        match std::env::var(name).unwrap_or_default().trim() {
            "" => Err(format!("{} is not set", excerpt(name))),
            value if !value.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(format!("{} holds more than printable ASCII", excerpt(name)))
            }
            value => Ok(Self(value.to_owned())),
        }
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    pub fn is(&self, guess: &str) -> bool {
        is_same(&self.0, guess)
    }

    pub fn hide_in(&self, text: &str) -> String {
        text.replace(&self.0, "[secret]")
    }
}

/// Digests are compared, so that the time taken says nothing of either text.
pub fn is_same(a: &str, b: &str) -> bool {
    digest(a.as_bytes()) == digest(b.as_bytes())
}

#[derive(Clone)]
pub enum Admission {
    Token(Secret),
    /// Only on loopback, and only when asked for.
    Anybody,
    Nobody,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwelcome {
    /// The request comes from a web page.
    ForeignOrigin,
    BadToken,
}

impl Admission {
    pub fn at(address: SocketAddr, needs_token: bool) -> Result<Self, Problem> {
        if !needs_token {
            return match address.ip().is_loopback() {
                true => Ok(Self::Anybody),
                false => Err(Problem::new("only a server on loopback may do without a token")),
            };
        }
        let token = match Secret::from_variable(TOKEN_VARIABLE) {
            Ok(token) if token.0.len() < SHORTEST_TOKEN => Err(format!("{TOKEN_VARIABLE} is too short")),
            token => token,
        };
        token.map(Self::Token).map_err(|why| {
            Problem::new(why).remedy(format!(
                "set it to {SHORTEST_TOKEN} characters or more; for PhyAgentOS's own client, which sends none, pass --no-token"
            ))
        })
    }

    /// `header` gives a request's header by its name in lower case.
    pub fn judge<'a>(&self, header: impl Fn(&str) -> Option<&'a [u8]>) -> Result<(), Unwelcome> {
        let text = |name: &str| header(name).map(String::from_utf8_lossy);
        let host = text("host").unwrap_or_default();
        // Any web page may send to loopback, and its browser then names the page. Python's websocket-client names
        // the server itself, which no page can have as its origin, as none is served here.
        let is_foreign = text("origin").is_some_and(|origin| origin != format!("http://{host}"));
        let given = text("authorization").unwrap_or_default();
        let bearer = given.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        match self {
            _ if is_foreign => Err(Unwelcome::ForeignOrigin),
            // A page can have its own name resolved to loopback, but it cannot change that name.
            Self::Anybody if !is_named_by_number(&host) => Err(Unwelcome::ForeignOrigin),
            Self::Anybody => Ok(()),
            Self::Token(token) if bearer.is_some_and(|(_, guess)| token.is(guess.trim())) => Ok(()),
            Self::Token(_) | Self::Nobody => Err(Unwelcome::BadToken),
        }
    }
}

fn is_named_by_number(host: &str) -> bool {
    host.parse::<SocketAddr>().is_ok()
        || host.parse::<IpAddr>().is_ok()
        || host.split(':').next() == Some("localhost")
}

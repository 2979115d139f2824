//! gateway.toml, the user's own. It holds the names of secrets' variables, never secrets.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use phy_agent_core::chat::Address;
use phy_workspaces::text::toml::{Source, Table};
use phy_workspaces::text::{self, excerpt, is_plain_id, suggestion};
use phy_workspaces::{Problem, store};
use serde::Deserialize;
use toml::Value;

use crate::chat::Route;

pub struct Settings {
    pub(crate) path: PathBuf,
    pub(crate) listen: SocketAddr,
    pub(crate) invoke_timeout: Duration,
    pub(crate) max_age: Duration,
    pub(crate) heartbeat: Duration,
    /// Without one, nothing is ever removed.
    pub retention: Option<Duration>,
    pub(crate) notify: Vec<Address>,
    pub(crate) device_folders: Vec<PathBuf>,
    pub(crate) channels: Vec<Channel>,
    pub(crate) routes: Vec<Route>,
}

pub(crate) struct Channel {
    pub kind: String,
    pub name: String,
    pub allow: Vec<String>,
    /// Those of its kind, each with its line.
    pub keys: BTreeMap<String, (String, usize)>,
    pub line: usize,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    listen: Option<SocketAddr>,
    invoke_timeout_ms: Option<f64>,
    max_message_age_s: Option<f64>,
    heartbeat_s: Option<f64>,
    retention_days: Option<f64>,
    notify: Vec<Address>,
    device_folders: Vec<PathBuf>,
    channels: Vec<BTreeMap<String, Value>>,
    routes: Vec<WrittenRoute>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRoute {
    channel: String,
    chat: Option<Value>,
    agent: Option<String>,
    robot: Option<String>,
    conversation: Option<String>,
}

/// People write ids with and without quotes.
fn word(table: Table<'_>, key: &str, value: &Value) -> Result<String, Problem> {
    match value {
        Value::String(text) => Ok(text.trim().to_owned()),
        Value::Integer(number) => Ok(number.to_string()),
        _ => Err(table.problem(key, format!("`{}` must be a text or a whole number", excerpt(key)))),
    }
}

impl Settings {
    pub const FILE_NAME: &str = "gateway.toml";

    /// With no path, the user's own file is read if there is one.
    pub fn load(path: Option<&Path>) -> Result<Self, Problem> {
        let own = store::settings_folder().unwrap_or_default().join(Self::FILE_NAME);
        let (is_named, path) = (path.is_some(), path.unwrap_or(&own));
        match text::read(path)? {
            None if is_named => Err(Problem::new("there is no such file")),
            text => Self::parse(path, text.as_deref().unwrap_or("format = 1")),
        }
        .map_err(|problem| problem.in_file(path))
    }

    pub fn describe(&self) -> String {
        let channels = self
            .channels
            .iter()
            .map(|channel| format!("; {} hears {} senders", channel.name, channel.allow.len()));
        format!("a gateway on {}{}", self.listen, channels.collect::<String>())
    }

    fn parse(path: &Path, text: &str) -> Result<Self, Problem> {
        let text = text::unfenced(text, "toml")?;
        let source = Source::parse_confidential(&text)?;
        let (written, top): (Written, _) = (source.read(&["format"])?, source.top());
        let mut channels: Vec<Channel> = Vec::new();
        for (place, keys) in written.channels.into_iter().enumerate() {
            let channel = Channel::read(top.entry("channels", place), keys)?;
            if channels.iter().any(|other| other.name == channel.name) {
                let problem = Problem::new(format!("two channels are called `{}`", channel.name));
                return Err(problem.at_line(channel.line).remedy("give one of them a `name`"));
            }
            channels.push(channel);
        }
        let require_channel =
            |table: Table<'_>, key: &str, name: &str| match channels.iter().any(|known| known.name == name) {
                true => Ok(()),
                false => Err(table
                    .problem(key, format!("there is no channel `{}`", excerpt(name)))
                    .remedy(suggestion(name, channels.iter().map(|known| known.name.as_str())))),
            };
        written.notify.iter().try_for_each(|chat| require_channel(top, "notify", &chat.channel))?;
        let route = |(place, route): (usize, WrittenRoute)| {
            let (table, channel) = (top.entry("routes", place), route.channel.trim().to_lowercase());
            require_channel(table, "channel", &channel)?;
            let is_for_planner = match route.agent.map(|agent| agent.trim().to_lowercase()).as_deref() {
                None | Some("model") => false,
                Some("planner") => true,
                Some(_) => return Err(table.problem("agent", "`agent` must be model or planner")),
            };
            let chat = route.chat.map(|chat| word(table, "chat", &chat)).transpose()?;
            Ok(Route { channel, chat, is_for_planner, robot: route.robot, conversation: route.conversation })
        };
        let routes = written.routes.into_iter().enumerate().map(route).collect::<Result<_, _>>()?;
        let seconds = |key, value: Option<f64>, usual, range| {
            top.within(key, value.unwrap_or(usual), range).map(Duration::from_secs_f64)
        };
        let folder = path.parent().unwrap_or("".as_ref());
        Ok(Self {
            path: path.to_owned(),
            listen: written.listen.unwrap_or(([127, 0, 0, 1], 9001).into()),
            invoke_timeout: seconds(
                "invoke_timeout_ms",
                written.invoke_timeout_ms,
                300_000.0,
                1.0..=86_400_000.0,
            )? / 1000,
            max_age: seconds("max_message_age_s", written.max_message_age_s, 60.0, 5.0..=3600.0)?,
            heartbeat: seconds("heartbeat_s", written.heartbeat_s, 1800.0, 1.0..=604_800.0)?,
            retention: (written.retention_days)
                .map(|days| seconds("retention_days", Some(days), days, 1.0..=36_500.0).map(|it| it * 86_400))
                .transpose()?,
            notify: written.notify,
            device_folders: written
                .device_folders
                .iter()
                .map(|written| folder.join(phy_workspaces::expand_home(written)))
                .collect(),
            channels,
            routes,
        })
    }
}

impl Channel {
    fn read(table: Table<'_>, mut keys: BTreeMap<String, Value>) -> Result<Self, Problem> {
        let mut take = |key: &str| keys.remove(key).map(|value| word(table, key, &value)).transpose();
        let kind = take("kind")?
            .ok_or_else(|| table.problem("kind", "a channel needs a `kind`").remedy("such as telegram"))?;
        let name = take("name")?.unwrap_or(kind.clone()).to_lowercase();
        if !is_plain_id(&name) {
            return Err(
                table.problem("name", "a channel's name has up to 64 letters, digits, `_`, `-` and `.`")
            );
        }
        let allow: Vec<String> = match keys.remove("allow") {
            Some(Value::Array(senders)) => {
                senders.iter().map(|sender| word(table, "allow", sender)).collect::<Result<_, _>>()?
            }
            Some(_) => return Err(table.problem("allow", "`allow` must be a list of senders' ids")),
            None => Vec::new(),
        };
        if allow.iter().any(|sender| sender == "*" || sender.is_empty() || sender.starts_with('@')) {
            return Err(table
                .problem("allow", "`allow` takes only ids, and no names or wildcards")
                .remedy("write to the bot, and the gateway prints your id"));
        }
        if let Some(key) =
            ["token", "secret", "app_secret", "encrypt_key"].into_iter().find(|key| keys.contains_key(*key))
        {
            return Err(table
                .problem(key, "a secret does not belong in this file")
                .remedy("put it into a variable, as docs/chat.md says"));
        }
        let own =
            keys.iter().map(|(key, value)| Ok((key.clone(), (word(table, key, value)?, table.line(key)))));
        Ok(Self { kind, name, allow, keys: own.collect::<Result<_, Problem>>()?, line: table.line("kind") })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const SOUND: &str = "format = 1\nnotify = [\"telegram:5\"]\n[[channels]]\nkind = \"Telegram\"\nallow = [5, \"6\"]\n\
        [[routes]]\nchannel = \"telegram\"\nchat = -7\nagent = \"planner\"\n";

    fn parse(text: &str) -> Result<Settings, Problem> {
        Settings::parse("gateway.toml".as_ref(), text)
    }

    #[test]
    fn ids_are_read_with_and_without_quotes() {
        let settings = parse(SOUND).unwrap();
        assert_eq!(settings.channels[0].allow, ["5", "6"]);
        assert!(settings.routes[0].chat.as_deref() == Some("-7") && settings.routes[0].is_for_planner);
    }

    #[test]
    fn a_mistake_is_named_by_its_line_and_no_secret_is_quoted() {
        let cases = [
            ("allow = [5, \"6\"]", "allow = [\"*\"]", 5, "no names or wildcards"),
            ("allow = [5, \"6\"]", "token = \"hunter2\"", 5, "does not belong"),
            ("allow = [5, \"6\"]", "token = hunter2", 5, ""),
            ("notify = [\"telegram:5\"]", "heartbeat_s = \"hunter2\"", 2, "invalid type"),
            ("notify = [\"telegram:5\"]", "notify = [\"telegrm:5\"]", 2, "did you mean `telegram`"),
            ("agent = \"planner\"", "agnet = \"planner\"", 9, "did you mean `agent`"),
        ];
        for (old, new, line, text) in cases {
            let problem = parse(&SOUND.replace(old, new)).err().unwrap();
            let said = problem.to_string();
            assert!(problem.line == Some(line) && said.contains(text) && !said.contains("hunter2"), "{said}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_damaged_file_is_read_or_refused_with_a_line(at in 0..SOUND.len(), cut in 0usize..9, new in "[\\[\\]\"=a1e.\n -]{0,6}") {
            let text = format!("{}{new}{}", &SOUND[..at], &SOUND[(at + cut).min(SOUND.len())..]);
            prop_assert!(parse(&text).err().is_none_or(|problem| problem.line.is_some()));
        }
    }
}

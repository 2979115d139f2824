//! The user's settings file. It holds the names of keys' variables, never keys.

use std::collections::BTreeMap;
use std::path::Path;

use phy_workspaces::Problem;
use phy_workspaces::text::{self, excerpt, is_plain_id, line_at};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::api::Api;

const FORMAT: u32 = 1;

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    format: Option<u32>,
    pub light: Option<String>,
    pub fallbacks: Vec<String>,
    pub reviewer: Option<String>,
    /// How long a server may be silent.
    pub timeout_s: f64,
    pub retries: u32,
    pub max_steps: u32,
    pub answer_timeout_s: f64,
    pub providers: BTreeMap<String, ProviderSettings>,
    pub mcp: BTreeMap<String, McpServer>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            format: None,
            light: None,
            fallbacks: Vec::new(),
            reviewer: None,
            timeout_s: 120.0,
            retries: 2,
            max_steps: 40,
            answer_timeout_s: 300.0,
            providers: BTreeMap::new(),
            mcp: BTreeMap::new(),
        }
    }
}

/// Whatever is left out stays as the built-in provider of that name has it.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ProviderSettings {
    pub api: Option<Api>,
    pub base_url: Option<String>,
    pub key_variable: Option<String>,
    pub context_tokens: Option<usize>,
    pub reply_tokens: Option<usize>,
    pub images: Option<bool>,
    pub schemas: Option<bool>,
    pub goals_first: Option<bool>,
    pub tools: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct McpServer {
    pub command: Vec<String>,
    /// The variables that the command gets, beyond a harmless few.
    pub variables: Vec<String>,
    pub url: Option<String>,
    pub key_variable: Option<String>,
}

impl Settings {
    /// `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>, Problem> {
        text::read(path)?.map(|text| Self::parse(&text).map_err(|problem| problem.in_file(path))).transpose()
    }

    fn parse(text: &str) -> Result<Self, Problem> {
        let text = text::unfenced(text, "toml")?;
        let explain = |error: toml::de::Error| {
            let line = line_at(&text, error.span().map_or(0, |span| span.start));
            // A value is never quoted, since somebody may have pasted a key there.
            let cause = error.message().split('"').step_by(2).collect::<Vec<_>>().join("…");
            Problem::new(cause.trim()).at_line(line)
        };
        let mut table = DeTable::parse(&text).map_err(explain)?;
        lower_keys(table.get_mut(), 0);
        let settings = Self::deserialize(toml::de::Deserializer::from(table)).map_err(explain)?;
        settings.check().map_err(|(key, cause)| {
            let line = text
                .lines()
                .position(|line| line.split('#').next().unwrap_or_default().to_lowercase().contains(&key));
            Problem::new(cause).at_line(line.unwrap_or(0) + 1)
        })?;
        Ok(settings)
    }

    /// The error names a word of the line that is wrong.
    fn check(&self) -> Result<(), (String, String)> {
        let wrong = |key: &str, cause: String| Err((key.to_owned(), cause));
        if self.format.is_some_and(|format| format != FORMAT) {
            return wrong("format", format!("this phy-console reads only `format = {FORMAT}`"));
        }
        let ranges = [
            ("answer_timeout_s", self.answer_timeout_s, 0.0, 86_400.0),
            ("timeout_s", self.timeout_s, 0.1, 3600.0),
            ("retries", self.retries.into(), 0.0, 10.0),
            ("max_steps", self.max_steps.into(), 1.0, 1000.0),
        ];
        if let Some((key, _, low, high)) =
            ranges.iter().find(|(_, value, low, high)| !(low..=high).contains(&value))
        {
            return wrong(key, format!("`{key}` must be from {low} to {high}"));
        }
        let variables = self.providers.values().map(|provider| &provider.key_variable);
        let is_name = |name: &str| {
            name.len() <= 64 && name.chars().all(|letter| matches!(letter, 'A'..='Z' | '0'..='9' | '_'))
        };
        if let Some(value) = variables
            .chain(self.mcp.values().map(|server| &server.key_variable))
            .flatten()
            .find(|name| !is_name(name))
        {
            return wrong(
                &value.to_lowercase(),
                "`key_variable` is the name of a variable, such as LAB_API_KEY, and not the key".to_owned(),
            );
        }
        let is_sound = |name: &str, server: &McpServer| {
            is_plain_id(name) && server.command.is_empty() == server.url.is_some()
        };
        match self.mcp.iter().find(|(name, server)| !is_sound(name, server)) {
            Some((name, _)) => wrong(
                name,
                format!(
                    "the MCP server `{}` needs a plain name, and either `command` or `url`",
                    excerpt(name)
                ),
            ),
            None => Ok(()),
        }
    }
}

fn lower_keys(table: &mut DeTable<'_>, depth: usize) {
    for (key, mut value) in std::mem::take(table) {
        if let (DeValue::Table(inner), 0..2) = (value.get_mut(), depth) {
            lower_keys(inner, depth + 1);
        }
        table.insert(Spanned::new(key.span(), key.get_ref().to_lowercase().into()), value);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const CLEAN: &str = "format = 1\nretries = 1\n[providers.lab]\nbase_url = \"http://h/v1\"\n[mcp.notes]\ncommand = [\"x\"]\n";

    #[test]
    fn a_file_as_people_save_it_reads_the_same() {
        let saved = format!(
            "Our set-up:\r\n\r\n```TOML\r\n{}```\r\n",
            CLEAN.replace("retries", "Retries").replace("lab", "Lab").replace('\n', "\r\n")
        );
        assert_eq!(Settings::parse(&saved).unwrap(), Settings::parse(CLEAN).unwrap());
    }

    #[test]
    fn an_error_names_its_line_and_never_a_pasted_key() {
        for (wrong, line) in [
            ("api_key = \"sk-secret\"", 4),
            ("key_variable = \"sk-secret\"", 4),
            ("images = \"sk-secret\"", 4),
            ("api = \"sk-secret\"", 4),
            ("sk-secret", 4),
        ] {
            let problem = Settings::parse(&CLEAN.replace("base_url = \"http://h/v1\"", wrong)).unwrap_err();
            assert!(problem.line == Some(line) && !problem.to_string().contains("secret"), "{problem}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(5), ..ProptestConfig::default() })]
        #[test]
        fn what_is_accepted_is_within_its_limits(text in "((timeout_s|retries|\\[mcp.a\\]|url|\\PC{1,3}) ?=? ?(-?[0-9.]{1,5}|nan|inf|\"\\PC{0,3}\")?\n){0,3}") {
            if let Ok(settings) = Settings::parse(&text) {
                prop_assert!((0.1..=3600.0).contains(&settings.timeout_s) && settings.retries <= 10);
            }
        }
    }
}

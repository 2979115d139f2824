//! From `PROVIDER/NAME` to a server, its key, and what it can do.

use phy_workspaces::text::{excerpt, suggestion};
use reqwest::Url;

use super::api::Api;
use super::settings::Settings;

struct Preset {
    name: &'static str,
    /// Its variables are this with `_API_KEY` and `_BASE_URL`.
    prefix: &'static str,
    base_url: &'static str,
    is_local: bool,
    images: bool,
    schemas: bool,
}

const fn hosted(
    name: &'static str,
    prefix: &'static str,
    base_url: &'static str,
    images: bool,
    schemas: bool,
) -> Preset {
    Preset { name, prefix, base_url, is_local: false, images, schemas }
}

const fn local(name: &'static str, prefix: &'static str, base_url: &'static str) -> Preset {
    Preset { name, prefix, base_url, is_local: true, images: false, schemas: true }
}

const OPENAI_HOST: &str = "api.openai.com";

const PRESETS: [Preset; 12] = [
    hosted("openai", "OPENAI", "https://api.openai.com/v1", true, true),
    hosted("azure", "AZURE_OPENAI", "", true, true),
    hosted("anthropic", "ANTHROPIC", "https://api.anthropic.com", true, false),
    hosted("gemini", "GEMINI", "https://generativelanguage.googleapis.com/v1beta/openai", true, true),
    hosted("openrouter", "OPENROUTER", "https://openrouter.ai/api/v1", true, true),
    hosted("deepseek", "DEEPSEEK", "https://api.deepseek.com/v1", false, false),
    hosted("qwen", "DASHSCOPE", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", false, false),
    hosted("qwen-cn", "DASHSCOPE", "https://dashscope.aliyuncs.com/compatible-mode/v1", false, false),
    local("ollama", "OLLAMA", "http://127.0.0.1:11434/v1"),
    local("llamacpp", "LLAMACPP", "http://127.0.0.1:8080/v1"),
    local("vllm", "VLLM", "http://127.0.0.1:8000/v1"),
    local("lmstudio", "LMSTUDIO", "http://127.0.0.1:1234/v1"),
];

/// One model on one server. It has no `Debug`, so that its key cannot be logged by accident.
pub(crate) struct Endpoint {
    /// `PROVIDER/NAME`.
    pub label: String,
    pub provider: String,
    pub model: String,
    pub api: Api,
    pub url: Url,
    pub key: Option<String>,
    pub key_variable: String,
    /// What else to know of a key that is refused.
    pub key_note: &'static str,
    /// Where its address is set.
    pub url_setting: String,
    pub is_local: bool,
    pub context_tokens: usize,
    pub reply_tokens: Option<usize>,
    pub takes_images: bool,
    pub takes_schemas: bool,
    pub takes_tools: bool,
    /// A small model does better to state goals for the planner than to work the tools.
    pub states_goals_first: bool,
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The variables that may hold a provider's key, whether or not it is in use.
pub(super) fn key_variables(settings: &Settings) -> impl Iterator<Item = String> {
    let configured = settings.providers.values().filter_map(|provider| provider.key_variable.clone());
    PRESETS.iter().map(|preset| format!("{}_API_KEY", preset.prefix)).chain(configured)
}

impl Endpoint {
    pub fn named(name: &str, settings: &Settings) -> Result<Self, String> {
        let known =
            || PRESETS.iter().map(|preset| preset.name).chain(settings.providers.keys().map(String::as_str));
        let Some((provider, model)) = name.trim().split_once('/').filter(|(_, model)| !model.is_empty())
        else {
            return Err(format!(
                "a model is named PROVIDER/NAME; the providers are {}",
                known().collect::<Vec<_>>().join(", ")
            ));
        };
        let provider = provider.to_lowercase().replace("llama.cpp", "llamacpp");
        let preset = PRESETS.iter().find(|preset| preset.name == provider);
        if preset.is_none() && !settings.providers.contains_key(&provider) {
            return Err(format!(
                "there is no provider `{}`; {}",
                excerpt(&provider),
                suggestion(&provider, known())
            ));
        }
        let own = settings.providers.get(&provider).cloned().unwrap_or_default();
        let url_variable = preset.map(|preset| format!("{}_BASE_URL", preset.prefix));
        let elsewhere =
            url_variable.as_deref().and_then(variable).or(own.base_url).or_else(|| match &*provider {
                "ollama" => ollama_host(),
                "azure" => variable("AZURE_OPENAI_ENDPOINT"),
                _ => None,
            });
        let url_setting = url_variable.unwrap_or_else(|| format!("`base_url` under [providers.{provider}]"));
        let needs_key = own.key_variable.is_some()
            || provider == "azure"
            || elsewhere.is_none() && preset.is_some_and(|preset| !preset.is_local);
        let key_variable = own.key_variable.or(preset.map(|preset| format!("{}_API_KEY", preset.prefix)));
        let key = key_variable.as_deref().and_then(variable);
        let key_variable = key_variable.unwrap_or_else(|| "its `key_variable`".to_owned());
        if needs_key && key.is_none() {
            return Err(format!("{provider} needs a key; set {key_variable}"));
        }
        if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(format!("{key_variable} holds a space or another character that no key has"));
        }
        let base = elsewhere.or(preset.map(|preset| preset.base_url.to_owned())).unwrap_or_default();
        let base = Url::parse(&base).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let base = base.ok_or_else(|| {
            format!("{provider} needs a base URL that begins with http:// or https://; set {url_setting}")
        })?;
        let api = own.api.unwrap_or(match &*provider {
            "anthropic" => Api::Anthropic,
            _ if provider == "azure" || base.host_str() == Some(OPENAI_HOST) => Api::Responses,
            _ => Api::Chat,
        });
        let url = route(base, api, &provider);
        let key_note = match provider.starts_with("qwen") {
            true => ". A key belongs to one region: `qwen/` is Singapore, and `qwen-cn/` the mainland",
            false => "",
        };
        let is_local = preset.is_some_and(|preset| preset.is_local);
        Ok(Self {
            label: format!("{provider}/{model}"),
            model: model.to_owned(),
            provider,
            api,
            url,
            key,
            key_variable,
            key_note,
            url_setting,
            is_local,
            context_tokens: own.context_tokens.unwrap_or(if is_local { 8192 } else { 64_000 }),
            reply_tokens: own.reply_tokens,
            takes_images: own.images.unwrap_or(preset.is_some_and(|preset| preset.images)),
            takes_schemas: api != Api::Anthropic
                && own.schemas.unwrap_or(preset.is_some_and(|preset| preset.schemas)),
            takes_tools: own.tools.unwrap_or(true),
            states_goals_first: own.goals_first.unwrap_or(is_local) || own.tools == Some(false),
        })
    }
}

/// Ollama's own variable may leave out the scheme and the port.
fn ollama_host() -> Option<String> {
    let host = variable("OLLAMA_HOST")?;
    let host = match (host.contains("://"), host.contains(':')) {
        (true, _) => host,
        (false, true) => format!("http://{host}"),
        (false, false) => format!("http://{host}:11434"),
    };
    Some(format!("{}/v1", host.trim_end_matches('/')))
}

fn route(mut url: Url, api: Api, provider: &str) -> Url {
    let path = match url.path().trim_end_matches('/') {
        // Azure shows its users the bare address of their resource.
        "" | "/openai" if provider == "azure" => "/openai/v1",
        path => path,
    };
    let path = match api {
        Api::Chat => format!("{path}/chat/completions"),
        Api::Responses => format!("{path}/responses"),
        Api::Anthropic => format!("{}/v1/messages", path.trim_end_matches("/v1")),
    };
    url.set_path(&path);
    url
}

#[cfg(test)]
mod tests {
    use super::super::settings::ProviderSettings;
    use super::*;

    #[test]
    fn only_openais_own_address_gets_the_responses_api_unasked() {
        let url = |base: &str, api| {
            let own =
                ProviderSettings { base_url: Some(base.to_owned()), api, ..ProviderSettings::default() };
            let mut settings = Settings::default();
            settings.providers.insert("mine".to_owned(), own);
            Endpoint::named("mine/gpt", &settings).unwrap().url.path().to_owned()
        };
        assert_eq!(url("https://api.openai.com/v1/", None), "/v1/responses");
        assert_eq!(url("https://api.openai.com/v1", Some(Api::Chat)), "/v1/chat/completions");
        assert_eq!(url("http://127.0.0.1:4000/v1", None), "/v1/chat/completions");
    }
}

//! The language of the presentation.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Language {
    #[default]
    English,
    Chinese,
}

impl Language {
    pub fn of_locale() -> Self {
        let locale = ["LC_ALL", "LC_MESSAGES", "LANG"]
            .into_iter()
            .flat_map(std::env::var)
            .find(|name| !name.is_empty());
        if locale.is_some_and(|name| name.starts_with("zh")) { Self::Chinese } else { Self::English }
    }

    pub fn code(self) -> &'static str {
        self.pick("en", "zh")
    }

    pub fn pick<T>(self, english: T, chinese: T) -> T {
        if self == Self::English { english } else { chinese }
    }
}

impl std::str::FromStr for Language {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        match word.trim().to_lowercase().as_str() {
            "en" | "english" => Ok(Self::English),
            "zh" | "chinese" | "中文" => Ok(Self::Chinese),
            _ => Err("the language is en or zh".to_owned()),
        }
    }
}

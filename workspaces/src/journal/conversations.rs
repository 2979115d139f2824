//! Conversations with language models, and a model's question to the operator.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Journal, from_json, to_json};
use crate::{Problem, time};

const QUESTION_SETTING: &str = "question";

#[derive(Serialize, Deserialize)]
struct Question {
    text: String,
    answer: Option<String>,
}

impl Journal {
    pub fn add_to_conversation(
        &self,
        name: &str,
        seconds: f64,
        entry: &impl Serialize,
    ) -> Result<(), Problem> {
        self.write(
            "INSERT INTO conversations (at, seconds, name, entry) VALUES (?1, ?2, ?3, ?4)",
            (time::precise_stamp(), seconds, name, to_json(entry)),
        )
    }

    pub fn conversation<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>, Problem> {
        self.all("SELECT entry FROM conversations WHERE name = ?1 ORDER BY seq", [name], |row| {
            from_json(row, 0)
        })
    }

    /// There is one question at a time. `None` withdraws it.
    pub fn set_question(&self, text: Option<&str>) -> Result<(), Problem> {
        self.set_setting(QUESTION_SETTING, &text.map(|text| Question { text: text.to_owned(), answer: None }))
    }

    fn question(&self) -> Result<Option<Question>, Problem> {
        Ok(self.setting(QUESTION_SETTING)?.flatten())
    }

    /// The question that waits for an answer.
    pub fn open_question(&self) -> Result<Option<String>, Problem> {
        Ok(self.question()?.filter(|question| question.answer.is_none()).map(|question| question.text))
    }

    /// Refused unless `question` is the one that waits, so that no answer is taken for another's.
    pub fn answer_question(&self, question: &str, answer: &str) -> Result<(), Problem> {
        self.transaction(|| match self.open_question()?.filter(|open| open == question) {
            Some(text) => {
                self.set_setting(QUESTION_SETTING, &Question { text, answer: Some(answer.to_owned()) })
            }
            None => Err(Problem::new("that question no longer waits for an answer")),
        })
    }

    pub fn answer(&self) -> Result<Option<String>, Problem> {
        Ok(self.question()?.and_then(|question| question.answer))
    }
}

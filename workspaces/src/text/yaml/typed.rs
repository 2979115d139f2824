//! A YAML tree as a type. The type says what is text and how its keys are spelled, and an error names its line.

use std::fmt::Display;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, IntoDeserializer, Visitor};
use serde_json::Value;

use super::tree::{Content, Node};
use crate::Problem;
use crate::text::{excerpt, keys, suggestion};

impl Node {
    pub fn typed<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        self.placed(T::deserialize(self)).map_err(|Misfit(problem)| problem)
    }

    /// The innermost value gives an error its line.
    fn placed<T>(&self, result: Result<T, Misfit>) -> Result<T, Misfit> {
        result
            .map_err(|Misfit(problem)| Misfit(Problem { line: problem.line.or(Some(self.line)), ..problem }))
    }

    fn visit_scalar<'de, V: Visitor<'de>>(&self, value: Value, visitor: V) -> Result<V::Value, Misfit> {
        self.placed(de::Deserializer::deserialize_any(value, visitor).map_err(de::Error::custom))
    }

    /// A number may stand in quotes, and a whole one may have a point.
    fn visit_number<'de, V: Visitor<'de>>(&'de self, visitor: V) -> Result<V::Value, Misfit> {
        let typed = || serde_json::from_str::<f64>(self.text()?).ok();
        match self.value().as_f64().or_else(typed) {
            Some(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
                self.placed(visitor.visit_i64(number as i64))
            }
            Some(number) => self.placed(visitor.visit_f64(number)),
            None => de::Deserializer::deserialize_any(self, visitor),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(crate) struct Misfit(Problem);

impl de::Error for Misfit {
    fn custom<T: Display>(message: T) -> Self {
        Self(Problem::new(excerpt(&message.to_string())))
    }

    fn missing_field(key: &'static str) -> Self {
        Self(Problem::new(format!("the key `{key}` is missing")).remedy("add it"))
    }

    fn duplicate_field(key: &'static str) -> Self {
        Self(keys::twice(key))
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self(
            Problem::new(format!("unknown key `{}`", excerpt(key)))
                .remedy(suggestion(key, known.iter().copied())),
        )
    }
}

impl<'de> IntoDeserializer<'de, Misfit> for &'de Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// A mapping's key, with its member for the line.
struct Key<'de>(&'de str, &'de Node);

impl<'de> IntoDeserializer<'de, Misfit> for Key<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> de::Deserializer<'de> for Key<'de> {
    type Error = Misfit;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.1.placed(visitor.visit_borrowed_str(self.0))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

macro_rules! numbers {
    ($($name:ident)*) => {$(
        fn $name<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
            self.visit_number(visitor)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &'de Node {
    type Error = Misfit;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match &self.content {
            Content::Scalar(..) => self.visit_scalar(self.value(), visitor),
            Content::List(items) => self.placed(SeqDeserializer::new(items.iter()).deserialize_any(visitor)),
            Content::Map(members) => {
                let members = members.iter().map(|(key, member)| (Key(key, member), member));
                self.placed(MapDeserializer::new(members).deserialize_any(visitor))
            }
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        if !self.is_null() && !matches!(self.content, Content::Map(_)) {
            return Err(Misfit(self.problem("this must be a mapping of keys to values")));
        }
        let members = self.members();
        let is_missing = |field: &str| !members.iter().any(|(key, _)| keys::is_same(key, field));
        for (key, member) in members.iter().filter(|(key, _)| keys::spelling(key, fields).is_none()) {
            if let Some(meant) = fields.iter().find(|field| keys::is_slip_of(key, field) && is_missing(field))
            {
                return Err(Misfit(keys::mistaken(key, meant).at_line(member.line)));
            }
        }
        let spelled = members
            .iter()
            .map(|(key, member)| (Key(keys::spelling(key, fields).unwrap_or(key), member), member));
        self.placed(MapDeserializer::new(spelled).deserialize_any(visitor))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.text() {
            Some(text) => self.placed(visitor.visit_borrowed_str(text)),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        self.deserialize_string(visitor)
    }

    /// With the words of YAML 1.1, which the original reads.
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.text().unwrap_or_default().to_lowercase().as_str() {
            "true" | "yes" | "y" | "on" => visitor.visit_bool(true),
            "false" | "no" | "n" | "off" => visitor.visit_bool(false),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        if self.is_null() {
            self.visit_scalar(Value::Array(Vec::new()), visitor)
        } else {
            self.deserialize_any(visitor)
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        if self.is_null() {
            self.visit_scalar(Value::Object(Default::default()), visitor)
        } else {
            self.deserialize_any(visitor)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_unit()
    }

    numbers! { deserialize_u32 deserialize_u64 deserialize_i64 deserialize_f64 }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 u8 u16 f32 char bytes byte_buf unit unit_struct tuple tuple_struct enum identifier
    }
}

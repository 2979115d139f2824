//! Loose things by what they look like and where they were, and how many of them a goal is about.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::hue::Hue;
use crate::scene::{Node, Scene};
use crate::shape::ShapeKind;

/// What a goal has under `select`. A thing must have all that is given.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Traits {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub color: Option<Hue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<ShapeKind>,
    /// What it was on or in when the task began.
    #[serde(rename = "on", alias = "in", skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selection {
    pub traits: Traits,
    /// With none, it is about all of them.
    pub at_least: Option<usize>,
    /// What was at the place when the task began. Outside a task, what is there now counts.
    pub began_there: Option<Vec<String>>,
}

impl Traits {
    /// By its looks, wherever it is.
    pub fn fit(&self, node: &Node) -> bool {
        let is_same = |own: &String, name: &String| own.to_lowercase() == name.trim().to_lowercase();
        let classes = || std::iter::once(&node.class).chain(&node.bare_class);
        !node.fixed
            && self.color.is_none_or(|color| node.hue == Some(color))
            && self.shape.is_none_or(|shape| node.shape == Some(shape))
            && self.class.iter().all(|name| classes().any(|own| is_same(own, name)))
            && self.label.iter().all(|name| is_same(&node.class, name))
    }
}

impl Selection {
    pub fn new(traits: Traits, at_least: Option<usize>) -> Self {
        Self { traits, at_least, began_there: None }
    }

    pub fn includes(&self, node: &Node, scene: &Scene) -> bool {
        let is_from = |place: &String| match &self.began_there {
            Some(ids) => ids.contains(&node.id),
            None => scene.rests_on(&node.id, place),
        };
        self.traits.fit(node) && self.traits.place.iter().all(is_from)
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Traits { color, class, label, shape, place } = &self.traits;
        match self.at_least {
            Some(count) => write!(f, "at least {count} × ")?,
            None => f.write_str("every ")?,
        }
        color.iter().try_for_each(|color| write!(f, "{color} "))?;
        shape.iter().try_for_each(|shape| shape.serialize(&mut *f).and_then(|()| f.write_str("-shaped ")))?;
        f.write_str(class.as_deref().unwrap_or("thing"))?;
        label.iter().try_for_each(|label| write!(f, " labelled \"{label}\""))?;
        place.iter().try_for_each(|place| write!(f, " from {place}"))
    }
}

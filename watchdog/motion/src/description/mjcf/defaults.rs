//! Classes of defaults, which give an element the attributes that it leaves out.

use std::collections::HashMap;

use phy_model::Problem;
use phy_model::text::{excerpt, suggestion};

use crate::description::xml::Element;

pub(super) const MAIN: &str = "main";
const MAX_CLASSES: usize = 1024;
const MAX_ATTRIBUTES: usize = 64;
/// These share one set of defaults.
const ACTUATORS: [&str; 6] = ["general", "motor", "position", "velocity", "intvelocity", "damper"];
const KINDS: [&str; 7] = ["general", "geom", "joint", "mesh", "material", "camera", "equality"];
/// Each of them replaces any other.
const ORIENTATIONS: [&str; 5] = ["quat", "axisangle", "euler", "xyaxes", "zaxis"];

/// By the kind of element.
type Class = HashMap<&'static str, Vec<(String, String)>>;

pub(super) struct Defaults(HashMap<String, Class>);

impl Defaults {
    pub fn of(top: &Element) -> Result<Self, Problem> {
        let mut defaults = Self(HashMap::from([(MAIN.to_owned(), Class::new())]));
        top.all("default").try_for_each(|section| defaults.add(section, MAIN)).map(|()| defaults)
    }

    fn add(&mut self, section: &Element, parent: &str) -> Result<(), Problem> {
        if self.0.len() > MAX_CLASSES {
            return Err(section.problem(format!("there are more classes than the limit of {MAX_CLASSES}")));
        }
        let (name, mut class) = (section.raw("class").unwrap_or(MAIN), self.0[parent].clone());
        for element in &section.children {
            let Some(kind) = kind_of(element) else { continue };
            let attributes = merged(element, class.get(kind));
            if attributes.len() > MAX_ATTRIBUTES || attributes.iter().any(|(_, value)| value.len() > 1000) {
                return Err(
                    element.problem(format!("a default has at most {MAX_ATTRIBUTES} short attributes"))
                );
            }
            class.insert(kind, attributes);
        }
        self.0.insert(name.to_owned(), class);
        section.all("default").try_for_each(|inner| self.add(inner, name))
    }

    /// With what it inherits from its own class, or else from that of the body around it.
    pub fn applied(&self, element: &Element, around: &str) -> Result<Element, Problem> {
        let name = element.raw("class").unwrap_or(around);
        let class = self.0.get(name).ok_or_else(|| {
            let mut names: Vec<&str> = self.0.keys().map(String::as_str).collect();
            names.sort_unstable();
            element.problem(format!("unknown class `{}`", excerpt(name))).remedy(suggestion(name, names))
        })?;
        let attributes = merged(element, kind_of(element).and_then(|kind| class.get(kind)));
        Ok(Element { attributes, ..element.clone() })
    }
}

fn kind_of(element: &Element) -> Option<&'static str> {
    let tag = if ACTUATORS.contains(&&*element.tag) { "general" } else { &element.tag };
    KINDS.into_iter().find(|kind| *kind == tag)
}

fn merged(element: &Element, inherited: Option<&Vec<(String, String)>>) -> Vec<(String, String)> {
    let mut attributes = element.attributes.clone();
    let is_turned = ORIENTATIONS.iter().any(|name| element.raw(name).is_some());
    for (name, value) in inherited.into_iter().flatten() {
        match attributes.iter_mut().find(|(own, _)| own == name) {
            // A short size keeps the rest of the inherited one.
            Some((_, own)) if name == "size" => {
                let rest = value.split_whitespace().skip(own.split_whitespace().count());
                own.extend(rest.flat_map(|word| [" ", word]));
            }
            None if !(is_turned && ORIENTATIONS.contains(&&**name)) => {
                attributes.push((name.clone(), value.clone()))
            }
            _ => {}
        }
    }
    attributes
}

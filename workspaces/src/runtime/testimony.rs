//! What a session's perceivers have found after its last motion, as the verifier is given it.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::geometry::Point;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Testimony {
    /// Whose camera it was.
    pub robot: String,
    /// The picture with its boxes drawn in, from the folder of SESSIONS.md.
    pub picture: Option<String>,
    /// By ref: where it is, or why that is no evidence.
    #[serde(serialize_with = "plainly")]
    pub things: BTreeMap<String, Result<Located, String>>,
}

/// The upright box round a thing, on the map.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Located {
    pub center: Point,
    pub size: Point,
    pub yaw: f64,
    pub accuracy_m: f64,
}

impl Testimony {
    pub fn of(&self, id: &str) -> Result<&Located, &str> {
        self.things.get(id).ok_or("it was not found")?.as_ref().map_err(String::as_str)
    }

    /// Nothing in it is evidence any more.
    pub fn withdraw(&mut self, why: &str) {
        self.things.values_mut().for_each(|thing| *thing = Err(why.to_owned()));
    }
}

fn plainly<S: serde::Serializer>(
    things: &BTreeMap<String, Result<Located, String>>,
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_map(things.iter().map(|(id, thing)| match thing {
        Ok(located) => (id, serde_json::json!(located)),
        Err(why) => (id, serde_json::json!({"no_evidence": why})),
    }))
}

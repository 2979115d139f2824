//! What perception has seen, and how that keeps its refs in ENVIRONMENT.md from one look to the next.

use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::files::environment::{Environment, merge};
use crate::geometry::Point;
use crate::{Problem, store, time};

/// An object of the same label within this distance is the same object.
const SAME_OBJECT_M: f64 = 0.25;
/// Older runs stay only in the sessions' artifacts.
const KEPT_RUNS: usize = 20;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Run {
    #[serde(skip)]
    pub id: String,
    pub target_id: String,
    pub session_id: String,
    pub sensor_config_ref: String,
    pub perception_config_ref: String,
    pub pipeline_id: String,
    pub pipeline: Vec<String>,
    pub requested_outputs: Vec<String>,
    pub generated_outputs: Vec<String>,
    pub latency_ms: f64,
    pub artifact_dir: String,
    #[serde(skip)]
    pub sensors: Vec<String>,
    #[serde(skip)]
    pub frame_id: String,
    #[serde(skip)]
    pub objects: Vec<Seen>,
}

#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub label: String,
    pub confidence: f64,
    pub bbox_2d: Option<[usize; 4]>,
    pub mask: Option<String>,
    pub position: Option<Point>,
    pub size: Option<Point>,
}

/// Merges a run into the file, and returns the ref of each of its objects.
pub fn publish(path: &Path, run: &Run) -> Result<Vec<String>, Problem> {
    let mut refs = Vec::new();
    store::update(path, |text| {
        let mut environment = Environment::parse(text)?;
        environment.change_perceived(|body| refs = take_in(body, run));
        crate::text::within_limit(environment.render())
    })?;
    Ok(refs)
}

fn take_in(body: &mut Value, run: &Run) -> Vec<String> {
    let target = json!({
        "latest_observation_at": time::precise_stamp(),
        "available_sensors": run.sensors,
        "sensor_config_ref": run.sensor_config_ref,
        "active_perception_pipeline": run.pipeline_id,
        "last_perception_run_id": run.id,
    });
    let mut record = json!(run);
    merge(&mut record, json!({"status": "ok", "num_objects": run.objects.len()}));
    merge(
        body,
        json!({"objects": {}, "targets": {&run.target_id: target}, "perception": {"runs": {&run.id: record}}}),
    );
    if let Some(runs) = body["perception"]["runs"].as_object_mut() {
        let mut surplus = runs.len().saturating_sub(KEPT_RUNS);
        runs.retain(|_, _| surplus.checked_sub(1).map(|left| surplus = left).is_none());
    }
    let Some(objects) = body["objects"].as_object_mut() else { return Vec::new() };
    let tracked = track(objects, run);
    objects
        .values_mut()
        .filter(|object| is_own(object, run))
        .for_each(|object| object["state"] = "stale".into());
    let show = |(seen, id): (&Seen, Option<String>)| {
        let name = format!("{}::{}", run.target_id, seen.label.replace(|c: char| !c.is_alphanumeric(), "_"));
        let names = (1..).map(|count| if count == 1 { name.clone() } else { format!("{name}::{count}") });
        let id = id.or_else(|| names.into_iter().find(|id| !objects.contains_key(id))).unwrap_or_default();
        let triple =
            |point: Point| [point.x, point.y, point.z].map(|metres| crate::geometry::round(metres, 4));
        let shown = json!({
            "label": seen.label,
            "state": "visible",
            "confidence": seen.confidence,
            "source": {"target_id": run.target_id, "session_id": run.session_id, "perception_run_id": run.id, "pipeline": run.pipeline},
            "bbox_2d": seen.bbox_2d,
            "mask_artifact_uri": seen.mask,
            "pose": seen.position.map(|at| json!({"frame_id": run.frame_id, "position_m": triple(at)})),
            "geometry": seen.size.map(|size| json!({"size_m": triple(size)})),
            "identity": {},
        });
        merge(objects.entry(&id).or_insert(Value::Null), shown);
        id
    };
    run.objects.iter().zip(tracked).map(show).collect()
}

fn is_own(object: &Value, run: &Run) -> bool {
    object["source"]["target_id"] == run.target_id.as_str()
        && object["source"]["perception_run_id"].is_string()
}

/// The known ref of each object, nearest pairs first, so that two alike objects do not swap names.
fn track(objects: &Map<String, Value>, run: &Run) -> Vec<Option<String>> {
    let mut pairs = Vec::new();
    for (id, known) in objects.iter().filter(|(_, known)| is_own(known, run)) {
        let place = serde_json::from_value(known["pose"]["position_m"].clone())
            .ok()
            .map(|[x, y, z]: [f64; 3]| Point::new(x, y, z));
        let place = place.filter(|_| known["pose"]["frame_id"] == run.frame_id.as_str());
        for (index, seen) in
            run.objects.iter().enumerate().filter(|(_, seen)| known["label"] == seen.label.as_str())
        {
            let distance = match (place, seen.position) {
                (Some(then), Some(now)) => then.distance(now),
                (None, None) => SAME_OBJECT_M,
                _ => f64::MAX,
            };
            pairs.extend((distance <= SAME_OBJECT_M).then_some((distance, index, id)));
        }
    }
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut refs: Vec<Option<String>> = vec![None; run.objects.len()];
    for (_, index, id) in pairs {
        if refs[index].is_none() && !refs.iter().flatten().any(|taken| taken == id) {
            refs[index] = Some(id.clone());
        }
    }
    refs
}

#[cfg(test)]
mod tests {
    use super::*;

    fn look(body: &mut Value, places: &[(&str, f64)]) -> Vec<String> {
        let seen = |(label, x): &(&str, f64)| Seen {
            label: (*label).into(),
            position: Some(Point::new(*x, 0.0, 0.0)),
            ..Seen::default()
        };
        let run = Run {
            id: crate::text::fresh_id(),
            target_id: "arm".into(),
            frame_id: "map".into(),
            objects: places.iter().map(seen).collect(),
            ..Run::default()
        };
        take_in(body, &run)
    }

    #[test]
    fn refs_follow_their_objects_and_others_entries_stay() {
        let mut body = json!({"objects": {"theirs": {"label": "red", "state": "visible", "source": {"target_id": "dog"}}}});
        assert_eq!(look(&mut body, &[("red", 0.0), ("red", 0.2)]), ["arm::red", "arm::red::2"]);
        assert_eq!(
            look(&mut body, &[("red", 0.17), ("green", 0.0), ("red", 0.05)]),
            ["arm::red::2", "arm::green", "arm::red"]
        );
        assert_eq!(look(&mut body, &[("red", 1.0)]), ["arm::red::3"]);
        assert_eq!(
            [&body["objects"]["arm::red"]["state"], &body["objects"]["theirs"]["state"]],
            ["stale", "visible"]
        );
        (0..30).for_each(|_| drop(look(&mut body, &[])));
        assert_eq!(body["perception"]["runs"].as_object().unwrap().len(), KEPT_RUNS);
    }
}

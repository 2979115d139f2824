//! The messages of a recording and their JSON schemas. Foxglove knows its own by their names.

use phy_workspaces::figure::{Form, Solid};
use phy_workspaces::geometry::{Pose, round};
use phy_workspaces::task::{Remark, Tone};
use serde_json::{Map, Value, json};

/// The frame that the whole scene is in.
const MAP: &str = "map";
/// The lists of a scene's entity that stay empty. Foxglove wants them all.
const UNUSED_LISTS: [&str; 5] = ["metadata", "arrows", "lines", "texts", "models"];

#[derive(Clone, Copy)]
pub(super) enum Schema {
    Log,
    Pose,
    Transform,
    Scene,
    Image,
    Action,
    Reading,
    Verdict,
}

fn object(fields: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    let fields: Map<String, Value> =
        fields.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect();
    json!({"type": "object", "properties": fields})
}

/// Fields of one plain type, from their names.
fn all(kind: &'static str, names: &'static str) -> impl Iterator<Item = (&'static str, Value)> {
    names.split(' ').map(move |name| (name, json!({"type": kind})))
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

impl Schema {
    pub fn name(self) -> &'static str {
        match self {
            Self::Log => "foxglove.Log",
            Self::Pose => "foxglove.PoseInFrame",
            Self::Transform => "foxglove.FrameTransform",
            Self::Scene => "foxglove.SceneUpdate",
            Self::Image => "foxglove.CompressedImage",
            Self::Action => "phy_console.Action",
            Self::Reading => "phy_console.Reading",
            Self::Verdict => "phy_console.Verdict",
        }
    }

    pub fn definition(self) -> Value {
        let time = || object(all("integer", "sec nsec"));
        let (vector, rotation) = (|| object(all("number", "x y z")), || object(all("number", "x y z w")));
        let pose = || ("pose", object([("position", vector()), ("orientation", rotation())]));
        let stamped = |texts, others: Vec<_>| {
            object([("timestamp", time())].into_iter().chain(all("string", texts)).chain(others))
        };
        match self {
            Self::Log => stamped("message name file", all("integer", "level line").collect()),
            Self::Pose => stamped("frame_id", vec![pose()]),
            Self::Transform => stamped(
                "parent_frame_id child_frame_id",
                vec![("translation", vector()), ("rotation", rotation())],
            ),
            Self::Image => stamped(
                "frame_id format",
                vec![("data", json!({"type": "string", "contentEncoding": "base64"}))],
            ),
            Self::Scene => {
                let color = || object(all("number", "r g b a"));
                let solid = || [pose(), ("size", vector()), ("color", color())].into_iter();
                let triangles = [
                    pose(),
                    ("points", list(vector())),
                    ("color", color()),
                    ("colors", list(color())),
                    ("indices", list(json!({"type": "integer"}))),
                ];
                let mut entity = vec![
                    ("lifetime", time()),
                    ("cubes", list(object(solid()))),
                    ("spheres", list(object(solid()))),
                    ("triangles", list(object(triangles))),
                    ("cylinders", list(object(solid().chain(all("number", "bottom_scale top_scale"))))),
                ];
                entity.extend(
                    all("boolean", "frame_locked").chain(UNUSED_LISTS.map(|name| (name, list(object([]))))),
                );
                let deletion = stamped("id", all("integer", "type").collect());
                object([("deletions", list(deletion)), ("entities", list(stamped("frame_id id", entity)))])
            }
            Self::Action => stamped("robot id action_type parameters status result", Vec::new()),
            Self::Reading => {
                let numbers = all("number", "value accuracy accuracy_m noise force_n radians ml accuracy_ml")
                    .chain(all("boolean", "close"));
                let others = numbers.chain([("at", vector()), ("rgb", list(json!({"type": "integer"})))]);
                stamped("robot action phase subject kind relation target", others.collect())
            }
            Self::Verdict => {
                stamped("task decision", vec![("checks", list(object(all("string", "goal finding note"))))])
            }
        }
    }
}

pub(super) fn nanoseconds(seconds: f64) -> u64 {
    ((seconds * 1e6).round() as u64).saturating_mul(1000)
}

pub(super) fn timestamp(seconds: f64) -> Value {
    let nanoseconds = nanoseconds(seconds);
    json!({"sec": nanoseconds / 1_000_000_000, "nsec": nanoseconds % 1_000_000_000})
}

pub(super) fn log(remark: &Remark) -> Value {
    const INFO: u8 = 2;
    const WARNING: u8 = 3;
    let level = if remark.tone == Tone::Bad { WARNING } else { INFO };
    json!({"timestamp": timestamp(remark.seconds), "level": level, "message": remark.text, "name": remark.speaker, "file": "", "line": 0})
}

/// A tenth of a millimetre is finer than anything shows, and halves the file.
fn named<const N: usize>(names: [&str; N], values: [f64; N]) -> Value {
    names.into_iter().zip(values.map(|value| round(value, 4))).collect()
}

fn placed(position: [f64; 3], rotation: [f64; 4]) -> Value {
    json!({"position": named(["x", "y", "z"], position), "orientation": named(["x", "y", "z", "w"], rotation)})
}

fn on_floor(pose: Pose) -> Value {
    let (sin, cos) = (pose.yaw / 2.0).sin_cos();
    placed([pose.x, pose.y, 0.0], [0.0, 0.0, sin, cos])
}

pub(super) fn pose(seconds: f64, pose: Pose) -> Value {
    json!({"timestamp": timestamp(seconds), "frame_id": MAP, "pose": on_floor(pose)})
}

pub(super) fn transform(seconds: f64, robot: &str, pose: Pose) -> Value {
    frame_at(seconds, &format!("{robot}/base"), &on_floor(pose))
}

pub(super) fn mesh_transform(seconds: f64, number: usize, solid: &Solid) -> Value {
    frame_at(seconds, &mesh_frame(number), &pose_of(solid))
}

fn mesh_frame(number: usize) -> String {
    format!("meshes/{number}")
}

fn frame_at(seconds: f64, frame: &str, pose: &Value) -> Value {
    json!({
        "timestamp": timestamp(seconds), "parent_frame_id": MAP, "child_frame_id": frame,
        "translation": pose["position"], "rotation": pose["orientation"],
    })
}

pub(super) fn image(seconds: f64, robot: &str, base64: String) -> Value {
    json!({"timestamp": timestamp(seconds), "frame_id": format!("{robot}/camera"), "data": base64, "format": "png"})
}

/// Each group and each mesh replaces the earlier one of its number.
pub(super) fn scene(
    seconds: f64,
    groups: &[(usize, Vec<Solid>)],
    meshes: &[(usize, Option<Solid>)],
) -> Value {
    let entity = |id: &str, frame: &str, solids: &[Solid]| {
        let of_form =
            |form| solids.iter().filter(|solid| solid.form == form).map(primitive).collect::<Vec<_>>();
        let mut entity = json!({
            "timestamp": timestamp(seconds), "frame_id": frame, "id": id, "lifetime": timestamp(0.0),
            "frame_locked": frame != MAP, "cubes": of_form(Form::Cuboid), "cylinders": of_form(Form::Cylinder),
            "spheres": of_form(Form::Sphere), "triangles": solids.iter().filter_map(triangles).collect::<Vec<_>>(),
        });
        UNUSED_LISTS.iter().for_each(|name| entity[name] = json!([]));
        entity
    };
    let groups = groups.iter().map(|(number, solids)| entity(&number.to_string(), MAP, solids));
    let meshes = meshes
        .iter()
        .map(|(number, solid)| entity(&mesh_frame(*number), &mesh_frame(*number), solid.as_slice()));
    json!({"deletions": [], "entities": groups.chain(meshes).collect::<Vec<_>>()})
}

fn pose_of(solid: &Solid) -> Value {
    placed(solid.center.map(f64::from), solid.rotation.map(f64::from))
}

fn color_of(solid: &Solid) -> Value {
    let [red, green, blue] = solid.color.map(|channel| f64::from(channel) / 255.0);
    named(["r", "g", "b", "a"], [red, green, blue, 1.0])
}

fn triangles(solid: &Solid) -> Option<Value> {
    let mesh = solid.mesh.as_ref()?;
    let points: Vec<Value> = mesh.points().map(|point| named(["x", "y", "z"], point.to_array())).collect();
    Some(json!({
        "pose": on_floor(Pose::default()), "points": points, "color": color_of(solid), "colors": [],
        "indices": mesh.triangles.as_flattened(),
    }))
}

fn primitive(solid: &Solid) -> Value {
    let size = named(["x", "y", "z"], solid.half.map(|half| 2.0 * f64::from(half)));
    let mut primitive = json!({"pose": pose_of(solid), "size": size, "color": color_of(solid)});
    if solid.form == Form::Cylinder {
        ["bottom_scale", "top_scale"].iter().for_each(|end| primitive[end] = json!(1));
    }
    primitive
}

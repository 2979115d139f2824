//! The MCAP file: the run as topics, in the order of time.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::io::{BufWriter, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcap::records::{MessageHeader, Metadata};
use mcap::{McapResult, WriteOptions};
use phy_workspaces::action::Status;
use phy_workspaces::evidence::Measurement;
use phy_workspaces::figure::{Form, Solid};
use phy_workspaces::scene::Node;
use phy_workspaces::text::json::{inline, to_value};
use phy_workspaces::{AtPath, Problem};
use serde_json::{Value, json};

use super::foxglove::{self, Schema, nanoseconds, timestamp};
use super::run_record::{ActionSpan, RunRecord};

/// Of our own topics and schemas.
const FORMAT: &str = "1";
const GREY: [u8; 3] = [160; 3];

/// Its body is made only when it is written, so that the pictures are never all in memory.
struct Message<'a> {
    seconds: f64,
    topic: String,
    schema: Schema,
    body: Box<dyn FnOnce() -> Option<Value> + 'a>,
}

#[derive(Default)]
struct Messages<'a>(Vec<Message<'a>>);

/// Replaces the file in one step.
pub(super) fn write(run: &RunRecord, path: &Path) -> Result<(), Problem> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let staged = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
    let staged = staged.at_path("write", path)?;
    encode(run, BufWriter::new(staged.as_file())).at_path("write", path)?;
    staged.persist(path).map(drop).at_path("replace", path)
}

fn encode(run: &RunRecord, sink: impl Write + Seek) -> McapResult<()> {
    let mut writer =
        WriteOptions::new().library(concat!("phy-console ", env!("CARGO_PKG_VERSION"))).create(sink)?;
    let mut about =
        BTreeMap::from([("format".to_owned(), FORMAT.to_owned()), ("run".to_owned(), run.title.clone())]);
    about.extend(run.seed.map(|seed| ("seed".to_owned(), seed.to_string())));
    about.extend(run.is_real.then(|| ("scene".to_owned(), "believed".to_owned())));
    writer.write_metadata(&Metadata { name: "phy-console".to_owned(), metadata: about })?;
    let mut channels: BTreeMap<String, (u16, u32)> = BTreeMap::new();
    for Message { seconds, topic, schema, body } in Messages::of(run).0 {
        let Some(body) = body() else { continue };
        let (channel_id, sequence) = match channels.get(&topic) {
            Some(known) => *known,
            None => {
                let id = writer.add_schema(
                    schema.name(),
                    "jsonschema",
                    schema.definition().to_string().as_bytes(),
                )?;
                (writer.add_channel(id, &topic, "json", &BTreeMap::new())?, 0)
            }
        };
        channels.insert(topic, (channel_id, sequence.wrapping_add(1)));
        let time = nanoseconds(seconds);
        let header = MessageHeader { channel_id, sequence, log_time: time, publish_time: time };
        writer.write_to_known_channel(&header, body.to_string().as_bytes())?;
    }
    writer.finish()?;
    Ok(writer.into_inner().flush()?)
}

impl<'a> Messages<'a> {
    fn of(run: &'a RunRecord) -> Self {
        let mut all = Self::default();
        all.add_motion(run);
        run.spans.iter().for_each(|span| all.add_span(span));
        for remark in &run.remarks {
            all.add(remark.seconds, "/log", Schema::Log, || Some(foxglove::log(remark)));
        }
        for judged in &run.tasks {
            for (seconds, verdict) in &judged.verdicts {
                let checks = verdict
                    .checks
                    .iter()
                    .map(|check| json!({"goal": check.goal, "finding": check.finding, "note": check.note}));
                all.add(*seconds, "/verdicts", Schema::Verdict, || {
                    let checks: Vec<Value> = checks.collect();
                    Some(json!({"timestamp": timestamp(*seconds), "task": judged.task.id, "decision": verdict.decision, "checks": checks}))
                });
            }
        }
        all.0.sort_by_key(|message| nanoseconds(message.seconds));
        all
    }

    fn add(&mut self, seconds: f64, topic: &str, schema: Schema, body: impl FnOnce() -> Option<Value> + 'a) {
        self.0.push(Message { seconds, topic: topic.to_owned(), schema, body: Box::new(body) });
    }

    fn add_motion(&mut self, run: &'a RunRecord) {
        let mut poses = Vec::new();
        for frame in &run.motion.frames {
            poses.extend(frame.robots.iter().map(|robot| (frame.seconds, &robot.id, robot.pose)));
            self.add(frame.seconds, "/scene", Schema::Scene, || {
                let is_news = !frame.changes.is_empty() || !frame.meshes.is_empty();
                is_news.then(|| foxglove::scene(frame.seconds, &frame.changes, &frame.meshes))
            });
            for (number, solid) in &frame.moved_meshes {
                self.add(frame.seconds, "/tf", Schema::Transform, || {
                    Some(foxglove::mesh_transform(frame.seconds, *number, solid))
                });
            }
        }
        // Of a world whose motion was not recorded, there is only what was believed at the end.
        if run.motion.frames.is_empty() {
            poses.extend(run.scene.robots.iter().map(|(robot, view)| (run.end_s, robot, view.pose)));
            let solid = |node: &Node| {
                Solid::upright(Form::Cuboid, node.center, node.size, node.yaw, node.rgb.unwrap_or(GREY))
            };
            let solids = run.scene.nodes.iter().filter(|node| !node.missing).map(solid).collect();
            self.add(run.end_s, "/scene", Schema::Scene, || {
                Some(foxglove::scene(run.end_s, &[(0, solids)], &[]))
            });
        }
        for (seconds, robot, pose) in poses {
            self.add(seconds, "/tf", Schema::Transform, move || {
                Some(foxglove::transform(seconds, robot, pose))
            });
            self.add(seconds, &format!("/robots/{robot}/pose"), Schema::Pose, move || {
                Some(foxglove::pose(seconds, pose))
            });
        }
    }

    fn add_span(&mut self, ActionSpan { record, start_s, end_s, sights }: &'a ActionSpan) {
        let (robot, action) = (&record.robot, &record.action);
        let start = record.started_tick.map(|_| (*start_s, Status::Running, ""));
        let end = end_s.map(|seconds| (seconds, record.outcome.status, record.outcome.result.as_str()));
        for (seconds, status, result) in start.into_iter().chain(end) {
            self.add(seconds, &format!("/robots/{robot}/action"), Schema::Action, move || {
                Some(json!({
                    "timestamp": timestamp(seconds), "robot": robot, "id": action.id, "action_type": action.action_type,
                    "parameters": inline(&action.parameters), "status": status, "result": result,
                }))
            });
        }
        for sight in sights {
            self.add(sight.seconds, &format!("/robots/{robot}/camera"), Schema::Image, || {
                Some(foxglove::image(
                    sight.seconds,
                    robot,
                    BASE64_STANDARD.encode(sight.picture.as_ref()?.png()?),
                ))
            });
            for reading in &sight.readings {
                // A topic of its own makes a vessel's pH one click to plot.
                let topic = match reading.value {
                    Measurement::Ph { .. } => format!("/ph/{}", reading.subject),
                    _ => "/readings".to_owned(),
                };
                self.add(sight.seconds, &topic, Schema::Reading, move || {
                    let mut body = json!({"timestamp": timestamp(sight.seconds), "robot": robot, "action": action.id, "phase": sight.phase.as_str()});
                    body.as_object_mut()?.append(to_value(reading).as_object_mut()?);
                    Some(body)
                });
            }
        }
    }
}

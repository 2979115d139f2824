//! Whether the target observes what the skill and its perception need.

use phy_workspaces::runtime::perceived::Run;
use phy_workspaces::runtime::{Channel, Config, Findings, PerceptionConfig, SensorConfig};
use phy_workspaces::text::suggestion;

use super::{Order, Plan};
use crate::sessions::adapters::mismatches;
use crate::sessions::perception::Pipeline;
use crate::sessions::skills::Work;
use phy_hal::target::Frame;

const NO_OUTPUT: &str = "PERCEPTION_OUTPUT_MISSING";
const BAD_PERCEPTION: &str = "PERCEPTION_CONFIG_INVALID";

impl Order<'_> {
    /// A config that the target names, if it is sound and the target's own.
    fn config<T: Config>(
        &self,
        written: Option<&std::path::PathBuf>,
        code: &'static str,
        owner: fn(&T) -> &str,
        findings: &mut Findings,
    ) -> Option<T> {
        let config = T::read(&self.path(written?))
            .map_err(|problem| {
                findings.add(code, "perception", T::VERSION, problem, "write or mend the file")
            })
            .ok()?;
        if owner(&config) != self.target.id {
            findings.add(
                code,
                "target_id",
                &self.target.id,
                owner(&config),
                "make the config and TARGETS.md agree",
            );
        }
        Some(config)
    }

    pub(super) fn plan_perception(&self, plan: &mut Plan, findings: &mut Findings) {
        let written = self.target.perception.sensor_config_ref.as_ref();
        let code = if written.is_some_and(|path| self.path(path).exists()) {
            "SENSOR_CONFIG_INVALID"
        } else {
            "SENSOR_CONFIG_FILE_MISSING"
        };
        plan.sensors = self.config(written, code, |config: &SensorConfig| &config.target_id, findings);
        let mut needed = self.skill.requires.sensors.clone();
        plan.pipeline = self.pipeline(&mut needed, findings);
        if written.is_none() && !needed.is_empty() {
            findings.add(
                code,
                "perception.sensor_config_ref",
                format!("a sensor config with {}", needed.join(", ")),
                "none",
                "write one, and name it in TARGETS.md",
            );
        }
        let Some(config) = &plan.sensors else { return };
        let enabled = || config.sensors.iter().filter(|sensor| sensor.enabled != Some(false));
        for id in &needed {
            match enabled().find(|sensor| sensor.id == *id) {
                Some(sensor) => plan.sensor_keys.push(sensor.observation_key.clone()),
                None => findings.add(
                    "REQUIRED_SENSOR_MISSING",
                    "requires.sensors",
                    id,
                    "no such sensor that is enabled",
                    suggestion(id, enabled().map(|sensor| sensor.id.as_str())),
                ),
            }
        }
        plan.pipeline
            .iter_mut()
            .for_each(|pipeline| pipeline.run.sensors = enabled().map(|sensor| sensor.id.clone()).collect());
    }

    fn pipeline(&self, sensors: &mut Vec<String>, findings: &mut Findings) -> Option<Pipeline> {
        let (requires, perception) = (&self.skill.requires, &self.target.perception);
        let mut outputs = requires.environment_outputs.clone();
        outputs.extend(requires.require_metric_geometry.then(|| "objects_3d".to_owned()));
        if outputs.is_empty() && !(perception.enabled && self.spec.runtime_hints.force_environment_refresh) {
            return None;
        }
        let written = perception.perception_config_ref.as_ref().filter(|_| perception.enabled);
        if written.is_none() {
            findings.add(
                NO_OUTPUT,
                "perception",
                outputs.join(", "),
                "no perception",
                "set `enabled` and `perception_config_ref` in TARGETS.md",
            );
        }
        let config =
            self.config(written, BAD_PERCEPTION, |config: &PerceptionConfig| &config.target_id, findings)?;
        let outputs = if outputs.is_empty() { config.default_outputs.clone() } else { outputs };
        let Some(chosen) = config
            .pipelines
            .iter()
            .find(|pipeline| outputs.iter().all(|output| pipeline.required_outputs.contains(output)))
        else {
            findings.add(
                NO_OUTPUT,
                "requires.environment_outputs",
                outputs.join(", "),
                "no pipeline with all of them",
                "add one to the perception config",
            );
            return None;
        };
        let (known, mut plugins, mut generated) =
            (&self.context.settings.plugins.perceivers, Vec::new(), Vec::<String>::new());
        for id in &chosen.use_plugins {
            let candidate = config
                .plugin_candidates
                .iter()
                .find(|candidate| candidate.id == *id)
                .ok_or_else(|| "it is not in `plugin_candidates`".to_owned());
            let made = candidate.and_then(|candidate| {
                sensors.extend(candidate.requires_sensors.iter().cloned());
                known.get(&candidate.kind).ok_or_else(|| {
                    format!("its type is not known; {}", suggestion(&candidate.kind, known.names()))
                })?(&candidate.config)
            });
            let Ok(plugin) = made.map_err(|why| {
                findings.add(
                    BAD_PERCEPTION,
                    id,
                    "a plug-in",
                    format!("that {why}"),
                    "mend the perception config",
                )
            }) else {
                continue;
            };
            for need in plugin.needs().iter().filter(|need| generated.iter().all(|output| output != *need)) {
                findings.add(
                    NO_OUTPUT,
                    id,
                    format!("{need} from a plug-in before it"),
                    "none",
                    "change `use_plugins`",
                );
            }
            generated.extend(plugin.produces().iter().map(|output| (*output).to_owned()));
            plugins.push(plugin);
        }
        for output in outputs.iter().filter(|output| !generated.contains(output)) {
            findings.add(
                NO_OUTPUT,
                &chosen.id,
                output,
                format!("[{}]", generated.join(", ")),
                "add a plug-in that produces it",
            );
        }
        let named = |path: &Option<std::path::PathBuf>| {
            path.as_ref().map(|path| path.display().to_string()).unwrap_or_default()
        };
        let run = Run {
            target_id: self.target.id.clone(),
            session_id: findings.session_id().to_owned(),
            sensor_config_ref: named(&perception.sensor_config_ref),
            perception_config_ref: named(&perception.perception_config_ref),
            pipeline_id: chosen.id.clone(),
            pipeline: chosen.use_plugins.clone(),
            requested_outputs: outputs,
            generated_outputs: generated,
            ..Run::default()
        };
        let (robot, refs) = (self.target.robot().to_owned(), config.refs.clone());
        Some(Pipeline { plugins, run, robot, refs, min_confidence: requires.min_confidence })
    }

    /// Holds a real observation to all that is asked of it.
    pub fn check_observation(&self, plan: &Plan, own: Frame, findings: &mut Findings) {
        let schema = plan
            .sensors
            .iter()
            .flat_map(|config| &config.observation_schema)
            .filter(|(key, _)| own.contains_key(*key) || plan.sensor_keys.contains(key));
        let any = Channel::default();
        for (key, channel) in plan.sensor_keys.iter().map(|key| (key, &any)).chain(schema) {
            check_channel(
                &own,
                key,
                channel,
                ["OBSERVATION_CHANNEL_MISSING", "OBSERVATION_SCHEMA_MISMATCH"],
                findings,
            );
        }
        if own.is_empty() && self.skill.is_policy() {
            findings.add(
                "EMPTY_OBSERVATION_INVALID",
                "observation",
                "arrays",
                "none",
                "a policy needs a target that observes",
            );
        }
        let Some(adapt) = &plan.adapt else { return };
        let unfit = |why| {
            findings.add(
                "OBSERVATION_CHANNEL_MISSING",
                self.adapter(),
                "the keys that it reads",
                format!("that {why}"),
                "choose this target's own adapter",
            )
        };
        let Ok(frame) = adapt(own).map_err(unfit) else { return };
        if let Some(Work::Policy(work)) = &plan.work {
            for (key, channel) in &work.inputs.0 {
                check_channel(
                    &frame,
                    channel.from.as_ref().unwrap_or(key),
                    channel,
                    ["POLICY_INPUT_CONTRACT_UNSATISFIED"; 2],
                    findings,
                );
            }
        }
        self.check_watched_keys(&frame, findings);
    }

    pub fn needs_observation(&self, plan: &Plan) -> bool {
        self.skill.is_policy()
            || plan.pipeline.is_some()
            || !plan.sensor_keys.is_empty()
            || !self.spec.expect.is_empty()
    }
}

pub(super) fn check_channel(
    frame: &Frame,
    key: &str,
    channel: &Channel,
    [missing, unfit]: [&'static str; 2],
    findings: &mut Findings,
) {
    let Some(array) = frame.get(key) else {
        return findings.add(
            missing,
            key,
            "this key in the observation",
            "none",
            suggestion(key, frame.keys().map(String::as_str)),
        );
    };
    for (what, expected, found) in mismatches(channel, array) {
        findings.add(
            unfit,
            format!("{key}.{what}"),
            expected,
            found,
            "nothing is cast or resized implicitly; change the target, its adapter or what is asked of it",
        );
    }
}

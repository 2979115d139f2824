//! What a remote target is declared to be, by its entry in TARGETS.md or by a robot file.

use std::collections::BTreeMap;
use std::time::Duration;

use phy_workspaces::access::Secret;
use phy_workspaces::chunk::ActionSpace;
use phy_workspaces::profile::{ActionSpec, ParameterKind, Profile, STOP};
use phy_workspaces::runtime::{Contract, StopConfig, Target, TargetConfig, ToolPolicy};
use phy_workspaces::text::{excerpt, is_plain_id};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::speed::{ANGULAR, LINEAR};
use crate::hardware::{RobotFile, Unusable};
use crate::wire::{Address, rpc};
use phy_hal::target::{Stopping, Terms};

/// The server's own `stop`, since the action of that name is the watchdog's.
pub(crate) const SEND_STOP: &str = "send_stop";
pub(super) const DURATION: &str = "duration_s";
const STOP_MOVE: &str = "stop_move";
const STOP_COMMANDS: [&str; 2] = [STOP_MOVE, STOP];
/// The actions that set nothing in motion.
pub(super) const STOP_ACTIONS: [&str; 2] = [STOP_MOVE, SEND_STOP];

/// What another process needs in order to send a stop.
#[derive(Clone, Serialize, Deserialize)]
pub struct Server {
    robot: String,
    endpoint: Option<String>,
    token_env: Option<String>,
    stop_command: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Setup {
    pub profile: Profile,
    pub terms: Terms,
    pub(super) endpoint: Option<String>,
    token_env: Option<String>,
    pub(super) token: Option<Secret>,
    pub(super) timeout: Duration,
    pub(super) contract_id: String,
    /// The longest motion of one request, for a server that reads a cancel only afterwards.
    pub(super) slice_s: Option<f64>,
    /// Sent ahead of a cancel, which such a server may not pass on to its motors.
    pub(super) stop_command: Option<&'static str>,
}

impl Setup {
    /// With no contract it takes nothing, and preflight says why.
    pub fn of_target(target: &Target, contract: Option<&Contract>) -> Result<Self, String> {
        let mut setup = Self::new(&target.id, &target.config, contract)?;
        setup.endpoint.clone_from(&target.runtime.target_endpoint);
        setup.terms.is_simulated = !target.may_be_real();
        target.embodiment.iter().for_each(|kind| setup.profile.kind.clone_from(kind));
        Ok(setup)
    }

    pub(super) fn of_file(file: &RobotFile) -> Result<Self, Unusable> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Written {
            endpoint: String,
            commands: Vec<String>,
            #[serde(default)]
            parameters: BTreeMap<String, Value>,
            #[serde(default)]
            stop: StopConfig,
            token_env: Option<String>,
            timeout_s: Option<f64>,
        }
        let Written { endpoint, commands, parameters, stop, token_env, timeout_s } = file.settings()?;
        let config = TargetConfig {
            supported_commands: commands,
            safety_limits: parameters,
            stop,
            token_env,
            target_ws_timeout_s: timeout_s,
            ..TargetConfig::default()
        };
        let mut setup = Self::new(file.id(), &config, None).map_err(|why| file.problem("commands", why))?;
        let unsound = || file.problem("endpoint", "this is no endpoint").remedy("write targetws://HOST:PORT");
        Address::parse(&endpoint, &rpc::SCHEMES).ok_or_else(unsound)?;
        setup.endpoint = Some(endpoint);
        if file.limits(Default::default())? != Default::default() {
            return Err(file
                .problem("limits", "nothing here measures a remote robot")
                .remedy("limit its commands in [parameters]")
                .into());
        }
        Ok(setup)
    }

    pub(super) fn server(&self) -> Server {
        Server {
            robot: self.profile.id.clone(),
            endpoint: self.endpoint.clone(),
            token_env: self.token_env.clone(),
            stop_command: self.stop_command.map(str::to_owned),
        }
    }

    pub(super) fn for_stopping(
        Server { robot, endpoint, token_env, stop_command }: Server,
    ) -> Result<Self, String> {
        let supported_commands = Vec::from_iter(stop_command);
        let config = TargetConfig { supported_commands, token_env, ..TargetConfig::default() };
        Ok(Self { endpoint, ..Self::new(&robot, &config, None)? })
    }

    fn new(id: &str, config: &TargetConfig, contract: Option<&Contract>) -> Result<Self, String> {
        let (stop, timeout_s) = (&config.stop, config.target_ws_timeout_s.unwrap_or(300.0));
        if ![Some(timeout_s), stop.within_s, stop.slice_s]
            .iter()
            .flatten()
            .all(|seconds| (0.01..=1e6).contains(seconds))
        {
            return Err("the timeout, `within_s` and `slice_s` are from 0.01 to 1,000,000 seconds".to_owned());
        }
        let parameters =
            config.safety_limits.iter().map(|(name, limit)| Ok((name, parameter(name, limit, contract)?)));
        let parameters = parameters.collect::<Result<Vec<_>, String>>()?;
        let mut commands: Vec<&str> = contract
            .iter()
            .flat_map(|contract| &contract.capabilities.supported_commands)
            .chain(&config.supported_commands)
            .map(String::as_str)
            .collect();
        commands.retain(|name| is_plain_id(name) && !ToolPolicy::NEVER_EXPOSED.contains(name));
        let mut actions = ActionSpec::universal();
        for name in commands.iter().map(|name| if *name == STOP { SEND_STOP } else { name }) {
            let spec = ActionSpec::new(name, "A command of the robot's server");
            if actions.iter().all(|known| known.name != name) {
                actions.push(
                    parameters.iter().fold(spec, |spec, (name, kind)| spec.with_optional(name, kind.clone())),
                );
            }
        }
        let mut space: Option<ActionSpace> = contract.map(Contract::action_space).transpose()?.flatten();
        space.iter_mut().for_each(|space| {
            space.max_rows = space.max_rows.min(config.max_chunk_size.unwrap_or(usize::MAX))
        });
        let slice_s = (!stop.at_once).then(|| stop.slice_s.unwrap_or(1.0));
        let row_s = space.as_ref().map_or(0.0, |space| 1.0 / space.control_hz);
        let stopping = match (stop.within_s, slice_s) {
            (within_s, None) => within_s.map_or(Stopping::AtOnce, Stopping::Within),
            (None, Some(_)) if !commands.is_empty() => Stopping::Unbounded,
            (within_s, Some(slice_s)) => Stopping::Within(slice_s.max(row_s).max(within_s.unwrap_or(0.0))),
        };
        Ok(Self {
            profile: Profile {
                id: id.to_owned(),
                kind: "remote target".to_owned(),
                driver: "remote".to_owned(),
                actions,
                ..Profile::default()
            },
            terms: Terms::real(space, stopping).with_reset(),
            endpoint: None,
            token_env: config.token_env.clone(),
            token: config
                .token_env
                .as_deref()
                .map(Secret::from_variable)
                .transpose()
                .map_err(|why| format!("`token_env`: {why}"))?,
            timeout: Duration::from_secs_f64(timeout_s),
            contract_id: contract.map(|contract| contract.action_contract.id.clone()).unwrap_or_default(),
            slice_s,
            stop_command: STOP_COMMANDS.into_iter().find(|name| !stop.at_once && commands.contains(name)),
        })
    }

    /// The equal parts into which a motion is divided. None is shorter than the server would take.
    pub(super) fn slices(&self, seconds: f64) -> usize {
        let limits = self
            .profile
            .actions
            .iter()
            .flat_map(|spec| &spec.parameters)
            .find(|parameter| parameter.name == DURATION);
        let least_s = match limits.map(|parameter| &parameter.kind) {
            Some(ParameterKind::Number { min, .. }) => min.max(0.01),
            _ => 0.01,
        };
        self.slice_s
            .map_or(1.0, |slice_s| (seconds / slice_s).ceil().min((seconds / least_s).floor()))
            .clamp(1.0, 1e5) as usize
    }
}

/// The tighter of the entry's limit and the contract's.
pub fn parameter(name: &str, limit: &Value, contract: Option<&Contract>) -> Result<ParameterKind, String> {
    let most = contract.and_then(|contract| match name {
        _ if LINEAR.contains(&name) => contract.safety.max_linear_velocity_mps,
        _ if ANGULAR.contains(&name) => contract.safety.max_angular_velocity_radps,
        _ => None,
    });
    let most = most.unwrap_or(f64::MAX);
    match (<[f64; 2]>::deserialize(limit), Vec::<String>::deserialize(limit)) {
        (Ok([min, max]), _) if min <= max => {
            Ok(ParameterKind::Number { min: min.max(-most), max: max.min(most) })
        }
        (_, Ok(of)) if !of.is_empty() => Ok(ParameterKind::Choice { of }),
        _ => Err(format!("the limit of `{}` must be [least, greatest] or a list of words", excerpt(name))),
    }
}

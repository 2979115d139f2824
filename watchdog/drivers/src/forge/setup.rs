//! A Forge robot's file. Its gateway tells nothing of limits, so the file lists what may be asked of it.

use std::collections::BTreeMap;

use phy_workspaces::Problem;
use phy_workspaces::access::Secret;
use phy_workspaces::profile::{ActionSpec, Profile, jog};
use phy_workspaces::text::{excerpt, is_plain_id};
use reqwest::Url;
use serde::Deserialize;
use serde_json::Value;

use phy_hal::target::Stopping;
use phy_watchdog::hardware::RobotFile;
use phy_watchdog::remote::parameter;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    url: String,
    token_env: Option<String>,
    stop_within_s: Option<f64>,
    tools: Vec<WrittenTool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenTool {
    id: String,
    action: Option<String>,
    #[serde(default)]
    parameters: BTreeMap<String, Value>,
}

pub(super) struct Setup {
    pub url: Url,
    pub token: Option<Secret>,
    pub stopping: Stopping,
    pub profile: Profile,
    /// The id of each action's tool.
    pub tools: BTreeMap<String, String>,
}

impl Setup {
    pub fn read(file: &RobotFile) -> Result<Self, Problem> {
        let Written { url, token_env, stop_within_s, tools: written } = file.settings()?;
        let is_sound = |url: &Url| ["http", "https"].contains(&url.scheme()) && url.password().is_none();
        let url = url.trim().parse().ok().filter(is_sound);
        let url = url.ok_or_else(|| {
            file.problem("url", "this is no gateway's URL").remedy("write http://HOST:PORT")
        })?;
        let token = token_env
            .as_deref()
            .map(Secret::from_variable)
            .transpose()
            .map_err(|why| file.problem("token_env", why))?;
        if file.limits(Default::default())? != Default::default() {
            return Err(file
                .problem("limits", "nothing here measures such a robot")
                .remedy("limit its tools' parameters"));
        }
        let (mut actions, mut tools) = (ActionSpec::universal(), BTreeMap::new());
        let stopping = file.checked(|top| {
            for (place, WrittenTool { id, action, parameters }) in written.into_iter().enumerate() {
                let table = top.entry("tools", place);
                let name = action
                    .unwrap_or_else(|| id.rsplit('.').next().unwrap_or_default().to_owned())
                    .to_lowercase();
                if !is_plain_id(&name)
                    || name == jog::ACTION
                    || actions.iter().any(|known| known.name == name)
                {
                    return Err(table
                        .problem("id", format!("`{}` cannot name an action here", excerpt(&name)))
                        .remedy("give another as `action`"));
                }
                let mut spec = ActionSpec::new(&name, &format!("The gateway's tool {id}"));
                for (key, limit) in &parameters {
                    spec = spec.with_optional(
                        key,
                        parameter(key, limit, None).map_err(|why| table.problem("parameters", why))?,
                    );
                }
                actions.push(spec);
                tools.insert(name, id);
            }
            stop_within_s.map_or(Ok(Stopping::Unbounded), |seconds| {
                top.within("stop_within_s", seconds, 0.01..=3600.0).map(Stopping::Within)
            })
        })?;
        let profile = Profile {
            id: file.id().to_owned(),
            kind: "Forge robot".to_owned(),
            driver: "forge".to_owned(),
            actions,
            ..Profile::default()
        };
        Ok(Self { url, token, stopping, profile, tools })
    }
}

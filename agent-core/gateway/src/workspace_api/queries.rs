//! What a remote caller may read. Nothing here moves a robot, and nothing tells the truth of a simulator.

use phy_agent_core::EvidenceImage;
use phy_agent_core::remote::{self, schemas};
use phy_workspaces::action::Parameters;
use phy_workspaces::control::{Steer, Telemetry};
use phy_workspaces::files::environment::Environment;
use phy_workspaces::goal::Goal;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;
use phy_workspaces::task::{Check, Finding};
use phy_workspaces::text::{excerpt, suggestion};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{ApiError, Query, WorkspaceApi, parse, tools};

pub(crate) enum Answer {
    Data(Value),
    Picture(EvidenceImage),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct About {
    r#ref: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stated {
    goals: Vec<Map<String, Value>>,
    #[serde(default)]
    unseen: Vec<String>,
}

pub(super) fn findings<'a>(goals: &'a [Goal], checks: &'a [Check]) -> impl Iterator<Item = Value> + 'a {
    goals.iter().zip(checks).map(|(goal, check)| {
        json!({"goal": goal.to_string(), "finding": check.finding, "measured": check.measured, "evidence": check.note})
    })
}

fn require_ref(scene: &Scene, id: &str) -> Result<(), ApiError> {
    let known = || scene.nodes.iter().map(|node| &node.id).chain(scene.robots.keys()).map(String::as_str);
    match known().any(|known| known == id) {
        true => Ok(()),
        false => {
            Err(ApiError::Refused(format!("there is no ref `{}`; {}", excerpt(id), suggestion(id, known()))))
        }
    }
}

impl WorkspaceApi {
    pub fn profiles(&self) -> Vec<Profile> {
        self.watchdogs().iter().flat_map(|watchdog| watchdog.profiles.clone()).collect()
    }

    /// With no watchdog, it is what the last one left.
    fn scene(&self) -> Result<Scene, ApiError> {
        let watchdogs = self.watchdogs();
        if watchdogs.is_empty() {
            return Ok(Environment::read(&self.home().environment_file())?.scene());
        }
        let mut scene = Scene::default();
        watchdogs.iter().try_for_each(|watchdog| watchdog.scene().map(|part| scene.absorb(part)))?;
        Ok(scene)
    }

    pub fn goals(&self, arguments: Parameters) -> Result<Vec<Goal>, ApiError> {
        let Stated { goals, unseen } = parse(arguments)?;
        remote::read_goals(goals, &unseen, &self.scene()?).map_err(ApiError::Refused)
    }

    pub fn image(&self, id: &str) -> Result<EvidenceImage, ApiError> {
        let scene = self.scene()?;
        require_ref(&scene, id)?;
        let image = EvidenceImage::latest(self.home(), &self.reader(), &scene, id)?;
        image.ok_or_else(|| {
            ApiError::Refused(format!("no picture of {id} is stored; have a robot scan it or observe"))
        })
    }

    /// What its camera sees now, as a PNG in base64, if its driver can say.
    pub fn frame(&self, robot: &str) -> Result<Option<String>, ApiError> {
        Ok(self.watchdog_of(robot)?.frame(robot)?)
    }

    /// `robot` is the one whose tool this is, if it is a robot's.
    pub fn query(
        &self,
        query: Query,
        robot: Option<&str>,
        arguments: Parameters,
    ) -> Result<Answer, ApiError> {
        if query == Query::Verify {
            return self.verify(&self.goals(arguments)?).map(Answer::Data);
        }
        let About { r#ref } = parse(arguments)?;
        Ok(Answer::Data(match (query, r#ref.as_deref().or(robot)) {
            (Query::Camera, Some(id)) => return self.image(id).map(Answer::Picture),
            (Query::State, Some(id)) => self.state(id)?,
            (Query::Camera | Query::State, None) => {
                return Err(ApiError::Malformed("give a `ref`".to_owned()));
            }
            (Query::Scene, None) => json!(self.scene()?),
            (Query::Scene, Some(id)) => {
                let mut scene = self.scene()?;
                require_ref(&scene, id)?;
                scene.nodes.retain(|node| node.id == id);
                scene.edges.retain(|edge| edge.source == id || edge.target == id);
                scene.states.retain(|known| known.object == id);
                scene.robots.retain(|robot, _| robot == id);
                json!(scene)
            }
            (Query::Status | Query::Verify, _) => json!(self.status()),
        }))
    }

    fn state(&self, robot: &str) -> Result<Value, ApiError> {
        let watchdog = self.watchdog_of(robot)?;
        let status = watchdog.status()?.robots.into_iter().find(|status| status.id == robot);
        let (view, profile) = (watchdog.scene()?.robots.remove(robot), watchdog.profile(robot));
        let actions = profile
            .into_iter()
            .flat_map(tools::offered)
            .map(|spec| (spec.name.clone(), schemas::parameters(spec)));
        let mut state = json!(status.unwrap_or_default());
        state["holding"] = json!(view.unwrap_or_default().holding);
        state["length_unit"] = json!(profile.map(|profile| profile.length_unit));
        state["limits"] = json!(profile.map(|profile| &profile.limits));
        state["actions"] = Value::Object(actions.collect());
        Ok(state)
    }

    /// By the evidence at hand. With none, the verdict is not success.
    fn verify(&self, goals: &[Goal]) -> Result<Value, ApiError> {
        let scene = self.scene()?;
        let checks = remote::check_goals(&self.reader(), goals, &scene, &self.profiles())?;
        let verdict = match () {
            () if checks.iter().all(|check| check.finding == Finding::Met) => "success",
            () if checks.iter().any(|check| check.finding == Finding::Missed) => "failure",
            () => "inconclusive",
        };
        Ok(json!({"verdict": verdict, "goals": Value::from_iter(findings(goals, &checks))}))
    }

    /// Of each watchdog, with the ids of its robots.
    pub fn telemetry(&self) -> Vec<(Vec<String>, Telemetry)> {
        let watchdogs = self.watchdogs().into_iter();
        let of_one = watchdogs.filter_map(|watchdog| {
            let robots = watchdog.profiles.iter().map(|profile| profile.id.clone()).collect();
            Some((robots, watchdog.ask(|client| client.telemetry()).ok()?))
        });
        of_one.collect()
    }

    /// Passes on a person's answer to something that `telemetry` showed.
    pub fn answer(&self, robot: &str, answer: &Steer) -> Result<(), ApiError> {
        Ok(self
            .watchdog_of(robot)?
            .ask(|client| client.steer(answer).and_then(|()| client.receive()).map(drop))?)
    }
}

//! From a model's call to the tool that answers it.

use std::time::Duration;

use phy_workspaces::action::Parameters;
use phy_workspaces::text::{excerpt, suggestion};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Dialogue;
use crate::Aid;
use crate::mind::output::{Output, said};
use crate::mind::{clipped, goals, queries};
use crate::models::Call;
use crate::run::Break;

const MAX_QUESTION_CHARS: usize = 400;

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
enum Tool {
    Achieve {
        goals: Vec<Map<String, Value>>,
        unseen: Option<Vec<String>>,
    },
    SetGoals {
        goals: Vec<Map<String, Value>>,
        unseen: Option<Vec<String>>,
        in_words: Option<String>,
    },
    ExecuteRobotAction {
        robot_id: Option<String>,
        action_type: String,
        parameters: Option<Parameters>,
        wait: Option<bool>,
    },
    TargetNavigation {
        robot_id: Option<String>,
        wait: Option<bool>,
        #[serde(flatten)]
        parameters: Parameters,
    },
    Verify {
        run_id: Option<String>,
    },
    QueryScene {
        r#ref: Option<String>,
    },
    QueryState {
        robot_id: String,
    },
    QueryCamera {
        r#ref: String,
    },
    ReadNotes {
        name: String,
    },
    AskOperator {
        question: String,
    },
    Spawn {
        task: String,
        robots: Option<Vec<String>>,
    },
    Cron(Parameters),
    SubagentStatus {},
    CancelSubagent {
        id: String,
    },
}

/// Small models put lists and objects into strings.
fn unwrapped(mut arguments: Map<String, Value>) -> Map<String, Value> {
    for name in ["goals", "parameters", "unseen", "robots", "wait"] {
        if let Some(value) = arguments.get_mut(name) {
            *value = value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value.take());
        }
    }
    arguments
}

impl Dialogue<'_, '_> {
    pub(super) fn use_tool(&mut self, thread: usize, call: &Call) -> Result<Output, Break> {
        let Value::Object(arguments) = call.arguments.clone() else {
            return Ok(Err("the arguments are not a JSON object, so nothing was done".to_owned()));
        };
        let mind = self.mind;
        if let Some(tool) =
            mind.servers.iter().flat_map(|server| &server.tools).find(|tool| tool.spec.name == call.name)
        {
            return mind.wait_for(
                self.run,
                tool.clone().call(arguments, Duration::from_secs_f64(mind.settings.timeout_s)),
            );
        }
        let tool = match serde_json::from_value(json!({"name": call.name, "arguments": unwrapped(arguments)}))
        {
            Ok(tool) => tool,
            Err(_) if self.tools(thread).iter().all(|tool| tool.name != call.name) => {
                let offered = self.tools(thread);
                let advice = suggestion(&call.name, offered.iter().map(|tool| tool.name.as_str()));
                return Ok(Err(format!("there is no tool `{}`; {advice}", excerpt(&call.name))));
            }
            Err(error) => return Ok(Err(format!("the arguments do not fit: {error}"))),
        };
        Ok(match tool {
            Tool::Achieve { .. } if Aid::Achieve.is_withheld(self.run.journal) => {
                Err("there is no tool `achieve`; work action by action".to_owned())
            }
            Tool::Achieve { goals, unseen } => {
                match goals::read(goals, &unseen.unwrap_or_default(), &self.run.scene) {
                    Ok(goals) => self.achieve(thread, goals)?,
                    Err(why) => Err(why),
                }
            }
            Tool::SetGoals { .. } if thread != 0 || self.are_goals_fixed() => {
                Err("the task's success criteria are fixed, and cannot be set or changed now".to_owned())
            }
            Tool::SetGoals { goals, unseen, in_words } => {
                match goals::read(goals, &unseen.unwrap_or_default(), &self.run.scene) {
                    Ok(goals) => {
                        let in_words = in_words
                            .map(|words| clipped(words.trim(), MAX_QUESTION_CHARS))
                            .filter(|words| !words.is_empty());
                        self.adopt_stated(goals, in_words)?;
                        said("These are the task's success criteria.")
                    }
                    Err(why) => Err(why),
                }
            }
            Tool::ExecuteRobotAction { robot_id, action_type, parameters, wait } => self.act(
                thread,
                robot_id,
                (&action_type, parameters.unwrap_or_default()),
                wait.unwrap_or(true),
            )?,
            Tool::TargetNavigation { robot_id, wait, parameters } => {
                self.act(thread, robot_id, ("target_navigation", parameters), wait.unwrap_or(true))?
            }
            Tool::Verify { run_id: Some(id) } if !id.is_empty() => self.evaluation(&id),
            Tool::Verify { .. } => queries::standing(self.run)?,
            Tool::QueryScene { r#ref } => queries::scene(self.run, &r#ref.unwrap_or_default()),
            Tool::QueryState { robot_id } => queries::state(self.run, &robot_id),
            Tool::QueryCamera { r#ref } => queries::camera(self.run, &r#ref)?,
            Tool::ReadNotes { name } => queries::notes(self.run, &self.skills, &name),
            Tool::AskOperator { question } => {
                self.ask_operator(thread, &clipped(&question, MAX_QUESTION_CHARS))?
            }
            Tool::Spawn { task, robots } => self.spawn(thread, task, robots.unwrap_or_default())?,
            Tool::Cron(arguments) => self.use_cron(thread, arguments)?,
            Tool::SubagentStatus {} => said(self.helper_status(thread)),
            Tool::CancelSubagent { id } => self.cancel_helper(thread, &id)?,
        })
    }
}

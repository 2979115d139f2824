//! The tools that only read.

use std::collections::BTreeMap;

use phy_workspaces::Problem;
use phy_workspaces::task::Finding;
use phy_workspaces::text::{excerpt, suggestion};
use serde_json::{Value, json};

use super::output::{Output, said};
use super::skills::Skill;
use super::{prompt, schemas};
use crate::AgentError;
use crate::evidence_image::EvidenceImage;
use crate::models::Picture;
use crate::run::Run;

fn unknown(run: &Run<'_>, id: &str) -> String {
    let known = run.scene.nodes.iter().map(|node| &node.id).chain(run.scene.robots.keys());
    format!("there is no ref `{}`; {}", excerpt(id), suggestion(id, known.map(String::as_str)))
}

pub(super) fn scene(run: &Run<'_>, word: &str) -> Output {
    if let Some(node) = run.scene.node(word) {
        return said(format!("{}\n{}", prompt::object(node, &run.scene), json!(node)));
    }
    let lines = run.scene.nodes.iter().map(|node| prompt::object(node, &run.scene));
    let found: Vec<String> =
        lines.filter(|line| line.to_lowercase().contains(&word.to_lowercase())).collect();
    if found.is_empty() { Err(unknown(run, word)) } else { said(found.join("\n")) }
}

pub(super) fn state(run: &Run<'_>, robot: &str) -> Output {
    let profile =
        run.profiles.iter().find(|profile| profile.id == robot).ok_or_else(|| unknown(run, robot))?;
    let actions: Vec<Value> = schemas::offered(profile).map(schemas::parameters).collect();
    said(format!(
        "{}\n{}",
        prompt::robot(profile, &run.scene),
        json!({"arms": profile.arms, "limits": profile.limits, "actions": actions})
    ))
}

pub(super) fn camera(run: &Run<'_>, id: &str) -> Result<Output, Problem> {
    if run.scene.node(id).is_none() && !run.scene.robots.contains_key(id) {
        return Ok(Err(unknown(run, id)));
    }
    let none = || format!("no picture of {id} is stored; have a robot scan it or observe");
    Ok(picture_of(run, id)?.map(|(caption, picture)| (caption, vec![picture])).ok_or_else(none))
}

pub(super) fn picture_of(run: &Run<'_>, id: &str) -> Result<Option<(String, Picture)>, Problem> {
    Ok(EvidenceImage::latest(run.scribe.workspace, run.journal, &run.scene, id)?.map(|shot| {
        let (base64, media_type) = (shot.base64(), "image/png".to_owned());
        (shot.caption, Picture { name: shot.name, media_type, base64 })
    }))
}

pub(super) fn notes(run: &Run<'_>, skills: &BTreeMap<String, Skill>, name: &str) -> Output {
    match skills.get(name) {
        Some(skill) => said(&skill.body),
        None if name == "lessons" => said(
            prompt::lessons(run)
                .iter()
                .fold("Newest first:".to_owned(), |text, note| text + "\n- " + &note.summary),
        ),
        None => Err(format!(
            "there are no notes `{}`; {}",
            excerpt(name),
            suggestion(name, skills.keys().map(String::as_str).chain(["lessons"]))
        )),
    }
}

/// How the task's goals stand by the evidence at hand.
pub(super) fn standing(run: &Run<'_>) -> Result<Output, AgentError> {
    if run.task.goals.is_empty() {
        return Ok(Err("the task has no goals yet, so there is nothing to verify".to_owned()));
    }
    let checks = run.assess()?.checks;
    let any = |findings: &[Finding]| checks.iter().any(|check| findings.contains(&check.finding));
    let evaluation = match (any(&[Finding::Missed, Finding::Conflict]), any(&[Finding::NoEvidence])) {
        (true, _) => "failure",
        (false, true) => "process",
        (false, false) => "success",
    };
    let goals = run.task.goals.iter().zip(&checks).map(|(goal, check)| json!({"goal": goal.condition.to_string(), "finding": check.finding, "evidence": check.note}));
    Ok(said(json!({"evaluation": evaluation, "goals": goals.collect::<Vec<_>>()})))
}

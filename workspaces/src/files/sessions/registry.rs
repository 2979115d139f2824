//! The only code that writes SESSIONS.md. Each change reads the file anew under its lock, so others' edits stay.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Conclusion, Schedule, Session, Spec, Stage, additions, entries_of, open};
use crate::files::targets::{AGENT_SKILL, TARGET};
use crate::task::{Priority, Task, TaskState};
use crate::text::yaml::{Node, YamlFile};
use crate::text::{excerpt, fresh_id};
use crate::{Problem, store, time};

const KEPT_SPENT: usize = 50;

fn edited(
    text: &str,
    change: impl FnOnce(&[Session], &mut YamlFile) -> Result<(), Problem>,
) -> Result<String, Problem> {
    let mut file = open(text)?;
    change(&entries_of(&file)?, &mut file)?;
    if file.is_changed() { file.render() } else { Ok(text.to_owned()) }
}

fn edit(
    path: &Path,
    mut change: impl FnMut(&[Session], &mut YamlFile) -> Result<(), Problem>,
) -> Result<(), Problem> {
    store::update(path, |text| edited(text, &mut change))
}

/// An entry and its data, which is stamped as changed.
fn touch<'a>(
    entries: &'a [Session],
    file: &'a mut YamlFile,
    id: &str,
) -> Option<(&'a Session, &'a mut Value)> {
    let place = entries.iter().position(|entry| entry.id == id)?;
    Some((&entries[place], touch_at(file, place)?))
}

fn touch_at(file: &mut YamlFile, place: usize) -> Option<&mut Value> {
    let written = file.body.get_mut("sessions")?.get_mut(place)?;
    written["updated_at"] = time::precise_stamp().into();
    Some(written)
}

fn conclude(written: &mut Value, conclusion: &Conclusion) {
    (written["status"], written["result"]) = (json!(conclusion.status), json!(conclusion));
}

/// The right to advance one session. It knows the stage itself, so a stale copy of the file cannot turn it back.
#[derive(Debug)]
pub struct Claim {
    /// As it was before the claim.
    pub entry: Session,
    pub written: Value,
    pub token: String,
    node: Option<Node>,
    path: PathBuf,
    stage: Stage,
}

impl Claim {
    /// How `claimed_by` begins in our claims.
    pub(super) const CLAIMANT: &str = "phy-console";

    /// Claims the session that `pick` chooses from the file as it is under the lock.
    pub fn take(
        path: &Path,
        pick: impl for<'a> Fn(&Schedule<'a>) -> Option<&'a Session>,
    ) -> Result<Option<Self>, Problem> {
        let mut claim = None;
        edit(path, |entries, file| {
            claim = None;
            let picked = pick(&Schedule::of(entries));
            let node = picked.and_then(|picked| entries.iter().position(|entry| entry.id == picked.id));
            let node = node.and_then(|place| file.nodes().get(place).cloned());
            if let Some((entry, written)) = picked.and_then(|picked| touch(entries, file, &picked.id)) {
                let token = [fresh_id(), fresh_id(), fresh_id()].concat()[..32].to_owned();
                written["status"] = json!(Stage::Claimed);
                written["claimed_by"] = format!("{}@{}", Self::CLAIMANT, std::process::id()).into();
                written["claim_token"] = token.as_str().into();
                written.get_mut("result").into_iter().for_each(|earlier| *earlier = json!({}));
                let (entry, written, path) = (entry.clone(), written.clone(), path.to_owned());
                claim = Some(Self { entry, written, token, node, path, stage: Stage::Claimed });
            }
            Ok(())
        })?;
        Ok(claim)
    }

    /// Takes over the claim of a process that has ended.
    pub fn inherit(path: &Path, entry: &Session) -> Self {
        let token = entry.claim_token.clone().unwrap_or_default();
        Self {
            entry: entry.clone(),
            written: Value::Null,
            token,
            node: None,
            path: path.to_owned(),
            stage: entry.stage,
        }
    }

    pub fn id(&self) -> &str {
        &self.entry.id
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    pub fn spec(&self) -> Result<Spec, Problem> {
        let spec = self.node.as_ref().map_or_else(|| Spec::parse(&Node::parse("", 1)?), Spec::parse);
        spec.map_err(|problem| problem.in_file(&self.path))
    }

    fn step(&mut self, next: Stage) -> Result<(), Problem> {
        if next != self.stage && !self.stage.leads_to(next) {
            return Err(Problem::new(format!("a session that is {} cannot become {next}", self.stage))
                .in_file(&self.path));
        }
        self.stage = next;
        Ok(())
    }

    fn write(&self, show: impl Fn(&Session, &mut Value)) -> Result<(), Problem> {
        edit(&self.path, |entries, file| {
            if let Some((entry, written)) = touch(entries, file, self.id()) {
                written["claim_token"] = self.token.as_str().into();
                show(entry, written);
            }
            Ok(())
        })
    }

    /// Passes stages that are too brief to be worth a write.
    pub fn pass(&mut self, way: &[Stage]) -> Result<(), Problem> {
        way.iter().try_for_each(|next| self.step(*next))
    }

    /// Passes these stages, and shows the last unless somebody has asked for the session to end.
    pub fn advance(&mut self, way: &[Stage]) -> Result<(), Problem> {
        self.pass(way)?;
        self.write(|entry, written| {
            written["status"] = json!(if entry.is_withdrawn() { Stage::Cancelling } else { self.stage });
        })
    }

    /// Gives the session back. With `attempted`, that counts as a retry.
    pub fn give_back(&mut self, attempted: Option<u32>) -> Result<(), Problem> {
        self.step(Stage::Pending)?;
        self.write(|entry, written| {
            written["status"] = json!(if entry.is_withdrawn() { Stage::Cancelled } else { Stage::Pending });
            written
                .as_object_mut()
                .into_iter()
                .for_each(|fields| fields.retain(|key, _| key != "claimed_by" && key != "claim_token"));
            if let Some((retry, attempted)) =
                written.get_mut("retry").and_then(Value::as_object_mut).zip(attempted)
            {
                retry.insert("attempted".to_owned(), attempted.into());
            }
        })
    }

    pub fn conclude(&mut self, conclusion: &Conclusion) -> Result<(), Problem> {
        if conclusion.status == Stage::Cancelled && self.stage.leads_to(Stage::Cancelling) {
            self.step(Stage::Cancelling)?;
        }
        self.step(conclusion.status)?;
        self.write(|_, written| conclude(written, conclusion))
    }

    /// Shows an ending that is on record already, whatever the file says.
    pub fn restore(&mut self, token: &str, conclusion: &Conclusion) -> Result<(), Problem> {
        (self.token, self.stage) = (token.to_owned(), conclusion.status);
        self.conclude(conclusion)
    }
}

/// Ends the pending sessions that `judge` names, and returns them.
pub fn close_unclaimed(
    path: &Path,
    judge: impl Fn(&Schedule<'_>) -> Vec<(String, Conclusion)>,
) -> Result<Vec<(Session, Conclusion)>, Problem> {
    let mut closed = Vec::new();
    edit(path, |entries, file| {
        closed.clear();
        let mut verdicts: HashMap<String, Conclusion> = judge(&Schedule::of(entries)).into_iter().collect();
        for (place, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.stage == Stage::Pending) {
            let verdict = verdicts.remove(&entry.id).filter(|verdict| entry.stage.leads_to(verdict.status));
            if let Some((verdict, written)) =
                verdict.and_then(|verdict| Some((verdict, touch_at(file, place)?)))
            {
                conclude(written, &verdict);
                closed.push((entry.clone(), verdict));
            }
        }
        Ok(())
    })?;
    Ok(closed)
}

/// Adds these entries, except those whose id is there already.
pub fn append(path: &Path, new: Vec<Value>) -> Result<(), Problem> {
    edit(path, |entries, file| {
        let schedule = Schedule::of(entries);
        let is_new =
            |written: &&Value| written["session_id"].as_str().and_then(|id| schedule.entry(id)).is_none();
        new.iter().filter(is_new).for_each(|written| file.push(written.clone()));
        Ok(())
    })
}

/// Removes the finished entries that `is_spent` names, but for the last few. One that has a comment stays, and
/// so does one that another depends on.
pub fn retire(path: &Path, is_spent: impl Fn(&Session) -> bool) -> Result<(), Problem> {
    store::update(path, |text| {
        let (entries, lines) = (super::parse(text)?, text.split_inclusive('\n').collect::<Vec<_>>());
        let needed: HashSet<&String> = entries.iter().flat_map(|entry| &entry.depends_on).collect();
        let mut spent: Vec<_> = entries
            .array_windows()
            .filter(|[entry, _]| entry.stage.is_final() && !needed.contains(&entry.id) && is_spent(entry))
            .map(|[entry, next]| entry.line - 1..next.line - 1)
            .filter(|span| {
                lines.get(span.clone()).is_some_and(|own| !own.iter().any(|line| line.contains('#')))
            })
            .collect();
        spent.truncate(spent.len().saturating_sub(KEPT_SPENT));
        let cut: HashSet<usize> = spent.iter().cloned().flatten().collect();
        let rest: String =
            (0..).zip(lines).filter(|(place, _)| !cut.contains(place)).map(|(_, line)| line).collect();
        // The entries were told apart by their first lines alone.
        let kept = entries.iter().filter(|entry| !cut.contains(&(entry.line - 1))).map(Session::unplaced);
        let is_sound = super::parse(&rest).is_ok_and(|left| {
            left.len() + spent.len() == entries.len() && left.iter().map(Session::unplaced).eq(kept)
        });
        Ok(if is_sound { rest } else { text.to_owned() })
    })
}

/// Adds an entry for a task that was given by other means than this file. `target` is a robot, or the whole workspace.
pub fn post(path: &Path, task: &Task, target: Option<&str>) -> Result<(), Problem> {
    let mut written = entry_of(task, target.unwrap_or(TARGET));
    additions::write(&mut written, additions::TRANSIENT, true.into());
    append(path, vec![written])
}

fn entry_of(task: &Task, target: &str) -> Value {
    let mut written = json!({
        "session_id": task.id,
        "task_description": task.instruction,
        "target_ref": format!("target://{target}"),
        "skillruntime_ref": format!("skillruntime://{AGENT_SKILL}"),
        "priority": task.priority,
        "status": task.state.as_str(),
        "created_at": time::precise_stamp(),
    });
    if task.state == TaskState::Pending {
        additions::write_goals(&mut written, &task.goals);
    }
    written
}

/// Adds the task's entry, or brings its status and result up to date.
pub fn publish(path: &Path, task: &Task) -> Result<(), Problem> {
    store::update(path, |text| with_task(text, task))
}

/// What `publish` makes of the file's text.
pub fn with_task(text: &str, task: &Task) -> Result<String, Problem> {
    edited(text, |entries, file| {
        let place = entries.iter().position(|entry| entry.id == task.id);
        if place.is_none() {
            file.push(entry_of(task, TARGET));
        }
        let is_withdrawn = place.is_some_and(|place| entries[place].is_withdrawn());
        touch_at(file, place.unwrap_or(entries.len()))
            .into_iter()
            .for_each(|written| show(written, task, is_withdrawn));
        Ok(())
    })
}

fn show(written: &mut Value, task: &Task, is_withdrawn: bool) {
    let status = match task.state {
        TaskState::Pending | TaskState::Running if is_withdrawn => "cancelling",
        state => state.as_str(),
    };
    (written["status"], written["replan_attempt"]) = (status.into(), task.revisions.into());
    if task.state.is_final() {
        let is_success = task.state == TaskState::Succeeded;
        written["result"] = json!({"status": status, "success": is_success});
        if !is_success {
            written["result"]["error_message"] = task.reason.as_str().into();
        }
    }
}

pub fn set_priority(path: &Path, id: &str, priority: Priority) -> Result<(), Problem> {
    change_open(path, id, |_, written| written["priority"] = priority.as_str().into())
}

/// A session that has begun becomes `cancelling`, until whoever runs it has ended it.
pub fn cancel(path: &Path, id: &str) -> Result<(), Problem> {
    change_open(path, id, |entry, written| {
        written["status"] = json!(if entry.stage.is_active() { Stage::Cancelling } else { Stage::Cancelled });
    })
}

fn change_open(path: &Path, id: &str, apply: impl Fn(&Session, &mut Value)) -> Result<(), Problem> {
    edit(path, |entries, file| {
        let open = touch(entries, file, id).filter(|(entry, _)| !entry.stage.is_final());
        let over = || Problem::new(format!("the session `{}` is over", excerpt(id)));
        open.map(|(entry, written)| apply(entry, written)).ok_or_else(over)
    })
}

//! A plan as sessions of commands, each for one robot and waiting for those that it needs.

use std::collections::{BTreeSet, HashMap};

use phy_workspaces::runtime::Skill;
use phy_workspaces::task::{Step, Task};
use phy_workspaces::time;
use serde_json::{Value, json};

/// An instruction that begins so is planned, and not carried out.
const PREFIX: &str = "compile:";

/// The rest of an instruction that asks for this.
pub(crate) fn asked_for(instruction: &str) -> Option<&str> {
    let (head, rest) = instruction.trim_start().split_at_checked(PREFIX.len())?;
    head.eq_ignore_ascii_case(PREFIX).then_some(rest)
}

#[derive(Default)]
struct Part<'a> {
    steps: Vec<&'a Step>,
    needs: BTreeSet<usize>,
}

/// A session ends with each step that another robot waits for, and begins with each that waits for another.
fn divide(steps: &[Step]) -> Vec<Part<'_>> {
    let foreign_needs = |step: &Step| -> Vec<usize> {
        step.needs.iter().copied().filter(|need| steps[*need].robot != step.robot).collect()
    };
    let awaited: BTreeSet<usize> = steps.iter().flat_map(foreign_needs).collect();
    let (mut parts, mut part_of, mut last_step) =
        (Vec::<Part<'_>>::new(), Vec::<usize>::new(), HashMap::new());
    for (index, step) in steps.iter().enumerate() {
        let (before, needs) = (last_step.insert(&step.robot, index), foreign_needs(step));
        let part = before
            .filter(|before| needs.is_empty() && !awaited.contains(before))
            .map_or(parts.len(), |before| part_of[before]);
        if part == parts.len() {
            parts.push(Part {
                needs: needs.into_iter().chain(before).map(|need| part_of[need]).collect(),
                ..Part::default()
            });
        }
        parts[part].steps.push(step);
        part_of.push(part);
    }
    parts
}

/// The entries for SESSIONS.md. The last waits for all others, and is judged by the task's goals.
pub(crate) fn sessions(task: &Task, steps: &[Step]) -> Vec<Value> {
    let (parts, id) = (divide(steps), |part: usize| format!("{}_{}", task.id, part + 1));
    let entry = |number: usize, robot: &str, description: &str, needs: Vec<String>, steps: Vec<Value>| {
        json!({
            "session_id": id(number),
            "task_description": description,
            "target_ref": format!("target://{robot}"),
            "skillruntime_ref": format!("skillruntime://{}", Skill::COMMANDS),
            "status": "pending",
            "priority": task.priority,
            "parent_session_id": task.id,
            "created_at": time::precise_stamp(),
            "depends_on": needs,
            "timeouts": {"execute_timeout_s": 300 + 60 * steps.len()},
            "execution": {"steps": steps},
        })
    };
    let of_part = |(number, part): (usize, &Part<'_>)| {
        let mut purposes: Vec<&str> = part.steps.iter().map(|step| step.purpose.as_str()).collect();
        purposes.dedup();
        let commands =
            part.steps.iter().map(|step| json!({"command": step.action_type, "params": step.parameters}));
        entry(
            number,
            &part.steps[0].robot,
            &purposes.join("; "),
            part.needs.iter().copied().map(id).collect(),
            commands.collect(),
        )
    };
    let mut entries: Vec<Value> = parts.iter().enumerate().map(of_part).collect();
    if let Some(last) = steps.last() {
        let ends = (0..parts.len()).filter(|part| parts.iter().all(|other| !other.needs.contains(part)));
        let mut check = entry(
            parts.len(),
            &last.robot,
            "check the goals",
            ends.map(id).collect(),
            vec![json!({"command": "observe"})],
        );
        phy_workspaces::files::sessions::write_goals(&mut check, &task.goals);
        entries.push(check);
    }
    entries
}

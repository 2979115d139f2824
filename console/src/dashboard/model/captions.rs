//! The presentation's captions, in English and Chinese: which layer is acting, and why.

use phy_workspaces::action::{Parameters, Status};
use phy_workspaces::chronicle::{Act, Entry};
use phy_workspaces::control::{Injection, Input, Steer};
use phy_workspaces::task::{Decision, Finding, Task, TaskState, Verdict};

use super::{Model, Progress, RunRecord};
use crate::dashboard::content::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::dashboard) enum Layer {
    Person,
    Planner,
    Critic,
    Watchdog,
    Verifier,
}

impl Layer {
    pub const ALL: [Self; 5] = [Self::Person, Self::Planner, Self::Critic, Self::Watchdog, Self::Verifier];

    pub fn names(self) -> (&'static str, &'static str) {
        [
            ("You", "你"),
            ("Planner", "规划器"),
            ("Critic", "审查器"),
            ("Watchdog", "看门狗"),
            ("Verifier", "验证器"),
        ][self as usize]
    }

    fn says(self, english: impl Into<String>, chinese: impl Into<String>) -> Caption {
        Caption { layer: self, english: english.into(), chinese: chinese.into() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::dashboard) struct Caption {
    pub layer: Layer,
    pub english: String,
    pub chinese: String,
}

/// The planner's purposes: the English with `{}` for each ref, and the Chinese with the refs in the same order.
const PURPOSES: [(&str, &str); 12] = [
    ("do as the model asks", "执行模型的要求"),
    ("bring {} to {}", "把 {} 送到 {}"),
    ("put {} down", "放下 {}"),
    ("put {} on {}", "把 {} 放到 {} 上"),
    ("prepare {}", "配制 {}"),
    ("check {}", "核对 {}"),
    ("look for {}", "寻找 {}"),
    ("inspect {}", "检查 {}"),
    ("clear the way", "让出通道"),
    ("go to its place", "到达指定位置"),
    ("confirm its place", "确认自己的位置"),
    ("see the world as it is now", "看清现在的环境"),
];

/// The actions of the built-in robots, each as it is said of the thing that it acts on.
const VERBS: [(&str, &str, &str); 15] = [
    ("navigate_to", "walk", "行走"),
    ("scan", "look over", "查看"),
    ("observe", "look around", "环顾四周"),
    ("stow", "draw back its hands", "收回手臂"),
    ("pick", "pick up", "拿起"),
    ("pick_up", "pick up", "拿起"),
    ("place", "put down", "放下"),
    ("put_down", "put down", "放下"),
    ("offer", "hold out", "递出"),
    ("receive", "take", "接过"),
    ("release", "let go of", "松开"),
    ("dispense", "pipette into", "移液到"),
    ("dab", "dab into", "蘸取到"),
    ("mix", "mix", "混匀"),
    ("measure_ph", "measure the pH of", "测量酸碱度："),
];

fn purpose_in_chinese(purpose: &str) -> String {
    let translated = PURPOSES.iter().find_map(|(english, chinese)| {
        let mut literals = english.split("{}");
        let (mut rest, mut said) = (purpose.strip_prefix(literals.next()?)?, (*chinese).to_owned());
        for literal in literals {
            let (name, after) = if literal.is_empty() { (rest, "") } else { rest.split_once(literal)? };
            (said, rest) = (said.replacen("{}", name, 1), after);
        }
        rest.is_empty().then_some(said)
    });
    translated.unwrap_or_else(|| purpose.to_owned())
}

fn deed(action_type: &str, parameters: &Parameters) -> (String, String) {
    let Some((_, english, chinese)) = VERBS.iter().find(|(name, ..)| *name == action_type) else {
        return (text::action(action_type, parameters), text::action(action_type, parameters));
    };
    let thing = ["object", "target"].iter().find_map(|name| parameters.get(*name)?.as_str());
    let thing = thing.map(|thing| format!(" {thing}")).unwrap_or_default();
    (format!("{english}{thing}"), format!("{chinese}{thing}"))
}

/// `record` is as it stood before the entry.
pub(in crate::dashboard) fn of_event(entry: &Entry, record: &RunRecord) -> Option<Caption> {
    match entry {
        Entry::Task { task }
            if task.state == TaskState::Running
                && record.task.as_ref().is_none_or(|known| known.id != task.id) =>
        {
            Some(Layer::Person.says(
                format!("One instruction: {}", task.instruction),
                format!("一条指令：{}", task.instruction),
            ))
        }
        Entry::Plan { steps, is_search: false, revision, .. } if !steps.is_empty() => {
            let count = steps.len();
            Some(match revision {
                _ if steps[0].is_from_model => Layer::Planner.says(
                    "A language model proposes this action. It passes the same checks as any other.",
                    "这个动作由语言模型提出，它同样要经过全部检查。",
                ),
                0 => Layer::Planner.says(
                    format!("The planner turns the goals into {count} steps. It moves nothing itself."),
                    format!("规划器把目标拆成 {count} 个步骤，它自己不驱动任何机器人。"),
                ),
                _ => Layer::Planner.says(
                    format!("Revision {revision}: the planner starts from what was observed, with {count} new steps."),
                    format!("第 {revision} 次修订：规划器根据观测结果，重新安排了 {count} 个步骤。"),
                ),
            })
        }
        Entry::Step { plan, index, id, outcome, .. } if outcome.status == Status::Failed => {
            let (step, why) = (&record.step_of(*plan, *index)?.step, outcome.reason());
            let (robot, (english, chinese)) = (&step.robot, deed(&step.action_type, &step.parameters));
            Some(match id {
                None => Layer::Critic.says(
                    format!("The critic will not let {robot} {english}: {why}"),
                    format!("审查器不允许 {robot} {chinese}：{why}"),
                ),
                Some(_) => Layer::Watchdog.says(
                    format!("{robot} failed to {english}: {why}"),
                    format!("{robot} 未能{chinese}，看门狗报告：{why}"),
                ),
            })
        }
        Entry::Verdict { verdict, .. } => Some(of_verdict(verdict, record)),
        Entry::Act { act: Act::Steer(Steer::Inject { injection }) } => of_fault(injection),
        Entry::Input { input: Input::GiveBack } => Some(Layer::Planner.says(
            "The agent has control again. It looks first, since the world may have changed.",
            "控制权已交回。环境可能变了，所以智能体先观察再行动。",
        )),
        _ => None,
    }
}

fn of_verdict(verdict: &Verdict, record: &RunRecord) -> Caption {
    let unmet = || verdict.checks.iter().filter(|check| check.finding != Finding::Met);
    let subjects = unmet().filter_map(|check| record.goals().iter().find(|goal| goal.id == check.goal));
    let names = subjects.map(|goal| goal.condition.subject.to_string()).collect::<Vec<_>>().join(", ");
    let (all, met) = (verdict.checks.len(), verdict.checks.len() - unmet().count());
    match verdict.decision {
        Decision::Success => Layer::Verifier.says(
            format!("The verifier has evidence for all goals: {met} of {all} are met."),
            format!("验证器根据证据确认：{all} 个目标全部达成。"),
        ),
        Decision::ReplanRequired => Layer::Verifier.says(
            format!(
                "The evidence shows only {met} of {all} goals met. Not yet: {names}. Back to the planner."
            ),
            format!("证据表明 {all} 个目标只达成 {met} 个。尚未达成：{names}。交回规划器。"),
        ),
        Decision::Failure => Layer::Verifier.says(
            format!("Only {met} of {all} goals are met, and the verifier says so. Missed: {names}."),
            format!("{all} 个目标只达成 {met} 个，验证器如实报告。未达成：{names}。"),
        ),
    }
}

fn of_fault(injection: &Injection) -> Option<Caption> {
    let (english, chinese) = match injection {
        Injection::Nudge { object } => (format!("You have moved {object}"), format!("你挪动了 {object}")),
        Injection::Weaken { robot } => {
            (format!("You have weakened the grip of {robot}"), format!("你削弱了 {robot} 的抓力"))
        }
        Injection::Spoil { object } => {
            (format!("You have dropped acid into {object}"), format!("你往 {object} 里滴了酸"))
        }
        _ => return None,
    };
    Some(Layer::Person.says(
        format!("{english}. Nobody tells the robots: will they notice?"),
        format!("{chinese}。没有人告诉机器人，它们会发现吗？"),
    ))
}

/// What to say now: what holds the robots comes first, then news, then what they are doing.
pub(in crate::dashboard) fn now(model: &Model) -> Caption {
    let status = model.link.status.as_ref();
    if status.is_some_and(|status| status.estop) {
        return Layer::Watchdog.says(
            "E-stop. The watchdog halts every robot by itself, without asking the agent.",
            "急停。看门狗不经过智能体，直接让所有机器人停下。",
        );
    }
    if status.is_some_and(|status| status.control.is_some()) {
        return Layer::Person.says(
            "A person has control. The agent waits, and the watchdog still checks each motion.",
            "现在由人控制。智能体等待，看门狗仍然检查每个动作。",
        );
    }
    if model.link.is_paused() {
        return Layer::Watchdog
            .says("Paused. Nothing moves until you press p.", "已暂停。按 p 之前，机器人不会动。");
    }
    if let Some(headline) = model.log.narration.headline() {
        return headline.clone();
    }
    if let Some((robot, action)) = model.ask() {
        let (english, chinese) = deed(&action.action_type, &action.parameters);
        let (why, why_chinese) = model.log.record.step_with_id(&action.id).map(reasons).unwrap_or_default();
        return Layer::Critic.says(
            format!("Checked and within its limits: {robot} may {english}{why}. Enter lets it."),
            format!("已通过检查：{robot} 可以{chinese}{why_chinese}。按 Enter 执行。"),
        );
    }
    let followed = model.layout.viewpoint.followed(model.link.robots());
    let running = followed
        .into_iter()
        .chain(model.link.robots())
        .find_map(|robot| model.log.record.step_with_id(robot.running.as_ref()?));
    running.map_or_else(
        || at_rest(model.log.record.task.as_ref(), &model.log.record),
        |progress| {
            let (robot, (why, why_chinese)) = (&progress.step.robot, reasons(progress));
            let (english, chinese) = deed(&progress.step.action_type, &progress.step.parameters);
            Layer::Watchdog.says(
                format!("The watchdog has {robot} {english}{why}."),
                format!("看门狗让 {robot} {chinese}{why_chinese}。"),
            )
        },
    )
}

fn reasons(progress: &Progress) -> (String, String) {
    let purpose = &progress.step.purpose;
    (format!(", to {purpose}"), format!("，目的是{}", purpose_in_chinese(purpose)))
}

fn at_rest(task: Option<&Task>, record: &RunRecord) -> Caption {
    match (task.map(|task| (task.state, &task.reason)), record.verdicts.last()) {
        (Some((TaskState::Running, _)), _) => {
            Layer::Planner.says("The planner decides what comes next.", "规划器正在决定下一步。")
        }
        (Some((TaskState::Succeeded, _)), Some(verdict)) => of_verdict(verdict, record),
        (Some((TaskState::Failed | TaskState::Rejected | TaskState::Cancelled, why)), _) => {
            Layer::Planner.says(format!("The task has not been done: {why}"), format!("任务没有完成：{why}"))
        }
        _ => Layer::Person.says("The robots wait for an instruction: press i.", "机器人在等待指令：请按 i。"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn purposes_are_translated_and_unknown_ones_are_kept() {
        let translated = ["bring cup to desk", "put cup down", "put cup on tray", "clear the way", "tidy up"]
            .map(purpose_in_chinese);
        assert_eq!(
            translated,
            ["把 cup 送到 desk", "放下 cup", "把 cup 放到 tray 上", "让出通道", "tidy up"]
        );
    }
}

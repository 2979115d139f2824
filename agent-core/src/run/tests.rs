//! A task in a room on paper, where nothing may move.

use phy_workspaces::control::Reply;
use phy_workspaces::task::{Decision, Priority, Scope, ToolPolicy};

use super::*;
use crate::Batch;
use crate::fixture::{Room, goals, rejects};

struct Still {
    profiles: Vec<Profile>,
    scene: Scene,
}

impl Link for Still {
    fn send(&mut self, _: Request) -> Result<(), AgentError> {
        Ok(())
    }

    fn receive(&mut self) -> Result<Reply, AgentError> {
        Ok(Reply::Settled(Settled { tick: 0, epoch: 0 }))
    }

    fn queue(&mut self, batch: Batch) -> Result<(), AgentError> {
        panic!("{} actions were queued", batch.len())
    }

    fn profiles(&mut self) -> Result<Vec<Profile>, AgentError> {
        Ok(self.profiles.clone())
    }

    fn scene(&mut self) -> Result<Scene, AgentError> {
        Ok(self.scene.clone())
    }
}

/// The task is to sort out rejects. None is on the furniture, and `rover` has not toured the floor.
fn with_run(instruction: &str, scope: Option<Scope>, test: impl FnOnce(&mut Run<'_>)) {
    let Room { profiles, scene, .. } = Room::workcell().tray("bin", 0.5, -0.3).rover("rover", -2.0, 0.0);
    let folder = tempfile::tempdir().unwrap();
    let workspace = Workspace::create(folder.path(), &["arm".to_owned(), "rover".to_owned()]).unwrap();
    let journal = Journal::open(&workspace.journal_file()).unwrap();
    let mut task = Task::new("task", instruction, goals([rejects("bin")]), Priority::Normal);
    task.scope = scope;
    let mut link = Still { profiles, scene };
    let mut run = Run::begin(&workspace, &journal, &mut link, task, None).unwrap();
    test(&mut run);
}

fn waits_for_the_rover(run: &mut Run<'_>) {
    assert_eq!(run.assess().unwrap().decision, Decision::ReplanRequired);
    let (state, why) = run.go_on(Stage::Plan).unwrap();
    assert!(state == TaskState::Failed && why.contains("rover must look over the floor"), "{why}");
    run.tour = Tour::of(&[]);
    assert_eq!(run.assess().unwrap().decision, Decision::Success);
}

#[test]
fn all_is_not_met_while_a_sub_agent_holds_the_robots_that_walk() {
    with_run("sort", None, |run| {
        // As `achieve` does for its caller.
        run.profiles.retain(|profile| profile.id == "arm");
        waits_for_the_rover(run);
    });
}

#[test]
fn all_is_not_met_in_a_session_that_exposes_no_walk() {
    let arm_only = Scope { robot: Some("arm".to_owned()), tools: ToolPolicy::default() };
    with_run("sort", Some(arm_only), waits_for_the_rover);
    let tools = ToolPolicy { forbidden: vec!["navigate_to".to_owned()], ..ToolPolicy::default() };
    with_run("sort", Some(Scope { robot: None, tools }), waits_for_the_rover);
}

#[test]
fn a_goal_that_needs_a_tour_is_not_compiled_and_moves_nothing() {
    with_run("compile: sort", None, |run| {
        let (state, why) = run.go_on(Stage::Plan).unwrap();
        assert!(state == TaskState::Rejected && why.contains("no session looks over the floor"), "{why}");
    });
}

//! When the Markdown files are read and written. Writes are paced, so a large file cannot take all the time.

use std::time::{Duration, Instant};

use phy_workspaces::files::{environment, robots};
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::LengthUnit;
use phy_workspaces::runtime::perceived;
use phy_workspaces::scene::Scene;
use phy_workspaces::{Problem, Workspace, store};

use crate::ingress::{Intake, QueueIngress};

/// The least time between writes that nobody is waiting for.
const QUEUE_PERIOD: Duration = Duration::from_millis(20);
const SCENE_PERIOD: Duration = Duration::from_millis(150);
const SALVAGE_PERIOD: Duration = Duration::from_millis(50);

pub(crate) struct Files {
    pub workspace: Workspace,
    unit: LengthUnit,
    pub queues: Vec<QueueIngress>,
    poll_period: Duration,
    next_poll: Instant,
    next_salvage: Instant,
    next_queue_write: Instant,
    next_scene_write: Instant,
    /// A file may have changed.
    pub is_hinted: bool,
    pub is_scene_behind: bool,
    /// What ENVIRONMENT.md shows, but for the clock.
    published: Option<Scene>,
    publisher: environment::Publisher,
    scene_problem: Option<Problem>,
    registry: robots::Registry,
    robots_table: String,
}

impl Files {
    pub fn new(
        workspace: Workspace,
        queues: Vec<QueueIngress>,
        unit: LengthUnit,
        poll_period: Duration,
    ) -> Self {
        let now = Instant::now();
        Self {
            workspace,
            unit,
            queues,
            poll_period,
            next_poll: now,
            next_salvage: now,
            next_queue_write: now,
            next_scene_write: now,
            is_hinted: true,
            is_scene_behind: true,
            published: None,
            publisher: environment::Publisher::default(),
            scene_problem: None,
            registry: robots::Registry::default(),
            robots_table: String::new(),
        }
    }

    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.queues.iter().filter_map(|queue| queue.problem.as_ref()).chain(&self.scene_problem)
    }

    pub fn is_current(&self) -> bool {
        !self.is_scene_behind && self.queues.iter().all(|queue| !queue.is_behind && queue.is_open())
    }

    /// When there is next something to do, if no event comes first.
    pub fn next_duty(&self) -> Instant {
        let duties = [
            (self.queues.iter().any(|queue| queue.is_salvaging() || !queue.is_open()), self.next_salvage),
            (self.queues.iter().any(|queue| queue.is_behind && queue.is_open()), self.next_queue_write),
            (self.is_scene_behind, self.next_scene_write),
        ];
        duties.into_iter().filter(|(is_due, _)| *is_due).map(|(_, at)| at).fold(self.next_poll, Instant::min)
    }

    pub fn read(&mut self, journal: &Journal) -> Vec<(usize, Intake)> {
        let now = Instant::now();
        let is_hinted = std::mem::take(&mut self.is_hinted);
        let (is_polling, is_salvaging) = (now >= self.next_poll, now >= self.next_salvage);
        let mut intake = Vec::new();
        for (lane, queue) in self.queues.iter_mut().enumerate() {
            if is_salvaging {
                intake.extend(queue.salvage(journal).into_iter().map(|found| (lane, found)));
            }
            if (is_polling && queue.poll()) || is_hinted || (is_salvaging && !queue.is_open()) {
                // A queue whose last write failed opens again only with a write that succeeds.
                let may_write = queue.problem.as_ref().is_some_and(|problem| problem.is_storage);
                intake.extend(queue.sync(journal, may_write).into_iter().map(|found| (lane, found)));
            }
        }
        if is_polling {
            self.next_poll = now + self.poll_period;
            self.is_scene_behind |= !self.workspace.environment_file().exists();
        }
        if is_salvaging {
            self.next_salvage = rest_after(now, SALVAGE_PERIOD);
        }
        intake
    }

    /// Puts off showing a claim, since a short action may end first and save a write.
    pub fn note_claim(&mut self) {
        let now = Instant::now();
        if self.next_queue_write < now && self.queues.iter().all(|queue| !queue.is_behind) {
            self.next_queue_write = now + QUEUE_PERIOD;
        }
    }

    /// `is_awaited` says whether somebody waits for a lane's file now.
    pub fn write_queues(
        &mut self,
        journal: &Journal,
        is_awaited: impl Fn(usize) -> bool,
    ) -> Vec<(usize, Intake)> {
        let now = Instant::now();
        let is_due = now >= self.next_queue_write;
        let mut intake = Vec::new();
        for (lane, queue) in self.queues.iter_mut().enumerate() {
            if queue.is_behind && queue.is_open() && (is_due || is_awaited(lane)) {
                intake.extend(queue.sync(journal, true).into_iter().map(|found| (lane, found)));
                self.next_queue_write = rest_after(now, QUEUE_PERIOD);
            }
        }
        intake
    }

    pub fn write_scene(&mut self, scene: &Scene, is_awaited: bool) {
        let now = Instant::now();
        if !self.is_scene_behind
            || (now < self.next_scene_write && !(is_awaited && self.scene_problem.is_none()))
        {
            return;
        }
        let written = self.publisher.publish(&self.workspace.environment_file(), scene, self.unit);
        self.scene_problem = written.and_then(|()| self.write_robots(scene)).err();
        self.is_scene_behind = self.scene_problem.is_some();
        self.published = (!self.is_scene_behind).then(|| scene.clone());
        self.next_scene_write = rest_after(now, SCENE_PERIOD);
    }

    /// Writes the scene now, unless only its clock has moved on.
    pub fn catch_up(&mut self, scene: &Scene) {
        let is_shown = |shown: &Scene| {
            (&shown.nodes, &shown.edges, &shown.states, &shown.robots)
                == (&scene.nodes, &scene.edges, &scene.states, &scene.robots)
        };
        if self.is_scene_behind && !self.published.as_ref().is_some_and(is_shown) {
            self.write_scene(scene, true);
        }
    }

    pub fn write_perceived(&self, run: &perceived::Run) -> Result<Vec<String>, Problem> {
        perceived::publish(&self.workspace.environment_file(), run)
    }

    fn write_robots(&mut self, scene: &Scene) -> Result<(), Problem> {
        if !self.workspace.is_fleet() {
            return Ok(());
        }
        let table = self.registry.render(&self.workspace, scene);
        if table != self.robots_table {
            store::write(&self.workspace.robots_file(), &table)?;
            self.robots_table = table;
        }
        Ok(())
    }
}

/// The end of the rest after work that began at `began`: at least `period`, and longer after long work.
fn rest_after(began: Instant, period: Duration) -> Instant {
    Instant::now() + period.max(began.elapsed() * 4)
}

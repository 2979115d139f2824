//! What a runner has yet to tell the coordinator.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use phy_hal::Driver;

use crate::shared::{Ending, Event, Report, Shared};

const SCENE_PERIOD: Duration = Duration::from_millis(200);

pub(super) struct Reports {
    index: usize,
    shared: Arc<Shared>,
    /// For the next settlement.
    pub endings: Vec<Ending>,
    /// They wait for a camera here, so that the coordinator never does.
    unsent: VecDeque<Report>,
    /// When the scene was last sent, if the world has been ticked since.
    unsent_scene: Option<Instant>,
}

impl Reports {
    pub fn new(index: usize, shared: Arc<Shared>) -> Self {
        Self { index, shared, endings: Vec::new(), unsent: VecDeque::new(), unsent_scene: None }
    }

    pub fn add(&mut self, report: Report, driver: &dyn Driver) {
        if matches!(report, Report::Settled(_)) {
            self.unsent_scene = None;
        }
        self.unsent.push_back(report);
        self.send_unless_waiting(driver);
    }

    pub fn note_tick(&mut self) {
        self.unsent_scene.get_or_insert_with(Instant::now);
    }

    /// Now and then while the world moves, and once more when it has stopped.
    pub fn add_scene_if_due(&mut self, driver: &dyn Driver, is_ticking: bool) {
        if self.unsent_scene.take_if(|sent| !is_ticking || sent.elapsed() > SCENE_PERIOD).is_some() {
            self.add(Report::Scene(driver.scene()), driver);
        }
    }

    pub fn send_unless_waiting(&mut self, driver: &dyn Driver) {
        if !driver.is_taking_picture() {
            self.send();
        }
    }

    pub fn send(&mut self) {
        self.unsent.drain(..).for_each(|report| self.shared.send(Event::Driver(self.index, report)));
    }
}

//! The coordinator's ends of the drivers' threads: their scenes, and whether their time is held.

use std::ops::Range;
use std::sync::mpsc::Sender;

use phy_hal::Clock;
use phy_workspaces::scene::Scene;

use crate::shared::Order;

/// The coordinator's end of one driver's thread.
pub(crate) struct DriverLink {
    pub name: String,
    pub lanes: Range<usize>,
    pub clock: Clock,
    pub is_simulated: bool,
    pub orders: Sender<Order>,
    pub scene: Scene,
    pub hold: Hold,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Hold {
    Released,
    Requested,
    /// Held at this settlement and tick, which the scene shows.
    At(u64, u64),
    /// Held at this settlement, but commands have been started since.
    Overtaken(u64),
}

impl DriverLink {
    pub(super) fn order(&self, order: Order) -> bool {
        self.orders.send(order).is_ok()
    }
}

pub(super) struct Drivers {
    links: Vec<DriverLink>,
    /// What they all believe, as one scene.
    scene: Scene,
}

impl Drivers {
    pub fn new(links: Vec<DriverLink>) -> Self {
        let mut drivers = Self { links, scene: Scene::default() };
        drivers.merge_scenes();
        drivers
    }

    pub fn links(&self) -> &[DriverLink] {
        &self.links
    }

    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    fn index_of(&self, lane: usize) -> usize {
        self.links.partition_point(|link| link.lanes.end <= lane)
    }

    pub fn of(&self, lane: usize) -> &DriverLink {
        &self.links[self.index_of(lane)]
    }

    /// `order` is given the robot's index in its driver. `false` if that has ended.
    pub fn order(&self, lane: usize, order: impl FnOnce(usize) -> Order) -> bool {
        let link = self.of(lane);
        link.order(order(lane - link.lanes.start))
    }

    pub fn order_all(&self, order: impl Fn() -> Order) {
        for link in &self.links {
            link.order(order());
        }
    }

    /// Passes on an `Order::Start`, after which the scene no longer shows the held world.
    pub fn start(&mut self, lane: usize, order: Order) {
        let index = self.index_of(lane);
        let link = &mut self.links[index];
        if link.order(order)
            && let Hold::At(settlement, _) = link.hold
        {
            link.hold = Hold::Overtaken(settlement);
        }
    }

    pub fn note_scene(&mut self, index: usize, scene: Scene) {
        self.links[index].scene = scene;
        self.merge_scenes();
    }

    pub fn note_held(&mut self, index: usize, settlement: u64, tick: u64) {
        self.links[index].hold = Hold::At(settlement, tick);
    }

    fn merge_scenes(&mut self) {
        self.scene = Scene::default();
        self.links.iter().for_each(|link| self.scene.absorb(link.scene.clone()));
    }

    /// Lets time go on if it may, and otherwise has it held if the agent is owed a turn.
    pub fn hold_or_release(&mut self, may_go: bool, owes_turn: bool) {
        for link in &mut self.links {
            match link.hold {
                Hold::At(settlement, _) | Hold::Overtaken(settlement) if may_go => {
                    link.order(Order::Release { settlement });
                    link.hold = Hold::Released;
                }
                Hold::Released | Hold::Overtaken(_) if owes_turn => {
                    link.order(Order::Hold);
                    link.hold = Hold::Requested;
                }
                _ => {}
            }
        }
    }

    /// The latest tick, once every driver is held at one that the scene shows.
    pub fn held_tick(&self) -> Option<u64> {
        self.links.iter().try_fold(0, |latest, link| match link.hold {
            Hold::At(_, tick) => Some(tick.max(latest)),
            _ => None,
        })
    }
}

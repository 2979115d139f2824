//! Running a command in a staged world, as the simulator would.

use phy_hal::{Driver, Proposal, RobotState};
use phy_workspaces::action::{Outcome, Status};
use phy_workspaces::control::{Prospect, Rehearsal};
use phy_workspaces::door::DoorKind;
use phy_workspaces::geometry::Point;
use phy_workspaces::profile::Role;
use phy_workspaces::state::furniture_behind;

use super::mishaps::Lookout;
use crate::{Simulator, ticks};

const LONGEST_MOTION_S: f64 = 300.0;
/// How long it goes on after the end, or after the first harm, to see what else falls.
const AFTERMATH_S: f64 = 1.5;
/// Fingers this near to a thing may still be around it.
const AT_HAND_M: f64 = 0.08;
const GLANCE_TICKS: u64 = 16;
const PATH_STEP_M: f64 = 0.02;

pub(super) fn act(mut twin: Simulator, proposal: &Proposal, is_called_off: &dyn Fn() -> bool) -> Rehearsal {
    let (robot, command) = (proposal.robot, &proposal.command);
    if command.action_type() == phy_hal::target::STREAM {
        return Rehearsal::impossible("a policy decides its way as it goes");
    }
    let is_handled = |(id, role): &(&str, Role)| match role {
        Role::Lifted | Role::Carried => true,
        // A vessel is changed by what is put in it, and is not meant to be touched.
        Role::Changed => proposal.scene.node(id).is_some_and(|node| node.vessel.is_none()),
        _ => false,
    };
    let (scene, index_of) = (&proposal.scene, |id: &str| twin.world().index_of(id));
    let handled: Vec<&str> = command.refs().filter(is_handled).map(|(id, _)| id).collect();
    let mut lookout = Lookout::new(twin.world(), robot, handled.iter().filter_map(|id| index_of(id)));
    let held = scene.robots.values().flat_map(|robot| robot.holding.values().map(String::as_str));
    for node in handled.iter().copied().chain(held).filter_map(|id| scene.node(id)) {
        // What is in a drawer is on its furniture, and goes with its handle.
        let drawer = furniture_behind(node, &scene.nodes).filter(|_| node.door == DoorKind::Drawer);
        let riders = scene.riders(
            &drawer.or(Some(node).filter(|it| !it.fixed)).map(|it| it.id.clone()).unwrap_or_default(),
        );
        let pairs = riders.iter().filter_map(|rider| index_of(rider).zip(index_of(&node.id)));
        pairs.for_each(|(rider, carrier)| lookout.note_rider(twin.world(), rider, carrier));
    }
    twin.driver.look_around(robot);
    let (mut outcome, mut trace) = (twin.start(robot, command), Trace::default());
    let mut last_tick = if outcome.is_some() { 0 } else { ticks(LONGEST_MOTION_S) };
    while twin.now() < last_tick && !(outcome.is_some() && twin.world().is_asleep()) {
        if twin.now().is_multiple_of(GLANCE_TICKS) {
            if is_called_off() {
                return Rehearsal::impossible("it was called off");
            }
            trace.note(&twin, robot);
        }
        let ended = twin.tick().unwrap_or_default();
        outcome =
            outcome.or(ended.into_iter().find(|(ended, _)| *ended == robot).map(|(_, outcome)| outcome));
        lookout.watch(twin.world());
        if outcome.is_some() || lookout.mishap().is_some() {
            last_tick = last_tick.min(twin.now() + ticks(AFTERMATH_S));
        }
    }
    if outcome.as_ref().is_some_and(|outcome| outcome.status == Status::Failed) {
        lookout.note_losses(twin.world());
    }
    Rehearsal::new(prospect(&lookout, outcome, proposal), trace.into_paths())
}

fn prospect(lookout: &Lookout, outcome: Option<Outcome>, proposal: &Proposal) -> Prospect {
    if let Some(mishap) = lookout.mishap() {
        // The twin does not know where another robot's hands are going.
        let holders = proposal.scene.holders(&mishap.object);
        let mut others = proposal.robots.iter().enumerate().filter(|(index, _)| *index != proposal.robot);
        let is_concerned = |id: &str, state: &RobotState| {
            let is_at_hand = state.tools.iter().any(|tool| tool.position.distance(mishap.at) < AT_HAND_M);
            id == mishap.object || holders.contains(&id) || is_at_hand
        };
        return match others.find(|(_, (profile, state))| state.is_moving && is_concerned(&profile.id, state))
        {
            Some((_, (profile, _))) => {
                Prospect::Unrehearsed { why: format!("{} is moving in its way", profile.id) }
            }
            None => mishap.prospect(),
        };
    }
    match outcome {
        Some(outcome) if outcome.status == Status::Completed => Prospect::Clear,
        Some(outcome) => Prospect::Futile { why: outcome.reason().to_owned() },
        None => Prospect::Unrehearsed { why: format!("it lasts more than {LONGEST_MOTION_S} s") },
    }
}

/// The way of the base, and then of each hand.
#[derive(Default)]
struct Trace(Vec<Vec<Point>>);

impl Trace {
    fn note(&mut self, twin: &Simulator, robot: usize) {
        let state = twin.state(robot);
        self.0.resize(1 + state.tools.len(), Vec::new());
        let places = [state.pose.point()].into_iter().chain(state.tools.iter().map(|tool| tool.position));
        for (path, place) in self.0.iter_mut().zip(places) {
            path.extend(path.last().is_none_or(|last| last.distance(place) > PATH_STEP_M).then_some(place));
        }
    }

    /// The hands of a robot that walks only go along.
    fn into_paths(mut self) -> Vec<Vec<Point>> {
        if self.0.first().is_some_and(|base| base.len() > 1) {
            self.0.truncate(1);
        }
        self.0.retain(|path| path.len() > 1);
        self.0
    }
}

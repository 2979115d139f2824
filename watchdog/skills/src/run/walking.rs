//! A walk: waits for a free way, hands it to the base, and looks ahead as it goes.

use phy_hal::{Setpoint, Tracking};
use phy_model::geometry::{Footprint, Point};
use phy_motion::Floor;
use phy_perception::Gaze;

use super::Context;
use crate::primitive::Walk;

/// How long it waits for a way to come free once no other robot is walking.
const BLOCKED_TIMEOUT_S: f64 = 5.0;
const GLANCE_S: f64 = 0.5;
/// What it keeps from a place to avoid: enough to pass a crate there without having to halt for it.
const BERTH_M: f64 = 0.7;
const MAX_LAG_M: f64 = 0.03;

/// Does one tick's work. `true` once it has arrived.
pub(super) fn advance(walk: &mut Walk, cx: &mut Context<'_>, elapsed: u64) -> Result<bool, String> {
    if elapsed == 0 {
        (cx.navigation.mode, cx.navigation.status) = ("navigating".into(), "running".into());
        (cx.navigation.goal, cx.navigation.last_error) = (Some(walk.goal.rounded(4)), None);
    }
    if let Some(timeout_s) = walk.timeout_s.filter(|&seconds| elapsed > cx.ticks(seconds)) {
        return Err(format!("it did not arrive within {timeout_s} s"));
    }
    if let Some(obstacle) = cx.body.obstacle(cx.index) {
        walk.roadblock = Some(obstacle.node.id.clone());
        cx.tracker.insert(obstacle);
    }
    if let Some(id) = &walk.roadblock {
        return match cx.write(Setpoint::BaseHalt)? {
            Tracking::Pending => Ok(false),
            Tracking::Reached => Err(format!("{id} stands in the way, and is now on the map")),
        };
    }
    if elapsed.is_multiple_of(cx.ticks(GLANCE_S)) {
        cx.look(Gaze::Toward(cx.state().robot.pose.to_map(Point::new(2.0, 0.0, 0.7))))?;
        if !walk.has_set_off {
            set_off(walk, cx)?;
        }
    }
    let base = cx.state().base.ok_or("it is bolted down")?;
    if base.lag_m > MAX_LAG_M {
        return Err("it has run into something".to_owned());
    }
    Ok(walk.has_set_off && !base.is_busy)
}

fn set_off(walk: &mut Walk, cx: &mut Context<'_>) -> Result<(), String> {
    let is_anyone_walking =
        (0..cx.robots.len()).any(|robot| cx.body.read(robot).base.is_some_and(|base| base.is_busy));
    walk.blocked_ticks = if is_anyone_walking { 0 } else { walk.blocked_ticks + cx.ticks(GLANCE_S) };
    let (here, goal) = (cx.state().robot.pose.point(), walk.goal.point());
    // A place that the walk begins or ends at cannot be avoided.
    let apart = |place: &&Point| {
        [here, goal].iter().all(|end| end.ground_distance(**place) > BERTH_M + cx.robot.profile.radius_m)
    };
    let avoided =
        Vec::from_iter(walk.avoided.iter().filter(apart).map(|place| Footprint::circle(*place, BERTH_M)));
    let way_round =
        (!avoided.is_empty()).then(|| avoided.into_iter().fold(cx.floor(), Floor::with).path(here, goal));
    match way_round.flatten().or_else(|| cx.floor().path(here, goal)) {
        Some(corners) => {
            walk.has_set_off = true;
            cx.write(Setpoint::BaseRoute { corners, yaw: walk.goal.yaw }).map(drop)
        }
        None if walk.blocked_ticks > cx.ticks(BLOCKED_TIMEOUT_S) => {
            Err(format!("every way to ({:.2}, {:.2}) is blocked", walk.goal.x, walk.goal.y))
        }
        None => Ok(()),
    }
}

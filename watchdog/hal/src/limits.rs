//! A robot's limits, held against what is measured on every tick of a command.

use phy_model::geometry::{Point, Pose};
use phy_model::profile::{Limits, Profile};

use crate::state::RobotState;

/// A measurement older than this is stale.
pub const MAX_STATE_AGE_S: f64 = 0.25;
/// A robot that still moves this long after a stop has not obeyed it.
pub const MAX_BRAKING_S: f64 = 3.0;
/// Acceleration is taken over this long, since a difference between single ticks is mostly noise.
const ACCELERATION_WINDOW_S: f64 = 0.1;
/// A tool that is sent to the very edge of its space overshoots it a little.
const POSITION_SLACK_M: f64 = 0.005;
/// Below this speed toward a side, the base does not count as moving that way.
const CREEP_M_S: f64 = 0.05;

/// Holds one command's measurements against the limits of its robot.
pub struct LimitWatch {
    limits: Limits,
    radius_m: f64,
    /// A robot that starts out of place may move, so that it can be brought back in.
    has_been_in_place: bool,
    window: (f64, Point),
}

impl LimitWatch {
    pub fn new(profile: &Profile, state: &RobotState, now_s: f64) -> Self {
        let mut watch = Self {
            limits: profile.limits.clone(),
            radius_m: profile.radius_m,
            has_been_in_place: false,
            window: (now_s, state.velocity),
        };
        watch.has_been_in_place = watch.check_place(state).is_ok();
        watch
    }

    pub fn cap_speeds(&mut self, most_m_s: f64) {
        for limit in [&mut self.limits.base_speed_m_s, &mut self.limits.tool_speed_m_s] {
            *limit = Some(limit.map_or(most_m_s, |own| own.min(most_m_s)));
        }
    }

    /// The limit that is broken, if any.
    pub fn check(&mut self, state: &RobotState, now_s: f64) -> Result<(), String> {
        require_numbers(state)?;
        match self.check_place(state) {
            Ok(()) => self.has_been_in_place = true,
            Err(broken) if self.has_been_in_place => return Err(broken),
            Err(_) => {}
        }
        let limits = &self.limits;
        at_most("speed", state.velocity.distance(Point::default()), limits.base_speed_m_s, "m/s")?;
        let (since_s, old_velocity) = self.window;
        if now_s - since_s >= ACCELERATION_WINDOW_S {
            self.window = (now_s, state.velocity);
            let acceleration = state.velocity.distance(old_velocity) / (now_s - since_s);
            at_most("acceleration", acceleration, limits.base_acceleration_m_s2, "m/s²")?;
        }
        for tool in &state.tools {
            at_most("tool speed", tool.speed_m_s, limits.tool_speed_m_s, "m/s")?;
            at_most("contact force", tool.force_n, limits.force_n, "N")?;
            at_most("payload", tool.payload_kg, limits.payload_kg, "kg")?;
        }
        self.check_clearance(state)
    }

    pub fn check_place(&self, state: &RobotState) -> Result<(), String> {
        let limits = &self.limits;
        if self.radius_m > 0.0 {
            let radius = self.radius_m - POSITION_SLACK_M;
            limits.allows_base(state.pose.point(), radius).map_err(|why| format!("its base is {why}"))?;
        }
        for tool in &state.tools {
            limits
                .allows_tool(tool.position, POSITION_SLACK_M)
                .map_err(|why| format!("its tool is {why}"))?;
        }
        match limits
            .joints
            .iter()
            .zip(&state.joints)
            .find(|(range, at)| !(range.min..=range.max).contains(*at))
        {
            Some((range, at)) => {
                Err(format!("its joint {} is at {at:.3}, outside {} to {}", range.name, range.min, range.max))
            }
            None => Ok(()),
        }
    }

    fn check_clearance(&self, state: &RobotState) -> Result<(), String> {
        let Some(needed) = self.limits.clearance_m else { return Ok(()) };
        let own = Pose::new(0.0, 0.0, state.pose.yaw).to_local(state.velocity);
        for (index, speed) in [own.x, own.y, -own.x, -own.y].into_iter().enumerate() {
            let (side, needed) = needed.sides()[index];
            // No reading, or one that is not a number, is not free space.
            match state.clearance.map(|free| free.sides()[index].1).filter(|free| !free.is_nan()) {
                _ if speed < CREEP_M_S => {}
                Some(free) if free >= needed => {}
                Some(free) => {
                    return Err(format!("it has {free:.2} m of clearance at the {side}, under {needed} m"));
                }
                None => return Err(format!("its clearance at the {side} is unknown")),
            }
        }
        Ok(())
    }
}

fn require_numbers(state: &RobotState) -> Result<(), String> {
    let sum = |point: Point| point.x + point.y + point.z;
    let tools =
        state.tools.iter().map(|tool| sum(tool.position) + tool.speed_m_s + tool.force_n + tool.payload_kg);
    let base = sum(state.pose.point()) + state.pose.yaw + sum(state.velocity);
    let total: f64 = tools.chain(state.joints.iter().copied()).sum::<f64>() + base;
    if total.is_finite() { Ok(()) } else { Err("its state holds a value that is not a number".to_owned()) }
}

fn at_most(what: &str, measured: f64, limit: Option<f64>, unit: &str) -> Result<(), String> {
    match limit {
        Some(limit) if measured > limit => {
            Err(format!("its {what} is {measured:.2} {unit}, over {limit} {unit}"))
        }
        _ => Ok(()),
    }
}

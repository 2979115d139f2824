//! Nav2: its goals, and holding its controller to our speed.

use std::time::{Duration, Instant};

use phy_workspaces::Problem;
use phy_workspaces::geometry::Pose;

use super::action::Action;
use super::graph::Graph;
use super::messages::{Header, NavigateToPose, ParameterValue, SpeedLimit};
use super::service::{CallId, Client};
use super::topic::Publisher;

/// What the controllers MPPI, Regulated Pure Pursuit, DWB and Graceful call their top speeds.
const TOP_SPEEDS: [&str; 6] =
    ["vx_max", "vx_min", "desired_linear_vel", "max_linear_vel", "max_vel_x", "v_linear_max"];
const MOST_CONTROLLERS: usize = 8;
/// Until the controllers have told their speeds, or for this long, the base only creeps.
const ANSWER_PATIENCE: Duration = Duration::from_secs(1);
const CREEP_M_S: f64 = 0.05;

pub(super) struct Nav2 {
    pub action: Action<NavigateToPose>,
    speed_limit: Publisher<SpeedLimit>,
    parameters: Client<Vec<String>, Vec<ParameterValue>>,
    asked: Instant,
    unanswered: Vec<CallId>,
    /// Of the fastest of its controllers.
    own_m_s: Option<f64>,
}

impl Nav2 {
    pub fn open(graph: &mut Graph, name: &str) -> Result<Self, Problem> {
        let (namespace, _) = name.rsplit_once('/').unwrap_or_default();
        let action = Action::open(graph, name, "nav2_msgs/NavigateToPose")?;
        let parameters = format!("{namespace}/controller_server/get_parameters");
        Ok(Self {
            speed_limit: graph.publish(&format!("{namespace}/speed_limit"), "nav2_msgs/SpeedLimit")?,
            parameters: graph.client(&parameters, "rcl_interfaces/srv/GetParameters", action.framing)?,
            action,
            asked: Instant::now(),
            unanswered: Vec::new(),
            own_m_s: None,
        })
    }

    /// Called once a tick.
    pub fn listen(&mut self) {
        self.action.listen();
        for (call, values) in self.parameters.replies() {
            let Some(index) = self.unanswered.iter().position(|asked| *asked == call) else { continue };
            self.unanswered.swap_remove(index);
            let Some(value) = values.first() else { continue };
            for controller in value.strings.iter().take(MOST_CONTROLLERS) {
                TOP_SPEEDS.iter().for_each(|speed| self.ask(format!("{controller}.{speed}")));
            }
            if value.double.is_normal() {
                self.own_m_s = Some(value.double.abs().max(self.own_m_s.unwrap_or_default()));
            }
        }
    }

    /// One at a time, since a single name that is not declared empties the whole answer.
    fn ask(&mut self, parameter: String) {
        self.unanswered.extend(self.parameters.call(vec![parameter]));
    }

    pub fn navigate(&mut self, frame_id: String, goal: Pose, most_m_s: f64) {
        (self.asked, self.unanswered, self.own_m_s) = (Instant::now(), Vec::new(), None);
        self.ask("controller_plugins".to_owned());
        self.limit(most_m_s);
        // A stamp of zero means the latest transform. Humble looks any other up at each replan, until it is too old.
        let header = Header { frame_id, ..Header::default() };
        self.action.send(NavigateToPose { header, pose: goal.into(), behavior_tree: String::new() });
    }

    /// Called on every tick of a goal, since MPPI forgets its limit whenever it starts afresh. A limit in m/s
    /// replaces a controller's top speed even if that is lower, so a share of it is sent where it is known.
    pub fn limit(&self, most_m_s: f64) {
        let is_asking = !self.unanswered.is_empty() && self.asked.elapsed() < ANSWER_PATIENCE;
        match self.own_m_s {
            _ if is_asking => self.send_limit(false, most_m_s.min(CREEP_M_S)),
            Some(own_m_s) => self.send_limit(true, 100.0 * (most_m_s / own_m_s).min(1.0)),
            None => self.send_limit(false, most_m_s),
        }
    }

    pub fn lift_limit(&self) {
        self.send_limit(false, 0.0);
    }

    fn send_limit(&self, percentage: bool, speed_limit: f64) {
        self.speed_limit.publish(SpeedLimit { header: Header::default(), percentage, speed_limit });
    }
}

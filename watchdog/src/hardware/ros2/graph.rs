//! Our node in the ROS graph, and finding the robot's topics there. A wrong name or type fails silently in DDS,
//! so each is looked up before it is used.

use std::time::{Duration, Instant};

use phy_workspaces::Problem;
use phy_workspaces::text::{excerpt, fresh_id, suggestion};
use ros2_client::qos::{Durability, History, WhenFull};
use ros2_client::{
    ActionClient, ActionTypeName, Context, ContextOptions, Message, MessageTypeName, Name, Node, NodeName,
    NodeOptions, Publisher, QosProfile, ServiceMapping, Subscription, action::ActionClientQosPolicies,
};
use serde::Serialize;

/// The first bytes of every GUID that Cyclone DDS makes. Its services are framed unlike those of the others.
const CYCLONE: [u8; 2] = [0x01, 0x10];
const POLL_PERIOD: Duration = Duration::from_millis(20);

/// It matches any subscriber, and never blocks.
fn reliable(depth: usize) -> QosProfile {
    QosProfile::publisher_default()
        .reliability_reliable(WhenFull::Fail)
        .durability(Durability::Volatile)
        .history(History::KeepLast { depth })
}

/// One of the robot's readers or writers.
pub(super) struct Endpoint {
    topic: String,
    /// Such as `geometry_msgs/Twist`.
    pub kind: String,
    is_cyclone: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Publisher,
    Subscriber,
}

pub(super) struct Graph {
    node: Node,
    context: Context,
    /// Until when the robot's topics are waited for.
    pub deadline: Instant,
}

fn unusable(error: impl std::fmt::Debug) -> Problem {
    Problem::new(format!("DDS fails: {}", excerpt(&format!("{error:?}"))))
        .remedy("see that a network interface is up")
}

impl Graph {
    pub fn join(domain: u16, patience: Duration) -> Result<Self, Problem> {
        let context = Context::with_options(ContextOptions::new().domain_id(domain)).map_err(unusable)?;
        let name = NodeName::new("/", &format!("phy_console_{}", &fresh_id()[..6])).map_err(unusable)?;
        let node =
            context.new_node(name, NodeOptions::new().enable_rosout(false).start_parameter_services(false));
        Ok(Self { node: node.map_err(unusable)?, context, deadline: Instant::now() + patience })
    }

    fn endpoints(&self, side: Side) -> Vec<Endpoint> {
        let participant = self.context.domain_participant();
        let all: Vec<(String, String, [u8; 16])> = match side {
            Side::Publisher => (participant.discovered_writers().into_iter())
                .map(|found| {
                    (
                        found.publication_topic_data.topic_name,
                        found.publication_topic_data.type_name,
                        found.writer_proxy.remote_writer_guid.to_bytes(),
                    )
                })
                .collect(),
            Side::Subscriber => (participant.discovered_readers().into_iter())
                .map(|found| {
                    (
                        found.subscription_topic_data.topic_name().clone(),
                        found.subscription_topic_data.type_name().clone(),
                        found.reader_proxy.remote_reader_guid.to_bytes(),
                    )
                })
                .collect(),
        };
        let endpoint = |(topic, kind, guid): (String, String, [u8; 16])| {
            let (package, name) =
                (kind.split("::").next().unwrap_or_default(), kind.rsplit("::").next().unwrap_or_default());
            Endpoint {
                topic,
                kind: format!("{package}/{}", name.trim_end_matches('_')),
                is_cyclone: guid.starts_with(&CYCLONE),
            }
        };
        all.into_iter().map(endpoint).collect()
    }

    /// Polls until `probe` gives something or the time for discovery is over.
    pub fn await_some<T>(&self, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
        loop {
            match probe() {
                None if Instant::now() < self.deadline => std::thread::sleep(POLL_PERIOD),
                found => return found,
            }
        }
    }

    fn await_endpoints(&self, side: Side, dds_topic: &str, kinds: &[&str]) -> Option<Vec<Endpoint>> {
        let on_topic = || self.endpoints(side).into_iter().filter(|endpoint| endpoint.topic == dds_topic);
        self.await_some(|| {
            Some(on_topic().filter(|endpoint| kinds.contains(&endpoint.kind.as_str())).collect::<Vec<_>>())
                .filter(|found| !found.is_empty())
        })
    }

    /// The robot's endpoints on a topic that have one of these types.
    pub fn find(&self, side: Side, topic: &str, kinds: &[&str]) -> Result<Vec<Endpoint>, Problem> {
        self.await_endpoints(side, &format!("rt{topic}"), kinds).ok_or_else(|| {
            let all = self.endpoints(side);
            if let Some(other) = all.iter().find(|endpoint| endpoint.topic.strip_prefix("rt") == Some(topic))
            {
                let cause =
                    format!("{topic} is of the type {}, not {}", excerpt(&other.kind), kinds.join(" or "));
                return Problem::new(cause).remedy("correct the robot file");
            }
            let alike = all.iter().filter(|endpoint| kinds.contains(&endpoint.kind.as_str()));
            let alike: Vec<&str> = alike.filter_map(|endpoint| endpoint.topic.strip_prefix("rt")).collect();
            let remedy = match alike.is_empty() {
                true => format!(
                    "start the robot's nodes, and see that they use DDS domain {} on this network",
                    self.context.domain_id()
                ),
                false => suggestion(topic, alike),
            };
            Problem::new(format!(
                "nobody {} {topic}",
                if side == Side::Publisher { "publishes" } else { "subscribes to" }
            ))
            .remedy(remedy)
        })
    }

    fn topic(
        &self,
        name: &str,
        kind: &str,
        qos: &QosProfile,
    ) -> Result<ros2_client::dds::rustdds::Topic, Problem> {
        let (package, kind) = kind.split_once('/').unwrap_or_default();
        self.node
            .create_topic(&Name::parse(name).map_err(unusable)?, MessageTypeName::new(package, kind), qos)
            .map_err(unusable)
    }

    pub fn publish<M: Serialize>(&mut self, name: &str, kind: &str) -> Result<Publisher<M>, Problem> {
        let topic = self.topic(name, kind, &reliable(1))?;
        self.node.create_publisher(&topic, Some(reliable(1))).map_err(unusable)
    }

    /// With best effort, since a reliable subscriber hears nothing from a sensor that is not.
    pub fn subscribe<M: 'static>(&mut self, name: &str, kind: &str) -> Result<Subscription<M>, Problem> {
        self.find(Side::Publisher, name, &[kind])?;
        let qos = QosProfile::subscription_default()
            .reliability_best_effort()
            .history(History::KeepLast { depth: 10 });
        let topic = self.topic(name, kind, &qos)?;
        self.node.create_subscription(&topic, Some(qos)).map_err(unusable)
    }

    /// Results and feedback differ between releases of ROS 2, so only a goal's status is read.
    pub fn action<G: Message + Clone + 'static>(
        &mut self,
        name: &str,
        kind: &str,
    ) -> Result<ActionClient<G, (), ()>, Problem> {
        let server = self.await_endpoints(
            Side::Subscriber,
            &format!("rq{name}/_action/send_goalRequest"),
            &[&format!("{kind}_SendGoal_Request")],
        );
        let canceller = self.await_endpoints(
            Side::Subscriber,
            &format!("rq{name}/_action/cancel_goalRequest"),
            &["action_msgs/CancelGoal_Request"],
        );
        let (server, _) = server.zip(canceller).ok_or_else(|| {
            Problem::new(format!("nobody serves the action {name} of the type {kind}"))
                .remedy("start its server, or correct the robot file")
        })?;
        let mapping = if server.iter().any(|server| server.is_cyclone) {
            ServiceMapping::Cyclone
        } else {
            ServiceMapping::Enhanced
        };
        let qos = ActionClientQosPolicies {
            goal_service: reliable(10),
            result_service: reliable(10),
            cancel_service: reliable(10),
            feedback_subscription: reliable(1).reliability_best_effort(),
            status_subscription: reliable(10).durability(Durability::TransientLocal),
        };
        let ((package, kind), name) =
            (kind.split_once('/').unwrap_or_default(), Name::parse(name).map_err(unusable)?);
        self.node
            .create_action_client(mapping, &name, &ActionTypeName::new(package, kind), qos)
            .map_err(unusable)
    }
}

/// What has come since the last call, but no more than a tick has time for. What cannot be read is left out.
pub(super) fn drain<T, E>(mut take: impl FnMut() -> Result<Option<T>, E>) -> impl Iterator<Item = T> {
    std::iter::from_fn(move || take().transpose()).take(256).flatten()
}

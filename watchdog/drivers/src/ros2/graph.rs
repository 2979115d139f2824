//! Our place in the robot's DDS domain, and finding its topics there. A wrong name or type fails silently in DDS,
//! so each is looked up before it is used.
//!
//! We join as a plain participant and announce no ROS node. The announcement on `ros_discovery_info` has one layout up
//! to Humble and another since, and a node that reads the wrong one can run out of memory.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use phy_workspaces::Problem;
use phy_workspaces::text::{excerpt, suggestion};
use ros2_client::QosProfile;
use ros2_client::dds::rustdds::{self, DomainParticipant, QosPolicies, Topic, TopicKind};
use ros2_client::qos::{Durability, History, WhenFull};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::service::{CallHeader, Client, Framing};
use super::topic::{Publisher, Subscription};

/// The first bytes of every GUID that Cyclone DDS makes. Its services are framed unlike those of the others.
const CYCLONE: [u8; 2] = [0x01, 0x10];
const CALLS_AT_ONCE: usize = 64;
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
    publisher: rustdds::Publisher,
    subscriber: rustdds::Subscriber,
    participant: DomainParticipant,
    /// Until when the robot's topics are waited for.
    pub deadline: Instant,
}

fn unusable(error: impl std::fmt::Debug) -> Problem {
    Problem::new(format!("DDS fails: {}", excerpt(&format!("{error:?}"))))
        .remedy("see that a network interface is up")
}

impl Graph {
    pub fn join(domain: u16, patience: Duration) -> Result<Self, Problem> {
        let (participant, qos) = (DomainParticipant::new(domain).map_err(unusable)?, QosPolicies::qos_none());
        Ok(Self {
            publisher: participant.create_publisher(&qos).map_err(unusable)?,
            subscriber: participant.create_subscriber(&qos).map_err(unusable)?,
            participant,
            deadline: Instant::now() + patience,
        })
    }

    fn endpoints(&self, side: Side) -> Vec<Endpoint> {
        let participant = &self.participant;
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

    /// By what has been discovered so far.
    pub fn has(&self, side: Side, topic: &str, kind: &str) -> bool {
        self.endpoints(side).iter().any(|it| it.topic.strip_prefix("rt") == Some(topic) && it.kind == kind)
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
                    self.participant.domain_id()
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

    /// `kind` is such as `action_msgs/srv/CancelGoal`.
    pub fn find_server(&self, name: &str, kind: &str) -> Option<Framing> {
        let (package, _, kind) = parts(kind);
        let servers = self.await_endpoints(
            Side::Subscriber,
            &format!("rq{name}Request"),
            &[&format!("{package}/{kind}_Request")],
        )?;
        Some(if servers.iter().any(|server| server.is_cyclone) { Framing::Header } else { Framing::Inline })
    }

    fn topic(&self, dds_name: String, kind: &str, qos: &QosPolicies) -> Result<Topic, Problem> {
        let (package, space, kind) = parts(kind);
        (self.participant)
            .create_topic(dds_name, format!("{package}::{space}::dds_::{kind}_"), qos, TopicKind::NoKey)
            .map_err(unusable)
    }

    fn writer<M: Serialize>(
        &self,
        dds_name: String,
        kind: &str,
        qos: QosProfile,
    ) -> Result<Publisher<M>, Problem> {
        let qos = QosPolicies::from(qos);
        let topic = self.topic(dds_name, kind, &qos)?;
        self.publisher.create_datawriter_no_key(&topic, Some(qos)).map(Publisher).map_err(unusable)
    }

    fn reader<M: 'static>(
        &self,
        dds_name: String,
        kind: &str,
        qos: QosProfile,
    ) -> Result<Subscription<M>, Problem> {
        let qos = QosPolicies::from(qos);
        let topic = self.topic(dds_name, kind, &qos)?;
        self.subscriber.create_simple_datareader_no_key(&topic, Some(qos)).map(Subscription).map_err(unusable)
    }

    pub fn publish<M: Serialize>(&mut self, name: &str, kind: &str) -> Result<Publisher<M>, Problem> {
        self.writer(format!("rt{name}"), kind, reliable(1))
    }

    /// With best effort, since a reliable subscriber hears nothing from a sensor that is not.
    pub fn subscribe<M: 'static>(&mut self, name: &str, kind: &str) -> Result<Subscription<M>, Problem> {
        self.find(Side::Publisher, name, &[kind])?;
        self.reader(format!("rt{name}"), kind, reliable(10).reliability_best_effort())
    }

    /// It also hears the last message from before it joined.
    pub fn subscribe_latched<M: 'static>(
        &mut self,
        name: &str,
        kind: &str,
    ) -> Result<Subscription<M>, Problem> {
        self.reader(format!("rt{name}"), kind, reliable(10).durability(Durability::TransientLocal))
    }

    pub fn client<Q: Serialize, R: DeserializeOwned + 'static>(
        &mut self,
        name: &str,
        kind: &str,
        framing: Framing,
    ) -> Result<Client<Q, R>, Problem> {
        let (requests, replies) = (format!("rq{name}Request"), format!("rr{name}Reply"));
        let (request, reply) = (format!("{kind}_Request"), format!("{kind}_Response"));
        let qos = || reliable(CALLS_AT_ONCE);
        Ok(match framing {
            Framing::Inline => {
                Client::Inline(self.writer(requests, &request, qos())?, self.reader(replies, &reply, qos())?)
            }
            Framing::Header => Client::Header(
                self.writer(requests, &request, qos())?,
                self.reader(replies, &reply, qos())?,
                CallHeader { client: RandomState::new().hash_one(name), sequence: 0 },
            ),
        })
    }
}

/// A type's package, space and name. As in ROS, a message's space may be left out.
fn parts(kind: &str) -> (&str, &str, &str) {
    let (package, rest) = kind.split_once('/').unwrap_or_default();
    let (space, name) = rest.split_once('/').unwrap_or(("msg", rest));
    (package, space, name)
}

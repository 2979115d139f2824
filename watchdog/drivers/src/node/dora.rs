//! A wire through a Dora dataflow. Only this module knows Dora. Each message is one Arrow string.

use dora_node_api::dora_core::config::{DataId, NodeId};
use dora_node_api::{DoraNode, Event, MetadataParameters};

use super::Wire;

pub(super) fn join(node: &str, input: &'static str, output: &str) -> Result<Wire, String> {
    let (id, output): (NodeId, DataId) = (
        node.parse().map_err(|_| "Dora takes no such id")?,
        output.parse().map_err(|_| "Dora takes no such output")?,
    );
    let (mut node, mut events) = DoraNode::init_flexible(id).map_err(|error| {
        let why = error.to_string();
        format!(
            "cannot join the dataflow as `{node}`: {}; start it with `dora up` and `dora start`",
            why.lines().next().unwrap_or_default()
        )
    })?;
    let [near, Wire { sent, received }] = Wire::pair();
    std::thread::spawn(move || {
        for text in received {
            // What is not sent is silence at the other end, which stops the robot.
            let _ = node.send_output(output.clone(), MetadataParameters::default(), text);
        }
    });
    std::thread::spawn(move || {
        while let Some(event) = events.recv() {
            match event {
                Event::Input { id, data, .. } if id.as_str() == input => {
                    let _ = String::try_from(&data).map(|text| sent.try_send(text));
                }
                Event::Stop(_) => break,
                _ => {}
            }
        }
    });
    Ok(near)
}

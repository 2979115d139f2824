//! Taking stacks apart, so that nothing is moved more than twice: once out of the way, and once to its place.

use phy_workspaces::scene::Node;

use super::Obstacle;
use super::draft::Draft;
use super::spots::is_roomy;

fn is_solid_and_loose(node: &Node) -> bool {
    !node.fixed && !node.is_hollow()
}

impl Draft<'_> {
    /// A thing goes straight to its place whenever that is ready, since that can never be wrong.
    pub fn take_stacks_apart(&mut self) -> Result<(), Obstacle> {
        let stands_on_another =
            |draft: &Self, id: &str| draft.scene.support(id).is_some_and(is_solid_and_loose);
        for _ in 0..2 * self.scene.nodes.len() {
            let is_due =
                |node: &&Node| !node.fixed && !node.missing && !self.is_settled(node) && self.is_bare(node);
            if !self.scene.nodes.iter().any(|node| stands_on_another(self, &node.id) && is_due(&node)) {
                break;
            }
            let due: Vec<String> =
                self.scene.nodes.iter().filter(is_due).map(|node| node.id.clone()).collect();
            let to_its_place = |id: &String| {
                let end = self.scene.node(self.wishes.destination(id)?).filter(|end| !end.missing)?;
                let is_ready = match is_solid_and_loose(end) {
                    true => self.is_settled(end) && self.is_bare(end),
                    false => stands_on_another(self, id),
                };
                is_ready.then(|| (id.clone(), Some(end.id.clone())))
            };
            let aside = || due.iter().find(|id| stands_on_another(self, id)).map(|id| (id.clone(), None));
            let Some((id, end)) = due.iter().find_map(to_its_place).or_else(aside) else { break };
            let stack = std::iter::once(&id).chain(self.scene.supports(&id).map(|under| &under.id));
            self.serving = stack.filter_map(|id| self.wishes.goal_of(id)).next();
            match end {
                Some(end) => self.put(&id, &end, None)?,
                None => self.move_aside(&id)?,
            }
        }
        Ok(())
    }

    fn is_bare(&self, node: &Node) -> bool {
        node.is_hollow() || !self.scene.edges.iter().any(|edge| edge.is_support() && edge.target == node.id)
    }

    /// Whether it can stay for good: neither it nor anything under it must go, and no other thing needs its place.
    fn is_settled(&self, node: &Node) -> bool {
        let mut stack = std::iter::once(node)
            .chain(self.scene.supports(&node.id).take_while(|it| is_solid_and_loose(it)));
        stack.all(|node| match self.wishes.destination(&node.id) {
            Some(end) => self.scene.rests_on(&node.id, end),
            None => self.scene.support(&node.id).is_none_or(|under| {
                !is_solid_and_loose(under)
                    || is_roomy(under, node)
                    || self.wishes.bound_for(&under.id).next().is_none()
            }),
        })
    }
}

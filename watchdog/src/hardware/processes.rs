//! The processes of this computer, where `/proc` lists them. Elsewhere there are none to be seen.

use std::path::PathBuf;

/// Each one's id and its folder.
pub fn all() -> impl Iterator<Item = (u32, PathBuf)> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.path())))
}

/// The members of a process group, and their descendants that have left it.
pub(super) fn family_of_group(group: u32) -> Vec<u32> {
    let read = |(id, folder): (u32, PathBuf)| {
        let stat = std::fs::read(folder.join("stat")).ok()?;
        // The name comes first, and may hold any bytes. Then come the state, the parent and the group.
        let rest = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
        let mut numbers = rest.split_whitespace().skip(1).map(|field| field.parse::<u32>().ok());
        Some((id, numbers.next()??, numbers.next()??))
    };
    let (mut others, mut family): (Vec<_>, Vec<u32>) = (all().filter_map(read).collect(), Vec::new());
    while let Some(place) =
        others.iter().position(|(_, parent, own)| *own == group || family.contains(parent))
    {
        family.push(others.swap_remove(place).0);
    }
    family
}

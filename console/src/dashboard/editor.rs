use std::path::Path;
use std::process::Command;

/// Runs the user's editor on a file until it ends.
pub(super) fn run(file: &Path) -> Result<(), String> {
    let chosen =
        ["VISUAL", "EDITOR"].into_iter().flat_map(std::env::var).find(|editor| !editor.trim().is_empty());
    let editor = chosen.unwrap_or_else(|| "vi".to_owned());
    // The variable may hold arguments, so the shell reads it. The path stays an argument, whatever is in it.
    match Command::new("sh").args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => {
            Err(format!("the editor `{editor}` ended with {status}; set $EDITOR to choose another"))
        }
        Err(error) => Err(format!("cannot run the editor: {error}")),
    }
}

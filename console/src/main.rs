fn main() -> std::process::ExitCode {
    phy_console::run(&phy_console::Registry::default())
}

use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::{Sandbox, wait_for};

/// The real binary in a real pseudo-terminal, with its screen kept by a terminal emulator.
pub struct Pty {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    writer: Box<dyn Write + Send>,
    pub parser: Arc<Mutex<vt100::Parser>>,
    /// While this is set nothing is read, so the program's output blocks.
    pub is_blocked: Arc<AtomicBool>,
    /// All that the program has written.
    output: Arc<Mutex<Vec<u8>>>,
    modes_before: String,
}

impl Pty {
    pub fn open(sandbox: &Sandbox, line: &str) -> Self {
        Self::open_with(sandbox, line, [40, 140], &[])
    }

    /// The terminal reports these rows and columns, and its screen has 40 by 140.
    pub fn open_with(
        sandbox: &Sandbox,
        line: &str,
        [rows, cols]: [u16; 2],
        variables: &[(&str, &str)],
    ) -> Self {
        let size = PtySize { rows: 40, cols: 140, ..PtySize::default() };
        let pair = native_pty_system().openpty(PtySize { rows, cols, ..size }).unwrap();
        let modes_before = format!("{:?}", pair.master.get_termios());
        let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_phy-console"));
        command.args(line.split_whitespace());
        command.cwd(sandbox.path(""));
        command.env("HOME", sandbox.path(""));
        command.env("EDITOR", "sh editor");
        command.env(super::provider::KEY_VARIABLE, super::provider::KEY);
        [
            "XDG_DATA_HOME",
            "XDG_CONFIG_HOME",
            "VISUAL",
            "NO_COLOR",
            "TMUX",
            "TERM_PROGRAM",
            "LC_TERMINAL",
            "LC_ALL",
            "LC_CTYPE",
            "LC_MESSAGES",
            "LANG",
        ]
        .into_iter()
        .for_each(|name| command.env_remove(name));
        command.env("TERM", "xterm-256color");
        variables.iter().for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).unwrap();
        let parser = Arc::new(Mutex::new(vt100::Parser::new(
            size.rows.try_into().unwrap(),
            size.cols.try_into().unwrap(),
            0,
        )));
        let is_blocked = Arc::new(AtomicBool::new(false));
        let (mut reader, fed, blocked) =
            (pair.master.try_clone_reader().unwrap(), parser.clone(), is_blocked.clone());
        let output = Arc::<Mutex<Vec<u8>>>::default();
        let kept = output.clone();
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut bytes) {
                kept.lock().unwrap().extend(&bytes[..count]);
                fed.lock().unwrap().process(&bytes[..count]);
                while blocked.load(Ordering::Relaxed) {
                    std::thread::sleep(Duration::from_millis(5));
                }
            }
        });
        Self {
            child,
            writer: pair.master.take_writer().unwrap(),
            master: pair.master,
            parser,
            is_blocked,
            output,
            modes_before,
        }
    }

    pub fn id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn press(&mut self, keys: &str) {
        self.writer.write_all(keys.as_bytes()).unwrap();
    }

    pub fn screen(&self) -> String {
        self.parser.lock().unwrap().screen().contents()
    }

    /// How often the program has written this.
    pub fn count(&self, text: &str) -> usize {
        String::from_utf8_lossy(&self.output.lock().unwrap()).matches(text).count()
    }

    #[track_caller]
    pub fn see(&self, text: &str) {
        let deadline = super::deadline();
        while !self.screen().contains(text) {
            assert!(Instant::now() < deadline, "no `{text}` on the screen:\n{}", self.screen());
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// As a held key repeats.
    #[track_caller]
    pub fn hold_until(&mut self, key: &str, mut holds: impl FnMut(&Self) -> bool) {
        let deadline = super::deadline();
        while !holds(self) {
            assert!(Instant::now() < deadline, "holding {key:?} has no such effect:\n{}", self.screen());
            self.press(key);
            std::thread::sleep(Duration::from_millis(30));
        }
    }

    /// Waits for the program to end, and checks that it has left the terminal as it found it.
    pub fn finish(&mut self) -> u32 {
        let code = wait_for("the console to end", || self.child.try_wait().unwrap()).exit_code();
        wait_for("the terminal to be restored", || {
            let parser = self.parser.lock().unwrap();
            let screen = parser.screen();
            let has_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
            (!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste() && !has_mouse)
                .then_some(())
        });
        assert_eq!(format!("{:?}", self.master.get_termios()), self.modes_before);
        code
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        self.is_blocked.store(false, Ordering::Relaxed);
        if matches!(self.child.try_wait(), Ok(None)) {
            super::signal(self.id(), rustix::process::Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

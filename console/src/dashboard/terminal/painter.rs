//! Renders and encodes pictures on a thread of its own, so that no frame of text waits for one.

use std::sync::mpsc::{self, Sender};

use phy_graphics::sixel::Indexed;
use phy_graphics::{Bitmap, inline};
use phy_sim::Viewer;
use ratatui::layout::Rect;

use crate::dashboard::message::Message;
use crate::dashboard::notice::Notice;
use crate::dashboard::painting::{Medium, Painting, Protocol};
use crate::dashboard::picture::Picture;

/// A terminal that scales gets no more pixels than these.
const MOST_PIXELS: usize = 2_200_000;
/// xterm cuts a sixel picture off at 1000 pixels a side.
const TILE_PX: usize = 1000;

/// It fills in each one's bytes.
pub(super) fn spawn(messages: Sender<Message>) -> Sender<Painting> {
    let (jobs, inbox) = mpsc::channel::<Painting>();
    std::thread::spawn(move || {
        let mut viewer = Viewer::default();
        inbox.iter().try_for_each(|job| {
            let bytes = paint(&job, &mut viewer);
            messages.send(Message::Terminal(Notice::Painted(Box::new(Painting { bytes, ..job }))))
        })
    });
    jobs
}

pub(super) fn move_to(x: u16, y: u16) -> String {
    format!("\x1b[{};{}H", y + 1, x + 1)
}

fn paint(Painting { picture, medium, id, .. }: &Painting, viewer: &mut Viewer) -> Vec<u8> {
    let (area, Medium { protocol, mut cell }) = (picture.area, *medium);
    let share = (MOST_PIXELS as f64 / (area.area() as usize * cell[0] * cell[1]) as f64).sqrt();
    if share < 1.0 && !matches!(protocol, Protocol::Sixel { .. }) {
        cell = cell.map(|side| ((side as f64 * share).round() as usize).max(1));
    }
    let mut bitmap = picture.render(viewer, cell);
    // kitty shows a picture over the background of its text.
    for label in picture.labels.iter().map(|label| label.area()) {
        let [columns, rows] = pixels_of(label, area, cell);
        bitmap.fill(columns, rows, [0; 3]);
    }
    let mut out = move_to(area.x, area.y).into_bytes();
    match protocol {
        Protocol::Kitty => out.extend(inline::kitty(&bitmap, *id, [area.width, area.height])),
        Protocol::Iterm2 => out.extend(inline::iterm2(&bitmap, [area.width, area.height])),
        Protocol::Sixel { colors } => return tiled(&bitmap, colors, picture, cell),
    }
    write_labels(picture, area, &mut out);
    out
}

/// Those that the part of the picture just sent has covered.
fn write_labels(picture: &Picture, part: Rect, out: &mut Vec<u8>) {
    for label in picture.labels.iter().filter(|label| label.area().intersects(part)) {
        out.extend(format!("{}\x1b[0;97;40m{}\x1b[0m", move_to(label.at.x, label.at.y), label.text).bytes());
    }
}

fn pixels_of(part: Rect, whole: Rect, cell: [usize; 2]) -> [std::ops::Range<usize>; 2] {
    let span =
        |from: u16, cells: u16, side: usize| usize::from(from) * side..usize::from(from + cells) * side;
    [span(part.x - whole.x, part.width, cell[0]), span(part.y - whole.y, part.height, cell[1])]
}

/// Each tile's labels follow it at once, or they would be blank while the terminal takes the next.
fn tiled(bitmap: &Bitmap, colors: usize, picture: &Picture, cell: [usize; 2]) -> Vec<u8> {
    let (area, mut out) = (picture.area, Vec::new());
    let (indexed, [width, height]) = (Indexed::of(bitmap, colors), cell.map(|side| TILE_PX / side));
    for y in (area.top()..area.bottom()).step_by(height) {
        for x in (area.left()..area.right()).step_by(width) {
            let tile = Rect::new(x, y, width as u16, height as u16).intersection(area);
            let [columns, rows] = pixels_of(tile, area, cell);
            out.extend(move_to(x, y).bytes());
            indexed.encode(columns, rows, &mut out);
            write_labels(picture, tile, &mut out);
        }
    }
    out
}

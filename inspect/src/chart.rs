//! The charts of a timeline, as SVG. They hold no text from the program. The page's style sheet colours their axes.

use std::io;

use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use crate::timeline::Timeline;

const WIDTH: u32 = 640;
/// These read on light and on dark.
const COLOURS: [RGBColor; 5] = [
    RGBColor(66, 133, 214),
    RGBColor(42, 170, 138),
    RGBColor(226, 160, 48),
    RGBColor(160, 108, 200),
    RGBColor(214, 84, 74),
];

pub struct Chart {
    pub svg: String,
    /// Each series' name and CSS colour.
    pub legend: Vec<(&'static str, String)>,
}

type Plot<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn = Result<(), DrawingAreaErrorKind<io::Error>>;

fn key(name: &'static str, RGBColor(red, green, blue): RGBColor) -> (&'static str, String) {
    (name, format!("#{red:02x}{green:02x}{blue:02x}"))
}

/// Draws axes from zero to the end of the timeline and to `top`, and then the data.
fn plot(
    timeline: &Timeline,
    height: u32,
    top: f64,
    unit: &str,
    data: impl FnOnce(&mut Plot<'_, '_>) -> Drawn,
) -> io::Result<String> {
    let end = timeline.points.items.last().map_or(0.0, |point| point.seconds).max(0.001);
    let label = |value: f64, unit: &str| format!("{} {unit}", (value * 1e4).round() / 1e4);
    let mut svg = String::new();
    let draw = || {
        let area = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
        let mut builder = ChartBuilder::on(&area);
        builder.margin_top(8).margin_right(20).x_label_area_size(22).y_label_area_size(64);
        let mut plot = builder.build_cartesian_2d(0.0..end, 0.0..(top * 1.05).max(0.1))?;
        let (seconds, amount) = (|x: &f64| label(*x, "s"), |y: &f64| label(*y, unit));
        let mut mesh = plot.configure_mesh();
        mesh.disable_x_mesh().max_light_lines(0).x_labels(8).y_labels(5).label_style(("sans-serif", 15));
        mesh.x_label_formatter(&seconds).y_label_formatter(&amount).draw()?;
        data(&mut plot)?;
        area.present()
    };
    draw().map_err(|error| io::Error::other(error.to_string()))?;
    Ok(svg)
}

/// The spaces as stacked areas, the last space lowest.
pub fn spaces(timeline: &Timeline) -> io::Result<Chart> {
    let points = &timeline.points.items;
    let megabytes = |used: &[usize]| used.iter().sum::<usize>() as f64 / f64::from(1 << 20);
    let top = points.iter().map(|point| megabytes(&point.used)).fold(0.0, f64::max);
    let spaces = timeline.spaces.iter().zip(COLOURS.into_iter().cycle());
    let svg = plot(timeline, 190, top, "MB", |plot| {
        spaces.clone().enumerate().try_for_each(|(index, (_, colour))| {
            let outline =
                points.iter().map(|point| (point.seconds, megabytes(point.used.get(index..).unwrap_or_default())));
            plot.draw_series(AreaSeries::new(outline, 0.0, colour).border_style(TRANSPARENT)).map(drop)
        })
    })?;
    Ok(Chart { svg, legend: spaces.map(|(name, colour)| key(name, colour)).collect() })
}

/// Each pause as a bar.
pub fn pauses(timeline: &Timeline) -> io::Result<Chart> {
    let (young, full) = (COLOURS[0], COLOURS[4]);
    let svg = plot(timeline, 110, timeline.longest_pause.as_secs_f64() * 1e3, "ms", |plot| {
        let bars = timeline.pauses.items.iter().map(|pause| {
            let length = pause.length.as_secs_f64() * 1e3;
            let style = if pause.is_full { full } else { young }.stroke_width(2);
            PathElement::new([(pause.seconds, 0.0), (pause.seconds, length)], style)
        });
        plot.draw_series(bars).map(drop)
    })?;
    Ok(Chart { svg, legend: vec![key("young collection", young), key("full collection", full)] })
}

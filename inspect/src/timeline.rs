//! The heap's spaces and the collector's pauses over time. A long run is thinned out, and keeps its extremes.

use std::time::Duration;

use runtime::vm;

const MOST_POINTS: usize = 1600;

/// How many bytes each space held, at a time since the VM started.
#[derive(Clone)]
pub struct Point {
    pub seconds: f64,
    pub used: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct Pause {
    pub seconds: f64,
    pub length: Duration,
    pub is_full: bool,
}

/// A series of bounded length. Time is cut into equal periods, and each keeps its least and its greatest item.
pub struct Series<T> {
    pub items: Vec<T>,
}

impl<T> Default for Series<T> {
    fn default() -> Self {
        Series { items: Vec::new() }
    }
}

impl<T: Clone> Series<T> {
    fn push(&mut self, item: T, time: fn(&T) -> f64, size: fn(&T) -> u128) {
        let period = time(&item) / (MOST_POINTS / 4) as f64;
        if self.items.len() >= MOST_POINTS {
            let periods = self.items.chunk_by(|a, b| (time(a) / period) as u64 == (time(b) / period) as u64);
            let extremes = |items: &[T]| {
                let indices = || 0..items.len();
                let (least, greatest) =
                    (indices().min_by_key(|&at| size(&items[at])), indices().max_by_key(|&at| size(&items[at])));
                indices()
                    .filter(|&at| [least, greatest].contains(&Some(at)))
                    .map(|at| items[at].clone())
                    .collect::<Vec<T>>()
            };
            self.items = periods.flat_map(extremes).collect();
        }
        self.items.push(item);
    }
}

#[derive(Default)]
pub struct Timeline {
    pub spaces: Vec<&'static str>,
    pub points: Series<Point>,
    pub pauses: Series<Pause>,
    pub pause_count: u64,
    pub paused: Duration,
    pub longest_pause: Duration,
}

impl Timeline {
    pub fn sample(&mut self) {
        let pools = vm().heap.usage().pools;
        if self.spaces.is_empty() {
            self.spaces = pools.iter().map(|pool| pool.name).collect();
        }
        let point =
            Point { seconds: vm().started.elapsed().as_secs_f64(), used: pools.iter().map(|pool| pool.used).collect() };
        self.points.push(point, |point| point.seconds, |point| point.used.iter().sum::<usize>() as u128);
    }

    pub fn collected(&mut self, report: &gc::Report) {
        let seconds = vm().started.elapsed().saturating_sub(report.duration).as_secs_f64();
        let pause = Pause { seconds, length: report.duration, is_full: report.extent == gc::Extent::Full };
        self.pauses.push(pause, |pause| pause.seconds, |pause| pause.length.as_nanos());
        self.pause_count += 1;
        self.paused += report.duration;
        self.longest_pause = self.longest_pause.max(report.duration);
        self.sample();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_series_stays_short_and_keeps_its_extremes() {
        let mut series = Series::default();
        for step in 0..100_000_u32 {
            let size =
                [(777, 1), (31_000, 9000)].iter().find(|(at, _)| *at == step).map_or(100 + step % 7, |odd| odd.1);
            series.push((step, size), |item| item.0.into(), |item| item.1.into());
        }
        assert!(series.items.len() <= MOST_POINTS && series.items.is_sorted());
        assert!(series.items.contains(&(777, 1)) && series.items.contains(&(31_000, 9000)));
    }
}

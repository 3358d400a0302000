//! The scheduler suite on Tokio; scheduler_suite.hpp describes the rows and harness.hpp the protocol.

use peers::{event_loop, pool};
use std::future::Future;
use std::hint::black_box;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use tokio::sync::mpsc;
use tokio::task::{yield_now, JoinHandle};

const MILLION: usize = 1_000_000;
const NEVER: Duration = Duration::from_secs(3600);

type Task = Pin<Box<dyn Future<Output = usize> + Send>>;

fn sum_below(n: usize) -> usize {
    n * (n - 1) / 2
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

// As a spawned task: the future that block_on polls is slower to wake.
fn on_loop(work: impl Future<Output = usize> + Send + 'static) -> usize {
    let runtime = event_loop();
    runtime.block_on(runtime.spawn(work)).unwrap()
}

fn on_pool(work: Task) -> usize {
    pool().block_on(pool().spawn(work)).unwrap()
}

fn ns_per_operation<F: Future<Output = usize> + Send + 'static>(work: impl Fn(usize) -> F) -> f64 {
    let time = |n| seconds(|| assert_eq!(on_loop(work(n)), sum_below(n)));
    let mut n = 1000;
    let mut took = time(n);
    while took < 0.015 {
        n *= 2;
        took = time(n);
    }
    n *= ((0.1 / took) as usize).max(1);
    time(n) * 1e9 / n as f64
}

fn milliseconds(work: impl Fn() -> usize, expected: usize) -> f64 {
    let time = || seconds(|| assert_eq!(work(), expected));
    let first = time();
    1e3 * if first > 1.0 { first } else { time() }
}

fn resident_bytes() -> f64 {
    let totals = std::fs::read_to_string("/proc/self/smaps_rollup").unwrap();
    let kibibytes = totals.split_whitespace().skip_while(|word| *word != "Rss:").nth(1);
    1024.0 * kibibytes.unwrap().parse::<f64>().unwrap()
}

async fn sum_of(tasks: impl IntoIterator<Item = JoinHandle<usize>>) -> usize {
    let mut sum = 0;
    for task in tasks {
        sum += task.await.unwrap();
    }
    sum
}

// Runs `tasks` tasks, which share out the numbers below `n` and pass each through `step`.
async fn share_out<F: Future<Output = usize> + Send + 'static>(
    n: usize,
    tasks: usize,
    step: impl Fn(usize) -> F + Copy + Send + 'static,
) -> usize {
    let spawn = |first| {
        tokio::spawn(async move {
            let mut sum = 0;
            for i in (first..n).step_by(tasks) {
                sum += step(i).await;
            }
            sum
        })
    };
    sum_of((0..tasks).map(spawn).collect::<Vec<_>>()).await
}

// Boxed, as the row asks for a frame of its own. An unboxed future is part of its caller and costs a plain call.
#[inline(never)]
fn identity(i: usize) -> Task {
    Box::pin(async move { i })
}

async fn launch(n: usize, batch: usize) -> usize {
    let mut sum = 0;
    for first in (0..n).step_by(batch) {
        let tasks: Vec<_> = (first..first + batch).map(|i| tokio::spawn(async move { i })).collect();
        sum += sum_of(tasks).await;
    }
    sum
}

async fn after_yield(i: usize) -> usize {
    yield_now().await;
    i
}

async fn channel(n: usize, capacity: usize, sender_runtime: fn() -> tokio::runtime::Handle) -> usize {
    let (sender, mut receiver) = mpsc::channel(capacity);
    sender_runtime().spawn(async move {
        for i in 0..n {
            sender.send(i).await.unwrap();
        }
    });
    let mut sum = 0;
    while let Some(i) = receiver.recv().await {
        sum += i;
    }
    sum
}

async fn hop(i: usize) -> usize {
    pool().spawn(async move { i }).await.unwrap()
}

fn fib(n: usize) -> Task {
    Box::pin(async move {
        if n < 2 {
            return n;
        }
        let first = tokio::spawn(fib(n - 1));
        fib(n - 2).await + first.await.unwrap()
    })
}

fn skynet(first: usize, leaves: usize) -> Task {
    Box::pin(async move {
        if leaves == 1 {
            return first;
        }
        let fork = |i| tokio::spawn(skynet(first + i * leaves / 10, leaves / 10));
        sum_of(std::array::from_fn::<_, 10, _>(fork)).await
    })
}

async fn under_timeout(i: usize) -> usize {
    tokio::time::timeout(NEVER, after_yield(i)).await.unwrap()
}

// Gives the growth in memory once all are parked, and the time to cancel them.
fn park(n: usize) -> (f64, Duration) {
    static PARKED: AtomicUsize = AtomicUsize::new(0);
    event_loop().block_on(async {
        let before = resident_bytes();
        let sleep = || async {
            PARKED.fetch_add(1, Relaxed);
            tokio::time::sleep(NEVER).await
        };
        let tasks: Vec<_> = (0..n).map(|_| tokio::spawn(sleep())).collect();
        while PARKED.load(Relaxed) < n {
            yield_now().await;
        }
        let growth = resident_bytes() - before;
        let start = Instant::now();
        tasks.iter().for_each(JoinHandle::abort);
        for task in tasks {
            assert!(task.await.unwrap_err().is_cancelled());
        }
        (growth, start.elapsed())
    })
}

fn main() {
    use tokio::runtime::Handle;
    let rows: [(&str, &str, fn() -> f64); 14] = [
        ("await", "ns", || ns_per_operation(|n| share_out(n, 1, |i| black_box(identity(i))))),
        ("launch_million", "ns", || milliseconds(|| on_loop(launch(MILLION, MILLION)), sum_below(MILLION))),
        ("launch_batches", "ns", || ns_per_operation(|n| launch(n, 100))),
        ("yield", "ns", || ns_per_operation(|n| share_out(n, 10, after_yield))),
        ("channel_1", "ns", || ns_per_operation(|n| channel(n, 1, Handle::current))),
        ("channel_1024", "ns", || ns_per_operation(|n| channel(n, 1024, Handle::current))),
        ("channel_threads", "ns", || ns_per_operation(|n| channel(n, 1024, || pool().handle().clone()))),
        ("hop", "ns", || ns_per_operation(|n| share_out(n, 1, hop))),
        ("hop_1000", "ns", || ns_per_operation(|n| share_out(n, 1000, hop))),
        ("fib", "ms", || milliseconds(|| on_pool(fib(35)), 9_227_465)),
        ("skynet", "ms", || milliseconds(|| on_pool(skynet(0, 10 * MILLION)), sum_below(10 * MILLION))),
        ("timeout", "ns", || ns_per_operation(|n| share_out(n, 1, under_timeout))),
        ("parked_bytes", "B", || park(100_000).0 / 100_000.0),
        ("cancel_million", "ms", || park(MILLION).1.as_secs_f64() * 1e3),
    ];
    let wanted = std::env::args().nth(1).unwrap_or_default();
    if wanted == "--list" {
        rows.iter().for_each(|(name, unit, _)| println!("{name} {unit}"));
    } else {
        let (_, _, measure) = rows.iter().find(|row| row.0 == wanted).expect("name a row: see --list");
        println!("{}", measure());
    }
}

//! What the Tokio contestants share.

use std::future::Future;
use std::sync::OnceLock;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};

/// A runtime on the calling thread.
pub fn event_loop() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

/// A second runtime for CPU work, with a thread for each core. It is cheaper to reach than `spawn_blocking`.
pub fn pool() -> &'static Runtime {
    static POOL: OnceLock<Runtime> = OnceLock::new();
    POOL.get_or_init(|| Builder::new_multi_thread().build().unwrap())
}

/// Spawns `handle` for each connection to the loopback port that ends the command line.
/// With `--pool`, they run on the work-stealing runtime.
pub fn serve<F>(handle: fn(TcpStream) -> F) -> std::io::Result<()>
where
    F: Future<Output = std::io::Result<()>> + Send + 'static,
{
    let port: u16 = std::env::args().last().and_then(|word| word.parse().ok()).expect("usage: --port N");
    let pooled = std::env::args().any(|word| word == "--pool");
    let runtime = if pooled { Builder::new_multi_thread().enable_all().build()? } else { event_loop() };
    runtime.block_on(async {
        let listener = TcpListener::bind(("127.0.0.1", port)).await?;
        loop {
            let (peer, _) = listener.accept().await?;
            peer.set_nodelay(true)?;
            tokio::spawn(handle(peer));
        }
    })
}

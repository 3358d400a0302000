//! A TCP echo server.

use tokio::io::{AsyncReadExt, AsyncWriteExt};

fn main() -> std::io::Result<()> {
    peers::serve(|mut peer| async move {
        let mut buffer = vec![0; 64 << 10];
        loop {
            match peer.read(&mut buffer).await? {
                0 => return Ok(()),
                n => peer.write_all(&buffer[..n]).await?,
            }
        }
    })
}

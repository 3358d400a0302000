//! /fanout, with no HTTP parser: each read is taken for one request.

use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

fn hash_block(fill: u32) -> u32 {
    (0..64).fold(2166136261, |hash: u32, _| (hash ^ fill).wrapping_mul(16777619))
}

async fn fan_out() -> u64 {
    let mut sum = 0;
    for child in [0, 1, 2].map(|fill| peers::pool().spawn(async move { hash_block(fill) })) {
        sum += u64::from(child.await.unwrap());
    }
    sum
}

fn main() -> std::io::Result<()> {
    peers::serve(|mut peer| async move {
        let mut request = [0; 4096];
        while peer.read(&mut request).await? > 0 {
            let body = tokio::time::timeout(Duration::from_secs(1), fan_out()).await?.to_string();
            let response = format!(
                "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nDate: Thu, 01 Jan 1970 00:00:00 GMT\r\n\
                 Content-Length: {}\r\n\r\n{body}",
                body.len()
            );
            peer.write_all(response.as_bytes()).await?;
        }
        Ok(())
    })
}

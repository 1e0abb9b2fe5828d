//! The HTTP server. It asks the service's loop for each page.

use anyhow::Context;
use hostprof_recorder::say;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

const MOST_CONNECTIONS: usize = 64;
const LONGEST_CONNECTION: Duration = Duration::from_secs(10);
/// Between two connections, so that no client can make the recorder a load on the host.
const PAUSE: Duration = Duration::from_millis(20);

pub type Reply = oneshot::Sender<String>;

/// The requests for `/metrics`.
pub struct Scrapes {
    requests: mpsc::Receiver<Reply>,
    /// Keeps the channel open where nothing listens.
    _sender: mpsc::Sender<Reply>,
}

impl Scrapes {
    /// With no address, there are never any.
    pub async fn listen(address: Option<SocketAddr>) -> anyhow::Result<Self> {
        let (sender, requests) = mpsc::channel(MOST_CONNECTIONS);
        if let Some(address) = address {
            let listener = TcpListener::bind(address).await;
            let listener = listener
                .with_context(|| format!("cannot listen on {address}; choose another with --listen"))?;
            say(&format!("serving http://{}/metrics", listener.local_addr()?));
            tokio::spawn(accept(listener, sender.clone()));
        }
        Ok(Self { requests, _sender: sender })
    }

    pub async fn next(&mut self) -> Reply {
        self.requests.recv().await.expect("we hold a sender")
    }
}

async fn accept(listener: TcpListener, service: mpsc::Sender<Reply>) {
    let mut connections = JoinSet::new();
    loop {
        if let Ok((stream, _)) = listener.accept().await {
            let service = service.clone();
            let handler = service_fn(move |request| respond(request.map(drop), service.clone()));
            let connection =
                http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), handler);
            connections.spawn(timeout(LONGEST_CONNECTION, connection));
        }
        while connections.try_join_next().is_some() {}
        if connections.len() >= MOST_CONNECTIONS {
            connections.join_next().await;
        }
        sleep(PAUSE).await;
    }
}

async fn respond(request: Request<()>, service: mpsc::Sender<Reply>) -> Result<Response<String>, Infallible> {
    let (status, body) = match (request.method(), request.uri().path()) {
        (&Method::GET | &Method::HEAD, "/metrics") => {
            let (reply, page) = oneshot::channel();
            let _ = service.send(reply).await;
            page.await.map_or((StatusCode::SERVICE_UNAVAILABLE, String::new()), |page| (StatusCode::OK, page))
        }
        _ => (StatusCode::NOT_FOUND, "hostprof serves only GET /metrics\n".into()),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8"));
    Ok(response)
}

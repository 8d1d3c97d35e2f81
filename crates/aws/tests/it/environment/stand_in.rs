//! A small HTTP server on 127.0.0.1 that plays AWS, a credential service or a proxy.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use ecsmith_aws::HttpRequest;
use ecsmith_aws::server::Call;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub const FAR_FUTURE: &str = "2999-01-01T00:00:00Z";

pub enum Act {
    Reply(u16, String),
    HangUp,
    /// Promises a longer body than it sends.
    CutShort,
}

type Behaviour = dyn Fn(&HttpRequest) -> Act + Send + Sync;

pub struct StandIn {
    pub url: String,
    seen: Arc<Mutex<Vec<HttpRequest>>>,
}

impl StandIn {
    pub fn aws() -> Self {
        Self::new(agree)
    }

    pub fn new(behaviour: impl Fn(&HttpRequest) -> Act + Send + Sync + 'static) -> Self {
        Self::start(None, Arc::new(behaviour))
    }

    pub fn aws_over_tls() -> Self {
        let certificate =
            CertificateDer::from_pem_slice(include_bytes!("../certificates/server.pem")).unwrap();
        let key = PrivateKeyDer::from_pem_slice(include_bytes!("../certificates/server.key")).unwrap();
        #[allow(deprecated, reason = "ring is the provider that the client is built with")]
        let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = builder
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key)
            .unwrap();
        Self::start(Some(Arc::new(config)), Arc::new(agree))
    }

    fn start(tls: Option<Arc<ServerConfig>>, behaviour: Arc<Behaviour>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url =
            format!("http{}://{}", if tls.is_some() { "s" } else { "" }, listener.local_addr().unwrap());
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (tls, behaviour, log) = (tls.clone(), behaviour.clone(), log.clone());
                thread::spawn(move || serve(socket, tls, &*behaviour, &log));
            }
        });
        Self { url, seen }
    }

    /// The requests since the last look.
    pub fn take(&self) -> Vec<HttpRequest> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }

    /// The requests since the last look, as `Operation KEY region`, or just the operation if unsigned.
    pub fn calls(&self) -> Vec<String> {
        let describe = |request: &HttpRequest| match Call::parse(request) {
            Ok(call) => format!("{} {} {}", call.operation, call.access_key, call.region),
            Err(_) => parameter(request, "Action"),
        };
        self.take().iter().map(describe).collect()
    }
}

pub fn parameter(request: &HttpRequest, name: &str) -> String {
    let found = form_urlencoded::parse(request.body()).find(|(key, _)| key == name);
    found.map(|(_, value)| value.into_owned()).unwrap_or_default()
}

/// Succeeds at any Query or EC2 call, and gives out `ROLEKEY` to whoever assumes a role.
pub fn agree(request: &HttpRequest) -> Act {
    grant(request, "ROLEKEY")
}

pub fn grant(request: &HttpRequest, key: &str) -> Act {
    let action = parameter(request, "Action");
    let keys = format!(
        "<Credentials><AccessKeyId>{key}</AccessKeyId><SecretAccessKey>hunter2</SecretAccessKey>\
         <SessionToken>hunter2</SessionToken><Expiration>{FAR_FUTURE}</Expiration></Credentials>"
    );
    Act::Reply(200, format!("<{action}Response><{action}Result>{keys}</{action}Result></{action}Response>"))
}

pub fn refuse(code: &str, message: &str) -> Act {
    Act::Reply(
        403,
        format!(
            "<ErrorResponse><Error><Code>{code}</Code><Message>{message}</Message></Error></ErrorResponse>"
        ),
    )
}

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

fn serve(
    socket: TcpStream,
    tls: Option<Arc<ServerConfig>>,
    behaviour: &Behaviour,
    log: &Mutex<Vec<HttpRequest>>,
) -> io::Result<()> {
    let mut stream: Box<dyn Stream> = match tls {
        Some(config) => {
            Box::new(StreamOwned::new(ServerConnection::new(config).unwrap(), socket.try_clone()?))
        }
        None => Box::new(socket.try_clone()?),
    };
    let request = read_request(&mut BufReader::new(&mut stream))?;
    log.lock().unwrap().push(request.clone());
    if request.method() == "CONNECT" {
        return tunnel(socket, &request.uri().to_string());
    }
    match behaviour(&request) {
        Act::Reply(status, body) => {
            write!(
                stream,
                "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            )?;
        }
        Act::CutShort => write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: 999\r\n\r\n<")?,
        Act::HangUp => {}
    }
    stream.flush()
}

fn read_request(reader: &mut impl BufRead) -> io::Result<HttpRequest> {
    let mut lines = reader.lines();
    let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    let words: Vec<&str> = first.split(' ').collect();
    let mut request = http::Request::builder().method(words[0]).uri(words[1]);
    let mut length = 0;
    while let Some((name, value)) =
        lines.next().transpose()?.as_deref().and_then(|line| line.split_once(": "))
    {
        if name.eq_ignore_ascii_case("content-length") {
            length = value.parse().unwrap();
        }
        request = request.header(name, value);
    }
    let mut body = vec![0; length];
    reader.read_exact(&mut body)?;
    Ok(request.body(body).unwrap())
}

fn tunnel(mut client: TcpStream, address: &str) -> io::Result<()> {
    assert!(address.starts_with("127.0.0.1:"), "the tests stay on this machine");
    let mut server = TcpStream::connect(address)?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let (mut from_client, mut to_server) = (client.try_clone()?, server.try_clone()?);
    thread::spawn(move || io::copy(&mut from_client, &mut to_server));
    io::copy(&mut server, &mut client)?;
    client.shutdown(Shutdown::Both)
}

//! An EC2 on loopback that answers as a test tells it to, with a metadata service.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::pin::pin;
use std::rc::Rc;

use futures_util::future::{Either, select};
use percent_encoding::percent_decode_str;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use crate::{Caller, Compute, Endpoints, Settings};

/// Its parameters, and under `key` the id of the key that signed it.
pub type Request = BTreeMap<String, String>;
/// `None` closes the connection.
pub type Reply = Option<(u16, String)>;

pub fn ok(content: &str) -> Reply {
    let start = r#"<?xml version="1.0"?><R xmlns="http://ec2.amazonaws.com/doc/2016-11-15/">"#;
    Some((200, format!("{start}<requestId>1</requestId>{content}</R>")))
}

pub fn refuse(status: u16, code: &str) -> Reply {
    let error = format!("<Error><Code>{code}</Code><Message>As it is.</Message></Error>");
    Some((
        status,
        format!("<Response><Errors>{error}</Errors></Response>"),
    ))
}

pub fn settings(caller: Caller) -> Settings {
    Settings {
        caller,
        cluster_name: "hpc".into(),
        prefix: "hpc".into(),
        cluster_id: "hpc*".into(),
        region: "eu-west-1".into(),
        cloud: None,
        resource_group: String::new(),
        existing_resource_group: None,
        endpoints: Endpoints::default(),
    }
}

/// Runs `test` with control's client, and returns its outcome and its requests. `answer` is given the action, how
/// many such came before, and the request.
pub async fn against<T>(
    mut answer: impl FnMut(&str, usize, &Request) -> Reply,
    test: impl AsyncFnOnce(&dyn Compute) -> T,
) -> (T, Vec<Request>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = Some(format!("http://{}", listener.local_addr().unwrap()));
    let client = crate::aws::connect(Settings {
        endpoints: Endpoints {
            compute: url.clone(),
            metadata: url,
            ..Endpoints::default()
        },
        ..settings(Caller::Control)
    })
    .unwrap();
    let (seen, mut keys) = (Rc::new(RefCell::new(Vec::<Request>::new())), 0);
    let serve = async {
        loop {
            let mut stream = BufReader::new(listener.accept().await.unwrap().0);
            let mut head = String::new();
            while stream.read_line(&mut head).await.unwrap() > 2 {}
            let after = |start, end| head.split_once(start)?.1.split(end).next();
            let length = after("content-length: ", '\r').map_or(0, |it| it.parse().unwrap());
            let mut body = vec![0; length];
            stream.read_exact(&mut body).await.unwrap();
            let reply = match after(" ", ' ').unwrap() {
                "/" => {
                    let mut request = parameters(&String::from_utf8(body).unwrap());
                    request.insert("key".into(), after("Credential=", '/').unwrap().into());
                    let before = all(&seen.borrow(), &request["Action"]).len();
                    seen.borrow_mut().push(request.clone());
                    answer(&request["Action"], before, &request)
                }
                path if path.ends_with("/role") => {
                    keys += 1;
                    let rest = r#""SecretAccessKey": "s", "Token": "t", "Expiration": "2200-01-01T00:00:00Z""#;
                    let text = format!(r#"{{"Code": "Success", "AccessKeyId": "{keys}", {rest}}}"#);
                    Some((200, text))
                }
                _ => Some((200, "role".into())),
            };
            if let Some((status, text)) = reply {
                let whole = format!("HTTP/1.1 {status} -\r\nconnection: close\r\n\r\n{text}");
                stream.write_all(whole.as_bytes()).await.unwrap();
            }
        }
    };
    match select(pin!(test(&*client)), pin!(serve)).await {
        Either::Left((outcome, _)) => (outcome, seen.take()),
        Either::Right((never, _)) => never,
    }
}

pub fn all<'a>(requests: &'a [Request], action: &str) -> Vec<&'a Request> {
    Vec::from_iter(requests.iter().filter(|it| it["Action"] == action))
}

fn parameters(body: &str) -> Request {
    let pairs = body.split('&').map(|it| it.split_once('=').unwrap());
    let decoded = |it| percent_decode_str(it).decode_utf8().unwrap().into_owned();
    pairs.map(|(name, it)| (name.into(), decoded(it))).collect()
}

//! What reqsign needs to find credentials and to sign, on the HTTP client that Muster has.

use bytes::Bytes;
use reqsign_command_execute_tokio::TokioCommandExecute;
use reqsign_core::{Context, Error, HttpSend, OsEnv};
use reqsign_crypto_rustcrypto::RustCryptoProvider;
use reqsign_file_read_tokio::TokioFileRead;

/// It sees no variable, file or program, so only what `http` fetches can become a credential.
pub fn of_control(http: reqwest::Client) -> Context {
    Context::new()
        .with_crypto(RustCryptoProvider::new())
        .with_http_send(Sender(http))
}

pub fn of_deploy_host(http: reqwest::Client) -> Context {
    of_control(http)
        .with_env(OsEnv)
        .with_file_read(TokioFileRead)
        .with_command_execute(TokioCommandExecute)
}

/// reqsign's own needs a newer reqwest.
#[derive(Debug)]
struct Sender(reqwest::Client);

impl HttpSend for Sender {
    async fn http_send(
        &self,
        request: http::Request<Bytes>,
    ) -> reqsign_core::Result<http::Response<Bytes>> {
        let exchange = async {
            let reply = self.0.execute(request.try_into()?).await?;
            let (status, headers) = (reply.status(), reply.headers().clone());
            let mut whole = http::Response::new(reply.bytes().await?);
            (*whole.status_mut(), *whole.headers_mut()) = (status, headers);
            Ok(whole)
        };
        exchange.await.map_err(|error: reqwest::Error| {
            Error::unexpected("no reply to a request for credentials")
                .with_source(error)
                .set_retryable(true)
        })
    }
}

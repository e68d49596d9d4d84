//! What one published service is made of.

use muster_protocol::Secret;
use muster_requests::node_service::File;
use muster_requests::zenith_proxy::{Args, Scheme, Service};
use serde_json::json;

pub const CONFIG_FOLDER: &str = "/etc/zenith";
const CONFIG_SUFFIX: &str = ".client.yaml";
const PROXY_PORT: u16 = 8080;
const KEY_FOLDER: &str = "/home/zenith/.ssh";
/// The images' accounts would otherwise be the cluster's users of the same numbers.
const OWN_USERS: &str = "--uidmap=0:2100000000:65536 --gidmap=0:2100000000:65536";

pub struct Paths<'a>(pub &'a str);

impl Paths<'_> {
    pub fn service_of(file_name: &str) -> Option<String> {
        file_name.strip_suffix(CONFIG_SUFFIX).map(str::to_owned)
    }

    pub fn service(&self) -> String {
        format!("zenith-{}", self.0)
    }

    pub fn client(&self) -> String {
        format!("zenith-client-{}", self.0)
    }

    pub fn proxy(&self) -> String {
        format!("zenith-proxy-{}", self.0)
    }

    /// The client's configuration comes last, since it tells that the others may be there.
    pub fn all(&self) -> [String; 6] {
        let own = |suffix| format!("{CONFIG_FOLDER}/{}{suffix}", self.0);
        let unit = |name| format!("/etc/systemd/system/{name}.service");
        [
            unit(self.proxy()),
            unit(self.client()),
            own(".proxy.env"),
            own(".token.env"),
            own(".register"),
            own(CONFIG_SUFFIX),
        ]
    }
}

pub fn of(args: &Args, service: &Service) -> Vec<File> {
    let paths = Paths(&service.name);
    let [
        proxy_unit,
        client_unit,
        proxy_env,
        token_env,
        register,
        config,
    ] = paths.all();
    let (client, proxy) = (paths.client(), paths.proxy());
    let keys = format!("{}/zenith/{}", args.state_dir, service.name);
    let client_options = format!(
        "--network=container:{proxy} --userns=container:{proxy} --security-opt=label=disable \
         --volume={config}:/etc/zenith/client.yaml:ro --volume={keys}:{KEY_FOLDER}:U"
    );
    let register_text = format!(
        include_str!("register.sh.in"),
        keys = keys,
        token_env = token_env,
        options = client_options,
        image = args.image("client"),
    );
    let proxy_text = format!(
        include_str!("proxy.service.in"),
        client = client,
        run = run(
            &proxy,
            &format!(
                "--network=slirp4netns {OWN_USERS} --env-file={proxy_env} {}",
                args.image("proxy")
            )
        ),
    );
    let client_text = format!(
        include_str!("client.service.in"),
        proxy = proxy,
        state_dir = args.state_dir,
        register = register,
        run = run(
            &client,
            &format!("{client_options} {}", args.image("client"))
        ),
    );
    let token = service.token.as_ref().map_or("", Secret::expose);
    vec![
        File::new(config, client_config(args, service), 0o644),
        File::new(register, register_text, 0o755),
        File::new(token_env, format!("ZENITH_CLIENT__TOKEN={token}\n"), 0o600),
        File::new(proxy_env, proxy_environment(service), 0o600),
        File::new(client_unit, client_text, 0o644),
        File::new(proxy_unit, proxy_text, 0o644),
    ]
}

/// The lines of a unit that runs a container.
fn run(name: &str, arguments: &str) -> String {
    format!(
        include_str!("container.service.in"),
        name = name,
        arguments = arguments
    )
}

/// JSON is YAML.
fn client_config(args: &Args, service: &Service) -> String {
    let config = json!({
        "ssh_identity_path": format!("{KEY_FOLDER}/id_zenith"),
        "registrar_url": args.registrar_url.as_deref().map(str::trim),
        "verify_ssl": args.verify_ssl,
        "server_address": args.sshd_host,
        "server_port": args.sshd_port,
        "forward_to_host": "127.0.0.1",
        "forward_to_port": PROXY_PORT,
        "backend_protocol": Scheme::Http,
        "read_timeout": service.read_timeout,
    });
    format!("{config:#}\n")
}

/// podman takes each value as it stands, up to the end of its line.
fn proxy_environment(service: &Service) -> String {
    let exposed = |secret: &Option<Secret>| secret.as_ref().map(|it| it.expose().to_owned());
    let kind = match (&service.username, &service.bearer_token) {
        (Some(_), _) => Some("basic"),
        (_, Some(_)) => Some("bearer"),
        _ => None,
    };
    let variables = [
        ("LISTEN_PORT", Some(PROXY_PORT.to_string())),
        (
            "UPSTREAM_SCHEME",
            json!(service.scheme).as_str().map(str::to_owned),
        ),
        ("UPSTREAM_HOST", Some(service.host.clone())),
        ("UPSTREAM_PORT", Some(service.port.to_string())),
        (
            "READ_TIMEOUT",
            service.read_timeout.map(|it| it.to_string()),
        ),
        ("AUTH_INJECT", kind.map(str::to_owned)),
        ("AUTH_BASIC_USERNAME", service.username.clone()),
        ("AUTH_BASIC_PASSWORD", exposed(&service.password)),
        (
            "AUTH_BEARER_HEADER",
            service
                .bearer_token
                .as_ref()
                .map(|_| "Authorization".into()),
        ),
        (
            "AUTH_BEARER_PREFIX",
            service.bearer_token.as_ref().map(|_| "Bearer".into()),
        ),
        ("AUTH_BEARER_TOKEN", exposed(&service.bearer_token)),
    ];
    let lines = variables
        .into_iter()
        .filter_map(|(name, value)| Some(format!("ZENITH_PROXY_{name}={}\n", value?)));
    lines.collect()
}

//! The files that OpenTofu is run on: a cloud's built-in ones, and a site's templates.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use handlebars::{
    Context, Handlebars, Helper, HelperResult, Output, RenderContext, RenderErrorReason,
};
use muster_inventory::fault::Faults;
use muster_inventory::spec::Spec;
use muster_inventory::vars::Provider;
use serde_json::{Value, json};

use crate::saved_text;

/// Only files that start so are ever removed.
pub const HEADER: &str =
    "# Written by Muster at each run; tf_cluster_templates replaces or extends it.\n";

/// By file name.
pub type Files = BTreeMap<String, String>;

macro_rules! built_in {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!($folder, "/", $name)))),*]
    };
}

fn built_in(provider: Provider) -> Files {
    let own: &[(&str, &str)] = match provider {
        Provider::Aws => {
            built_in!("aws": "provider.tf", "catalog.tf", "network.tf", "firewall.tf", "servers.tf", "pool.tf", "identity.tf", "volumes.tf", "dns.tf")
        }
        Provider::Gcp => {
            built_in!("gcp": "provider.tf", "catalog.tf", "network.tf", "firewall.tf", "servers.tf", "pool.tf", "identity.tf", "volumes.tf", "dns.tf")
        }
        Provider::Azure => {
            built_in!("azure": "provider.tf", "catalog.tf", "network.tf", "firewall.tf", "servers.tf", "pool.tf", "identity.tf", "volumes.tf")
        }
        Provider::Openstack | Provider::Local | Provider::None => {
            built_in!("openstack": "muster.tf")
        }
    };
    let all = [("muster.tf", include_str!("muster.tf"))]
        .into_iter()
        .chain(own.iter().copied());
    all.map(|(name, text)| (name.to_owned(), text.to_owned()))
        .collect()
}

/// `path` finds a file that the inventory names.
pub fn render(spec: &Spec, path: impl Fn(&str) -> PathBuf) -> Result<Files, Faults> {
    let (mut files, mut faults) = (built_in(spec.vars.cluster_provider), Faults::default());
    let of_cluster = spec.vars.tf_cluster_templates.iter().map(|it| (it, None));
    let of_hosts = spec
        .nodes
        .values()
        .flat_map(|node| node.templates.iter().map(move |it| (it, Some(node))));
    let (mut engine, mut context, mut written) = (engine(), context(spec), Files::new());
    for (given, node) in of_cluster.chain(of_hosts) {
        context["node"] = json!(node);
        let outcome = file_name(given, node.map(|it| &*it.name)).and_then(|name| {
            // A removal needs the providers, and must not keep any resource.
            if spec.is_absent() && !files.contains_key(&name) && !name.starts_with("provider") {
                return Ok(());
            }
            let text = render_one(&mut engine, &path(given), &context)?;
            match written.insert(name.clone(), text) {
                Some(_) => Err(format!(
                    "another template is also written as {name}; rename one"
                )),
                None => Ok(()),
            }
        });
        match (outcome, node) {
            (Ok(()), _) => {}
            (Err(problem), Some(node)) => faults.add_for(
                &node.name,
                "tf_host_templates",
                format!("{given}: {problem}"),
            ),
            (Err(problem), None) => {
                faults.add("tf_cluster_templates", format!("{given}: {problem}"))
            }
        }
    }
    files.extend(written);
    files.insert("backend.tf".into(), backend(spec));
    faults.or(files
        .into_iter()
        .map(|(name, text)| (name, format!("{HEADER}{text}")))
        .collect())
}

/// JSON syntax would read text as templates again after the escaping here.
fn file_name(given: &str, host: Option<&str>) -> Result<String, String> {
    let name = given.trim().rsplit('/').next().unwrap_or_default();
    let stem = name
        .strip_suffix(".hbs")
        .unwrap_or(name)
        .strip_suffix(".tf")
        .ok_or("its name must end in .tf.hbs or .tf")?;
    if stem == "backend" {
        return Err("set tf_backend in its place".into());
    }
    Ok(host.map_or(format!("{stem}.tf"), |host| format!("{stem}.{host}.tf")))
}

fn render_one(engine: &mut Handlebars, path: &Path, context: &Value) -> Result<String, String> {
    let name = path.display().to_string();
    if !engine.has_template(&name) {
        let text =
            saved_text::read(path).map_err(|error| format!("cannot read {name} ({error})"))?;
        engine
            .register_template_string(&name, text)
            .map_err(|error| error.to_string())?;
    }
    engine
        .render(&name, context)
        .map_err(|error| error.to_string())
}

fn engine() -> Handlebars<'static> {
    // What a helper writes itself is not escaped again.
    let as_hcl = |helper: &Helper,
                  _: &Handlebars,
                  _: &Context,
                  _: &mut RenderContext,
                  out: &mut dyn Output|
     -> HelperResult {
        let given = helper.param(0).filter(|it| !it.is_value_missing());
        Ok(out.write(&hcl(given
            .ok_or(RenderErrorReason::ParamNotFoundForIndex("hcl", 0))?
            .value()))?)
    };
    let mut engine = Handlebars::new();
    engine.set_strict_mode(true);
    engine.register_escape_fn(escaped);
    engine.register_helper("hcl", Box::new(as_hcl));
    engine
}

fn context(spec: &Spec) -> Value {
    let mut spec = spec.clone();
    (spec.vars.cluster_control_credential, spec.vars.tf_backend) = (None, None);
    json!(spec)
}

/// For use between HCL's quotes. `$` and `%` are escaped alone, since the template may put a brace after them.
fn escaped(text: &str) -> String {
    let one = |c: char| match c.is_control() || "\"\\$%".contains(c) {
        true => format!("\\u{:04x}", c as u32),
        false => c.to_string(),
    };
    text.chars().map(one).collect()
}

fn hcl(value: &Value) -> String {
    match value {
        Value::String(text) => format!("\"{}\"", escaped(text)),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(hcl)).join(", ")),
        Value::Object(entries) => {
            let entries = entries
                .iter()
                .map(|(key, value)| format!("\"{}\" = {}", escaped(key), hcl(value)));
            format!("{{ {} }}", Vec::from_iter(entries).join(", "))
        }
        other => other.to_string(),
    }
}

fn backend(spec: &Spec) -> String {
    let Some((kind, settings)) = spec.vars.tf_backend.iter().flatten().next() else {
        return "terraform {\n  backend \"local\" {}\n}\n".into();
    };
    let line = |(name, value): (&String, &Value)| format!("    {name} = {}\n", hcl(value));
    let lines = settings
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| match (&**name, value.as_object()) {
            // The one setting of any backend that is a block.
            ("workspaces", Some(inner)) => format!(
                "    workspaces {{\n{}    }}\n",
                String::from_iter(inner.iter().map(line))
            ),
            _ => line((name, value)),
        });
    format!(
        "terraform {{\n  backend \"{kind}\" {{\n{}  }}\n}}\n",
        String::from_iter(lines)
    )
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use muster_planner::opentofu::Cloud;

    use super::*;

    #[test]
    fn every_built_in_resource_is_a_known_part() {
        for provider in [Provider::Aws, Provider::Gcp, Provider::Azure] {
            let text = String::from_iter(built_in(provider).into_values());
            let declared = |kind: &str| {
                let lines = text.lines().filter_map(move |line| {
                    line.strip_prefix(&format!("{kind} \""))?
                        .strip_suffix("\" {")
                });
                BTreeSet::from_iter(
                    lines
                        .map(|it| it.replace("\" \"", "."))
                        .filter(|it| !it.starts_with("terraform_data")),
                )
            };
            let cloud = Cloud::of(provider).unwrap();
            assert_eq!(
                declared("resource"),
                cloud.parts.iter().map(|it| it.0.to_owned()).collect()
            );
            assert!(
                cloud
                    .lookups
                    .iter()
                    .all(|it| declared("data").contains(&it["data.".len()..]))
            );
        }
    }
}

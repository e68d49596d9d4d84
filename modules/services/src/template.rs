//! The services' templates are Jinja, as Ansible's are.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::Value;

static JINJA: LazyLock<Environment> = LazyLock::new(|| {
    let mut syntax = SyntaxConfig::builder();
    syntax.trim_blocks(true).keep_trailing_newline(true);
    let mut jinja = Environment::new();
    jinja.set_syntax(syntax.build().expect("the delimiters are Jinja's own"));
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    // It fails only on a NUL, which no setting holds.
    jinja.add_filter("quote", |text: &str| {
        shlex::try_quote(text).unwrap_or_default().into_owned()
    });
    jinja
});

/// The templates are Muster's own, and users' text is only ever a value in them.
pub fn render(template: &'static str, values: Value) -> String {
    (JINJA.render_str(template, Serde(&values))).expect("the golden files cover every template")
}

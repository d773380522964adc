//! Checks requests to the mock of GitHub, and its answers, against GitHub's published OpenAPI description.

use std::sync::LazyLock;

use crate::support::*;

static DESCRIPTION: LazyLock<Option<Value>> = LazyLock::new(|| {
    let path = std::env::var_os("GITHUB_OPENAPI");
    path.is_none().then(|| skip_for_want_of("@octokit/openapi, and name its api.github.com.json in GITHUB_OPENAPI"));
    Some(serde_json::from_slice(&std::fs::read(path?).unwrap()).unwrap())
});

#[derive(Debug)]
pub struct Exchange {
    pub method: String,
    pub path: String,
    pub query: Vec<String>,
    pub request: Value,
    pub status: u16,
    pub response: Value,
}

pub fn assert_described(exchange: &Exchange) {
    let Some(description) = &*DESCRIPTION else { return };
    let Exchange { method, path, query, request, status, response } = exchange;
    let fits = |template: &&String| {
        template.split('/').count() == path.split('/').count()
            && template.split('/').zip(path.split('/')).all(|(wanted, part)| wanted == part || wanted.starts_with('{'))
    };
    let templates = description["paths"].as_object().unwrap().keys().filter(fits);
    let template = templates.min_by_key(|template| template.matches('{').count());
    let operation = &description["paths"][template.expect(path)][method.to_lowercase()];
    assert!(operation.is_object(), "there is no {method} {path}");
    let parameters = operation["parameters"].as_array().into_iter().flatten().map(resolved);
    let names: Vec<&Value> = parameters.filter(|it| it["in"] == "query").map(|it| &it["name"]).collect();
    assert!(query.iter().all(|name| names.contains(&&json!(name))), "{path} takes {names:?}, and not {query:?}");

    let schema = |part| &resolved(part)["content"]["application/json"]["schema"];
    assert!(request.is_null() || conforms(request, schema(&operation["requestBody"]), true), "{exchange:?}");
    let described = &operation["responses"][status.to_string()];
    assert!(described.is_object(), "{method} {path} never answers {status}");
    assert!(response.is_null() || conforms(response, schema(described), false), "{exchange:?}");
}

fn resolved(part: &'static Value) -> &'static Value {
    let target = part["$ref"].as_str().and_then(|name| DESCRIPTION.as_ref()?.pointer(&name[1..]));
    target.map_or(part, resolved)
}

/// The mock leaves out fields that nobody reads, so only a request must be whole. Neither may have one that is unknown.
fn conforms(value: &Value, schema: &'static Value, is_whole: bool) -> bool {
    let schema = resolved(schema);
    if let Some(choices) = ["oneOf", "anyOf", "allOf"].iter().find_map(|key| schema[key].as_array()) {
        return choices.iter().any(|choice| conforms(value, choice, is_whole));
    }
    let is_listed = schema["enum"].as_array().is_none_or(|values| values.contains(value));
    match value {
        Value::Null => schema["nullable"] == true,
        Value::Bool(_) => schema["type"] == "boolean",
        Value::Number(_) => schema["type"] == "integer" || schema["type"] == "number",
        Value::String(_) => schema["type"] == "string" && is_listed,
        Value::Array(items) => {
            schema["type"] == "array" && items.iter().all(|it| conforms(it, &schema["items"], is_whole))
        }
        Value::Object(fields) => {
            let mut required = schema["required"].as_array().into_iter().flatten().filter(|_| is_whole);
            required.all(|name| fields.contains_key(name.as_str().unwrap()))
                && fields.iter().all(|(name, field)| conforms(field, &schema["properties"][name], is_whole))
        }
    }
}

//! The API's description, made from the requests' own schemas.

use crisol_messages::replies::SCHEMAS;
use crisol_messages::{CallerRole, Endpoint};
use serde_json::{Map, Value as Json, json};

const COMPONENTS: &str = "#/components/schemas/";
const FAILURES: [(&str, &str); 7] = [
    ("400", "The request is at fault."),
    ("401", "The token is missing or wrong."),
    ("403", "The token does not allow this."),
    ("404", "There is no such dataset, document, job or page."),
    ("413", "The request or its answer is over a limit."),
    ("429", "There are too many requests. Ask again in a moment."),
    ("503", "The question could not be answered."),
];

fn content(schema: &str) -> Json {
    json!({"application/json": {"schema": {"$ref": format!("{COMPONENTS}{schema}")}}})
}

pub(super) fn describe(endpoints: &[Endpoint], prefix: &str) -> Json {
    let (mut schemas, mut paths) = (Map::new(), Map::new());
    for (name, schema) in SCHEMAS {
        add_schema(&mut schemas, name, schema().to_value());
    }
    for endpoint in endpoints {
        let name = endpoint.of.name;
        let (schema, request) = ((endpoint.schema)().to_value(), format!("{name}_request"));
        let reply = match name {
            "job" => content("job_state"),
            // A write answers with its counts.
            "ingest" | "compact" => json!({"application/json": {"schema": {"type": "object"}}}),
            _ => content("answer"),
        };
        let failures = FAILURES.map(|(status, meaning)| {
            (status.to_owned(), json!({"description": meaning, "content": content("error")}))
        });
        let mut responses = Map::from_iter(failures);
        responses.insert(
            "200".to_owned(),
            json!({"description": "The answer, or its first page.", "content": reply}),
        );
        let operation = json!({
            "operationId": name,
            "summary": schema.get("description").unwrap_or(&name.into()),
            "tags": [if endpoint.of.role == CallerRole::Admin { "administrators" } else { "readers" }],
            "requestBody": {"required": true, "content": content(&request)},
            "responses": responses,
        });
        paths.insert(format!("/api/v1/{name}"), json!({"post": operation}));
        add_schema(&mut schemas, &request, schema);
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Crisol",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "While an answer's `next` is not null, send it to `/api/v1/page` for more rows.",
        },
        "servers": [{"url": if prefix.is_empty() { "/" } else { prefix }}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    })
}

/// Its definitions become components too.
fn add_schema(schemas: &mut Map<String, Json>, name: &str, mut schema: Json) {
    point_at_components(&mut schema);
    if let Json::Object(keys) = &mut schema {
        keys.remove("$schema");
        if let Some(Json::Object(definitions)) = keys.remove("$defs") {
            schemas.extend(definitions);
        }
    }
    schemas.insert(name.to_owned(), schema);
}

fn point_at_components(value: &mut Json) {
    match value {
        Json::String(text) if let Some(name) = text.strip_prefix("#/$defs/") => {
            *text = format!("{COMPONENTS}{name}")
        }
        Json::Array(items) => items.iter_mut().for_each(point_at_components),
        Json::Object(keys) => keys.values_mut().for_each(point_at_components),
        _ => {}
    }
}

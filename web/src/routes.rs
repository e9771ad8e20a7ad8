//! Every address.

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};

use crate::console::Console;
use crate::failure::{Cause, Failure};
use crate::pages::{
    add, areas, cluster, dataset, detect, document, events, follow, home, login, original, points,
    report, screen, sql,
};
use crate::{api, assets, guard};

const FORM_BYTES_MAX: usize = 16 << 10;
const LIST_FORM_BYTES_MAX: usize = 4 << 20;

pub(crate) fn all(console: Arc<Console>) -> Router {
    // Uploads count their own bytes.
    let unlimited = DefaultBodyLimit::disable();
    let with_a_list = DefaultBodyLimit::max(LIST_FORM_BYTES_MAX);
    let routes = Router::new()
        .route("/", get(home::page))
        .route("/health", get(api::health))
        .route("/robots.txt", get(assets::robots))
        .route("/favicon.ico", get(assets::icon))
        .route("/api/v1/openapi.json", get(api::description))
        .route("/api/v1/{name}", post(api::ask))
        .route("/-/static/{name}", get(assets::file))
        .route("/-/login", get(login::page).post(login::log_in))
        .route("/-/logout", post(login::log_out))
        .route("/-/search", get(home::search_together))
        .route("/-/sql", get(sql::page))
        .route("/-/cluster", get(cluster::page).post(cluster::cancel))
        .route("/-/add", get(add::page))
        .route("/-/crawl", post(add::crawl))
        .route("/-/examples", post(add::examples))
        .route("/-/upload", post(add::upload).layer(unlimited))
        .route("/-/task/{id}", get(add::task).post(add::cancel))
        .route("/-/follow", get(follow::list::page).post(follow::list::set_daily_crawl))
        .route("/-/follow/new", get(follow::edit::new).post(follow::edit::add).layer(with_a_list))
        .route("/-/follow/{id}", get(follow::matches::page).post(follow::matches::act))
        .route(
            "/-/follow/{id}/edit",
            get(follow::edit::page).post(follow::edit::save).layer(with_a_list),
        )
        .route("/-/matches/{secret}", get(follow::matches::by_secret))
        .route("/-/feed/{secret}", get(follow::feed::atom))
        .route(
            "/-/unsubscribe/{token}",
            get(follow::unsubscribe::page).post(follow::unsubscribe::confirm),
        )
        .route("/{dataset}", get(dataset::page))
        .route("/{dataset}/", get(dataset::page))
        .route("/{dataset}/doc/{*id}", get(document::page))
        .route("/{dataset}/original/{*id}", get(original::file))
        .route("/{dataset}/report/{name}", get(report::page))
        .route("/{dataset}/screen", get(screen::page).post(screen::send).layer(unlimited))
        .route("/{dataset}/event/{*id}", get(events::event))
        .route("/{dataset}/points", get(points::page))
        .route("/{dataset}/areas", get(areas::page).post(areas::send).layer(unlimited))
        .route("/{dataset}/detect", get(detect::page).post(detect::send).layer(unlimited))
        .route("/{dataset}/around", get(events::around))
        .fallback(async || Failure::of(Cause::NoPage))
        .method_not_allowed_fallback(async || Failure::of(Cause::NoPage))
        .layer(DefaultBodyLimit::max(FORM_BYTES_MAX));
    // The guard changes the path, so it must come before the choice of a route.
    Router::new().fallback_service(routes).layer(from_fn_with_state(console, guard::guard))
}
